from collections.abc import Iterator
from functools import partial
from itertools import cycle

import cv2
import numpy as np
from harness import Case, group
from inputs import FULL_HD, SIGMA
from motion_data import moving_frames
from numpy.typing import NDArray
from tables.motion import dis

import equivar as ev

from .patches import box

CAMERA = np.array([[1000, 0, 960], [0, 1000, 540], [0, 0, 1]], float)
TRANSLATION = np.array([0.2, 0.05, 0.1])


@group
def optical_flow() -> Iterator[Case]:
    for shape in FULL_HD, (480, 640):
        a, b, _ = moving_frames(shape)
        for preset, peer, target in (
            ("fast", "fast", 2), ("balanced", "medium", 2), ("accurate", "medium", 1),
        ):  # fmt: skip
            yield Case(
                f"optical_flow {preset}, {shape[1]}x{shape[0]}",
                partial(ev.optical_flow, a, b, preset=preset),
                f"DIS {peer}", partial(dis(peer), a, b), target,
            )  # fmt: skip
    a, b, _ = moving_frames(FULL_HD)
    stream, video, peer = ev.FlowStream(preset="fast"), cycle((a, b)), partial(dis("fast"), a, b)
    yield Case("FlowStream fast", lambda: stream.update(next(video)), "DIS fast", peer)
    solve = dis("fast")
    colour = [np.dstack([frame] * 3) for frame in (a, b)]
    yield Case(
        "optical_flow fast, colour",
        partial(ev.optical_flow, *colour, preset="fast", channel_axis=-1),
        "cvtColor, DIS fast",
        lambda: solve(*(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY) for x in colour)),
    )  # fmt: skip


def sums_by_box_filters(a: NDArray, b: NDArray) -> list[NDArray]:
    twice, t = cv2.add(a, b, dtype=cv2.CV_32F), cv2.subtract(b, a, dtype=cv2.CV_32F)
    x, y = (cv2.Sobel(twice, -1, k, 1 - k, ksize=1, scale=0.25) for k in (1, 0))
    return [box(cv2.multiply(u, v), 7) for u, v in ((x, x), (x, y), (y, y), (x, t), (y, t), (t, t))]


def solved_by_numpy(a: NDArray, b: NDArray) -> tuple[NDArray, ...]:
    xx, xy, yy, xt, yt, tt = sums_by_box_filters(a, b)
    scale = 1 / (xx * yy - xy * xy + 1e-6)
    dx, dy = (xy * yt - yy * xt) * scale, (xy * xt - xx * yt) * scale
    scale *= 2 * SIGMA**2
    return dx, dy, yy * scale, xx * scale, -xy * scale, (tt + dx * xt + dy * yt) / (2 * SIGMA**2)


@group
def local_flow() -> Iterator[Case]:
    a, b, _ = moving_frames(FULL_HD)
    peer = partial(sums_by_box_filters, a, b)
    yield Case("flow_sums 7x7", partial(ev.flow_sums, a, b, 7), "Sobel, box filters", peer, 5)
    yield Case(
        "flow_sums, beside filling its outputs", partial(ev.flow_sums, a, b, 7), "np.ones",
        partial(np.ones, (6, *FULL_HD), np.float32), None,
    )  # fmt: skip
    peer = partial(solved_by_numpy, a, b)
    yield Case("lucas_kanade", partial(ev.lucas_kanade, a, b), "the same, then NumPy", peer)
    flow = ev.optical_flow(a, b)
    for name, image in ("uint8", b), ("float32", np.float32(b)), ("colour", np.dstack([b] * 3)):
        for kind in ("linear", "cubic") if name == "float32" else ("linear",):
            axis = -1 if image.ndim == 3 else None
            flags = getattr(cv2, f"INTER_{kind.upper()}") | cv2.WARP_RELATIVE_MAP
            yield Case(
                f"warp, {name}, {kind}",
                partial(ev.warp, image, flow, interpolation=kind, channel_axis=axis),
                "cv2.remap", partial(cv2.remap, image, flow.dx, flow.dy, flags),
            )  # fmt: skip


@group
def points() -> Iterator[Case]:
    for shape, count in (FULL_HD, 2000), ((480, 640), 300):
        a, b, _ = moving_frames(shape)
        chosen = ev.select_points(a, count).astype(np.float32)
        size = f"{count:,} points, {shape[1]}x{shape[0]}"
        yield Case(
            f"track_points, {size}", partial(ev.track_points, a, b, chosen),
            "calcOpticalFlowPyrLK", partial(cv2.calcOpticalFlowPyrLK, a, b, chosen, None),
        )  # fmt: skip
        yield Case(
            f"select_points, {size}", partial(ev.select_points, a, count),
            "goodFeaturesToTrack", partial(cv2.goodFeaturesToTrack, a, count, 0.01, 7, blockSize=7),
        )  # fmt: skip
    a = moving_frames(FULL_HD)[0]
    x, y = ev.select_points(a[100:-100, 100:-100], 1)[0].astype(int) + 100
    for size, light in (15, 0), (15, 0.1), (63, 0.1):
        patch = a[y - size // 2 :, x - size // 2 :][:size, :size].copy()
        method = cv2.TM_CCORR_NORMED if light else cv2.TM_SQDIFF
        yield Case(
            f"match_patch {size}x{size}{', with gain' if light else ''}",
            partial(ev.match_patch, a, patch, sigma=SIGMA, light_sigma=light), "matchTemplate",
            lambda patch=patch, method=method: cv2.minMaxLoc(cv2.matchTemplate(a, patch, method)),
        )  # fmt: skip


def depth_by_numpy(flow: ev.Flow) -> tuple[NDArray, ...]:
    """For a camera that does not turn."""
    y, x = np.ogrid[: FULL_HD[0], : FULL_HD[1]]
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


@group
def depth() -> Iterator[Case]:
    flow = ev.optical_flow(*moving_frames(FULL_HD)[:2])
    ours = partial(
        ev.inverse_depth, flow, camera=CAMERA, rotation=np.eye(3), translation=TRANSLATION
    )
    yield Case("inverse_depth of a Flow", ours, "NumPy", partial(depth_by_numpy, flow))
    maps = np.stack([flow.dx, flow.dy] * 2), np.stack([flow.var_x, flow.var_y] * 2)
    yield Case("fuse, four maps", partial(ev.fuse, *maps), "NumPy", partial(fused_by_numpy, *maps))
