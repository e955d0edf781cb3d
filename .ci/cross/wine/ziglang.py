"""Under Wine, hands setup.py's command to the Linux build of the same Zig, at the path in $ZIG.

Zig's own Windows build locks its cache in a way that Wine 8 lacks.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def on_linux(argument: object) -> str:
    """Wine's drive Z is the root."""
    return str(argument).replace("Z:", "").replace("\\", "/")


with tempfile.TemporaryDirectory(dir=".") as name:
    folder = Path(name).absolute()
    command = shlex.join(map(on_linux, [os.environ["ZIG"], *sys.argv[1:]]))
    here, there = (shlex.quote(on_linux(path)) for path in (Path.cwd(), folder))
    script = (
        f"cd {here} && {command} >{there}/log 2>&1; echo $? >{there}/_; mv {there}/_ {there}/end"
    )
    (folder / "run").write_text(script, "utf-8")
    # Wine can start a Linux program, but cannot wait for it.
    subprocess.run(["start.exe", "/unix", "/bin/sh", on_linux(folder / "run")], check=True)
    while not (folder / "end").exists():
        time.sleep(0.2)
    print((folder / "log").read_text("utf-8"), end="", file=sys.stderr)
    sys.exit(int((folder / "end").read_text()))
