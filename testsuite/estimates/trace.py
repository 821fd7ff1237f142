#!/usr/bin/env python3
"""Compares the workloads' counts, at their tiny size, with a trace of the compiled code.

Each workload is compiled with its loops as written, and its assembly is made to log each access to
memory, each arithmetic instruction and each special function.  All that the trace takes from the
plugin is where a call of a region begins and ends, for which `profile` reads the clock.  Each call
is compared with the report for the sizes that the profile saw.
"""

import argparse
import json
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "bench"))
from programs import COMPILE_CAPS, LIBRARIES, WORKLOADS, find_sources  # noqa: E402

READ, WRITE, FLOP, INTEGER, SPECIAL, CLOCK, FREE, HEAP, WORD, READ_REAL, CALLER = range(11)
COUNTS = ("flops", "special_calls", "bytes_in", "bytes_out")
# Without the passes, later than the plugin's, that would move or share the work of a loop.
AS_WRITTEN = ["-O2", "-mno-red-zone", "-mstringop-strategy=libcall"] + [f"-fno-{name}" for name in (
    "tree-vectorize", "tree-loop-im", "move-loop-invariants", "tree-sink", "tree-pre", "gcse",
    "code-hoisting", "tree-loop-distribute-patterns", "tree-dominator-opts", "if-conversion",
    "optimize-sibling-calls", "store-merging")]
# Flops that are in no region: scales, and activations called through a pointer.
OUTSIDE = {"adam": 2, "attention": 1, "bumped": 28}
REPLACED = {"clock_gettime": "clock_gettime", "memset": "memset", "memcpy": "memmove",
            "memmove": "memmove", **dict.fromkeys(["free", "_ZdlPv", "_ZdlPvm", "_ZdaPv"], "free")}
SPECIAL_FUNCTION = re.compile(r"(exp|log|pow|sin|cos|tan|erf|sqrt)h?f?$")
WIDTHS = [(r"mov[sz]b|.*b$(?<!sub)", 1), (r"mov[sz]w|pinsrw|.*w$", 2),
          (r"movslq|movd$|cvtss|cvtsi2s.l|(?!cvtsd).*(ss|l)$", 4),
          (r"cvtsd|mov[lh]p|.*(sd|q)$(?<!dq)", 8), (r"", 16)]


def logged(kind, size, value=""):
    """Instructions that append an event, and change no register or flag."""
    return (f"\tpushq %rax\n\t{value}\n\tpushq %rbx\n\tmovq next_event(%rip), %rbx\n"
            f"\tmovl ${kind}, (%rbx)\n\tmovl ${size}, 4(%rbx)\n\tmovq %rax, 8(%rbx)\n"
            "\tleaq 16(%rbx), %rbx\n\tmovq %rbx, next_event(%rip)\n\tpopq %rbx\n\tpopq %rax\n")


def accesses(name, operands):
    """The logging of what an instruction reads and writes in memory, the stack aside."""
    for place, operand in enumerate(operands):
        if "(%" not in operand.replace("(,", "(") or re.search("%r[si]p", operand):
            continue
        width = next(width for pattern, width in WIDTHS if re.match(pattern, name))
        is_written = place == len(operands) - 1 and not re.match("cmp|test|push|i?div|call", name)
        is_read = not (is_written and re.match("mov|set", name))
        read = READ_REAL if name.endswith(("ss", "sd")) else READ
        for kind in [read] * is_read + [WRITE] * is_written:
            yield logged(kind, width, f"leaq {operand.lstrip('*')}, %rax")
        if is_read and width == 8:
            yield logged(WORD, 0, f"movq {operand.lstrip('*')}, %rax")


def instrumented(number, line):
    instruction = re.match(r"\t([a-z]\w*)\t(.*)", line)
    if not instruction:
        return line
    name, operands = instruction[1], instruction[2].split(", ")
    before, after = "" if name.startswith("lea") else "".join(accesses(name, operands)), ""
    callee = operands[0].lstrip("*").split("@")[0] if name == "call" else ""
    if callee in REPLACED:
        line = f"\tcall traced_{REPLACED[callee]}\n"
    elif SPECIAL_FUNCTION.match(callee) or name.startswith("sqrt"):
        after = logged(SPECIAL, 0)
    elif re.fullmatch("(add|sub|mul|div)s[sd]", name):
        after = logged(FLOP, 0)
    elif re.fullmatch("(add|sub|imul|lea)[lq]", name) and "%rsp" not in operands[-1]:
        result = f"movl {operands[-1]}, %eax" if name[-1] == "l" else f"movq {operands[-1]}, %rax"
        after = logged(INTEGER, number, result)
    return before + line + after


def integer_results(events):
    results = defaultdict(list)
    for kind, instruction, value in events:
        if kind == INTEGER:
            results[instruction].append(value)
    return results


class Call:
    """What one call of a region did."""

    def __init__(self):
        self.flops = self.special_calls = 0
        self.incoming, self.written, self.touched = set(), set(), set()
        self.pointers = {}  # that it loaded, by their places

    def counts(self):
        """A pointer that is never followed, such as the end of a vector, is a size."""
        sizes = sum(8 for place, pointer in self.pointers.items()
                    if place in self.incoming and pointer not in self.touched)
        return [self.flops, self.special_calls, len(self.incoming) - sizes, len(self.written)]


def read_calls(folder):
    """The calls, and the flops outside them.  Data are what is on the heap, and the real numbers on
    the caller's stack.  A value outlives a call unless its block is freed with no further use."""
    events, others = (list(struct.iter_unpack("IIQ", (folder / name).read_bytes()))
                      for name in ("events", "other-events"))
    other_results = integer_results(others)
    on_data = {instruction for instruction, results in integer_results(events).items()
               if results != other_results[instruction]}
    (_, _, caller), *events, (_, heap_bytes, heap) = events
    calls, last_use = [], {}
    call = outside = Call()
    for time, (kind, size, address) in enumerate(events):
        call.flops += kind == FLOP or (kind == INTEGER and size in on_data)
        call.special_calls += kind == SPECIAL
        if kind == CLOCK:
            call = Call() if call is outside else outside
            calls += [call] * (call is not outside)
        is_data = 0 <= address - heap < heap_bytes or (kind == READ_REAL and address > caller)
        if kind not in (READ, READ_REAL, WRITE, FREE, WORD) or not is_data:
            continue
        if kind == WORD:
            call.pointers[events[time - 1][2]] = address
            continue
        span = range(address, address + size)
        if kind == FREE:
            _, user = max((last_use[byte] for byte in span if byte in last_use),
                          key=lambda use: use[0], default=(0, outside))
            user.written.difference_update(span)
        elif kind == WRITE:
            call.written.update(span)
        elif address not in call.written:
            call.incoming.update(span)
        last_use[address] = time, call
        call.touched.add(address)
    return calls, outside.flops


class Build:
    """A workload, compiled for some sizes."""

    def __init__(self, options, source, sizes=None):
        self.options, self.source = options, source
        settings = ["quiet", "analyze-only", "force", "profile=profile", "report=report"]
        given = ",".join(f"{name}={size}" for name, size in (sizes or {}).items())
        self.assembly = self.run(
            options.gcc, *AS_WRITTEN, f"-I{WORKLOADS}", f"-fplugin={options.plugin}",
            *(f"-fplugin-arg-tensoropt-{s}" for s in settings + [f"sizes={given}"] * bool(given)),
            "-S", "-o", "-", source)
        self.regions = json.loads((options.folder / "report").read_text())["regions"]

    def run(self, *command):
        return subprocess.run([*COMPILE_CAPS, *command], cwd=self.options.folder, text=True,
                              stdout=subprocess.PIPE, check=True).stdout

    def region(self, seen):
        return next((r for r in self.regions
                     if (r.get("key"), r["line"]) == (seen["key"], seen["line"])), None)

    def trace(self):
        """The lines of the profile, each with its calls; and the flops outside them."""
        folder = self.options.folder
        (folder / "kernel.s").write_text("".join(
            instrumented(*numbered) for numbered in enumerate(self.assembly.splitlines(True))))
        (folder / "profile").write_text("")
        self.run(self.options.gcc, "kernel.s", "trace.o", *LIBRARIES[self.source.suffix], "-lm")
        self.run("./a.out")
        calls, outside = read_calls(folder)
        profile = map(json.loads, (folder / "profile").read_text().strip().splitlines())
        return [(seen, [call for k, call in enumerate(calls) if seen["nanoseconds"] >> k & 1])
                for seen in profile if seen["nanoseconds"]], outside


def verdicts(region, call):
    for name, traced in zip(COUNTS, call.counts()):
        count = region[name]
        if "assumed" in region["size_origins"].values():
            yield f"WRONG: line {region['line']} has sizes that the profile lacks"
        elif count["value"] == traced:
            yield "equal"
        elif count["accuracy"] == "at most" and count["value"] > traced:
            yield f"{name} of line {region['line']} at most {count['value']}, traced {traced}"
        else:
            yield f"WRONG: {name} of line {region['line']} {count['value']}, traced {traced}"


def flops_of(profile):
    return sum(call.flops for _, calls in profile for call in calls)


def compare(options, source):
    unsized = Build(options, source)
    profile, outside = unsized.trace()
    if outside != OUTSIDE.get(source.stem, 0) or not profile:
        yield f"WRONG: {outside} flops are in no region"
    for seen, calls in profile:
        sizes = {name: size for other, _ in profile for name, size in other["sizes"].items()}
        sizes |= seen["sizes"]
        build = Build(options, source, sizes)
        parts = [(seen, calls)]
        if not build.region(seen):  # at these sizes its nests are grouped in another way
            parts = [part for part in build.trace()[0] if part[0]["sizes"].items() <= sizes.items()]
        if flops_of(parts) < flops_of([(seen, calls)]) or not parts:
            yield f"WRONG: line {seen['line']} is not found again"
        for part, calls in parts:
            for call in calls:
                yield from verdicts(build.region(part), call)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", required=True, type=lambda path: Path(path).resolve())
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("paths", nargs="*", type=Path)
    options = parser.parse_args()
    is_wrong = False
    with tempfile.TemporaryDirectory() as folder:
        options.folder = Path(folder)
        subprocess.run([options.gcc, "-O2", f"-I{HERE.parent.parent}", "-c", HERE / "trace.c"],
                       cwd=folder, check=True)
        for source in find_sources(options.paths):
            found = Counter(compare(options, source))
            print(f"{source.stem:20} {found.pop('equal', 0)} counts equal", *found, sep="; ",
                  flush=True)
            is_wrong |= any("WRONG" in verdict for verdict in found)
    return is_wrong


if __name__ == "__main__":
    sys.exit(main())
