"""Which type a tensor is transformed in, and which the result has."""

import torch
from torch import Tensor

HALVES = (torch.float16, torch.bfloat16)
_COMPLEX = {
    **dict.fromkeys([*HALVES, torch.float32, torch.complex32, torch.complex64], torch.complex64),
    **dict.fromkeys([torch.float64, torch.complex128], torch.complex128),
}


def complex_type(dtype: torch.dtype) -> torch.dtype:
    """Of single precision at least."""
    return _COMPLEX[dtype]


def real_type(dtype: torch.dtype) -> torch.dtype:
    """Likewise."""
    return torch.float64 if _COMPLEX[dtype] == torch.complex128 else torch.float32


def computed_type(dtype: torch.dtype) -> torch.dtype:
    return complex_type(dtype) if dtype.is_complex else real_type(dtype)


def readable(x: Tensor) -> Tensor:
    """In a type that the library reads. Integers are promoted as in torch.fft."""
    dtype = x.dtype
    if dtype in _COMPLEX:
        return x.to(torch.complex64) if dtype == torch.complex32 else x
    if dtype.is_floating_point or dtype.is_complex:
        raise RuntimeError(f"the tensor has the type {dtype}; convert it to torch.float32")
    return x.to(torch.get_default_dtype())


def gives_complex32(x: Tensor) -> bool:
    """As torch.fft does on a GPU. Its range ends at 65,504, so autocast keeps complex64."""
    return x.dtype in (torch.float16, torch.complex32) and not torch.is_autocast_enabled(
        x.device.type
    )
