"""Loads libcudart, which holoscan links to even on a CPU, and does not find by itself without a CUDA toolkit."""

import ctypes
from importlib.metadata import files

for file in files("nvidia-cuda-runtime") or ():
    if file.name == "libcudart.so.13":
        ctypes.CDLL(str(file.locate()), ctypes.RTLD_GLOBAL)
