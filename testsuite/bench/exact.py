#!/usr/bin/env python3
"""Check that workloads and hazards keep their bits under tensoropt, in several sets of flags."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from programs import SIZES, Builder, Failure, find_sources

OPTION = "-fplugin-arg-tensoropt-"
FLAG_SETS = {
    "portable": ["-O2"],
    "native": ["-O3", "-march=native", "-ffp-contract=off"],
    "forced": ["-O1", "-g", "-fPIC", "-fchecking=2", OPTION + "force", OPTION + "force-versions"],
    "threads": ["-O2", "-fopenmp", OPTION + "parallel"],
}
# Refusing everything would keep the bits too, so these sets must rewrite what --rewritten names.
MUST_REWRITE = ("portable", "native")
# libgomp cannot start a thread without memory.
EXCUSED = {("no_memory", "threads")}


def result_of(program, size):
    program.run(size, 0, keep_result=True)
    return program.take_result()


def differences(builder, source, args):
    """Yields what is wrong with one source."""
    programs = {name: builder.rewritten(name, FLAG_SETS[name], source) for name in args.sets
                if (source.stem, name) not in EXCUSED}
    for name in MUST_REWRITE:
        if name in programs and source.stem in args.rewritten:
            if not programs[name].is_rewritten():
                yield f"{name}: not rewritten"
            if "KiB of stack" in programs[name].notes:
                yield f"{name}: a kernel needs too much stack"
    reference = builder.plain("reference", ["-O2"], source)
    for size in args.sizes:
        expected = result_of(reference, size)
        for name, program in programs.items():
            got = result_of(program, size)
            if got == expected:
                continue
            # GCC's own bits can depend on its flags, as with complex products.
            flags = [flag for flag in FLAG_SETS[name] if not flag.startswith(OPTION)]
            if got != result_of(builder.plain("alike", flags, source), size):
                yield f"{name}: wrong result at size {size}"


def check(builder, source, args):
    try:
        faults = list(differences(builder, source, args))
    except (Failure, subprocess.SubprocessError) as failure:
        faults = [str(failure)]
    for fault in faults:
        print(f"FAIL: {source.name}: {fault}", flush=True)
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="workloads, or folders of them")
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--sets", nargs="+", choices=FLAG_SETS, default=FLAG_SETS)
    parser.add_argument("--rewritten", nargs="*", default=[], metavar="NAME")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    sources = find_sources(args.paths)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(args.jobs) as pool:
        builder = Builder(folder, args.gcc, args.plugin)
        passed = sum(pool.map(lambda source: check(builder, source, args), sources))
    print(f"{passed} of {len(sources)} programs keep their bits")
    sys.exit(passed != len(sources))


if __name__ == "__main__":
    main()
