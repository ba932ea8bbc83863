"""Numba, which compiles a function for this processor at its first call."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen

Function = TypeVar("Function", bound=Callable[..., Any])

_FEATURES = codegen.get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
HAS_AVX512 = "+avx512f" in _FEATURES
HAS_BFLOAT16 = "+avx512bf16" in _FEATURES
# We have measured these gains on a Zen 3, a Zen 5 and an Ice Lake. AMD's processors alone have SSE4a.
if HAS_BFLOAT16 and "+sse4a" in _FEATURES:
    FASTEST_PRECISION = "bfloat16"
else:
    FASTEST_PRECISION = "int16" if "+avx2" in _FEATURES else "float32"
CORES: int = numba.config.NUMBA_NUM_THREADS
_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_SOURCES_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12]


def compiled(function: Function, **options: object) -> Function:
    """The code is kept for later runs, if some folder can be written to.

    Numba watches only the function's own file, though its code takes in that of the others here. It names what it
    keeps after the function, so a name that holds a digest of them all is never stale.
    """
    function.__qualname__ += f"_{_SOURCES_DIGEST}"
    dispatcher = numba.njit(function, **{"nogil": True, "error_model": "numpy", "fastmath": {"contract"}} | options)
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def compiled_in_any_order(function: Function) -> Function:
    """For a function whose sums may be taken in another order, and so several terms at a time."""
    return compiled(function, fastmath={"contract", "reassoc"})


def compiled_in_place(function: Function) -> Function:
    """For a function that makes no array. It is spared from counting references to slices, which stalls a core."""
    return compiled(function, _nrt=False)
