"""Run the benchmarks, and rewrite their sections of docs/benchmarks.md."""

import argparse
import os
import time

from benchmarks import page
from benchmarks.sections import NEED_DATA, SECTIONS, WHOLE_RUNS, measure
from benchmarks.timing import in_fresh_process


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="small sizes, no whole runs, and only print")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(sorted(unknown))}")
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"))
    # Installed packages have their bytecode; without it, every process would mostly time Python's compiler.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for name in options.sections or [name for name in SECTIONS if not (options.quick and name in WHOLE_RUNS)]:
        if name in NEED_DATA and "GPSTUDY_DATA" not in os.environ:
            print(f"({name} is skipped: GPSTUDY_DATA must name the folder of its data)\n", flush=True)
            continue
        start = time.perf_counter()
        text = in_fresh_process(measure, name, options.quick)
        print(f"{text}\n({name} took {time.perf_counter() - start:.0f} s)\n", flush=True)
        if not options.quick:
            page.update(text, [heading for heading, _ in SECTIONS.values()])


if __name__ == "__main__":
    main()
