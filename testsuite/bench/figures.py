#!/usr/bin/env python3
"""Measure the figures of docs/performance.md, and print them as its tables."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median

import stress
from compare import NATIVE, build_all, over_best_peer, time_all
from programs import SIZES, TESTSUITE, Builder, Failure, child_seconds, find_sources

HERE = TESTSUITE / "bench"
FAST = NATIVE + " -ffast-math"
# OpenBLAS may not know a recent Zen core, so its best kernel is named.
BLAS_KERNEL = "SkylakeX" if "avx512f" in Path("/proc/cpuinfo").read_text() else "Haswell"
# Compulsory bytes at large size.
STREAMED_BYTES = {"triad": 16 * 8e6, "chain": 16 * 6e6, "momentum": 24 * 8e6}
FORTRAN_TWINS = ("sgemm", "conv2d", "diffusion")
PLAIN_SOURCES = sorted((TESTSUITE.parent / "passes" / "ir").glob("*.c"))


def table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n| --- |{' ---: |' * (len(header) - 1)}")
    for row in rows:
        cells = [f"{c:.{1 if c >= 10 else 2}f}" if isinstance(c, float) else c for c in row]
        print(f"| {' | '.join(cells)} |", flush=True)


class Figures:
    """Each public method prints one section.  They share builds and timings."""

    def __init__(self, folder, args):
        self.folder, self.args = Path(folder), args
        self.loaded = [f"-fplugin={args.plugin.resolve()}", "-fplugin-arg-tensoropt-quiet"]
        self.sources = {source.stem: source for source in find_sources([])}
        self.groups = {}
        for name, source in self.sources.items():
            self.groups.setdefault(source.parent.name, []).append(name)

    @cache
    def _builder(self, flags):
        return Builder(tempfile.mkdtemp(dir=self.folder), self.args.gcc, self.args.plugin)

    @cache
    def _programs(self, name, flags):
        return build_all(self._builder(flags), flags.split(), self.sources[name])

    @cache
    def _times(self, name, size, flags):
        return time_all(self._programs(name, flags), size)

    def _ours(self, name):
        return self._programs(name, NATIVE)["tensoropt"]

    def _yardstick(self, name):
        return self._builder(NATIVE).plain("gcc", NATIVE.split(),
                                           HERE / "yardsticks" / f"{name}.c", ["-lopenblas"])

    def _ratios(self, name):
        """Over plain GCC at each size, then over the best peer."""
        times = [self._times(name, size, NATIVE) for size in SIZES]
        against_peers = [*times[1:], self._times(name, "large", FAST)]
        return [t["gcc"] / t["tensoropt"] for t in times] + [*map(over_best_peer, against_peers)]

    def workloads(self):
        columns = ["GCC, tiny", "GCC, medium", "GCC, large", "Best peer, medium",
                   "Best peer, large", "Best peer, large, `-ffast-math`"]

        def row(name):
            times = self._times(name, "large", NATIVE)
            best = min((peer for peer in times if peer != "tensoropt"), key=times.get)
            return [f"{self.sources[name].parent.name}/{name}", times["tensoropt"] * 1e3, best,
                    *self._ratios(name)]

        table("Each workload", ["Workload", "ms, large", "Best peer", *columns],
              map(row, self.sources))
        groups = {**self.groups, "all": [*self.sources]}
        table("By group: geometric mean (worst)", ["Group", *columns],
              ([f"{group} ({len(names)})", *(f"{geometric_mean(c):.1f} ({min(c):.2f})"
                                             for c in zip(*map(self._ratios, names)))]
               for group, names in groups.items()))

    def _race(self, flags, kernel):
        naive, race = self.folder / "naive.o", self.folder / "race"
        subprocess.run([self.args.gcc, *flags.split(), *self.loaded, "-c",
                        HERE / "blas" / "naive.c", "-o", naive], check=True)
        subprocess.run([self.args.gcc, "-O2", HERE / "blas" / "race.c", naive, "-lopenblas", "-lm",
                        "-o", race], check=True)
        printed = subprocess.check_output([race, str(self.args.seed)], text=True,
                                          env={**os.environ, "OPENBLAS_CORETYPE": kernel})
        return [f"`{flags}`", kernel, *printed.splitlines()[-1].split()[2::2]]

    def blas(self):
        table(f"Speed as a share of OpenBLAS's, seed {self.args.seed}",
              ["Flags", "OpenBLAS kernel", "Small", "Medium", "Skinny", "Large"],
              [self._race(NATIVE, BLAS_KERNEL), self._race("-O3 -march=haswell", "Haswell")])

    def libraries(self):
        def row(name):
            pair = {"tensoropt": self._ours(name), "blas": self._yardstick(f"{name}_blas")}
            return [name, *(over_best_peer(time_all(pair, size)) for size in SIZES[1:])]

        table("Speed-up over OpenBLAS calls and loops", ["Workload", "Medium", "Large"],
              map(row, ("attention", "mlp_struct")))

    def streaming(self):
        programs = {name: self._yardstick(name) if name == "triad" else self._ours(name)
                    for name in STREAMED_BYTES}
        rates = {name: STREAMED_BYTES[name] / seconds / 1e9
                 for name, seconds in time_all(programs, "large").items()}
        table("Compulsory bytes moved", ["Workload", "GB/s", "Share of the triad"],
              ([name, rate, rate / rates["triad"]] for name, rate in rates.items()))

    def _time_against(self, program, name):
        return over_best_peer(time_all({"other": program, "tensoropt": self._ours(name)}, "large"))

    def spellings(self):
        rows = [[f"{name} in Fortran, against C", self._time_against(self._ours(f"{name}_f"), name)]
                for name in FORTRAN_TWINS]
        portable = [self._time_against(
            self._builder("-O2").rewritten("tensoropt", ["-O2"], self.sources[name]), name)
            for name in self.groups["contraction"]]
        rows.append(["contractions at `-O2`, against native", geometric_mean(portable)])
        table("Languages and flags", ["Both with tensoropt", "Relative time"], rows)

    def openmp(self):
        table("With `-fopenmp` for everyone", ["Workload", "Over the best peer"],
              ([name, over_best_peer(self._times(name, "large", NATIVE + " -fopenmp"))]
               for name in self.sources if name.startswith("omp_")))

    def _seconds_to_compile(self, source, options):
        before = child_seconds()
        subprocess.run([self.args.gcc, "-O2", *options, "-D_GNU_SOURCE", f"-I{TESTSUITE.parent}",
                        "-S", source, "-o", self.folder / "plain.s"], check=True)
        return child_seconds() - before

    def compile_time(self):
        added = {name: self._ours(name).compile_seconds -
                 self._programs(name, NATIVE)["gcc"].compile_seconds for name in self.sources}
        worst = max(added, key=added.get)
        totals = [0, 0]
        for source in PLAIN_SOURCES:
            rounds = [[self._seconds_to_compile(source, options) for options in ([], self.loaded)]
                      for _ in range(3)]
            totals = [total + min(times) for total, times in zip(totals, zip(*rounds))]
        table("Compile time added", ["Files", "Added"],
              [["The median workload", f"{median(added.values()):.2f} s"],
               [f"The worst workload, {worst}", f"{added[worst]:.2f} s"],
               ["`passes/ir`, without tensor nests", f"{totals[1] / totals[0] - 1:.1%}"]])

    def scaling(self):
        def row(label, write, count):
            source = self.folder / "stress.c"
            source.write_text(write(count))
            return [f"{count:,} {label}", *(self._seconds_to_compile(source, options)
                                            for options in ([], self.loaded))]

        table("Seconds to compile at `-O2`", ["Source", "GCC", "With tensoropt"],
              (row(label, write, count) for label, write, counts in stress.CASES
               for count in counts))


def main():
    sections = [name for name in vars(Figures) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("--seed", type=int, default=1, help="of the shapes raced against OpenBLAS")
    parser.add_argument("--only", nargs="+", choices=sections,
                        default=[name for name in sections if name != "scaling"])
    args = parser.parse_args()
    os.environ.update(OPENBLAS_CORETYPE=BLAS_KERNEL, OPENBLAS_NUM_THREADS="1")
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    with tempfile.TemporaryDirectory() as folder:
        figures = Figures(folder, args)
        try:
            for section in args.only:
                getattr(figures, section)()
        except Failure as failure:
            sys.exit(str(failure))


if __name__ == "__main__":
    main()
