"""Images that outgrow memory."""

import time
from collections.abc import Iterator
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from harness import table
from inputs import scenes
from numpy.typing import NDArray

import equivar as ev
import equivar.dask as evd

CHUNK, WORKER_LIMIT = 1024, 400e6


def exposure(block_id: tuple[int, ...] = (), frame: int = 0) -> NDArray:
    ramp = np.linspace(50, 150, CHUNK, dtype=np.float32)
    return ramp + 10 * np.random.default_rng((frame, *block_id)).random((CHUNK, CHUNK), np.float32)


def peak_megabytes() -> int:
    """Linux's; that of getrusage would count the parent's too."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1000


@table
def dask_memory() -> Iterator[list[object]]:
    yield ["Each frame, GB", "Over a worker's limit", "Worker's peak, MB", "Seconds", "x"]
    for count in 8, 16, 32:
        layout = {"chunks": ((CHUNK,) * count,) * 2, "meta": np.empty((0, 0), np.float32)}
        a, b = (da.map_blocks(exposure, frame=frame, **layout) for frame in (0, 1))
        options = {"threads_per_worker": 1, "dashboard_address": None}
        with (
            LocalCluster(n_workers=2, memory_limit=WORKER_LIMIT, **options) as cluster,
            Client(cluster) as client,
        ):
            start = time.perf_counter()
            rate = evd.detect_change(a, b).changed.mean().compute()
            seconds, peak = time.perf_counter() - start, max(client.run(peak_megabytes).values())
        yield [a.nbytes / 1e9, a.nbytes / WORKER_LIMIT, peak, seconds, rate / 1e-3]


@table
def mosaic_false_alarms() -> Iterator[list[object]]:
    rng, relightings = np.random.default_rng(0), ("same", "gain 1.3", "field", "shake")
    light = scenes.scene(rng, (4000, 6000))
    yield ["Noise", *relightings]
    for kind in "white", "poisson", "correlated":
        cells = []
        for relighting in relightings:
            pair = scenes.pair(rng, light, kind, relighting)
            tiled = evd.detect_change(*(da.from_array(x, CHUNK) for x in pair)).changed
            whole = ev.detect_change(*pair).changed
            cells.append(f"{tiled.mean().compute() / 1e-3:.2f} / {whole.mean() / 1e-3:.2f}")
        yield [kind, *cells]
