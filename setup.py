"""Builds the compiled core. The rest of the packaging is in pyproject.toml."""

import os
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


class BuildExactly(build_ext):
    """Contracted multiply-add would round differently on each processor, so it stays off."""

    def build_extensions(self) -> None:
        is_msvc = self.compiler.compiler_type == "msvc"
        level = os.environ.get("CART_CORE_OPTIMIZE", "-O3")
        flags = ["/fp:precise"] if is_msvc else [level, "-ffp-contract=off", "-fno-math-errno"]
        # Debug information would be most of a wheel. Every other kind of build keeps it.
        if not is_msvc and "bdist_wheel" in self.distribution.commands:
            flags.append("-g0")
        for extension in self.extensions:
            extension.extra_compile_args = flags
        self.parallel = os.cpu_count()
        super().build_extensions()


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
