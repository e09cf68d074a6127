"""Hardware detection, and the hardware and library versions that a result was measured with."""

import ctypes
import os
import platform
import re
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

from bearing_zoo import __version__

_CUDA_ERROR_STUB_LIBRARY, _CUDA_ERROR_NO_DEVICE = 34, 100
_GPU_EXTRAS = {"tensorflow": "gpu", "jax": "stack-gpu"}


@cache
def read_cpu_info() -> str:
    """Return the contents of /proc/cpuinfo, or an empty string on other systems than Linux."""
    path = Path("/proc/cpuinfo")
    return path.read_text() if path.exists() else ""


def has_bfloat16() -> bool:
    return "avx512_bf16" in read_cpu_info()


@cache
def has_cuda_device() -> bool:
    """Whether the NVIDIA driver has a visible GPU, usable or not. Imports no Keras backend."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return driver.cuInit(0) not in (_CUDA_ERROR_STUB_LIBRARY, _CUDA_ERROR_NO_DEVICE)


@cache
def report_cpu_fallback(backend: str) -> None:
    """Call when `backend` has loaded no GPU. Prints one warning if the machine has one."""
    if has_cuda_device():
        print(
            f"warning: this machine has an NVIDIA GPU, but {backend} could not load it, so training runs on "
            f'the CPU. Run pip install ".[{_GPU_EXTRAS[backend]}]" and check the driver with nvidia-smi, '
            "or set CUDA_VISIBLE_DEVICES=-1 to select the CPU.",
            file=sys.stderr,
        )


def _list_gpu_names(backend: str) -> list[str]:
    """Return the names of the GPUs that this process uses."""
    if not (library := sys.modules.get(backend)):
        return []
    if backend == "jax":
        return [device.device_kind for device in library.devices()[:1] if device.platform != "cpu"]
    details = map(library.config.experimental.get_device_details, library.config.get_visible_devices("GPU"))
    return [gpu.get("device_name", "GPU") for gpu in details]


def describe_environment() -> dict[str, str]:
    """Return the `hardware` and the library `versions`, to be stored with a result."""
    name = re.search(r"model name\s*: (.*)", read_cpu_info())
    cpu = f"{name[1] if name else platform.machine()}, {os.cpu_count()} cores"
    backend = "jax" if os.environ.get("KERAS_BACKEND") == "jax" else "tensorflow"
    libraries = ", ".join(f"{name} {version(name)}" for name in (backend, "keras", "numpy"))
    return {
        "hardware": ", ".join([cpu, *_list_gpu_names(backend)]),
        "versions": f"bearing_zoo {__version__}, Python {platform.python_version()}, {libraries}",
    }
