"""A whole generated program: a kernel, and the sizes, data and placements to try it on."""

import random
from dataclasses import dataclass
from functools import cache
from math import prod

import chains
import contractions
import dependent
import fortran
import irregular
from kernel import Kernel

BATCH = 10  # programs in one file: starting the compiler costs more than a small nest
FAMILIES = ([contractions.into_scalars] * 4 + [contractions.into_memory] * 3 +
            [contractions.integers] * 2 +
            [contractions.complex_numbers, contractions.bumped_pointers] +
            [contractions.convolution] * 3 + [dependent.factorisation] * 2 +
            [dependent.tangle] * 3 + [chains.operator_chain] * 4 +
            [chains.attention, chains.pipeline] + [chains.time_steps] * 2 +
            [irregular.records, irregular.skipped_step, irregular.skipped_zeros] +
            [irregular.scattered_sum, irregular.relaxation, irregular.components])
# The steps that each trial may take.  Large ones reach the cache blocks, a few axes at a time.
BUDGETS = [300, 3000, 3000, 30000, 30000, 30000, 300000, 300000, 300000, 2000000]
EDGES = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17, 23, 24, 25, 31, 32, 33, 47, 48, 49, 63,
         64, 65, 96, 97, 127, 128, 129, 255, 256, 257, 385, 511, 512, 513, 769, 1024, 1025]
MOST_CELLS = 1 << 20
ELEMENTS = {"float": "F32", "double": "F64", "float _Complex": "F32", "double _Complex": "F64",
            "int8_t": "BYTES", "uint8_t": "BYTES", "int16_t": "BYTES", "int32_t": "BYTES"}


@dataclass
class Program:
    seed: int
    family: str
    is_fortran: bool
    code: str
    trials: str  # in C


@cache
def compiled(text):
    return compile(text.replace("/", "//"), "<size>", "eval")


def evaluate(text, values):
    return eval(compiled(text), {}, values)


def steps(k, sizes):
    total = 0
    for nest in k.nests:
        values, trips = dict(sizes), 1
        for counter, *bounds in nest:
            low, high = (evaluate(bound, values) for bound in bounds)
            values[counter] = (low + high) // 2
            for index, extent in k.recovered.get(counter, {}).items():
                values[index] = evaluate(extent, values) // 2
            trips *= max(high - low, 1)
        total += trips
    return total


def cells(array, sizes):
    """Up to the last element, so that the fence stands right behind it."""
    *outer, last = (evaluate(extent, sizes) for extent in array.shape)
    if not last * prod(outer):
        return 0
    return (prod(outer) - 1) * evaluate(array.pitch, sizes) + last


def draw_sizes(k, dice, budget):
    def draw(low, high):
        edges = [edge for edge in EDGES if low <= edge <= high]
        return dice.choice([dice.choice(edges), dice.randint(low, high), dice.randint(low, high)])

    # A variable-length array may not be empty.
    least = int(any(array.form == "vla" for array in k.arrays))
    lows = {name: max(low, least) for name, (low, _) in k.sizes.items()}
    sizes = {name: draw(lows[name], high) for name, (_, high) in k.sizes.items()}
    spared = dice.choice([*sizes, None])
    while steps(k, sizes) > budget or any(cells(a, sizes) > MOST_CELLS for a in k.arrays):
        names = [name for name in sizes if sizes[name] > max(lows[name], 1)]
        if not names:
            break
        weights = [min(sizes[name], 40) ** 2 / (50 if name == spared else 1) for name in names]
        name = dice.choices(names, weights)[0]
        sizes[name] = max(lows[name], 1, int(sizes[name] * dice.uniform(0.4, 0.9)))
    return sizes


def overlaps(k, arrays, counts, dice):
    """For each array, the one that it lies in and its offset there."""
    places = [(n, 0) for n in range(len(arrays))]
    pairs = [(n, m) for n, a in enumerate(arrays) for m, b in enumerate(arrays)
             if n != m and a.type == b.type and b.is_written and counts[n] and counts[m]]
    if pairs and not k.is_restrict and not k.has_threads and dice.random() < 0.25:
        guest, host = dice.sample(dice.choice(pairs), 2)
        last = counts[host] - 1
        places[guest] = (host, dice.choice([0, 0, 1, last, last + 1, dice.randint(0, last)]))
    return places


def trial(k, dice, budget):
    sizes = draw_sizes(k, dice, budget)
    arrays = [array for array in k.arrays if not array.is_temporary]
    counts = [cells(array, sizes) for array in arrays]
    specs = [f"{{{ELEMENTS[a.type]}, {count} * sizeof({a.type}), {int(a.is_written)}, {host}, "
             f"{offset} * sizeof({a.type}), {evaluate(a.pitch, sizes) * a.is_dominant}}}"
             for a, count, (host, offset) in zip(arrays, counts, overlaps(k, arrays, counts, dice))]
    data = dice.choice(["UNIFORM", "UNIFORM", "POSITIVE", "WHOLE", "SPECIAL"])
    return (f"    {{{{{', '.join(map(str, sizes.values())) or 0}}}, {data}, {dice.randint(0, 1)}, "
            f"{len(arrays)},\n     {{{', '.join(specs)}}}}},\n")


def generate(choices):
    is_fortran = choices.seed // BATCH % 8 == 7
    k = fortran.FortranKernel(choices) if is_fortran else Kernel(choices)
    family = fortran.fortran_chain if is_fortran else choices.pick("family", FAMILIES)
    family(k)
    trials = [trial(k, random.Random(f"{choices.seed} {number}"), BUDGETS[number])
              for number in choices.some("trial", len(BUDGETS))]
    table = (f"#ifdef REFERENCE\nstatic const struct trial {k.name}_trials[] = {{\n"
             f"{''.join(trials)}}};\nPROGRAM({k.name}, {int(k.has_threads)})\n#endif\n")
    return Program(choices.seed, family.__name__, is_fortran, k.source(), table)
