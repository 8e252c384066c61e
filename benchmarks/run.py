"""Runs the benchmarks: python benchmarks/run.py [GROUP ...] [--match TEXT] [--json FILE]"""

import argparse
import json
import platform
import re
from dataclasses import asdict
from pathlib import Path

import cv2
import scipy
from harness import GROUPS, Row, import_all, measure
from threadpoolctl import threadpool_info, threadpool_limits

import equivar as ev


def hardware() -> dict[str, object]:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    fields = [re.search(rf"{name}\s*: (.*)", text) for name in ("model name", "cpu family")]
    config = {k: v for k, v in ev.get_config().items() if k not in ("include", "library")}
    return {
        "cpu": ", family ".join(field[1] for field in fields if field) or platform.processor(),
        **config,
        "scipy": scipy.__version__,
        "opencv": cv2.__version__,
        "blas": ", ".join(p["architecture"] for p in threadpool_info() if "numpy" in p["filepath"]),
    }


def table_line(row: Row) -> str:
    target = "" if row.target is None else f"{row.target:.3g}x"
    if row.target is not None and row.ratio < row.target:
        target += " (missed)"
    errors = "" if row.ours_error is None else f"{row.ours_error:.0e} / {row.peer_error:.0e}"
    cells = row.name, f"{row.ours_ms:.3g}", row.peer, f"{row.peer_ms:.3g}", f"{row.ratio:.3g}x"
    return "| " + " | ".join([*cells, target, errors]) + " |"


def main() -> None:
    import_all("cases")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--match", default="", help="only cases with this text in their name")
    parser.add_argument("--seconds", type=float, default=1, help="to spend on each case")
    parser.add_argument("--json", type=Path, help="also write the results here")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")

    machine, rows = hardware(), []
    print(", ".join(f"{name} {value}" for name, value in machine.items()), end="\n\n")
    print("| Case | ms | Peer | Peer's ms | Ratio | Target | Error, ours / peer's |")
    print("|---|--:|---|--:|--:|---|---|")
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in arguments.groups or GROUPS:
            for case in GROUPS[name]():
                if arguments.match in case.name:
                    rows.append(measure(case, arguments.seconds))
                    print(table_line(rows[-1]), flush=True)
    if arguments.json:
        results = {"hardware": machine, "cases": [asdict(row) for row in rows]}
        arguments.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
