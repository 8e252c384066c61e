from collections.abc import Callable, Iterator
from dataclasses import astuple, replace
from functools import partial

import cv2
import numpy as np
from harness import Case, group
from inputs import SIGMA, grey
from numpy.typing import NDArray
from tables.motion import dis
from variants import OF_IMAGES, OF_ROWS, Input, as_bytes, content_noise

import equivar as ev

from .change import streamed
from .patches import box, float_depth

CAMERA = np.array([[1000, 0, 960], [0, 1000, 540], [0, 0, 1]], float)
TRANSLATION = np.array([0.2, 0.05, 0.1])


def on_grey_bytes(function: Callable, a: NDArray, b: NDArray, *more: object) -> object:
    return function(grey(as_bytes(a)), grey(as_bytes(b)), *more)


@group(OF_IMAGES)
def optical_flow(given: Input) -> Iterator[Case]:
    a, b = given.moving
    for preset, kind, target in (
        ("accurate", "medium", 1),
        ("balanced", "medium", 2),
        ("fast", "fast", 2),
    ):
        ours = partial(ev.optical_flow, a, b, preset=preset, **given.options)
        peer = partial(on_grey_bytes, dis(kind), a, b)
        yield Case(f"optical_flow, {preset}", ours, f"DIS {kind}", peer, target)
    update = partial(ev.FlowStream(preset="fast", channel_axis=given.axis).update, **given.masking)
    yield Case("FlowStream, fast", streamed(update, [a, b]), "DIS fast", peer)


def sums_by_box_filters(a: NDArray, b: NDArray) -> list[NDArray]:
    twice, t = cv2.add(a, b, dtype=float_depth(a)), cv2.subtract(b, a, dtype=float_depth(a))
    x, y = (cv2.Sobel(twice, -1, k, 1 - k, ksize=1, scale=0.25) for k in (1, 0))
    products = (cv2.multiply(u, v) for u, v in ((x, x), (x, y), (y, y), (x, t), (y, t), (t, t)))
    return [box(p if a.ndim == 2 else cv2.transform(p, np.ones((1, 3))), 7) for p in products]


def solved_by_numpy(a: NDArray, b: NDArray) -> tuple[NDArray, ...]:
    xx, xy, yy, xt, yt, tt = sums_by_box_filters(a, b)
    scale = 1 / (xx * yy - xy * xy + 1e-6)
    dx, dy = (xy * yt - yy * xt) * scale, (xy * xt - xx * yt) * scale
    scale *= 2 * SIGMA**2
    return dx, dy, yy * scale, xx * scale, -xy * scale, (tt + dx * xt + dy * yt) / (2 * SIGMA**2)


@group(OF_IMAGES)
def local_flow(given: Input) -> Iterator[Case]:
    a, b = given.moving
    ours, peer = partial(ev.flow_sums, a, b, 7, **given.options), partial(sums_by_box_filters, a, b)
    yield Case("flow_sums", ours, "Sobel, box filters", peer, 5)
    ours, peer = partial(ev.lucas_kanade, a, b, **given.options), partial(solved_by_numpy, a, b)
    yield Case("lucas_kanade", ours, "the same, then NumPy", peer)
    flow = ev.optical_flow(*Input(given.shape, content=given.content).moving)
    for kind in "linear", "cubic":
        flags = getattr(cv2, f"INTER_{kind.upper()}") | cv2.WARP_RELATIVE_MAP
        ours = partial(ev.warp, b, flow, interpolation=kind, **given.options)
        yield Case(
            f"warp, {kind}", ours, "cv2.remap", partial(cv2.remap, b, flow.dx, flow.dy, flags)
        )


def match_template(image: NDArray, patch: NDArray, method: int) -> object:
    if image.dtype not in (np.uint8, np.float32):
        image, patch = np.float32(image), np.float32(patch)
    return cv2.minMaxLoc(cv2.matchTemplate(image, patch, method))


@group(OF_IMAGES)
def points(given: Input) -> Iterator[Case]:
    """A point to a thousand pixels."""
    (a, b), count = given.moving, given.pixels // 1037
    ours = partial(ev.select_points, a, count, **given.options)
    yield Case(
        "select_points", ours, "goodFeaturesToTrack",
        lambda: cv2.goodFeaturesToTrack(grey(as_bytes(a)), count, 0.01, 7, blockSize=7),
    )  # fmt: skip
    chosen = np.float32(ours())
    peer = partial(on_grey_bytes, cv2.calcOpticalFlowPyrLK, a, b, chosen, None)
    ours = partial(ev.track_points, a, b, chosen, **given.options)
    yield Case("track_points", ours, "calcOpticalFlowPyrLK", peer)
    for size, light in (15, 0), (15, 0.1), (63, 0.1):
        corner = np.clip(chosen[0, ::-1].astype(int) - size // 2, 0, np.subtract(given.shape, size))
        patch = a[corner[0] :, corner[1] :][:size, :size].copy()
        sigma = given.unit * content_noise(given.content)
        ours = partial(ev.match_patch, a, patch, sigma=sigma, light_sigma=light, **given.options)
        peer = partial(match_template, a, patch, cv2.TM_CCORR_NORMED if light else cv2.TM_SQDIFF)
        yield Case(
            f"match_patch {size}x{size}{', with gain' * bool(light)}", ours, "matchTemplate", peer
        )


def depth_by_numpy(flow: ev.Flow) -> tuple[NDArray, ...]:
    """For a camera that does not turn."""
    y, x = np.ogrid[: flow.dx.shape[0], : flow.dx.shape[1]]
    (ex, ey, ez), xx, yy, xy = np.float32(CAMERA @ TRANSLATION), flow.var_x, flow.var_y, flow.cov_xy
    wx, wy = np.float32(ex - ez * x), np.float32(ey - ez * y)
    kx, ky = yy * wx - xy * wy, xx * wy - xy * wx
    along, information = kx * flow.dx + ky * flow.dy, kx * wx + ky * wy
    value = along / (information - ez * along)
    variance = np.square(np.square(1 + ez * value)) * (xx * yy - xy * xy) / information
    return value, variance, np.square(wx * flow.dy - wy * flow.dx) / information, value > 0


def fused_by_numpy(means: NDArray, variances: NDArray) -> tuple[NDArray, ...]:
    weights = 1 / variances
    variance = 1 / weights.sum(0)
    mean = np.einsum("k...,k...->...", weights, means) * variance
    return mean, variance, np.einsum("k...,k...->...", weights, np.square(means - mean))


@group({name: given for name, given in OF_ROWS.items() if name not in ("uint16", "float32")})
def depth(given: Input) -> Iterator[Case]:
    flow = ev.optical_flow(*replace(given, layout="packed", missing="none").moving)
    flow = ev.Flow(*map(given.laid_out, astuple(flow)[:5]), flow.valid)
    motion = {"camera": CAMERA, "rotation": np.eye(3), "translation": TRANSLATION}
    ours = partial(ev.inverse_depth, flow, **motion)
    yield Case("inverse_depth of a Flow", ours, "NumPy", partial(depth_by_numpy, flow))
    maps = np.stack([flow.dx, flow.dy] * 2), np.stack([flow.var_x, flow.var_y] * 2)
    yield Case("fuse, four maps", partial(ev.fuse, *maps), "NumPy", partial(fused_by_numpy, *maps))
