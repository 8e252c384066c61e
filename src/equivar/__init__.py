"""Image measurements with error bars that hold, at video speed."""

from . import _equivar, _threadpoolctl
from .change import Calibration, Change, Region, detect_change
from .config import get_config, get_include, get_library_dir, show_config
from .gaussian import Gaussian
from .noise import NoiseModel, estimate_noise
from .patches import PatchNoise, PatchTest, compare_patches, estimate_patch_noise, patch_test
from .tails import log_p_value, p_value
from .transforms import anscombe, arcsine, generalized_anscombe, square_root
from .video import BackgroundModel
from .windows import window_sum

__version__ = _equivar.version()
__all__ = [
    "BackgroundModel",
    "Calibration",
    "Change",
    "Gaussian",
    "NoiseModel",
    "PatchNoise",
    "PatchTest",
    "Region",
    "anscombe",
    "arcsine",
    "compare_patches",
    "detect_change",
    "estimate_noise",
    "estimate_patch_noise",
    "generalized_anscombe",
    "get_config",
    "get_include",
    "get_library_dir",
    "log_p_value",
    "p_value",
    "patch_test",
    "show_config",
    "square_root",
    "window_sum",
]

_threadpoolctl.register()
