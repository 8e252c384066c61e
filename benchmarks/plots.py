"""Draws the manual's pictures: python benchmarks/plots.py"""

import tempfile
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from matplotlib.figure import Figure
from quality import detect, excess, real_pairs, scenes, still_scenes

import equivar as ev
from equivar.cli import main as command

IMAGES = Path(__file__).parents[1] / "docs" / "images"
RATES = tuple(np.geomspace(1e-1, 1e-5, 9))


def measured_rates(results: list) -> np.ndarray:
    rates = np.multiply(excess(results, RATES), RATES)
    return np.where(rates > 0, rates, np.nan)


def false_alarms() -> None:
    figure = Figure(figsize=(11, 5), layout="constrained")
    simulated, real = figure.subplots(1, 2, sharey=True)
    rng = np.random.default_rng(0)
    lights = still_scenes(rng)
    for kind in scenes.NOISES:
        pairs = [scenes.pair(rng, x, kind, name) for x in lights for name in scenes.RELIGHTINGS]
        simulated.plot(
            RATES, measured_rates([detect(*p) for p in pairs]), "o-", label=f"{kind} noise"
        )
    pairs = [scenes.pair(rng, light, "correlated") for light in lights]
    textbook = [ev.patch_test(*pair, sigma=3) for pair in pairs]
    simulated.plot(RATES, measured_rates(textbook), "k:", label="textbook χ², correlated noise")
    for name, _, pairs in real_pairs():
        real.plot(RATES, measured_rates([detect(*pair) for pair in pairs]), ".-", label=name)
    for axes, title in (simulated, "Simulated pairs, all lightings"), (real, "Real pairs"):
        axes.plot(RATES, RATES, color="grey", linewidth=6, alpha=0.3, zorder=0)
        axes.set(xscale="log", yscale="log", xlabel="Nominal rate", title=title, ylim=(1e-6, 0.5))
        axes.legend(fontsize=8, loc="lower right")
    simulated.set_ylabel("Measured rate")
    figure.savefig(IMAGES / "false-alarms.png", dpi=90)


def demo() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command(["demo", "-o", folder])
        a, overlay = (iio.imread(f"{folder}/{name}.png") for name in ("a", "overlay"))
    iio.imwrite(IMAGES / "demo.jpg", np.hstack([a, overlay])[150:450], quality=80)


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    demo()
    false_alarms()
