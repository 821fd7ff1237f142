"""Nests that reduce over some axes and are free over others."""

from contextlib import ExitStack

from kernel import group, plus
from values import Reduction, assign, maybe_unary, mix, product


class Einsum:
    """Axes, and arrays that are indexed by some of them."""

    def __init__(self, k):
        c, self.k = k.choose, k
        self.free = list(range(c.rarely("free axes", 40, 2, 1, 1, 3, 3, 4)))
        self.summed = [len(self.free) + n for n in range(c.rarely("summed axes", 20, 1, 2))]
        self.extent = []
        for _ in self.free + self.summed:
            is_shared = self.extent and c.chance("same size", 20)
            self.extent.append(self.extent[-1] if is_shared else k.size())
        self.counter = {}

    def operand(self, axes, element=None, plain=False):
        if self.k.choose.chance("transposed", 50):
            axes = self.k.choose.shuffled("axis", axes)
        return self.k.array([self.extent[a] for a in axes], element, plain), axes

    def factors(self, elements):
        """Each has the summed axes, and a share of the free ones."""
        owner = [self.k.choose.rarely("owner", 25, a % len(elements), -1, 0) for a in self.free]
        return [self.operand([a for a in self.free if owner[a] in (n, -1)] + self.summed, element)
                for n, element in enumerate(elements)]

    def read(self, operand):
        return operand[0].at(*(self.counter[a] for a in operand[1]))

    def store(self, operand):
        return operand[0].store(*(self.counter[a] for a in operand[1]))

    def open(self, axes):
        """Enters a loop for each axis; some are triangular."""
        k, stack = self.k, ExitStack()
        extents = [self.extent[axis] for axis in axes]
        is_box = len(set(extents)) == len(extents) and set(axes) <= set(self.free)
        for axis, high, tile in zip(axes, extents, k.tiles(extents, stack)):
            low = "0"
            twins = [i for i, _, bound in k.loops if bound == high]
            if twins and not tile:
                low, high = k.choose.rarely("triangle", 60, (low, high), (low, twins[0]),
                                            (twins[0], high), (low, f"{twins[0]} + 1"),
                                            (f"{twins[0]} + 1", high))
            independent = len(axes) if is_box else axis in self.free
            self.counter[axis] = stack.enter_context(k.loop(high, low, independent, tile))
        return stack

    def finish(self, value):
        """Applies an epilogue, perhaps."""
        if not self.k.choose.chance("epilogue", 50):
            return value
        bias = self.operand([self.k.choose.pick("bias axis", self.free)])
        return maybe_unary(self.k, mix(self.k, [value, self.read(bias)]), 50)


def into_scalars(k):
    c, e = k.choose, Einsum(k)
    count = c.rarely("factors", 20, 2, 1, 3)
    types = ["float", "double", "int8_t", "uint8_t", "int16_t"]
    factors = e.factors([c.rarely("type", 16, k.real, *types) for _ in range(count)])
    folds = [Reduction(k) for _ in range(c.rarely("results", 15, 1, 2, 3))]
    results = [e.operand(e.free) for _ in folds]
    with e.open(c.shuffled("order", e.free)):
        sums = [k.scalar(fold.type, c.rarely("seed", 20, fold.start, e.read(result)))
                for fold, result in zip(folds, results)]
        with e.open(e.summed):
            for fold, total in zip(folds, sums):
                fold.add(total, product(k, [e.read(factor) for factor in factors]))
        for total, result in zip(sums, results):
            assign(k, e.store(result), e.finish(total))


def initialise(e, result, start):
    form = e.k.choose.pick("initialiser", ["none", "loop", "scale", "memset"])
    if form == "memset" and result[0].form == "flat":
        array = result[0]
        e.k.line(f"memset({array.name}, 0, sizeof({array.type}) * {array.cells()});")
    elif form != "none":
        with e.open(e.free):
            e.k.line(f"{e.store(result)} {'*= alpha' if form == 'scale' else '= ' + start};")


def into_memory(k):
    c, e, fold = k.choose, Einsum(k), Reduction(k)
    factors, result = e.factors([k.real] * c.rarely("factors", 20, 2, 1, 3)), e.operand(e.free)
    order = c.shuffled("order", e.free + e.summed)
    initialise(e, result, fold.start)
    with e.open(order[:-1]):
        held = {n: k.scalar(k.real, e.read(factor)) for n, factor in enumerate(factors)
                if order[-1] not in factor[1] and c.chance("held in a scalar", 40)}
        if held and c.chance("zeros skipped", 15):
            k.line(f"if ({next(iter(held.values()))} == 0) continue;")
        with e.open(order[-1:]):
            terms = [held.get(n) or e.read(factor) for n, factor in enumerate(factors)]
            fold.add(e.store(result), product(k, terms))
    for _ in c.some("sweep", c.between("sweeps", 0, 2)):
        with e.open(e.free):
            assign(k, e.store(result), e.finish(e.read(result)))


def bumped_pointers(k):
    """A product whose operands and result are walked, not indexed."""
    c, fold = k.choose, Reduction(k)
    rows, cols, depth = k.size(), k.size(), k.size()
    has_bias = c.chance("bias in the row", 40)
    x, w, y = (k.array(shape, plain=True) for shape in (
        [rows, depth], [cols, plus(depth, int(has_bias))], [rows, cols]))
    y.is_written = True
    k.line(f"const {k.real} *in = {x.name}; {k.real} *out = {y.name};")
    with k.loop(rows):
        k.line(f"const {k.real} *weight = {w.name};")
        with k.loop(cols):
            total = k.scalar(fold.type, "*weight++" if has_bias else fold.start)
            with k.loop(depth) as p:
                fold.add(total, product(k, [f"in[{p}]", k.scalar(k.real, "*weight++")]))
            k.line(f"*out++ = {maybe_unary(k, total)};")
        k.line(f"in += {depth};")


def integers(k):
    """Signed sums are of bytes, or 64 bits wide, so they cannot overflow."""
    c, e = k.choose, Einsum(k)
    elements = [c.pick("type", ["int8_t", "uint8_t", "int16_t"]) for _ in range(2)]
    totals = ["uint32_t", "int64_t", "uint16_t"] + ["int32_t"] * 6 * ("int16_t" not in elements)
    total_type, factors = c.pick("total", totals), e.factors(elements)
    for extent in (e.extent[axis] for axis in e.summed[1:]):
        if extent in k.sizes:
            k.sizes[extent] = (0, 20)
    result = e.operand(e.free, c.rarely("result", 40, "int32_t", "uint8_t", k.real))
    with e.open(c.shuffled("order", e.free)):
        total = k.scalar(total_type, c.pick("start", ["0", "7"]))
        with e.open(e.summed):
            k.line(c.rarely("step", 35, "{s} += {0} * {1};", "{s} += abs({0} - {1});",
                            "{s} += ({0} - 3) * {1};", "{s} ^= {0} & {1};",
                            "if ({0} + {1} > {s}) {s} = {0} + {1};", "{s} += {0} > {1};",
                            "if ({1} != 0) {s} += {0} / {1};", "{s} -= ({0} * {1}) >> 2;")
                   .format(*map(e.read, factors), s=total))
        value = c.rarely("epilogue", 40, "{0}", "{0} >> 3", "{0} > 99 ? 99 : {0}", "{0} / 5")
        k.line(f"{e.store(result)} = {value.format(total)};")


def complex_numbers(k):
    e, element = Einsum(k), f"{k.real} _Complex"
    factors = e.factors([element, k.choose.rarely("type", 20, element, k.real)])
    result = e.operand(e.free, element)
    with e.open(e.free):
        total = k.scalar(element, "0")
        with e.open(e.summed):
            conjugate = "~" * k.choose.chance("conjugate", 30)
            k.line(f"{total} += {conjugate}{e.read(factors[0])} * {e.read(factors[1])};")
        k.line(f"{e.store(result)} = {total};")


class Window:
    """One spatial axis of a convolution.  Every tap of an unpadded one is inside the image."""

    def __init__(self, k, is_padded):
        c = k.choose
        self.out, self.taps = k.size(high=300), k.size(1, 5, constant_percent=40)
        self.stride, self.dilation = (k.size(1, 3, 40) if c.chance(label, 25) else None
                                      for label in ("stride", "dilation"))
        self.pad = k.size(0, 3, 40) if is_padded else None
        if is_padded:
            self.extent = self.out if c.chance("same size", 50) else k.size(high=300)
        else:
            if self.out in k.sizes:
                k.sizes[self.out] = (1, 300)
            self.extent = self.position(f"{self.out} - 1", f"{self.taps} - 1") + " + 1"

    def position(self, out, tap):
        terms = [f"{group(i)} * {step}" if step else i
                 for i, step in ((out, self.stride), (tap, self.dilation))]
        return " + ".join(terms) + (f" - {self.pad}" if self.pad else "")


def fold_taps(k, windows, outs, fold_one):
    """Loops over the taps, and skips those outside the image in one of the usual ways."""
    style = k.choose.pick("padding", ["if", "continue", "early", "zero"])
    with ExitStack() as stack:
        taps, at, inside = [], [], []
        for window, out in zip(windows, outs):
            taps.append(stack.enter_context(k.loop(window.taps)))
            at.append(k.scalar(k.index_type, window.position(out, taps[-1])))
            if window.pad:
                inside.append(f"{at[-1]} >= 0 && {at[-1]} < {window.extent}")
            if inside and (style == "early" or style == "continue" and window is windows[-1]):
                k.line(f"if (!({' && '.join(inside)})) continue;")
                inside = []
        if inside and style == "if":
            stack.enter_context(k.block(f"if ({' && '.join(inside)})"))
            inside = []
        fold_one(taps, at, f"({' && '.join(inside)} ? {{}} : 0)" if inside else "{}")


def convolution(k):
    c, fold = k.choose, Reduction(k)
    is_padded, is_last = c.chance("padded", 60), c.chance("channels last", 40)
    windows = [Window(k, is_padded) for _ in range(c.pick("rank", [1, 2, 2, 2, 3]))]
    kind = c.pick("kind", ["full", "full", "depthwise", "pool"])
    filters = k.size(high=150)
    channels = k.size(high=150) if kind == "full" else filters

    def laid_out(channel, spatial):
        return [*spatial, channel] if is_last else [channel, *spatial]

    image = k.array(laid_out(channels, [w.extent for w in windows]))
    result = k.array(laid_out(filters, [w.out for w in windows]))
    weights = k.array([filters, *laid_out(channels if kind == "full" else "1",
                                          [w.taps for w in windows])])
    with k.loops_over(result.shape, independent=True) as index, ExitStack() as outer:
        o, outs = (index[-1], index[:-1]) if is_last else (index[0], index[1:])
        in_memory = c.chance("summed in memory", 25)
        total = result.store(*index) if in_memory else k.scalar(fold.type, fold.start)
        channel = outer.enter_context(k.loop(channels)) if kind == "full" and not is_last else o

        def fold_one(taps, at, padded):
            with ExitStack() as inner:
                i = inner.enter_context(k.loop(channels)) if kind == "full" and is_last else channel
                weight = weights.at(o, *laid_out(i if kind == "full" else "0", taps))
                pixel = padded.format(image.at(*laid_out(i, at)))
                fold.add(total, product(k, [pixel] + [weight] * (kind != "pool")))

        fold_taps(k, windows, outs, fold_one)
        outer.close()
        k.line(f"{result.store(*index)} = {maybe_unary(k, total, 50)};")
