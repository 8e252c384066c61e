"""Measures the statistical claims: python benchmarks/quality.py [TABLE ...]

Tables of real data need EQUIVAR_DATA, the folder that docs/benchmarks.md describes.
"""

import argparse

import numpy as np
from harness import TABLES, import_all


def main() -> None:
    import_all("tables")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; all by default")
    for name in parser.parse_args().tables or TABLES:
        print(f"\n{name}\n")
        try:
            for index, row in enumerate(TABLES[name]()):
                cells = [f"{c:.3g}" if isinstance(c, float | np.floating) else str(c) for c in row]
                print("| " + " | ".join(cells) + " |", flush=True)
                if index == 0:
                    print("|---" * len(row) + "|")
        except FileNotFoundError as error:
            print(f"skipped: {error}")


if __name__ == "__main__":
    main()
