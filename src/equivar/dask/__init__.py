"""Images and stacks that outgrow memory, as Dask arrays."""

try:
    import dask.array  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'equivar.dask needs the dask extra; in the source folder: pip install ".[dask]"'
    ) from error

from .change import calibrate, detect_change
from .flow import optical_flow
from .histograms import histogram
from .windows import (
    bhattacharyya_map,
    flow_sums,
    local_entropy,
    lucas_kanade,
    patch_test,
    window_sum,
)

__all__ = [
    "bhattacharyya_map",
    "calibrate",
    "detect_change",
    "flow_sums",
    "histogram",
    "local_entropy",
    "lucas_kanade",
    "optical_flow",
    "patch_test",
    "window_sum",
]
