"""Nests that read what they write: factorisations, solves, and subscripts drawn at random."""

from kernel import plus
from values import assign, condition, mix, suffix


def square(k, n):
    array = k.array([n, n])
    array.is_dominant = array.is_written = True
    is_transposed = k.choose.chance("transposed", 30)
    return lambda i, j: array.at(j, i) if is_transposed else array.at(i, j)


def subtract(k, target, low, high, term):
    """target -= the sum of term(p), in memory or through a scalar."""
    style = k.choose.pick("sum", ["memory", "scalar", "from zero"])
    total = target if style == "memory" else k.scalar(k.real, target if style == "scalar" else "0")
    with k.loop(high, low) as p:
        k.line(f"{total} -= {term(p)};")
    if style != "memory":
        k.line(f"{target} {'=' if style == 'scalar' else '+='} {total};")


def eliminate(k, n, a):
    with k.loop(n) as p:
        is_apart = k.choose.chance("column first", 40)
        if is_apart:
            with k.loop(n, f"{p} + 1") as i:
                k.line(f"{a(i, p)} /= {a(p, p)};")
        with k.loop(n, f"{p} + 1") as i:
            factor = a(i, p)
            if not is_apart and k.choose.chance("scalar factor", 50):
                factor = k.scalar(k.real, f"{a(i, p)} / {a(p, p)}")
            elif not is_apart:
                k.line(f"{a(i, p)} /= {a(p, p)};")
            with k.loop(k.choose.rarely("end", 20, n, f"{i} + 1"),
                        k.choose.rarely("start", 25, f"{p} + 1", p, "0")) as j:
                k.line(f"{a(i, j)} -= {factor} * {a(p, j)};")


def factorise_by_rows(k, n, a):
    is_cholesky = k.choose.chance("Cholesky", 50)
    with k.loop(n) as i:
        with k.loop(i) as j:
            subtract(k, a(i, j), "0", j,
                     lambda p: f"{a(i, p)} * {a(j, p) if is_cholesky else a(p, j)}")
            k.line(f"{a(i, j)} /= {a(j, j)};")
        if is_cholesky:
            subtract(k, a(i, i), "0", i, lambda p: f"{a(i, p)} * {a(i, p)}")
            k.line(f"{a(i, i)} = sqrt{suffix(k)}({a(i, i)});")
        else:
            with k.loop(n, i) as j:
                subtract(k, a(i, j), "0", i, lambda p: f"{a(i, p)} * {a(p, j)}")


def solve(k, n, a):
    """A triangular solve or product, by which side of the diagonal it reads."""
    x = k.array([n, k.size()])
    with k.loops_over(x.shape, order=k.choose.shuffled("order", [0, 1])) as (i, j):
        low, high = k.choose.pick("side", [("0", i), (f"{i} + 1", n), (i, n), ("0", n)])
        subtract(k, x.store(i, j), low, high, lambda p: f"{a(i, p)} * {x.at(p, j)}")
        if k.choose.chance("divided", 80):
            k.line(f"{x.at(i, j)} /= {a(i, i)};")


def relax_paths(k, n, a):
    with k.loops_over([n] * 3, order=k.choose.shuffled("order", [0, 1, 2])) as (p, i, j):
        via = f"{a(i, p)} * {a(p, j)}"
        k.line(f"{a(i, j)} = {via} < {a(i, j)} ? {a(i, j)} : {via} / 64;")


def factorisation(k):
    n = k.size(high=300)
    k.choose.pick("method", [eliminate, factorise_by_rows, solve, solve, relax_paths])(
        k, n, square(k, n))


class Tangle:
    """Any nest over a few arrays.  Counters stay in 0 <= i < n; arrays have n + 2 a side."""

    def __init__(self, k):
        self.k, self.n = k, k.size(1, 400)
        self.arrays = [k.array([f"{self.n} + 2"] * k.choose.pick("rank", [2, 2, 1]))
                       for _ in range(k.choose.between("arrays", 2, 5))]

    def subscript(self, usual):
        c = self.k.choose
        i = c.rarely("counter", 25, usual, *(loop[0] for loop in self.k.loops))
        return c.rarely("subscript", 15, plus(i, c.rarely("shift", 30, 1, 0, 2)),
                        f"{self.n} - {i}", "1", self.n, f"{i} / 2", f"{i} % 2",
                        f"(uint8_t)({i} + 250) % {self.n}")

    def access(self, is_store=False):
        array = self.k.choose.pick("array", self.arrays)
        counters = [loop[0] for loop in self.k.loops]
        if len(counters) > 2:
            counters.pop(self.k.choose.between("unused", 0, 2))
        index = [self.subscript(i) for i in (counters * 2)[-len(array.shape):]]
        return array.store(*index) if is_store else array.at(*index)

    def statement(self, scalars):
        k, c = self.k, self.k.choose
        operands = [c.pick("scalar", scalars) if scalars and c.chance("reads a scalar", 30)
                    else self.access() for _ in range(c.between("operands", 1, 3))]
        value = f"{mix(k, operands)} * 0.25f"
        kind = c.rarely("statement", 40, "store", "new", "update", "guarded")
        if kind == "new":
            scalars.append(k.scalar(k.real, value))
        elif kind == "guarded":
            test = c.pick("test", [condition(k, k.loops[-1][0], self.subscript(k.loops[0][0])),
                                   condition(k, operands[0]), condition(k, "alpha")])
            with k.block(f"if ({test})"):
                assign(k, self.access(True), value)
        else:
            is_update = kind == "update" and scalars
            assign(k, c.pick("updated", scalars) if is_update else self.access(True), value)

    def nest(self, scalars):
        k, c = self.k, self.k.choose
        outer = k.loops[-1][0] if k.loops else "1"
        low, high = c.rarely("bounds", 25, ("0", self.n), ("0", outer), (outer, self.n),
                             ("1", self.n), ("0", f"{self.n} - 1"), ("0", f"{self.n} / 2"))
        with k.loop(high, low):
            scalars = list(scalars)
            for _ in c.some("item", c.pick("items", [1, 1, 2, 3])):
                if c.chance("deeper", [0, 70, 35, 0][len(k.loops)]):
                    self.nest(scalars)
                else:
                    self.statement(scalars)


def tangle(k):
    nests = Tangle(k)
    scalars = [k.scalar(k.real, "1")] if k.choose.chance("carried scalar", 20) else []
    k.live += scalars
    for _ in k.choose.some("nest", k.choose.between("nests", 1, 3)):
        nests.nest(scalars)
