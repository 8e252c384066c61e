"""Image measurements with error bars that hold, at video speed."""

from . import _equivar, _threadpoolctl
from .change import Calibration, Change, Region, detect_change
from .config import get_config, get_include, get_library_dir, show_config
from .curves import CircleFit, EllipseFit, fit_circle, fit_ellipse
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
from .estimates import Estimate, Fit
from .flo import read_flo, write_flo
from .flow import Flow, FlowStream, optical_flow
from .fusion import Fused, fuse
from .gaussian import Gaussian
from .histograms import Histogram, histogram, joint_histogram
from .hypotheses import (
    bayes_threshold,
    chi2_threshold,
    empirical_p_value,
    log_bayes_ratio,
    null_posterior,
    proportion_test,
)
from .information import entropy, image_entropy, local_entropy, mutual_information
from .likelihood import Maximum, cramer_rao, fisher_information, maximize_likelihood
from .local_flow import FlowSums, LocalFlow, flow_sums, lucas_kanade
from .matching import Matches, match_patch
from .models import Likelihood, ModelFit, fit_model, model_likelihood
from .neighbors import Neighbors, nearest, pairwise
from .noise import NoiseModel, estimate_noise
from .ordering import Ordering
from .patches import PatchNoise, PatchTest, compare_patches, estimate_patch_noise, patch_test
from .residuals import ResidualCheck, check_residuals, whiten_residuals
from .simulation import EstimatorCheck, check_estimator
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
    "CircleFit",
    "DepthFlag",
    "EllipseFit",
    "Estimate",
    "EstimatorCheck",
    "Fit",
    "Flow",
    "FlowStream",
    "FlowSums",
    "Fused",
    "Gaussian",
    "Histogram",
    "HistogramTest",
    "InverseDepth",
    "Likelihood",
    "LocalFlow",
    "Matches",
    "Maximum",
    "ModelFit",
    "Neighbors",
    "NoiseModel",
    "Ordering",
    "PatchNoise",
    "PatchTest",
    "Region",
    "ResidualCheck",
    "Tracks",
    "anscombe",
    "arcsine",
    "bayes_arcsine",
    "bayes_threshold",
    "bhattacharyya",
    "bhattacharyya_coefficient",
    "bhattacharyya_map",
    "check_estimator",
    "check_residuals",
    "chernoff",
    "chi2_threshold",
    "chi_square",
    "compare_patches",
    "cramer_rao",
    "detect_change",
    "empirical_p_value",
    "entropy",
    "estimate_noise",
    "estimate_patch_noise",
    "fisher_information",
    "fit_circle",
    "fit_ellipse",
    "fit_model",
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
    "log_bayes_ratio",
    "log_p_value",
    "lucas_kanade",
    "match_patch",
    "matusita",
    "maximize_likelihood",
    "model_likelihood",
    "mutual_information",
    "nearest",
    "null_posterior",
    "optical_flow",
    "p_value",
    "pairwise",
    "patch_test",
    "proportion_test",
    "read_flo",
    "root_distance",
    "select_points",
    "show_config",
    "square_root",
    "symmetric_kl",
    "track_points",
    "warp",
    "whiten_residuals",
    "window_sum",
    "write_flo",
]

_threadpoolctl.register()
