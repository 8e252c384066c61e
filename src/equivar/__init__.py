"""Image measurements with error bars that hold, at video speed."""

from . import _equivar, _threadpoolctl
from .change import Calibration, Change, Region, detect_change
from .config import get_config, get_include, get_library_dir, show_config
from .depth import DepthFlag, InverseDepth, inverse_depth
from .flo import read_flo, write_flo
from .flow import Flow, FlowStream, optical_flow
from .fusion import Fused, fuse
from .gaussian import Gaussian
from .local_flow import FlowSums, LocalFlow, flow_sums, lucas_kanade
from .matching import Matches, match_patch
from .noise import NoiseModel, estimate_noise
from .patches import PatchNoise, PatchTest, compare_patches, estimate_patch_noise, patch_test
from .tails import log_p_value, p_value
from .tracking import Tracks, select_points, track_points
from .transforms import anscombe, arcsine, generalized_anscombe, square_root
from .video import BackgroundModel
from .warping import warp
from .windows import window_sum

__version__ = _equivar.version()
__all__ = [
    "BackgroundModel",
    "Calibration",
    "Change",
    "DepthFlag",
    "Flow",
    "FlowStream",
    "FlowSums",
    "Fused",
    "Gaussian",
    "InverseDepth",
    "LocalFlow",
    "Matches",
    "NoiseModel",
    "PatchNoise",
    "PatchTest",
    "Region",
    "Tracks",
    "anscombe",
    "arcsine",
    "compare_patches",
    "detect_change",
    "estimate_noise",
    "estimate_patch_noise",
    "flow_sums",
    "fuse",
    "generalized_anscombe",
    "get_config",
    "get_include",
    "get_library_dir",
    "inverse_depth",
    "log_p_value",
    "lucas_kanade",
    "match_patch",
    "optical_flow",
    "p_value",
    "patch_test",
    "read_flo",
    "select_points",
    "show_config",
    "square_root",
    "track_points",
    "warp",
    "window_sum",
    "write_flo",
]

_threadpoolctl.register()
