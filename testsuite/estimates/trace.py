#!/usr/bin/env python3
"""Compares the workloads' counts, at their tiny size, with a trace of the compiled code.

A profile tells which regions ran, and at what sizes.  The flops of all their calls should add up to
the floating-point instructions that ran.  Bytes can be compared where one call is the whole kernel.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "bench"))
from programs import COMPILE_CAPS, WORKLOADS, find_sources  # noqa: E402

AS_WRITTEN = ["-O1", "-fno-tree-loop-im", "-fno-move-loop-invariants", "-fno-tree-sink",
              "-fno-tree-dominator-opts", "-fno-inline-functions-called-once"]
TRACED = ["-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0"]
ARITHMETIC = re.compile(r"^\t(add|sub|mul|div)s[sd]\t.*$", re.MULTILINE)
# Flops of the kernel that are in no region: scales, and activations called through a pointer.
OUTSIDE = {"adam": 2, "attention": 1, "bumped": 28}
COUNT = "\n\tpushfq\n\tincq traced_flops(%rip)\n\tpopfq"


class Workload:
    def __init__(self, options, source, folder):
        self.options, self.source, self.folder = options, source, Path(folder)

    def call(self, *command):
        return subprocess.run([*COMPILE_CAPS, *command], cwd=self.folder, stdout=subprocess.PIPE,
                              text=True, check=True).stdout

    def compile(self, flags, settings=()):
        plugin = [f"-fplugin={self.options.plugin}"] if settings else []
        return self.call(self.options.gcc, *flags, "-mno-red-zone", f"-I{WORKLOADS}", *plugin,
                         *(f"-fplugin-arg-tensoropt-{s}" for s in settings),
                         "-S", "-o", "-", self.source)

    def run(self, assembly):
        (self.folder / "kernel.s").write_text(assembly)
        self.call(self.options.gcc, "kernel.s", f"-I{HERE.parent.parent}", HERE / "trace.c",
                  "-Wl,--wrap=free", "-lstdc++", "-lm", "-o", "kernel")
        return [int(word) for word in self.call("./kernel").split()]

    def traced(self):
        return self.run(ARITHMETIC.sub(r"\g<0>" + COUNT, self.compile(AS_WRITTEN + TRACED)))

    def counted(self):
        """Pairs of a region's record and its calls, for each set of sizes that it ran at."""
        self.run(self.compile(["-O2"], ["quiet", "analyze-only", "force", "profile=profile"]))
        (self.folder / "profile").touch()
        lines = (self.folder / "profile").read_text().splitlines()
        profile = [json.loads(line) for line in lines if line.strip()]
        for seen in profile:
            sizes = "".join(f"{name}={size}," for name, size in seen["sizes"].items()
                            if size >= 0)
            self.compile(["-O2"], ["quiet", "force", "report=report", f"sizes={sizes}_=0"])
            regions = [r for r in json.loads((self.folder / "report").read_text())["regions"]
                       if r["function"] != "workload" and "flops" in r]
            # At other sizes a run of nests may be divided differently.
            end = min([s["line"] for s in profile if s["line"] > seen["line"]] + [math.inf])
            for region in ([r for r in regions if r["key"] == seen["key"]][:1]
                           or [r for r in regions if seen["line"] <= r["line"] < end]):
                yield region, seen["calls"]


def verdict(counted, what, traced):
    if not counted or any("assumed" in r["size_origins"].values() for r, _ in counted):
        return "not compared"
    total = sum(region[what]["value"] * calls for region, calls in counted)
    if total == traced:
        return "equal"
    is_bound = any(region[what]["accuracy"] == "at most" for region, _ in counted)
    return "bounded" if is_bound and total > traced else f"DIFFERENT ({total}, traced {traced})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", required=True, type=lambda path: Path(path).resolve())
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("paths", nargs="*", type=Path)
    options = parser.parse_args()
    differences = 0
    for source in (s for s in find_sources(options.paths) if s.suffix != ".f90"):
        with tempfile.TemporaryDirectory() as folder:
            workload = Workload(options, source, folder)
            flops, moved = workload.traced()
            flops -= OUTSIDE.get(source.stem, 0)
            counted = list(workload.counted())
        is_float = all(region["element"][0] == "f" for region, _ in counted)
        is_whole = sum(calls for _, calls in counted) == 1
        row = (f"{source.stem:20} "
               f"flops {verdict(counted, 'flops', flops) if is_float else 'not traced'}, "
               f"bytes {verdict(counted, 'bytes', moved) if is_whole else 'not compared'}")
        print(row, flush=True)
        differences += "DIFFERENT" in row
    return differences > 0


if __name__ == "__main__":
    sys.exit(main())
