"""Arrays through DLPack, of which NumPy knows neither those on GPUs nor bfloat16."""

import contextlib
import ctypes
import sys
from ctypes import (
    POINTER,
    c_char_p,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
    py_object,
)
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._views import View

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
_BFLOAT = 4
_KINDS = {0: "int", 1: "uint", 2: "float", _BFLOAT: "bfloat", 5: "complex", 6: "bool"}
_READ_ONLY, _COPIED = 1, 2


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", Tensor),
    )


# Prototypes of our own, since other packages set the types of those in ctypes.pythonapi.
_name_of = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_content_of = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _open(capsule: object, name: str) -> tuple[Tensor, int]:
    """The tensor and its flags."""
    label = _name_of(capsule)
    if label == b"dltensor":
        return Tensor.from_address(_content_of(capsule, label)), 0
    if label == b"dltensor_versioned":
        versioned = VersionedTensor.from_address(_content_of(capsule, label))
        if versioned.major == 1:
            return versioned.tensor, versioned.flags
    raise TypeError(f"{name} gives a capsule that is not an unused one of DLPack 0 or 1")


def view_of_dlpack(array: Any, name: str, stream: int, written: bool) -> View:
    """Has the array's library order its pending work before `stream`."""
    device = array.__dlpack_device__()[0] if hasattr(array, "__dlpack_device__") else CPU
    order = {"stream": stream or 1} if device in (CUDA, CUDA_MANAGED) else {}
    selection: Any = contextlib.nullcontext()
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        # PyTorch exports a negated view without its sign, and only from the current GPU.
        if written and (array.is_neg() or array.is_conj()):
            raise ValueError(f"{name} is a negated or conjugated view, but the call writes to it")
        array = array.resolve_conj().resolve_neg()
        selection = torch.cuda.device_of(array)
    with selection:
        try:
            capsule = array.__dlpack__(max_version=(1, 0), **order)
        except TypeError:  # from before version 1
            capsule = array.__dlpack__(**order)
    # The capsule is not marked as used, so it lets go of the tensor when the View is dropped.
    tensor, flags = _open(capsule, name)
    if tensor.device_type not in (CPU, CUDA, CUDA_HOST, CUDA_MANAGED):
        raise TypeError(
            f"{name} is on DLPack's device type {tensor.device_type}; dfft takes CPU and CUDA"
        )
    kind = _KINDS.get(tensor.code, f"code {tensor.code} of width ")
    itemsize = max(tensor.bits // 8, 1) * tensor.lanes
    axes = range(tensor.ndim)
    return View(
        (capsule, array),
        (tensor.data or 0) + tensor.byte_offset,
        f"{kind}{tensor.bits}" + ("" if tensor.lanes == 1 else f"x{tensor.lanes}"),
        itemsize,
        tuple(tensor.shape[axis] for axis in axes),
        tuple(tensor.strides[axis] * itemsize for axis in axes) if tensor.strides else None,
        not flags & (_READ_ONLY | _COPIED),
        on_gpu=tensor.device_type in (CUDA, CUDA_MANAGED),
    )


def capsule_of(view: View, device: tuple[int, int]) -> object:
    """NumPy makes it, and has it hold the memory. It never reads the elements."""
    is_bfloat = view.type == "bfloat16"
    interface = {
        "version": 3,
        "shape": view.shape,
        "typestr": np.dtype("uint16" if is_bfloat else view.type).str,
        "strides": view.strides,
        "data": (view.pointer or 1, False),  # of an empty array, which NumPy wants to have one
    }
    holder: Any = SimpleNamespace(__array_interface__=interface, owner=view.owner)
    capsule = np.asarray(holder).__dlpack__()
    tensor, _ = _open(capsule, "the buffer")
    tensor.data, (tensor.device_type, tensor.device_id) = view.pointer, device
    if is_bfloat:
        tensor.code = _BFLOAT
    return capsule
