#!/usr/bin/env python3
"""Time workloads under tensoropt and its peers, side by side, and check the results.

Each column is a speed-up over plain GCC with the same flags; the last is tensoropt over the
fastest peer of that row.  A dash marks a peer that cannot compile the row.
"""

import argparse
import math
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from programs import SIZES, Builder, Failure, agree_to_rounding, find_sources

NATIVE = "-O3 -march=native"
CLANG = "clang-22"
POLLY = ["-mllvm", "-polly"]
POLLY_EARLY = POLLY + ["-mllvm", "-polly-position=early", "-mllvm", "-polly-vectorizer=stripmine",
                       "-mllvm", "-polly-invariant-load-hoisting"]
PEERS = ("graphite", "clang", "polly", "polly-early")
ROUNDS = 3
ROUND_SECONDS = {"tiny": 0.005, "medium": 0.02, "large": 0.04}


def build_all(builder, flags, source, with_peers=True):
    """The programs of one row, by compiler."""
    programs = {"gcc": builder.plain("gcc", flags, source)}
    if with_peers:
        if not shutil.which(CLANG):
            raise Failure(f"{CLANG} is not installed")
        commands = [[builder.gcc, *flags, "-floop-nest-optimize"]]
        if source.suffix != ".f90":
            commands += [[CLANG, *flags, *more] for more in ([], POLLY, POLLY_EARLY)]
        for name, command in zip(PEERS, commands):
            if program := builder.peer(name, command, source):
                programs[name] = program
    if builder.plugin:
        programs["tensoropt"] = builder.rewritten("tensoropt", flags, source)
    return programs


def time_all(programs, size):
    """Seconds by name, from interleaved rounds.  What is far behind is timed only once."""
    distinct = {}
    for name, program in programs.items():
        distinct.setdefault(name if name == "tensoropt" else program.digest, name)
    checked = ("gcc", "tensoropt") if {"gcc", "tensoropt"} <= programs.keys() else ()
    times = dict.fromkeys(distinct.values(), math.inf)
    for round_number in range(ROUNDS):
        best_peer = min(t for name, t in times.items() if name != "tensoropt")
        for name in times:
            is_behind = name != "tensoropt" and times[name] > max(1.3 * best_peer, 0.005)
            is_slow = times[name] > 0.05 and round_number == ROUNDS - 1
            if round_number == 0 or not (is_behind or is_slow):
                seconds = programs[name].run(size, ROUND_SECONDS[size],
                                             keep_result=round_number == 0 and name in checked)
                times[name] = min(times[name], seconds)
    if checked and not agree_to_rounding(*(programs[name].take_result() for name in checked)):
        raise Failure(f"WRONG RESULT: {programs['tensoropt'].path.stem} at size {size}")
    return {name: times.get(name) or times[distinct[program.digest]]
            for name, program in programs.items()}


def over_best_peer(times):
    return min(t for name, t in times.items() if name != "tensoropt") / times["tensoropt"]


def speedup(times, column):
    if column == "vs best":
        return over_best_peer(times)
    return times["gcc"] / times[column] if column in times else None


def print_row(label, milliseconds, ratios):
    cells = "".join(f"{'-' if r is None else f'{r:.2f}':>12}" for r in ratios)
    print(f"{label:20}{milliseconds:>11}{cells}", flush=True)


def compare(builder, args):
    columns = [*PEERS] * args.peers + ["tensoropt", "vs best"] * bool(args.plugin)
    print(f"{'workload':20}{'gcc ms':>11}" + "".join(f"{c:>12}" for c in columns))
    rows = []
    for source in find_sources(args.paths):
        programs = build_all(builder, shlex.split(args.flags), source, args.peers)
        times = time_all(programs, args.size)
        rows.append([speedup(times, column) for column in columns])
        print_row(source.stem, f"{times['gcc'] * 1e3:.4f}", rows[-1])
    measured = [[ratio for ratio in column if ratio] for column in zip(*rows)]
    for label, fold in (("worst", min), ("geomean", geometric_mean)):
        print_row(label, "", [fold(column) if column else None for column in measured])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="workloads, or folders of them")
    parser.add_argument("--plugin", type=Path)
    parser.add_argument("--size", choices=SIZES, default="large")
    parser.add_argument("--flags", default=NATIVE)
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            compare(Builder(folder, args.gcc, args.plugin), args)
        except Failure as failure:
            sys.exit(str(failure))


if __name__ == "__main__":
    main()
