"""A backend for scipy.fft.set_backend. SciPy goes on to the next for what this one declines."""

import functools
import sys
from typing import Any

import numpy as np

from . import _transforms
from ._errors import ArgumentError, UnsupportedError

__ua_domain__ = "numpy.scipy.fft"

# Each function, and where `workers` comes among its arguments. `orthogonalize` follows that.
_FUNCTIONS = {
    name: (function, function.__code__.co_varnames.index("workers"))
    for name, function in vars(_transforms).items()
    if getattr(function, "__module__", None) == "dfft"
}


def _differs_from_scipy(x: Any, orthogonalize: Any) -> bool:
    """SciPy may return another library's array. It ignores masks, and orthogonalize if complex."""
    if np.ma.is_masked(x):
        return True
    if not isinstance(x, np.ndarray) and any(
        hasattr(x, protocol) for protocol in ("__dlpack__", "__cuda_array_interface__")
    ):
        return True
    return orthogonalize is not None and np.iscomplexobj(x)


@functools.cache
def _decline() -> Any:
    """set_global_backend displaces SciPy's own backend, which must still follow this one."""
    sys.modules["scipy.fft"].register_backend("scipy")
    return NotImplemented


def __ua_function__(method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if method.__name__ not in _FUNCTIONS:
        return _decline()
    function, place = _FUNCTIONS[method.__name__]
    orthogonalize = args[place + 1] if len(args) > place + 1 else kwargs.get("orthogonalize")
    if _differs_from_scipy(args[0] if args else kwargs.get("x"), orthogonalize):
        return _decline()
    # Code that was written for SciPy keeps its number of threads.
    workers = sys.modules["scipy.fft"].get_workers()
    if len(args) > place:
        if args[place] is None:
            args = (*args[:place], workers, *args[place + 1 :])
    elif kwargs.get("workers") is None:
        kwargs = {**kwargs, "workers": workers}
    try:
        return function(*args, **kwargs)
    except (UnsupportedError, ArgumentError):  # such as long double, or more than 32 axes
        return _decline()
