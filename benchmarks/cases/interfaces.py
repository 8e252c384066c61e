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

OPENCV_SCRIPT = """
import sys, cv2
a, b = (cv2.imread(name) for name in sys.argv[1:3])
model = cv2.createBackgroundSubtractorMOG2()
model.apply(a)
mask = cv2.medianBlur(model.apply(b), 5)
cv2.drawContours(b, cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0], -1, 255)
cv2.imwrite(sys.argv[3] + "/mask.png", mask), cv2.imwrite(sys.argv[3] + "/overlay.png", b)
"""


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
            ours = partial(run, [sys.executable, "-m", "equivar", "change", *files, "-o", folder])
            peer = partial(run, [sys.executable, "-c", OPENCV_SCRIPT, *files, folder])
            yield Case(
                f"equivar change, {shape[1]}x{shape[0]}", ours, "an OpenCV script", peer, None
            )
