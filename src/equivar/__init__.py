"""Image measurements with error bars that hold, at video speed."""

from . import _equivar, _threadpoolctl
from .change import Calibration, Change, Region, detect_change
from .config import get_config, get_include, get_library_dir, show_config
from .depth import DepthFlag, InverseDepth, inverse_depth
from .distances import (
    HistogramTest,
    bayes_arcsine,
    bhattacharyya,
    bhattacharyya_coefficient,
    bhattacharyya_map,
    chernoff,
    chi_square,
    hellinger,
    histogram_test,
    jensen_shannon,
    kl_divergence,
    matusita,
    root_distance,
    symmetric_kl,
)
from .flo import read_flo, write_flo
from .flow import Flow, FlowStream, optical_flow
from .fusion import Fused, fuse
from .gaussian import Gaussian
from .histograms import Histogram, histogram, joint_histogram
from .information import entropy, image_entropy, local_entropy, mutual_information
from .local_flow import FlowSums, LocalFlow, flow_sums, lucas_kanade
from .matching import Matches, match_patch
from .neighbors import Neighbors, nearest, pairwise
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
    "Histogram",
    "HistogramTest",
    "InverseDepth",
    "LocalFlow",
    "Matches",
    "Neighbors",
    "NoiseModel",
    "PatchNoise",
    "PatchTest",
    "Region",
    "Tracks",
    "anscombe",
    "arcsine",
    "bayes_arcsine",
    "bhattacharyya",
    "bhattacharyya_coefficient",
    "bhattacharyya_map",
    "chernoff",
    "chi_square",
    "compare_patches",
    "detect_change",
    "entropy",
    "estimate_noise",
    "estimate_patch_noise",
    "flow_sums",
    "fuse",
    "generalized_anscombe",
    "get_config",
    "get_include",
    "get_library_dir",
    "hellinger",
    "histogram",
    "histogram_test",
    "image_entropy",
    "inverse_depth",
    "jensen_shannon",
    "joint_histogram",
    "kl_divergence",
    "local_entropy",
    "log_p_value",
    "lucas_kanade",
    "match_patch",
    "matusita",
    "mutual_information",
    "nearest",
    "optical_flow",
    "p_value",
    "pairwise",
    "patch_test",
    "read_flo",
    "root_distance",
    "select_points",
    "show_config",
    "square_root",
    "symmetric_kl",
    "track_points",
    "warp",
    "window_sum",
    "write_flo",
]

_threadpoolctl.register()
