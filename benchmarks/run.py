"""Runs the speed benchmarks, and prints their tables."""

import argparse
import json
import platform
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import scipy
from harness import GROUPS, Row, import_all, measure
from scale import scale_cases
from threadpoolctl import threadpool_info, threadpool_limits
from variants import USUAL

import equivar as ev

Results = Iterator[tuple[str, Row]]  # each row with its column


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


def beside_peers(options: argparse.Namespace) -> Results:
    """Other inputs than the usual one have the general target of 2x, or their own if it is less."""
    for group in (GROUPS[name] for name in options.groups):
        for column, given in group.inputs.items():
            if column in (options.only or group.inputs if options.sweep else ["1080p"]):
                for case in group.cases(given):
                    if options.sweep:
                        target = case.target if given == USUAL else min(case.target or 0, 2) or None
                        case = replace(case, target=target, truth=None)
                    if options.match in case.name:
                        yield column, measure(case, options.seconds)


def beside_itself(options: argparse.Namespace) -> Results:
    for column, case in scale_cases(options.groups, options.only):
        if options.match in case.name:
            yield column, measure(case, options.seconds, beside_memory=False)


def ratio_cell(row: Row | None) -> str:
    if row is None:
        return ""
    ratio = f"{row.ratio:.{0 if row.ratio >= 10 else 1 if row.ratio >= 2 else 2}f}"
    return f"**{ratio}**" if row.missed else ratio + " m" * row.at_memory_limit


def print_line(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_rows(results: Results) -> Results:
    print("| Case | ms | Peer | Peer's ms | Ratio | Target | Error, ours / peer's |")
    print("|---|--:|---|--:|--:|--:|---|")
    for column, row in results:
        errors = "" if row.ours_error is None else f"{row.ours_error:.0e} / {row.peer_error:.0e}"
        times = f"{row.ours_ms:.3g}", row.peer, f"{row.peer_ms:.3g}"
        print_line(
            row.name, *times, ratio_cell(row), f"{row.target or 0:.2g}" * bool(row.target), errors
        )
        yield column, row


def print_ratios(results: list[tuple[str, Row]]) -> None:
    """A line for each case, with the one furthest below its target first."""
    columns, lines = list(dict(results)), {}
    for column, row in results:
        lines.setdefault(row.name, {})[column] = row
    print_line("Case", *columns)
    print("|---" + "|--:" * len(columns) + "|")
    for name in sorted(lines, key=lambda name: min(map(shortfall, lines[name].values()))):
        print_line(name, *(ratio_cell(lines[name].get(column)) for column in columns))


def shortfall(row: Row) -> float:
    return row.ratio / row.target if row.missed else 1


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--sweep", action="store_true", help="on other sizes, dtypes and images")
    parser.add_argument("--scale", action="store_true", help="with threads, masks and under load")
    parser.add_argument("--only", nargs="+", default=[], help="these columns of a sweep or scale")
    parser.add_argument("--match", default="", help="only cases with this text in their name")
    parser.add_argument("--seconds", type=float, default=0.5, help="to spend on each case")
    parser.add_argument("--json", type=Path, help="also write the results here")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    options.groups = options.groups or list(GROUPS)
    return options


def main() -> None:
    import_all("cases")
    options, machine = parse_options(), hardware()
    print(", ".join(f"{name} {value}" for name, value in machine.items()), end="\n\n")
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        measured = beside_itself(options) if options.scale else beside_peers(options)
        results = list(measured if options.scale or options.sweep else print_rows(measured))
    if options.scale or options.sweep:
        print_ratios(results)
    if options.json:
        cases = [{"column": column, **asdict(row)} for column, row in results]
        options.json.write_text(json.dumps({"hardware": machine, "cases": cases}, indent=1) + "\n")


if __name__ == "__main__":
    main()
