"""Letting go of the files that a network's weights are mapped from. A page counts as memory once it has been read."""

import ctypes
import mmap
import sys

import torch
from torch import Tensor, nn


def copy_to_device(part: nn.Module, device: torch.device) -> None:
    """Copy the weights that still lie in a mapped file, and move all to the device."""
    for tensor in (*part.parameters(), *part.buffers()):
        tensor.data = tensor.to(device, copy=not tensor.untyped_storage().resizable())


def discard(weight: Tensor) -> None:
    """Free the pages of a weight that nothing will read again, though others keep its file mapped."""
    if sys.platform == "linux" and (weight.is_contiguous() or weight.mT.is_contiguous()):
        start = weight.data_ptr() + -weight.data_ptr() % mmap.PAGESIZE
        pages = (weight.data_ptr() + weight.nbytes - start) // mmap.PAGESIZE
        if pages > 0:
            length = ctypes.c_size_t(pages * mmap.PAGESIZE)
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), length, mmap.MADV_DONTNEED)
