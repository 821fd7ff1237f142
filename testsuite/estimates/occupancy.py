#!/usr/bin/env python3
"""Compiles the workloads' GPU kernels with clang, and compares its LDS and waves with ours."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "bench"))
from programs import COMPILE_CAPS, WORKLOADS, find_sources  # noqa: E402

TARGETS = ("gfx90a", "gfx942", "gfx950", "gfx1100")
LEAST_SHARE_WITHIN_ONE = 0.85
FIGURES = {"vgprs": "NumVgprs", "lds_bytes": "LDSByteSize", "waves_per_simd": "Occupancy"}


def output_of(*command):
    return subprocess.run([*COMPILE_CAPS, *command], stdout=subprocess.PIPE, text=True,
                          check=True).stdout


def compiled_figures(clang, kernels, target):
    """What clang prints after each kernel, by its name.  A kernel that calls the device library
    gets no figure for registers or waves, which then are -1 and count as a miss."""
    assembly = output_of(clang, "-x", "cl", "-cl-std=CL2.0", "--target=amdgcn-amd-amdhsa",
                         f"-mcpu={target}", "-nogpulib", "-mllvm", "-amdgpu-internalize-symbols",
                         "-O3", "-S", "-o", "-", kernels)
    return {name: {key: int(re.search(rf"; {label}: (\d*)", text)[1] or -1)
                   for key, label in FIGURES.items()}
            for name, text in re.findall(r"\.amdhsa_kernel (\w+)(.*?; Occupancy: \d*)", assembly,
                                         re.DOTALL)}


def launches_of(options, source, target, folder):
    """Pairs of our figures and clang's."""
    settings = ["analyze-only", "quiet", f"arch={target}", f"report={folder}/report.json",
                f"gpu-kernels={folder}"]
    output_of(options.gcc, "-O2", f"-I{WORKLOADS}", f"-J{folder}" if source.suffix == ".f90"
              else "-w", f"-fplugin={options.plugin}",
              *(f"-fplugin-arg-tensoropt-{s}" for s in settings), "-S", "-o", "-", source)
    for region in json.loads(Path(folder, "report.json").read_text())["regions"]:
        launches = region.get("estimates", [{}])[0].get("launches")
        if launches and region["function"] != "workload" and not region.get("trivial"):
            stem = f"{Path(region['file']).name}-{region['function']}-{region['line']}"
            theirs = compiled_figures(options.clang, f"{folder}/{stem}.cl", target)
            for launch in launches:
                yield launch["kernel"], launch["occupancy"], theirs[launch["kernel"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", required=True, type=lambda path: Path(path).resolve())
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--targets", nargs="+", default=TARGETS)
    parser.add_argument("paths", nargs="*", type=Path)
    options = parser.parse_args()
    kernels = same_lds = same_waves = within_one = 0
    for source in find_sources(options.paths):
        for target in options.targets:
            with tempfile.TemporaryDirectory() as folder:
                for name, ours, theirs in launches_of(options, source, target, folder):
                    print(f"{source.stem:20} {name:28} {target:8}",
                          *(f"{key} {ours[key]}/{theirs[key]}" for key in FIGURES), flush=True)
                    miss = abs(ours["waves_per_simd"] - theirs["waves_per_simd"])
                    kernels += 1
                    same_lds += ours["lds_bytes"] == theirs["lds_bytes"]
                    same_waves += miss == 0
                    within_one += miss <= 1
    print(f"{kernels} kernels: LDS equal in {same_lds}; "
          f"waves equal in {same_waves}, within one in {within_one}")
    return not (0 < kernels == same_lds and within_one >= LEAST_SHARE_WITHIN_ONE * kernels)


if __name__ == "__main__":
    sys.exit(main())
