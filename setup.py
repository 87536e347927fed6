"""Builds the compiled kernels. Everything else is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

C_SOURCES = sorted(map(str, Path("csrc").glob("*.c")))
HEADERS = sorted(map(str, Path("csrc").glob("*.h")))
SHARED = "slsgwas.kernels._cython"  # Cython's own helpers, compiled once for all the kernels

extensions = [
    Extension(
        f"slsgwas.kernels.{source.stem}",
        [str(source), *(C_SOURCES if source.stem == "primitives" else [])],
        include_dirs=["csrc"],
        depends=HEADERS,
        extra_compile_args=["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"],
    )
    for source in sorted(Path("slsgwas/kernels").glob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        [*extensions, Extension(SHARED, [], extra_compile_args=["-g0"])],
        build_dir="build",
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
    options={"build_ext": {"parallel": min(os.cpu_count() or 1, 4)}},
)
