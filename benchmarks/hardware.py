"""The machine that a benchmark ran on."""

import os
import platform
import re
from pathlib import Path

from llvmlite.binding import get_host_cpu_name


def _cpu_info() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text() if path.exists() else ""


def has_bfloat16() -> bool:
    return bool(re.search(r"\b(avx512_|amx_)?bf16\b", _cpu_info()))


def described() -> str:
    name = re.search(r"model name\s*: (.*)", _cpu_info())
    features = dict.fromkeys(re.findall(r"\b(?:avx2|avx512f|avx512_bf16|amx_bf16|bf16)\b", _cpu_info()))
    # A virtual machine may give only its maker's name.
    kind = f"{name[1] if name else platform.machine()}, {get_host_cpu_name()}"
    return f"{os.cpu_count()} cores of {kind} ({', '.join(features)})"
