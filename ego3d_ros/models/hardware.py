"""Which profile this machine gets."""

import ctypes
from pathlib import Path

from ego3d_ros.core.settings.profiles import PROFILES, Profile, ProfileChoice


def has_cuda() -> bool:
    """Whether the NVIDIA driver sees a GPU. Asks the driver, since importing torch is slow."""
    try:
        driver = ctypes.CDLL('libcuda.so.1')
    except OSError:
        return False
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return not failed and count.value > 0


def gpu_memory_gb(index: int) -> float:
    """Return all the memory of an NVIDIA GPU, or 0 if there is no such GPU."""
    if not has_cuda():
        return 0.0
    driver, device, size = ctypes.CDLL('libcuda.so.1'), ctypes.c_int(), ctypes.c_size_t()
    failed = driver.cuDeviceGet(ctypes.byref(device), index)
    failed = failed or driver.cuDeviceTotalMem_v2(ctypes.byref(size), device)
    return 0.0 if failed else size.value / 1e9


def resolve_profile(choice: ProfileChoice) -> Profile:
    """Return the named profile, or for `auto` the one that suits the hardware."""
    if choice != 'auto':
        return PROFILES[choice]
    if not has_cuda():
        return PROFILES['cpu']
    return PROFILES['jetson' if Path('/etc/nv_tegra_release').exists() else 'gpu']
