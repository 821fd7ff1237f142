"""Builds workloads into programs, with any compiler, and runs them."""

import hashlib
import json
import math
import operator
import os
import resource
import subprocess
from array import array
from dataclasses import dataclass, field
from pathlib import Path

TESTSUITE = Path(__file__).resolve().parent.parent
WORKLOADS = TESTSUITE / "workloads"
SIZES = ("tiny", "medium", "large")
PEER_CACHE = Path.home() / ".cache" / "tensoropt-peers"
COMPILE_CAPS = ["prlimit", "--cpu=90", f"--as={4 << 30}"]
RUN_SECONDS = 300
LIBRARIES = {".c": [], ".cc": ["-lstdc++"], ".f90": ["-lgfortran"]}
TOLERANCE = 1e-4


class Failure(Exception):
    """A build or a run that went wrong."""


@dataclass
class Program:
    path: Path
    digest: str  # of the object: equal digests need only one timing
    compile_seconds: float = 0
    notes: str = ""
    regions: list = field(default_factory=list)

    def run(self, size, seconds, keep_result=False):
        """The fastest call, in seconds.  With no seconds there is one call, on fenced arrays."""
        result = [f"{self.path}.out"] if keep_result else []
        done = subprocess.run([self.path, size, str(seconds), *result], capture_output=True,
                              text=True, timeout=RUN_SECONDS)
        if done.returncode:
            raise Failure(f"{self.path.name} {size}: status {done.returncode}\n{done.stderr}")
        return float(done.stdout)

    def take_result(self):
        path = Path(f"{self.path}.out")
        result = path.read_bytes()
        path.unlink()
        return result

    def is_rewritten(self):
        return any(r["rewritten"] and r["function"] != "workload" for r in self.regions)


def find_sources(paths):
    """Folders stand for the workloads in them; no paths, for all."""
    paths = paths or sorted(p for p in WORKLOADS.iterdir() if p.is_dir())
    return [s.resolve() for p in paths for s in (sorted(p.iterdir()) if p.is_dir() else [p])
            if s.suffix in LIBRARIES]


def agree_to_rounding(expected, got):
    if expected == got or len(expected) != len(got):
        return expected == got
    xs, ys = array("d", expected), array("d", got)
    worst = max(map(abs, map(operator.sub, xs, ys)))
    return not math.isnan(sum(ys)) and worst <= TOLERANCE * max(max(xs), -min(xs))


def child_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Builder:
    """Leaves its programs in one folder.  The harness is always compiled by plain GCC."""

    def __init__(self, folder, gcc, plugin):
        self.folder, self.gcc = Path(folder), gcc
        self.plugin = plugin and plugin.resolve()
        self.harness = self.folder / "harness.o"
        subprocess.run([gcc, "-O2", "-c", WORKLOADS / "harness.c", "-o", self.harness], check=True)

    def compile(self, command, source, target):
        return subprocess.run([*COMPILE_CAPS, *command, f"-I{WORKLOADS}", "-c", source, "-o",
                               target], capture_output=True, text=True, cwd=self.folder)

    def link(self, name, command, source, compiled, libraries=()):
        path = self.folder / f"{source.stem}.{name}"
        subprocess.run([*command, "-w", compiled, self.harness, *LIBRARIES[source.suffix],
                        *libraries, "-lm", "-o", path], check=True)
        return Program(path, hashlib.sha256(compiled.read_bytes()).hexdigest())

    def plain(self, name, flags, source, libraries=()):
        command, target = [self.gcc, *flags], self.folder / f"{source.stem}.{name}.o"
        modules = target.with_suffix(".modules")  # builds may run side by side
        modules.mkdir(exist_ok=True)
        before = child_seconds()
        done = self.compile(command + [f"-J{modules}"] * (source.suffix == ".f90"), source, target)
        seconds = child_seconds() - before
        if done.returncode:
            raise Failure(f"{source.name} does not compile: {' '.join(command)}\n{done.stderr}")
        linker = [word for word in command if not word.startswith("-fplugin")]
        program = self.link(name, linker, source, target, libraries)
        program.compile_seconds, program.notes = seconds, done.stderr
        return program

    def rewritten(self, name, flags, source):
        report = self.folder / f"{source.stem}.{name}.json"
        options = [f"-fplugin={self.plugin}", f"-fplugin-arg-tensoropt-report={report}"]
        program = self.plain(name, options + flags, source)
        program.regions = json.loads(report.read_text())["regions"]
        return program

    def peer(self, name, command, source):
        """None where the peer gives up.  Polly can take a minute, so the objects are kept."""
        key = hashlib.sha256(" ".join(command).encode() + source.read_bytes()).hexdigest()
        cached = PEER_CACHE / f"{key}.o"
        if not cached.exists():
            PEER_CACHE.mkdir(parents=True, exist_ok=True)
            partial = cached.with_suffix(f".{os.getpid()}.o")
            if self.compile(command, source, partial).returncode:
                partial.write_bytes(b"")
            partial.rename(cached)
        return self.link(name, command, source, cached) if cached.stat().st_size else None
