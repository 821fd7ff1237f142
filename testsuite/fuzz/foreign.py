#!/usr/bin/env python3
"""Try tensoropt on other people's tests: Csmith's programs, and folders of GCC's test suite.

Each is compiled with every legal rewrite forced and GCC's checking on.  One that was rewritten is
also run.  It fails if it does not compile, or prints or exits otherwise than with plain GCC.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from fuzz import CAPS, FORCE, OPTION

FLAGS = ["-O2", "-march=native", "-ffp-contract=off", "-fchecking=2", "-w", "-I/usr/include/csmith"]
LIBRARIES = {".c": [], ".cc": ["-lstdc++"], ".C": ["-lstdc++"],
             **dict.fromkeys([".f", ".f90", ".F90", ".f03"], ["-lgfortran"])}
DIRECTIVE = re.compile(r'dg-(?:additional-)?options "([^"]*)" *}')
# Small programs, with more arrays and fewer of the things that end a region at once.
CSMITH = ["csmith", "--max-funcs", "3", "--no-volatiles", "--no-jumps", "--no-bitfields",
          "--max-array-dim", "3", "--max-expr-complexity", "4", "--max-block-size", "3"]


def behaviour(gcc, source, flags, folder):
    """Exit status and output of the object in the folder; None if it makes no program that ends."""
    linked = subprocess.run([gcc, *flags, "-fuse-ld=gold", "test.o", *LIBRARIES[source.suffix],
                             "-lm", "-o", "test"], cwd=folder, capture_output=True)
    if linked.returncode:
        return None
    done = subprocess.run(["timeout", "60", "prlimit", "--cpu=2:3", "./test"], cwd=folder,
                          capture_output=True, stdin=subprocess.DEVNULL)
    is_endless = done.returncode in (124, -signal.SIGXCPU, 128 + signal.SIGXCPU)
    return None if is_endless else (done.returncode, done.stdout)


def verdict(args, source, folder):
    wanted = " ".join(DIRECTIVE.findall(source.read_text(errors="replace"))).split()
    flags = FLAGS + [flag for flag in wanted if not flag.startswith(("-fdump", "-fopt-info"))]

    def compiles(*options):
        return not subprocess.run([*CAPS, args.gcc, *flags, *options, "-c", source, "-o", "test.o"],
                                  cwd=folder, capture_output=True).returncode

    if not compiles(f"-fplugin={args.plugin}", FORCE, OPTION + "report=report.json"):
        return "FAIL to compile" if compiles() else "not for this target"
    report = folder / "report.json"
    regions = json.loads(report.read_text())["regions"] if report.exists() else []
    if not any(region["rewritten"] for region in regions):
        return "left alone"
    got = behaviour(args.gcc, source, flags, folder)
    # The quickest build settles most tests.
    if compiles("-O0", "-fno-checking") and got == behaviour(args.gcc, source, flags, folder):
        return "rewritten and run" if got else "rewritten, not runnable or not repeatable"
    expected = compiles() and behaviour(args.gcc, source, flags, folder)
    if not expected or (got != expected and behaviour(args.gcc, source, flags, folder) != expected):
        return "rewritten, not runnable or not repeatable"
    return "rewritten and run" if got == expected else "FAIL at run time"


def try_test(args, test):
    """A test is a path, or a seed for Csmith."""
    with tempfile.TemporaryDirectory() as name:
        folder, source = Path(name), test
        if isinstance(test, int):
            source = folder / "random.c"
            subprocess.run([*CAPS, *CSMITH, "--seed", str(test), "-o", source], cwd=folder,
                           check=True)
        outcome = verdict(args, source, folder)
    if outcome.startswith("FAIL"):
        print(f"{outcome}: {test}", flush=True)
    return outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="tests, or folders of them")
    parser.add_argument("--plugin", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("--csmith", type=int, default=0, metavar="COUNT")
    parser.add_argument("--first", type=int, default=1, help="seed for Csmith")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    tests = [test.resolve() for path in args.paths
             for test in (sorted(path.rglob("*")) if path.is_dir() else [path])
             if test.suffix in LIBRARIES]
    tests += range(args.first, args.first + args.csmith)
    with ThreadPoolExecutor(args.jobs) as pool:
        counts = Counter(pool.map(partial(try_test, args), tests))
    for outcome, count in sorted(counts.items()):
        print(f"{count:6} {outcome}")
    sys.exit(any(outcome.startswith("FAIL") for outcome in counts))


if __name__ == "__main__":
    main()
