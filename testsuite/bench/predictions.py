#!/usr/bin/env python3
"""Calibrate, profile and tune the workloads; print how well the cost model predicts and chooses.

Each workload is profiled at a size and given to `tensoropt tune`.  Its first candidate is the
model's own plan, whose time is a sample for the fit.  With --tune the search goes on, and the
workload itself, built with the result, races the build that was told nothing.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from programs import Builder, find_sources

OPTION = "-fplugin-arg-tensoropt-"
FLAGS = ["-O3", "-march=native", f"{OPTION}archdb=host.json"]
SIZES = ("medium", "large")
LEAST_ROUNDS, MOST_ROUNDS, ROUND_SECONDS = 3, 30, 0.03


def read(path):
    return json.loads(path.read_text())


def tensoropt(builder, *words):
    return subprocess.run([builder.plugin.with_name("tensoropt"), *words], cwd=builder.folder,
                          stdout=subprocess.PIPE, text=True).stdout


def race(untuned, tuned, size):
    """The speed-up of the second.  A loss or a large gain gets more rounds."""
    if untuned.digest == tuned.digest:
        return 1
    before = after = math.inf
    for rounds in range(1, MOST_ROUNDS + 1):
        before = min(before, untuned.run(size, ROUND_SECONDS))
        after = min(after, tuned.run(size, ROUND_SECONDS))
        gain = before / after
        if gain > 0.98 and rounds >= LEAST_ROUNDS * (1 if gain < 1.1 else 3):
            break
    return gain


def measure(builder, source, sizes, tuned_sizes):
    """Leaves a result for each size that has none yet."""
    timings = builder.folder / f"{source.stem}.jsonl"
    plugin = [f"-fplugin={builder.plugin}", f"{OPTION}quiet"]
    profiled = untuned = None
    for size in sizes:
        tuning = builder.folder / f"{source.stem}.{size}.tuning"
        result = tuning.with_suffix(".result")
        if result.exists() and (size not in tuned_sizes or "gain" in read(result)):
            continue
        profiled = profiled or builder.rewritten(
            "profiled", FLAGS + [f"{OPTION}profile={timings}"], source)
        timings.unlink(missing_ok=True)
        profiled.run(size, 0.001)
        start = time.monotonic()
        log = tensoropt(builder, "tune", "-o", tuning, "--archdb", "host.json", "--cc", builder.gcc,
                        *["--candidates", "1"] * (size not in tuned_sizes), profiled.path, timings)
        found = {"name": f"{source.stem} {size}", "seconds": time.monotonic() - start, "log": log,
                 "samples": read(tuning)["samples"]}
        if size in tuned_sizes:
            untuned = untuned or builder.plain("untuned", plugin + FLAGS, source)
            tuned = builder.plain("tuned", plugin + FLAGS + [f"{OPTION}tuning={tuning}"], source)
            found["gain"] = race(untuned, tuned, size)
            print(f"{found['name']:28} {found['gain']:.2f} times as fast after "
                  f"{found['seconds']:.1f} s" + ", cut short" * ("cut short" in log), flush=True)
        result.write_text(json.dumps(found))


def print_accuracy(builder, results):
    samples = {key: sample | {"name": result["name"]} for result in results
               for key, sample in result["samples"].items() if "seconds" in sample}
    own = {key: sample for key, sample in samples.items() if not sample["knobs"]}
    (builder.folder / "samples.json").write_text(
        json.dumps({"format": 1, "plans": [], "samples": own}))
    fit = json.loads(tensoropt(builder, "tune", "--json", "-o", "samples.json", "--archdb",
                               "host.json"))["fits"]["host"]
    errors = statistics.quantiles((abs(s["predicted"] / s["seconds"] - 1) for s in own.values()),
                                  n=10)
    print(f"{len(own)} samples of {len({s['key'] for s in own.values()})} regions")
    print(f"built-in weights: median error {errors[4]:.0%}, 90th percentile {errors[8]:.0%}")
    print(f"refitted, held out: median error {fit['median_error']:.0%}, 90th percentile "
          f"{fit['p90_error']:.0%}, R^2 {fit['r_squared']:.3f}; weights {fit['weights']}")
    nearest = max(samples.values(), key=lambda sample: sample["ceiling"] / sample["seconds"])
    print(f"of {len(samples)} runs, {nearest['name']} is nearest to its ceiling: "
          f"{nearest['ceiling'] / nearest['seconds']:.0%} of it")


def print_gains(results):
    gains = sorted((result["gain"], result["name"]) for result in results if "gain" in result)
    if gains:
        print(f"tuning gains {statistics.geometric_mean(gain for gain, _ in gains):.3f} times by "
              f"geometric mean of {len(gains)}; least: {gains[0][1]} {gains[0][0]:.2f}; over 15%:",
              ", ".join(f"{name} {gain:.2f}" for gain, name in gains if gain > 1.15) or "none")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="workloads, or folders of them")
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=SIZES)
    parser.add_argument("--tune", nargs="*", choices=SIZES, default=[], help="the sizes to tune at")
    parser.add_argument("--keep", type=Path, help="a folder for results; a later run adds to them")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (args.keep or Path(temporary)).resolve()
        folder.mkdir(exist_ok=True)
        builder = Builder(folder, args.gcc, args.plugin)
        if not (folder / "host.json").exists():
            print(tensoropt(builder, "calibrate", "-o", "host.json"))
        for source in find_sources(args.paths):
            measure(builder, source, args.sizes, args.tune)
        results = [read(path) for path in sorted(folder.glob("*.result"))]
        print_accuracy(builder, results)
        print_gains(results)


if __name__ == "__main__":
    main()
