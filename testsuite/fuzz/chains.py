"""Runs of nests that hand their results on: operator chains, row programs and stencils."""

from contextlib import nullcontext

from kernel import group, plus
from values import Reduction, assign, constant, maybe_unary, mix, product, suffix


class Chain:
    """Operators over matrices and vectors.  Each reads the last result, and perhaps older ones."""

    def __init__(self, k, rank):
        self.k = k
        self.defined = [k.array([k.size(high=1200 if rank > 1 else 300000) for _ in range(rank)])]
        self.used, self.is_last = [], False

    def source(self, shape):
        known = [array for array in self.defined if array.shape == shape]
        if not known or self.k.choose.chance("new input", 40):
            self.defined.insert(0, self.k.array(shape))
            known = self.defined[:1]
        self.used.append(self.k.choose.pick("source", known))
        return self.used[-1]

    def target(self, shape, may_reuse=True):
        """An array for a result, and whether its contents are defined."""
        c = self.k.choose
        known = [array for array in self.defined if array.shape == shape]
        if known and may_reuse and c.chance("reused", 30):
            array = c.pick("target", [a for a in reversed(known)])
        elif c.chance("temporary", 0 if self.is_last else 60):
            array = self.k.temporary(shape)
        else:
            array = self.k.array(shape)
        is_defined = array in known or not array.is_temporary
        self.defined.append(array)
        self.used.append(array)
        return array, is_defined

    def elementwise(self, x):
        k, c = self.k, self.k.choose
        others = [self.source(x.shape) for _ in range(c.between("operands", 0, 2))]
        y, is_defined = self.target(x.shape)
        if all(a.form == "flat" for a in [x, y, *others]) and c.chance("one loop", 30):
            with k.loop(x.cells()) as i:
                y.is_written = True
                value = mix(k, [f"{a.name}[{i}]" for a in [x, *others]])
                assign(k, f"{y.name}[{i}]", value, is_defined)
            return
        with k.loops_over(x.shape, order=self.order(x)) as index:
            assign(k, y.store(*index), mix(k, [a.at(*index) for a in [x, *others]]), is_defined)

    def order(self, x):
        axes = list(range(len(x.shape)))
        return axes[::-1] if self.k.choose.chance("columns first", 12) else axes

    def view(self, x):
        """Reads its operand reversed, shifted or transposed."""
        k, kind = self.k, self.k.choose.pick("view", ["transposed", "reversed", "shifted"])
        y, _ = self.target(x.shape[::-1] if kind == "transposed" else x.shape, may_reuse=False)
        with k.loops_over(x.shape, independent=True) as index:
            moved, axis = list(index), k.choose.between("axis", 0, len(index) - 1)
            value = x.at(*index)
            if kind == "reversed":
                moved[axis] = f"{x.shape[axis]} - 1 - {index[axis]}"
                value = x.at(*moved)
            elif kind == "shifted":
                moved[axis] = plus(index[axis], k.choose.pick("shift", [1, -1, 2]))
                inside = f"{moved[axis]} >= 0 && {moved[axis]} < {x.shape[axis]}"
                value = f"{value} - ({inside} ? {x.at(*moved)} : 0)"
            k.line(f"{y.store(*(index[::-1] if kind == 'transposed' else index))} = {value};")

    def normalise(self, x):
        """Reduces along one axis, then broadcasts the result back."""
        k, fold = self.k, Reduction(self.k)
        kept = k.choose.between("kept axis", 0, len(x.shape) - 1)
        totals, _ = self.target([x.shape[kept] if len(x.shape) > 1 else "1"], may_reuse=False)
        with k.loop(totals.shape[0]) as i:
            k.line(f"{totals.store(i)} = {fold.start};")

        def total(index):
            return totals.at(index[kept] if len(index) > 1 else "0")

        with k.loops_over(x.shape, order=self.order(x)) as index:
            fold.add(total(index), maybe_unary(k, x.at(*index)))
        y, is_defined = self.target(x.shape)
        with k.loops_over(x.shape) as index:
            assign(k, y.store(*index), mix(k, [x.at(*index), total(index)]), is_defined)

    def multiply(self, x):
        k, fold = self.k, Reduction(self.k)
        (rows, depth), cols = x.shape, k.choose.rarely("columns", 40, k.size(), *x.shape)
        is_transposed = k.choose.chance("transposed", 40)
        w = self.source([cols, depth] if is_transposed else [depth, cols])
        y, _ = self.target([rows, cols], may_reuse=False)
        with k.loops_over(y.shape, independent=True) as (i, j):
            total = k.scalar(fold.type, fold.start)
            with k.loop(depth) as p:
                weight = w.at(j, p) if is_transposed else w.at(p, j)
                fold.add(total, product(k, [x.at(i, p), weight]))
            k.line(f"{y.store(i, j)} = {maybe_unary(k, total)};")

    def subsample(self, x):
        """Takes every second, third or fourth element, with some of its neighbours."""
        k, c = self.k, self.k.choose
        factor = c.pick("factor", [2, 2, 3, 4])
        y, _ = self.target([f"{group(extent)} / {factor}" for extent in x.shape], may_reuse=False)
        with k.loops_over(y.shape) as index:
            *rows, column = (f"{factor} * {i}" for i in index)
            points = [x.at(*(plus(row, c.between("phase", 0, factor - 1)) for row in rows),
                           plus(column, point % factor))
                      for point in range(c.between("points", 1, 4))]
            k.line(f"{y.store(*index)} = {k.scalar(k.real, mix(k, points))};")

    def total(self, x):
        """Folds all of it into one number."""
        k, fold = self.k, Reduction(self.k)
        total = k.scalar(fold.type, fold.start)
        with k.loops_over(x.shape) as index:
            fold.add(total, product(k, [x.at(*index), self.source(x.shape).at(*index)]))
        k.line(f"{k.array(['1']).store('0')} = {total};")

    def by_rows(self, x):
        y, _ = self.target(x.shape)
        with self.k.loop(x.shape[0]) as r:
            row_passes(self.k, x.shape[1], lambda j: x.at(r, j), lambda j: y.store(r, j))


def operator_chain(k):
    c, rank = k.choose, k.choose.pick("rank", [2, 2, 2, 1])
    chain, count = Chain(k, rank), c.between("operators", 2, 6)
    operators = [Chain.elementwise] * 4 + [Chain.view, Chain.normalise, Chain.subsample,
                                           Chain.total]
    operators += [Chain.multiply, Chain.multiply, Chain.by_rows] * (rank == 2)
    for number in c.some("operator", count):
        x = chain.defined[-1]
        chain.used, chain.is_last = [x], number == count - 1
        operator = c.pick("kind", operators)
        has_helper = operator != Chain.total and c.chance("helper", 25)
        with k.helper(chain.used) if has_helper else nullcontext():
            operator(chain, x)


def row_passes(k, length, read, write):
    """Passes over a row, as in a softmax or a norm.  Each may use the totals before it."""
    c, totals = k.choose, []
    for _ in c.some("pass", c.between("passes", 1, 3)):
        fold = Reduction(k)
        total = k.scalar(fold.type, fold.start)
        with k.loop(length) as j:
            term = mix(k, [read(j), *totals[-1:]])
            if c.chance("exponential", 25):
                term = f"exp{suffix(k)}({read(j)} - {totals[-1] if totals else 1})"
            if c.chance("stored", 35):
                k.line(f"{write(j)} = {term};")
                read, term = write, write(j)
            fold.add(total, term)
        totals.append(k.scalar(k.real, maybe_unary(k, f"({total} / 8)", 40)))
    with k.loop(length) as j:
        k.line(f"{write(j)} = {mix(k, [read(j), *totals])};")


def attention(k):
    """Scores, passes over them and a second product, all inside one loop over the rows."""
    c = k.choose
    rows, depth, width = k.size(high=400), k.size(high=100), k.size(high=100)
    is_causal = c.chance("causal", 40)
    keys = rows if is_causal else k.size(high=600)
    q, key, v, out = (k.array(shape) for shape in ([rows, depth], [keys, depth], [keys, width],
                                                   [rows, width]))
    is_matrix = c.chance("all scores kept", 40)
    scores = c.pick("scores", [k.temporary, k.array])([rows, keys] if is_matrix else [keys])
    with k.loop(rows) as r:
        length = f"{r} + 1" if is_causal else keys

        def score(j):
            return scores.store(r, j) if is_matrix else scores.store(j)

        with k.loop(length) as j:
            dot = k.scalar(k.real, "0")
            with k.loop(depth) as p:
                k.line(f"{dot} += {q.at(r, p)} * {key.at(j, p)};")
            k.line(f"{score(j)} = {maybe_unary(k, dot)};")
        if c.chance("passes", 75):
            row_passes(k, length, score, score)
        with k.loops_over([length, width], order=c.shuffled("order", [0, 1])) as (j, x):
            k.line(f"{out.store(r, x)} += {score(j)} * {v.at(j, x)};")


def bent(border, moved, i, extent):
    """Brings a neighbour of `i` back into its array."""
    n = group(extent)
    if moved == i:
        return i
    if border == "clamped":
        return f"({moved} < 0 ? 0 : {moved} >= {n} ? {n} - 1 : {moved})"
    if border == "by a branch" and moved in (plus(i, -1), plus(i, 1)):
        return (f"({i} == 0 ? {n} - 1 : {moved})" if "-" in moved else
                f"({moved} < {n} ? {moved} : 0)")
    return f"(({moved} + 2 * {n}) % {n})"


def sweep(k, target, sources, margin, radius):
    """Sets the inside of `target` from neighbours within `radius`."""
    c = k.choose
    is_apart = target not in sources
    border = c.pick("border", ["clamped", "by a branch", "by a remainder"])
    with c.scope("sweep"), k.loops_over(target.shape, margin, independent=is_apart) as index:
        def neighbour():
            moved = [plus(i, c.rarely("offset", 55, 0, radius, -radius, min(radius, 1)))
                     for i in index]
            if radius and not margin:
                moved = [bent(border, i, at, n) for i, at, n in zip(moved, index, target.shape)]
            return c.pick("field", sources).at(*moved)

        points = [neighbour() for _ in range(c.between("points", 1, 5) if radius else 1)]
        value = f"({' + '.join(points)}) / {len(points)}" if radius else points[0]
        if c.chance("not linear", 20):
            value = f"{constant(k)} * {mix(k, points)}"
        k.line(f"{target.store(*index)} = {value};")


def grid(k, least):
    rank = k.choose.pick("rank", [2, 2, 2, 1, 3])
    return [k.size(least, 1200 if rank > 1 else 100000) for _ in range(rank)]


def pipeline(k):
    stages, margin = k.choose.between("stages", 2, 4), 0
    shape = grid(k, 0 if k.is_signed else 2 * stages)
    fields = [k.array(shape)]
    for stage in k.choose.some("stage", stages):
        radius = k.choose.pick("radius", [1, 1, 0, 2])
        margin += radius * (margin > 0 or not k.is_signed or not k.choose.chance("whole", 25))
        is_temporary = stage < stages - 1 and k.choose.chance("temporary", 65)
        target = k.temporary(shape) if is_temporary else k.array(shape)
        sweep(k, target, fields[-k.choose.between("fields", 1, 2):], margin, radius)
        fields.append(target)


def time_steps(k):
    c = k.choose
    radius = c.rarely("radius", 20, 1, 2)
    shape = grid(k, 2 * radius)
    scheme = c.pick("scheme", ["copy back", "swap", "there and back", "coupled", "in place"])
    if k.home != "arguments" or k.is_restrict:
        scheme = scheme.replace("swap", "copy back")
    u, v, w = (k.array(shape, plain=scheme == "swap") for _ in range(3))
    with k.loop(k.size(0, 40)) as t:
        if c.chance("boundary", 20):
            with k.loops_over(shape[1:]) as edge:
                k.line(f"{u.store('0', *edge)} = {t};")
        sweep(k, u if scheme == "in place" else v, c.pick("read", [[u], [u, u, w]]), radius, radius)
        if scheme == "swap":
            u.is_written = True
            k.line(f"{k.real} *old = {u.name}; {u.name} = {v.name}; {v.name} = old;")
            if c.chance("three arrays", 40):
                w.is_written = True
                k.line(f"{v.name} = {w.name}; {w.name} = old;")
        elif scheme == "copy back":
            sweep(k, u, [v], c.rarely("copied margin", 20, radius, 0), 0)
        elif scheme != "in place":
            if scheme == "coupled":
                sweep(k, w, [u, v], radius, radius)
            sweep(k, u, [v, w] if scheme == "coupled" else [v], radius, radius)
