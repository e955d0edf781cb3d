"""Builds the compiled core. The rest of the packaging is in pyproject.toml."""

import os
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
    "freethreading_compatible": True,
}
ZIG_TARGETS = {"win-amd64": "x86_64-windows-gnu", "win-arm64": "aarch64-windows-gnu"}


class BuildExactly(build_ext):
    """Contracted multiply-add would round differently on each processor, so it stays off."""

    @property
    def uses_zig(self) -> bool:
        """MSVC cannot compile the vector kernels, and MinGW's gcc misaligns AVX on the stack."""
        wants_msvc = os.environ.get("CART_CORE_COMPILER") == "msvc"
        return self.plat_name in ZIG_TARGETS and not wants_msvc and bool(find_spec("ziglang"))

    def build_extensions(self) -> None:
        is_msvc = self.compiler.compiler_type == "msvc" and not self.uses_zig
        level = os.environ.get("CART_CORE_OPTIMIZE", "-O3")
        flags = ["/fp:precise"] if is_msvc else [level, "-ffp-contract=off", "-fno-math-errno"]
        # Debug information would be most of a wheel. Every other kind of build keeps it.
        if not is_msvc and "bdist_wheel" in self.distribution.commands:
            flags.append("-g0")
        for extension in self.extensions:
            extension.extra_compile_args = flags
        self.parallel = os.cpu_count()
        super().build_extensions()

    def build_extension(self, extension: Extension) -> None:
        if self.uses_zig:
            self.build_with_zig(extension)
        else:
            super().build_extension(extension)

    def build_with_zig(self, extension: Extension) -> None:
        """Zig's C compiler is clang, and it links to the UCRT, as CPython does."""
        macros, python = extension.define_macros, f"python{sysconfig.get_python_version()}"
        if sysconfig.get_config_var("Py_GIL_DISABLED"):
            macros, python = [*macros, ("Py_GIL_DISABLED", "1")], f"{python}t"
        # Zig writes an import library beside the module, which the package must not get.
        target = Path(self.get_ext_fullpath(extension.name))
        built = Path(self.build_temp, target.name)
        for path in (built, target):
            path.parent.mkdir(parents=True, exist_ok=True)
        command = [
            *(sys.executable, "-m", "ziglang", "cc", "-target", ZIG_TARGETS[self.plat_name]),
            *("-mcpu=baseline", "-shared", "-s", "-fwrapv", "-fno-strict-aliasing", "-DNDEBUG"),
            *extension.extra_compile_args,
            *(f"-D{name}={value}" for name, value in macros),
            *(f"-I{folder}" for folder in self.include_dirs + extension.include_dirs),
            *(f"-L{folder}" for folder in self.library_dirs if Path(folder).is_dir()),
            *(*extension.sources, f"-l{python.replace('.', '')}", "-o", built),
        ]
        subprocess.run(command, check=True)
        self.copy_file(str(built), str(target))


extensions = [
    Extension(
        f"cart_core._core.{source.stem}",
        [source.as_posix()],
        include_dirs=["src/kernels", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        depends=[header.as_posix() for header in Path("src/kernels").glob("*.h")],
    )
    for source in sorted(Path("src").glob("*/*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        include_path=["src/common", "src/kernels"],
        compiler_directives=DIRECTIVES,
    ),
    cmdclass={"build_ext": BuildExactly},
)
