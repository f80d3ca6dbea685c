"""Kills runs, breaks their files, overfills their disk and makes them ten times as large.

    python benchmarks/trust [kills] [faults] [growth] [--kills N] [--seed N]

It ends with an error at the first broken promise. It forks, so it needs Linux.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["OMP_NUM_THREADS"] = "1"  # a fork can hang once torch has threads

import faults
import growth
import kills


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["kills", "faults", "growth"])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    parts = {
        "kills": lambda folder: kills.run(folder, arguments.kills, arguments.seed),
        "faults": faults.run,
        "growth": growth.run,
    }
    for name in arguments.parts:
        with TemporaryDirectory() as scratch:
            for line in parts[name](Path(scratch)):
                print(f"{name:8}{line}", flush=True)


if __name__ == "__main__":
    main()
