"""The same work through C, through Python and through the command line."""

import ctypes
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from harness import Case, group
from inputs import FULL_HD, SIGMA, frames

import equivar as ev

READ = """
import sys, cv2
a, b = (cv2.imread(name) for name in sys.argv[1:3])
"""
OPENCV_SCRIPTS = {
    "change": """
model = cv2.createBackgroundSubtractorMOG2()
model.apply(a)
mask = cv2.medianBlur(model.apply(b), 5)
cv2.drawContours(b, cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0], -1, 255)
cv2.imwrite(sys.argv[3] + "/mask.png", mask), cv2.imwrite(sys.argv[3] + "/overlay.png", b)
""",
    "flow": """
a, b = (cv2.cvtColor(x, cv2.COLOR_BGR2GRAY) for x in (a, b))
flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(a, b, None)
cv2.writeOpticalFlow(sys.argv[3] + "/flow.flo", flow)
cv2.imwrite(sys.argv[3] + "/flow.png", cv2.convertScaleAbs(flow[..., 0], None, 10, 128))
""",
    "compare": """
from matplotlib.figure import Figure
figure = Figure()
for c, axes in enumerate(figure.subplots(3)):
    both = [cv2.calcHist([x], [c], None, [256], [0, 256]).ravel() for x in (a, b)]
    print([cv2.compareHist(*both, method) for method in range(6)], [*map(axes.stairs, both)])
figure.savefig(sys.argv[3] + "/histograms.png")
""",
}


@group
def c_library() -> Iterator[Case]:
    """At 32x32 the gap between the two is Python's overhead."""
    with tempfile.TemporaryDirectory() as folder:
        library, built = ev.get_library_dir(), f"{folder}/calls.so"
        flags = f"-I{ev.get_include()}", f"-L{library}", f"-Wl,-rpath,{library}", "-lequivar"
        source = Path(__file__).with_name("calls.c")
        subprocess.run(
            [os.environ.get("CC", "cc"), "-O2", "-shared", "-fPIC", source, *flags, "-o", built],
            check=True,
        )
        c = ctypes.CDLL(built)
    for shape in (32, 32), FULL_HD:
        a, b = frames(shape=shape)
        colour = frames(1, shape, colour=True)[0]
        statistic = ev.patch_test(a, b, sigma=SIGMA, light_sigma=0.1).statistic
        c.prepare(*(ctypes.c_void_p(x.ctypes.data) for x in (a, b, colour, statistic)), *shape)
        for name, call in {
            "patch_test": partial(ev.patch_test, a, b, sigma=SIGMA, light_sigma=0.1),
            "window_sum": partial(ev.window_sum, a, 7),
            "squared_mahalanobis": partial(
                ev.Gaussian(np.zeros(3), np.eye(3)).squared_mahalanobis, colour
            ),
            "p_value": partial(ev.p_value, statistic, 49),
            "detect_change": partial(ev.detect_change, a, b),
            "optical_flow": partial(ev.optical_flow, a, b),
            "histogram": partial(ev.histogram, a),
            "local_entropy": partial(ev.local_entropy, a, 7),
        }.items():
            yield Case(
                f"{name} from C, {shape[1]}x{shape[0]}", getattr(c, name), "Python", call, 0.97
            )


@group
def command_line() -> Iterator[Case]:
    """Whole processes, on colour PNG files."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    run = partial(subprocess.run, check=True, capture_output=True, env=environment)
    for shape in (480, 640), FULL_HD:
        with tempfile.TemporaryDirectory() as folder:
            files = f"{folder}/a.png", f"{folder}/b.png"
            for file, frame in zip(files, frames(shape=shape, colour=True), strict=True):
                cv2.imwrite(file, frame)
            for name, script in OPENCV_SCRIPTS.items():
                ours = partial(run, [sys.executable, "-m", "equivar", name, *files, "-o", folder])
                peer = partial(run, [sys.executable, "-c", READ + script, *files, folder])
                title = f"equivar {name}, {shape[1]}x{shape[0]}"
                yield Case(title, ours, "an OpenCV script", peer, None)
