"""The one thing that pyproject.toml cannot yet say in a stable form: how to compile the kernels."""

from pathlib import Path

from setuptools import Extension, setup

KERNELS = Path("radcarve/runtime/kernels")

setup(
    ext_modules=[
        Extension(
            "radcarve.runtime._kernels",
            sources=sorted(path.as_posix() for path in KERNELS.glob("*.c")),
            depends=sorted(path.as_posix() for path in KERNELS.glob("*.h")),
            extra_compile_args=["-O3", "-g0", "-fopenmp", "-fno-strict-aliasing", "-fvisibility=hidden"],
            extra_link_args=["-fopenmp"],
            libraries=["m"],
            py_limited_api=True,
            optional=True,  # With no compiler, or on another CPU than x86-64, PyTorch's slower kernels are used.
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
