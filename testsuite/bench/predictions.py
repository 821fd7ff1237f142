#!/usr/bin/env python3
"""Calibrate, profile and tune the workloads; print how well the cost model predicts and chooses."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from programs import Builder, find_sources

OPTION = "-fplugin-arg-tensoropt-"
SIZES = ("medium", "large")


def profile(builder, source):
    """Yields, for each size, the paths that `tensoropt tune` takes."""
    timings = builder.folder / f"{source.stem}.jsonl"
    flags = ["-O3", "-march=native", f"{OPTION}archdb=host.json", f"{OPTION}profile={timings}"]
    program = builder.rewritten("profiled", flags, source)
    for size in SIZES:
        program.run(size, 0.01)
        if timings.exists():
            yield [program.path, timings.rename(timings.with_suffix(f".{size}.jsonl"))]


def tune(builder, paths, output, *options):
    subprocess.run([builder.plugin.with_name("tensoropt"), "tune", "-o", output, "--archdb",
                    "host.json", "--cc", builder.gcc, *options, *paths], cwd=builder.folder)


def print_accuracy(tuning):
    samples = [s for s in tuning["samples"].values() if "seconds" in s]
    errors = statistics.quantiles((abs(s["predicted"] / s["seconds"] - 1) for s in samples), n=10)
    fit = tuning["fits"]["host"]
    print(f"{len(samples)} samples of {len({s['key'] for s in samples})} regions")
    print(f"built-in weights: median error {errors[4]:.0%}, 90th percentile {errors[8]:.0%}")
    print(f"refitted, held out: median error {fit['median_error']:.0%}, 90th percentile "
          f"{fit['p90_error']:.0%}, R^2 {fit['r_squared']:.3f}; weights {fit['weights']}")
    for sample in samples:
        if sample["ceiling"] > 1.1 * sample["seconds"]:
            print(f"{sample['function']} at {sample['sizes']} beats its ceiling "
                  f"{sample['ceiling'] / sample['seconds']:.2f} times")


def print_gains(tuning):
    gains = {}
    for sample in tuning["samples"].values():
        name = (sample["function"], sample["key"], *sample["sizes"])
        gains[name] = max(gains.get(name, 1), sample.get("speedup", 1))
    print(f"tuning gains {statistics.geometric_mean(gains.values()):.2f} times by geometric mean; "
          f"over 15% in {sum(gain > 1.15 for gain in gains.values())} of {len(gains)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="workloads, or folders of them")
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("--seconds", help="also tune each workload, at each size, for this long")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        builder = Builder(folder, args.gcc, args.plugin)
        subprocess.run([builder.plugin.with_name("tensoropt"), "calibrate", "-o", "host.json"],
                       cwd=folder, check=True)
        runs = [paths for source in find_sources(args.paths) for paths in profile(builder, source)]
        output = builder.folder / "tuning.json"
        for paths in runs:
            tune(builder, paths, output, "--candidates", "1")
        untuned = json.loads(output.read_text())
        for paths in runs if args.seconds else []:
            tune(builder, paths, output, "--seconds", args.seconds)
        print_accuracy(untuned)
        if args.seconds:
            print_gains(json.loads(output.read_text()))


if __name__ == "__main__":
    main()
