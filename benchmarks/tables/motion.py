"""The error of flow, the coverage of its ellipses, and depth from tracked points."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
from harness import seconds_per_call, table
from inputs import data_folder, motions
from motion_data import Pair, real_pairs, rendered_pairs
from numpy.typing import NDArray
from skimage import registration

import equivar as ev

PRESETS = {"fast": 1, "balanced": 0.9, "accurate": 0.7}  # the most error, over the peer's


def dis(preset: str) -> Callable[[NDArray, NDArray], NDArray]:
    solver = cv2.DISOpticalFlow_create(getattr(cv2, f"DISOPTICAL_FLOW_PRESET_{preset.upper()}"))
    return lambda a, b: solver.calc(a, b, None)


def mean_error(vectors: NDArray, truth: NDArray) -> float:
    return float(motions.end_point_errors(vectors, truth).mean())


def round_trip_ranking(a: NDArray, b: NDArray, truth: NDArray) -> float:
    """That of DIS medium, ranked by its forward-backward check."""
    there, back = dis("medium")(a, b), dis("medium")(b, a)
    places = there + np.float32(np.dstack(np.indices(a.shape)[::-1]))
    missed = there + cv2.remap(back, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    doubts = np.linalg.norm(missed, axis=-1)[np.isfinite(truth).all(-1)]
    return motions.sparsification_error(motions.end_point_errors(there, truth), doubts)


def scores(preset: str, a: NDArray, b: NDArray, truth: NDArray) -> list[float]:
    flow = ev.optical_flow(a, b, preset=preset)
    errors = motions.end_point_errors(flow.vectors, truth)
    peer = mean_error(dis("fast" if preset == "fast" else "medium")(a, b), truth)
    doubts = (flow.var_x + flow.var_y)[np.isfinite(truth).all(-1)]
    return [
        errors.mean() / peer,
        *(motions.coverage(flow.vectors, flow.covariance, truth, x) for x in (0.95, 0.68)),
        motions.sparsification_error(errors, doubts),
    ]


def summarise(pairs: dict[str, Pair]) -> Iterator[list[object]]:
    yield ["Preset", "Error over DIS's", "Target", "95%", "Least", "68%", "Ranking", "Over DIS's"]
    peer = np.mean([round_trip_ranking(*pair) for pair in pairs.values()])
    for preset, target in PRESETS.items():
        ratios, wide, narrow, ranking = np.transpose([scores(preset, *p) for p in pairs.values()])
        coverage = wide.mean(), wide.min(), narrow.mean()
        error = statistics.geometric_mean(ratios)
        yield [preset, error, target, *coverage, ranking.mean(), ranking.mean() / peer]


@table
def real_flow() -> Iterator[list[object]]:
    return summarise(real_pairs())


@table
def rendered_flow() -> Iterator[list[object]]:
    return summarise(rendered_pairs())


@table
def stereo_depth() -> Iterator[list[object]]:
    yield ["Scene", "Corners", "Tracked", "95%", "68%"]
    for folder in sorted((data_folder() / "stereo_middlebury").iterdir()):
        for count in 300, 1000, 3000:
            tracked, errors = motions.track_stereo(folder, count)
            yield [folder.name, count, tracked, *(np.mean(abs(errors) < z) for z in (1.96, 0.9945))]


def error_and_time() -> dict[str, tuple[float, float]]:
    """Milliseconds and end-point error of each method, as geometric means over the real pairs."""
    cv2.setNumThreads(1)
    methods = {f"equivar {p}": partial(ev.optical_flow, preset=p, workers=1) for p in PRESETS}
    methods |= {f"DIS {preset}": dis(preset) for preset in ("ultrafast", "fast", "medium")}
    methods["Farneback"] = lambda a, b: cv2.calcOpticalFlowFarneback(
        a, b, None, 0.5, 5, 15, 3, 5, 1.1, 0
    )
    methods["scikit-image iLK"] = lambda a, b: np.dstack(registration.optical_flow_ilk(a, b)[::-1])
    methods["scikit-image TV-L1"] = lambda a, b: np.dstack(
        registration.optical_flow_tvl1(a, b)[::-1]
    )
    results = {}
    for name, method in methods.items():
        times, errors = [], []
        for a, b, truth in real_pairs().values():
            flow = method(a, b)
            errors.append(mean_error(getattr(flow, "vectors", flow), truth))
            times.append(1e3 * seconds_per_call(partial(method, a, b), 1))
        results[name] = statistics.geometric_mean(times), statistics.geometric_mean(errors)
    return results
