"""Image measurements with error bars that hold, at video speed."""

from . import _equivar, _threadpoolctl
from .config import get_config, get_include, get_library_dir, show_config
from .gaussian import Gaussian
from .patches import PatchNoise, PatchTest, compare_patches, estimate_patch_noise, patch_test
from .tails import log_p_value, p_value
from .windows import window_sum

__version__ = _equivar.version()
__all__ = [
    "Gaussian",
    "PatchNoise",
    "PatchTest",
    "compare_patches",
    "estimate_patch_noise",
    "get_config",
    "get_include",
    "get_library_dir",
    "log_p_value",
    "p_value",
    "patch_test",
    "show_config",
    "window_sum",
]

_threadpoolctl.register()
