#!/usr/bin/env python3
"""Generate loop nests, and compare each with and without tensoropt.

A seed fixes a program and its flags.  A failure that plain GCC does not share is shrunk and saved.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import fortran
from choices import Choices, shrink
from program import BATCH, Program, generate

HERE = Path(__file__).resolve().parent
TIME_CAP = ["prlimit", "--cpu=30"]
CAPS = [*TIME_CAP, f"--as={4 << 30}"]
OPTION = "-fplugin-arg-tensoropt-"
FORCE = OPTION + "force"
VERSIONS = f"{FORCE} {OPTION}force-versions"
EXACT = "-march=native -ffp-contract=off"
FLAG_SETS = [f"-O2 {EXACT} {FORCE}", f"-O1 {EXACT} {VERSIONS} -g -fchecking=2", f"-O2 {FORCE}",
             f"-O2 {EXACT}", f"-O3 {EXACT} {VERSIONS}", f"-O2 -march=native {FORCE}",
             f"-O1 {EXACT} {FORCE} -fopenmp {OPTION}parallel", f"-O2 {EXACT} -fno-math-errno -fPIC",
             f"-O2 -march=native -ffast-math {VERSIONS}", f"-Os {EXACT} {FORCE} -fwrapv",
             f"-O1 -mno-avx {VERSIONS}", f"-O1 {EXACT} {FORCE} -fopenmp", f"-O1 {EXACT} {VERSIONS}",
             "-O3 -march=native", "-O2", "-Ofast -march=native"]
MOST_FRAME_BYTES = 3840  # the rest of 4 KiB is for the call
ENVIRONMENT = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive", "MALLOC_PERTURB_": "165"}


class Bench:
    """Builds programs in a folder, beside the object of trials.c."""

    def __init__(self, folder, args, flags):
        self.folder, self.args, self.flags = Path(folder), args, flags.split()
        self.rewritten, self.detail, self.source = set(), "", "case.c"

    def gcc(self, *words):
        caps = CAPS
        if self.args.sanitized:
            # ASan reserves terabytes of addresses, and must be the first library in the compiler.
            runtime = subprocess.check_output([self.args.gcc, "-print-file-name=libasan.so"])
            caps = [*TIME_CAP, "env", "ASAN_OPTIONS=detect_leaks=0:hard_rss_limit_mb=4096",
                    b"LD_PRELOAD=" + runtime.strip()]
        return subprocess.run([*caps, self.args.gcc, f"-I{HERE}", "-w", *words], cwd=self.folder,
                              capture_output=True, text=True, errors="replace")

    def write(self, programs):
        """The trials are in C, whatever the kernels are in."""
        is_fortran = programs[0].is_fortran
        self.source = "case.F90" if is_fortran else "case.c"
        (self.folder / "case.c").write_text('#include "trials.h"\n\n' + "\n".join(
            program.code * (not is_fortran) + program.trials for program in programs))
        if is_fortran:
            (self.folder / self.source).write_text(fortran.file_text(programs))

    def side(self, name):
        """The words that compile the kernels under their names for one side."""
        if self.source == "case.c":
            return ["-DREFERENCE"] * (name == "reference") + [self.source]
        words = [f'-DSIDE="_{name}"', f"-DKERNELS={name}", "-ffree-line-length-none", self.source]
        return words + ["-DREFERENCE", "case.c"] * (name == "reference")

    def compile_subject(self, with_plugin):
        flags = [flag for flag in self.flags if not flag.startswith(OPTION)]
        if with_plugin:
            flags = [f"-fplugin={self.args.plugin}", OPTION + "quiet", "-fstack-usage",
                     OPTION + "report=report.json", *self.flags]
        done = self.gcc(*flags, "-c", *self.side("rewritten"), "-o", "subject.o")
        if with_plugin and not done.returncode:
            regions = json.loads((self.folder / "report.json").read_text())["regions"]
            self.rewritten |= {int(re.search(r"k(\d+)", region["function"])[1])
                               for region in regions if region["rewritten"]}
        self.detail = done.stderr
        return not done.returncode

    def run(self):
        audit = ["-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
        built = self.gcc(*audit * self.args.audit, *self.side("reference"), "subject.o",
                         self.args.runner, "-lgfortran", "-lgomp", "-lm", "-o", "case")
        if built.returncode:
            sys.exit(built.stderr)
        rounds = "-ffast-math" in self.flags or (
            "-march=native" in self.flags and "-ffp-contract=off" not in self.flags)
        done = subprocess.run(["./case", *["rounding"] * rounds], cwd=self.folder, check=True,
                              capture_output=True, text=True,
                              env=ENVIRONMENT)
        self.detail = done.stderr
        return {int(seed): fault for seed, fault in re.findall(r"k(\d+) (.*)", done.stdout)
                if fault != "errno" or "-fno-math-errno" not in self.flags}

    def deep_frames(self):
        frames = re.findall(r"k(\d+)\S*\.tensoropt\.\d+\t(\d+)",
                            (self.folder / "subject.su").read_text())
        return {int(seed): "stack" for seed, size in frames if int(size) > MOST_FRAME_BYTES}

    def faults(self, programs, with_plugin=True):
        """By seed."""
        self.write(programs)
        if self.compile_subject(with_plugin):
            return self.run() | (self.deep_frames() if with_plugin else {})
        if len(programs) == 1:
            return {programs[0].seed: "compiler failed"}
        return {seed: fault for program in programs
                for seed, fault in self.faults([program], with_plugin).items()}

    def is_ours(self, program, fault):
        return (self.faults([program]).get(program.seed) == fault and
                (self.args.audit or not self.faults([program], with_plugin=False)))

    def save(self, program, fault):
        if self.args.shrink:
            program = shrink(program.seed, generate, partial(self.is_ours, fault=fault))
        self.faults([program], with_plugin=not self.args.audit)
        path = self.args.failures / f"{program.seed}.case"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{fault}: {self.detail[:1500]}\nFlags: {' '.join(self.flags)}\n\n"
                        f"{program.code}\n{program.trials}")
        print(f"FAIL: {path}: {program.family}: {fault}", flush=True)


def load_case(path):
    """The flags and the program that `save` wrote, under a few words on the fault."""
    flags, code, trials, seed = re.search(
        r"^Flags: (.*?)\n\n(.*)(#ifdef REFERENCE.*PROGRAM\(k(\d+).*)", path.read_text(),
        re.M | re.S).groups()
    return flags, Program(int(seed), path.stem, code.startswith("subroutine"), code, trials)


def replay(args, path):
    flags, program = load_case(path)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder, args, args.flags or flags)
        fault = bench.faults([program]).get(program.seed)
    if fault:
        print(f"FAIL: {path}: {fault}\n{bench.detail}", flush=True)
    return Counter({("replayed", "run"): 1, ("replayed", "rewritten"): len(bench.rewritten),
                    ("replayed", "failed"): bool(fault)})


def try_batch(args, seeds):
    """Counts by (family, what)."""
    programs, counts = [generate(Choices(seed)) for seed in seeds], Counter()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder, args, args.flags or FLAG_SETS[seeds[0] // BATCH % len(FLAG_SETS)])
        faults = bench.faults(programs, with_plugin=not args.audit)
        for program in programs:
            counts[program.family, "run"] += 1
            counts[program.family, "rewritten"] += program.seed in bench.rewritten
            fault = faults.get(program.seed)
            if fault and (args.audit or not bench.faults([program], with_plugin=False)):
                counts[program.family, "failed"] += 1
                bench.save(program, fault)
    return counts


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=Path, help="saved failures to try again")
    parser.add_argument("--plugin", type=lambda path: Path(path).resolve())
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--count", type=int, default=0)
    parser.add_argument("--flags", help="in place of the seed's own")
    parser.add_argument("--failures", type=Path, default=Path("build/fuzz"), metavar="DIR")
    parser.add_argument("--no-shrink", dest="shrink", action="store_false")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--sanitized", action="store_true", help="the plugin is built with ASan")
    parser.add_argument("--audit", action="store_true",
                        help="check the generator itself for undefined behaviour, with no plugin")
    args = parser.parse_args()
    if not args.plugin and not args.audit:
        parser.error("name the --plugin")
    if args.audit:
        args.flags, args.shrink = "-O0", False
    return args


def main():
    args = parse_arguments()
    batches = {}
    for seed in range(args.first, args.first + args.count):
        batches.setdefault(seed // BATCH, []).append(seed)
    with tempfile.NamedTemporaryFile(suffix=".o") as runner, ProcessPoolExecutor(args.jobs) as pool:
        args.runner = runner.name
        subprocess.run([args.gcc, "-O1", "-c", HERE / "trials.c", "-o", args.runner], check=True)
        counts = sum([*pool.map(partial(replay, args), args.cases),
                      *pool.map(partial(try_batch, args), batches.values())], Counter())
    for (_, what), count in list(counts.items()):
        counts["total", what] += count
    for family in dict.fromkeys(family for family, _ in counts):
        print(f"{family:16}{counts[family, 'run']:6} run {counts[family, 'rewritten']:6} rewritten "
              f"{counts[family, 'failed']:4} failed")
    is_idle = not args.audit and args.count >= max(100, 2 * counts["total", "rewritten"])
    if is_idle:
        print("FAIL: no more than half of the programs were rewritten")
    sys.exit(is_idle or counts["total", "failed"] > 0)


if __name__ == "__main__":
    main()
