"""Generated Fortran: array expressions and loops over explicit- and assumed-shape arrays."""

from contextlib import contextmanager

from kernel import Kernel, plus

UNARY = ["({x} * alpha)", "(-{x})", "abs({x})", "({x} + 1)", "({x} ** 2)", "sqrt(abs({x}))",
         "merge({x}, alpha, {x} > 0)", "exp({x})", "({x} / 3)"]
BINARY = ["({} + {})", "({} * {})", "({} - {})", "({0} / (2 + {1} * {1}))"]


class FortranKernel(Kernel):
    """An array's `shape` is its storage in the caller; `view` holds what the kernel sees."""

    def __init__(self, choices):
        super().__init__(choices)
        self.is_restrict, self.has_threads = True, False
        self.kind = "real(4)" if self.real == "float" else "real(8)"
        self.view, self.declarations, self.actuals = {}, [], []

    def matrix(self, rows, cols, is_temporary=False):
        c, name = self.choose, self.fresh("a")
        low = c.rarely("lower bound", 25, 1, 0, -3)
        bounds = ", ".join(f"{low}:{plus(extent, low - 1)}" for extent in (rows, cols))
        self.view[name] = (rows, cols, low)
        if is_temporary and c.chance("allocatable", 70):
            self.declarations.append(f"{self.kind}, allocatable :: {name}(:, :)")
            self.top.append(f"allocate({name}({bounds}))")
        elif is_temporary:
            self.declarations.append(f"{self.kind} :: {name}({bounds})")
        else:
            is_assumed = c.chance("assumed shape", 50)
            stored, section = c.rarely("section", 40 * is_assumed, (rows, ":, :"),
                                       (f"2 * {rows}", "::2, :"), (f"{rows} + 3", f":{rows}, :"),
                                       (rows, f":, {cols}:1:-1"))
            self.array([cols, stored], plain=True).name = name
            self.actuals.append(f"{name}({section})")
            shape = f"{low}:, {low}:" if is_assumed else bounds
            self.declarations.append(f"{self.kind} :: {name}({shape})")
        return name

    def written(self, name):
        for array in self.arrays:
            array.is_written |= array.name == name
        return name

    def at(self, name, *index):
        """Subscripts count from 0, whatever the lower bound."""
        return f"{name}({', '.join(plus(i, self.view[name][2]) for i in index)})"

    def inside(self, name, shifts):
        *extents, low = self.view[name]
        return f"{name}(" + ", ".join(f"{low + 1 + shift}:{plus(extent, low - 2 + shift)}"
                                      for extent, shift in zip(extents, shifts)) + ")"

    @contextmanager
    def loop(self, high, low="0", independent=0, tile=None):
        i = self.fresh("i")
        self.declarations.append(f"integer :: {i}")
        self.loops.append((i, low, high))
        self.nests.append(list(self.loops))
        self.line(self.choose.rarely("loop style", 15, f"do {i} = {low}, {high} - 1",
                                     f"do {i} = {high} - 1, {low}, -1"))
        yield i
        self.line("end do")
        self.loops.pop()

    def tiles(self, extents, stack):
        return [None] * len(extents)

    def whole(self, text, name):
        """A statement over all of an array."""
        self.nests.append(self.loops + [("i", "0", extent) for extent in self.view[name][:2]])
        self.line(text)

    def mix(self, operands):
        c = self.choose
        value, *rest = (c.rarely("unary", 25, "{x}", *UNARY).format(x=x) for x in operands)
        for operand in rest:
            value = c.pick("binary", BINARY).format(value, operand)
        return value

    def source(self):
        sizes = ", ".join([*self.sizes, "unused"])
        pointers = [f"{self.kind}, pointer :: {array.name}(:, :)" for array in self.arrays]
        return "\n".join([
            f"subroutine {self.name}({sizes}, alpha, {', '.join(a.name for a in self.arrays)})",
            f"integer, intent(in) :: {sizes}", f"{self.kind}, intent(in) :: alpha",
            *self.declarations, *self.top, *self.body, "end subroutine", "",
            f"integer(c_int) function {self.name}_entry(size, data) &",
            f'bind(c, name="{self.name}" // SIDE)', "integer(c_long) :: size(*)",
            "type(c_ptr) :: data(*)", f"integer :: {sizes}", *pointers,
            *(f"{name} = size({at})" for at, name in enumerate(self.sizes, 1)),
            *(f"call c_f_pointer(data({at}), {a.name}, [{a.shape[1]}, {a.shape[0]}])"
              for at, a in enumerate(self.arrays, 1)),
            f"call {self.name}({sizes}, 0.75_{self.kind[5]}, {', '.join(self.actuals)})",
            f"{self.name}_entry = 0", "end function", ""])


def elementwise(k, x, is_last):
    rows, cols, _ = k.view[x]
    other, y = k.matrix(rows, cols), k.written(k.matrix(rows, cols, not is_last))
    k.whole(f"{y} = {k.mix([x, other])}", y)
    if k.choose.chance("masked", 30):
        k.whole(f"where ({other} > 0) {y} = {k.mix([y, x])}", y)
    return y


def transpose(k, x, is_last):
    rows, cols, _ = k.view[x]
    y = k.written(k.matrix(cols, rows, not is_last))
    k.whole(f"{y} = {k.mix([f'transpose({x})'])}", y)
    return y


def multiply(k, x, is_last):
    (rows, depth, _), cols = k.view[x], k.size()
    w, y = k.matrix(depth, cols), k.written(k.matrix(rows, cols, not is_last))
    k.whole(f"{y} = 0", y)
    if k.choose.chance("by columns", 30):
        with k.loop(cols) as j, k.loop(depth) as p:
            k.nests.append(k.loops + [("i", "0", rows)])
            column, factor = f"{y}(:, {plus(j, k.view[y][2])})", k.at(w, p, j)
            k.line(f"{column} = {column} + {x}(:, {plus(p, k.view[x][2])}) * {factor}")
        return y
    order = k.choose.shuffled("order", [0, 1, 2])
    with k.loops_over([rows, cols, depth], order=order) as (i, j, p):
        k.line(f"{k.at(y, i, j)} = {k.at(y, i, j)} + {k.at(x, i, p)} * {k.at(w, p, j)}")
    return y


def scale_columns(k, x, _):
    with k.loop(k.view[x][1]) as j:
        k.nests.append(k.loops + [("i", "0", k.view[x][0])])
        column = f"{k.written(x)}(:, {plus(j, k.view[x][2])})"
        k.line(f"{column} = {column} / (1 + sum({column} ** 2))")
    return x


def relax(k, x, _):
    c, (rows, cols, _) = k.choose, k.view[x]
    y = k.written(c.rarely("target", 70, x, k.matrix(rows, cols)))
    with k.loop(k.size(0, 20)):
        points = [k.inside(x, [c.pick("shift", [0, 1, -1]) for _ in range(2)]) for _ in range(3)]
        k.whole(f"{k.inside(y, [0, 0])} = ({' + '.join(points)}) / 3", y)
        k.whole(f"{k.inside(k.written(x), [0, 0])} = {k.inside(y, [0, 0])}", y)
    return x


def fortran_chain(k):
    x, count = k.matrix(k.size(), k.size()), k.choose.between("operators", 1, 4)
    for _ in k.choose.some("operator", count):
        operators = [elementwise, elementwise, multiply, multiply, transpose, scale_columns, relax]
        x = k.choose.pick("kind", operators)(k, x, k.choose.chance("visible", 40))
    if x not in (array.name for array in k.arrays):
        elementwise(k, x, True)


def file_text(programs):
    return "\n".join(["module KERNELS", "use iso_c_binding", "implicit none", "contains",
                      *(program.code for program in programs), "end module", ""])
