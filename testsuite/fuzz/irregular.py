"""Nests that a plan restates first: records, skipped steps, scattered sums and sweeps in place."""

from contextlib import ExitStack

from contractions import Window
from dependent import square
from kernel import group, plus
from values import Reduction, assign, maybe_unary, mix, product


def records(k):
    """Interleaved fields, stored in any order, perhaps not all of them, and perhaps in place."""
    c, n, fields = k.choose, k.size(), k.choose.between("fields", 2, 4)
    element = c.rarely("type", 25, k.real, "float", "double")
    rows = k.size(high=40) if c.chance("rows", 30) else "1"
    target, source = (k.array([rows, f"{group(n)} * {fields}"], element) for _ in range(2))
    plane, by_field = k.array([rows, n]), k.array([str(fields)])

    def value(r, i, field):
        def other():
            return f"{fields} * {i} + {c.rarely('field', 50, field, *range(fields))}"
        operands = [c.pick("operand", [source.at(r, other()), target.at(r, other()), plane.at(r, i),
                                       by_field.at(field), *held])
                    for _ in c.some("operands", c.between("count", 1, 3))]
        return mix(k, operands or [plane.at(r, i)])

    with k.loops_over([rows, n], independent=True) as (r, i):
        held = [k.scalar(element, target.at(r, f"{fields} * {i} + {field}"))
                for field in range(fields) if c.chance("held", 30)]
        if c.chance("in a loop", 35):
            with k.loop(str(fields)) as field:
                assign(k, target.store(r, f"{fields} * {i} + {field}"), value(r, i, field))
            return
        for field in c.shuffled("order", range(fields)):
            for _ in range(c.rarely("stores", 10, 1, 0, 2)):
                assign(k, target.store(r, f"{fields} * {i} + {field}"), value(r, i, field))


def unless_equal(k, stack, a, b):
    cast = k.choose.rarely("cast", 10, "", "(uint8_t)", "(long)")
    a, b = f"{cast}({plus(a, k.choose.rarely('offset', 15, 0, 1, 2))})", f"{cast}{b}"
    if k.choose.chance("continue", 50):
        k.line(f"if ({a} == {b}) continue;")
    else:
        stack.enter_context(k.block(f"if ({a} != {b})"))


def pairs(k, n):
    fold, x, weights, y = Reduction(k), k.array([n]), k.array([n, n]), k.array([n])
    with k.loop(n, independent=1) as i:
        total = k.scalar(fold.type, fold.start)
        with k.loop(n) as j, ExitStack() as stack:
            if k.choose.chance("work before the test", 25):
                assign(k, weights.store(i, j), x.at(j))
            unless_equal(k, stack, i, j)
            gap = k.scalar(k.real, maybe_unary(k, f"({x.at(j)} - {x.at(i)})", 50))
            fold.add(total, product(k, [gap, k.choose.pick("weight", [gap, weights.at(i, j)])]))
        assign(k, y.store(i), total)


def clear_columns(k, n):
    a = square(k, n)
    with k.loop(n) as p, k.loop(n) as i, ExitStack() as stack:
        unless_equal(k, stack, i, p)
        factor = k.scalar(k.real, f"{a(i, p)} / {a(p, p)}")
        with k.loop(n, k.choose.rarely("start", 40, "0", p)) as j:
            k.line(f"{a(i, j)} -= {factor} * {a(p, j)};")


def skipped_step(k):
    k.choose.pick("method", [pairs, pairs, clear_columns])(k, k.size(high=300))


def skipped_zeros(k):
    """A product that passes over the zeros of one factor, as old BLAS routines do."""
    c, fold = k.choose, Reduction(k)
    m, depth, n = k.size(high=80), k.size(high=80), k.size(high=80)
    n = c.rarely("square", 30, n, m)
    a, b, result = k.array([m, depth]), k.array([depth, n]), k.array([m, n])
    with k.loops_over([m, depth], order=c.shuffled("order", range(2))) as (i, p), \
            ExitStack() as stack:
        factor = k.scalar(k.real, a.at(i, p))
        if c.chance("continue", 50):
            k.line(f"if ({factor} == 0) continue;")
        else:
            stack.enter_context(k.block(f"if ({factor} != 0)"))
        j = stack.enter_context(k.loop(*c.pick("part", [(n,), (f"{i} + 1",), (i,), (n, i)])
                                       if n == m else (n,)))
        fold.add(result.store(i, j), product(k, [factor, b.at(p, j)]))


def scattered_sum(k):
    """A convolution that adds each input to the outputs around it."""
    c, fold = k.choose, Reduction(k)
    windows = [Window(k, False) for _ in range(c.between("rank", 1, 2))]
    inputs, outputs = (k.size(high=60) if c.chance("channels", 60) else "1" for _ in range(2))
    image = k.array([inputs, *(w.out for w in windows)])
    weights = k.array([inputs, outputs, *(w.taps for w in windows)])
    result = k.array([outputs, *(w.extent for w in windows)])
    shape = [inputs, outputs, *image.shape[1:], *weights.shape[2:]]
    with k.loops_over(shape, order=c.shuffled("order", range(len(shape)))) as (i, o, *rest):
        pixels, taps = rest[:len(windows)], rest[len(windows):]
        at = [window.position(*pair) for window, *pair in zip(windows, pixels, taps)]
        fold.add(result.store(o, *at), product(k, [image.at(i, *pixels), weights.at(i, o, *taps)]))


def relaxation(k):
    """A sweep in place, whose steps read those before them in both loops."""
    c, rows, cols = k.choose, k.size(high=200), k.size(high=300)
    grid, other = k.array([f"{rows} + 4", f"{cols} + 4"]), k.array([rows, cols])
    with ExitStack() as stack:
        if c.chance("repeated", 30):
            stack.enter_context(k.loop(k.size(high=5)))
        i, j = stack.enter_context(k.loops_over([rows, cols]))
        offsets = [(1, 2), (2, 1)] + [(c.between("row", 0, 4), c.between("column", 0, 4))
                                      for _ in range(c.between("neighbours", 0, 3))]
        operands = [grid.at(plus(i, u), plus(j, v)) for u, v in offsets] + [other.at(i, j)]
        if c.chance("through a scalar", 40):
            operands[0] = k.scalar(k.real, f"{operands[0]} / (2 + {other.at(i, j)} * alpha)")
            operands.append(operands[0])
        assign(k, grid.store(f"{i} + 2", f"{j} + 2"), f"{mix(k, operands)} * 0.25f")


def components(k):
    """Points of a few components, in short loops and small local arrays."""
    c, n, m, count = k.choose, k.size(high=300), k.size(high=40), str(k.choose.between("of", 2, 4))
    points, others, result = k.array([n, count]), k.array([m, count]), k.array([n, count])
    gap, total, fold = k.fresh("g"), k.fresh("g"), Reduction(k)
    with k.loop(n) as i:
        k.line(f"{k.real} {gap}[{count}], {total}[{count}];")
        with k.loop(count) as d:
            k.line(f"{total}[{d}] = {fold.start};")
        with k.loop(m) as j:
            length = k.scalar(k.real, "1")
            with k.loop(count) as d:
                k.line(f"{gap}[{d}] = {mix(k, [points.at(i, d), others.at(j, d)])};")
                k.line(f"{length} += {gap}[{d}] * {gap}[{d}];")
            with k.loop(count) as d:
                which = c.rarely("component", 25, d, "0", f"{count} - 1 - {d}")
                fold.add(f"{total}[{d}]", f"{gap}[{which}] / {length}")
        with k.loop(count) as d:
            assign(k, result.store(i, d), f"{total}[{d}]")
