"""One generated function, and the many ways in which users spell its loops, sizes and arrays."""

import re
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

LARGEST_SIZE = 1200


@dataclass
class Array:
    name: str
    type: str
    shape: list
    form: str = "flat"  # or "pitched", "vla", "rows"
    pitch: str = ""  # of a row, in elements
    accessor: str = ""  # a macro of trials.h that a flat matrix is reached through
    is_temporary: bool = False
    is_written: bool = False
    is_dominant: bool = False  # has a large diagonal, so that a solve stays finite

    def at(self, *index):
        if self.form in ("vla", "rows"):
            return self.name + "".join(f"[{i}]" for i in index)
        if self.accessor:
            return f"{self.accessor}({self.name}, {self.pitch}, {index[0]}, {index[1]})"
        offset = index[0]
        for extent, i in zip([*self.shape[1:-1], self.pitch], index[1:]):
            offset = f"{group(offset)} * {group(extent)} + {i}"
        return f"{self.name}[{offset}]"

    def store(self, *index):
        self.is_written = True
        return self.at(*index)

    def cells(self):
        return " * ".join(map(group, self.shape))

    def declaration(self, qualifier):
        element = self.type if self.is_written else f"const {self.type}"
        if self.form == "vla":
            return f"{element} {self.name}" + "".join(f"[{extent}]" for extent in self.shape)
        return f"{element} {'**' if self.form == 'rows' else '*' + qualifier}{self.name}"


def group(text):
    return f"({text})" if " " in str(text) else str(text)


def plus(text, constant):
    return f"{text} {'-' if constant < 0 else '+'} {abs(constant)}" if constant else text


class Kernel:
    def __init__(self, choices):
        self.choose = c = choices
        self.name = f"k{choices.seed}"
        self.index_type = c.rarely("index", 35, "int", "long", "size_t", "unsigned")
        self.is_signed = self.index_type in ("int", "long")
        self.size_type = c.rarely("size type", 10, self.index_type, "int")
        self.home = c.rarely("home", 25, "arguments", "struct", "globals")
        self.real = c.pick("real", ["float", "double"])
        self.is_restrict = self.home == "arguments" and c.chance("restrict", 10)
        self.accessor_percent = 70 * c.chance("accessors", 15)
        self.has_threads = c.chance("threads", 12)
        self.hoists = not self.has_threads and c.chance("declared at the top", 15)
        self.has_hazards = not self.has_threads and c.chance("hazards", 10)
        self.sizes, self.arrays, self.loops, self.nests = {}, [], [], []
        self.recovered = {}  # by flat counter: the indices worked out from it, and their extents
        self.helpers, self.top, self.body, self.bottom, self.live = [], [], [], [], []
        self.depth, self.name_count, self.shared_depth = 1, 0, 0

    def fresh(self, prefix):
        self.name_count += 1
        return f"{prefix}{self.name_count}"

    def size(self, low=0, high=LARGEST_SIZE, constant_percent=6):
        if self.choose.chance("constant size", constant_percent):
            return str(self.choose.between("value", max(low, 1), max(low, min(high, 40))))
        name = self.fresh("n")
        self.sizes[name] = (low, high)
        return name

    def array(self, shape, element=None, plain=False):
        array = Array(self.fresh("a"), element or self.real, list(shape), pitch=shape[-1])
        if len(shape) > 1 and not plain:
            array.form = self.choose.rarely("form", 30, "flat", "pitched", "vla", "vla", "rows")
        if array.form == "pitched":
            array.pitch = f"{shape[-1]} + {self.size(0, 5)}"
        elif array.form == "rows" and len(shape) > 2 or (
                array.form == "vla" and self.home != "arguments"):
            array.form = "flat"
        if len(shape) == 2 and not plain and not self.has_threads:
            array.accessor = self.choose.rarely("accessor", self.accessor_percent, "", "BY_BYTES",
                                                "BY_LOOP", "BY_CLOSURE", "BY_CHECK")
        self.arrays.append(array)
        return array

    def temporary(self, shape, element=None):
        """Its contents are undefined until written.  It lives as long as the function."""
        array = Array(self.fresh("t"), element or self.real, list(shape), pitch=shape[-1],
                      is_temporary=True, is_written=True)
        source = self.choose.pick("allocation", ["malloc", "malloc", "calloc", "stack"])
        cells = f"(size_t){array.cells()}"
        if source == "stack":
            self.top.append(f"{array.type} {array.name}[{cells} + 1];")
        else:
            arguments = f"{cells}{',' if source == 'calloc' else ' *'} sizeof({array.type})"
            self.top.append(f"{array.type} *{array.name} = {source}({arguments});")
            self.bottom.append(f"free({array.name});")
        self.arrays.append(array)
        return array

    def line(self, text):
        self.body.append("    " * self.depth + text)

    def scalar(self, element, value):
        name = self.fresh("s")
        self.line(f"{self._declare(element, name)} = {value};")
        return name

    def _declare(self, element, name):
        if not self.hoists:
            return f"{element} {name}"
        self.top.append(f"{element} {name} = 3;")
        if self.choose.chance("read afterwards", 30):
            self.live.append(name)
        return name

    @contextmanager
    def block(self, header):
        self.line(f"{header} {{")
        self.depth += 1
        yield
        self.depth -= 1
        self.line("}")

    def _header(self, i, low, high, is_parallel):
        start = self._declare(self.index_type, i)
        styles = ["down"] * (not is_parallel) + ["inclusive", "down inclusive"] * self.is_signed
        if low == "0" and high in self.sizes and not is_parallel:
            styles.append("unequal")
        style = self.choose.rarely("loop style", 7, "usual", *styles or ["usual"])
        step = self.choose.rarely("step", 1 if self.has_hazards else 0, "++", " += 2", " += 3")
        return {"usual": f"{start} = {low}; {i} < {high}; {i}{step}",
                "inclusive": f"{start} = {low}; {i} <= {high} - 1; {i}++",
                "unequal": f"{start} = 0; {i} != {high}; ++{i}",
                "down": f"{start} = {high}; {i}-- > {low};",
                "down inclusive": f"{start} = {high} - 1; {i} >= {low}; {i}--"}[style]

    @contextmanager
    def loop(self, high, low="0", independent=0, tile=None):
        """Visits low <= i < high, in either direction, or only the part in a tile.

        `independent` counts the perfectly nested loops, from this one, that threads may share.
        """
        i = self.fresh("i")
        if not self.loops:
            self.shared_depth = min(independent, 4) * (self.has_threads and not tile)
        is_parallel = len(self.loops) < self.shared_depth
        if is_parallel and not self.loops:
            self.shared_depth = self.choose.between("collapsed", 1, self.shared_depth)
            clause = self.choose.rarely("schedule", 40, "", " schedule(dynamic, 5)",
                                        " schedule(static, 7)", " schedule(guided)")
            self.line(f"#pragma omp parallel for collapse({self.shared_depth}){clause}")
        self.loops.append((i, low, high))
        self.nests.append(list(self.loops))
        start = len(self.body)
        with self.block(f"for ({self._header(i, *tile or (low, high), is_parallel)})"):
            yield i
            if self.has_hazards and self.choose.chance("hazard", 20):
                self._hazard(i)
        self.loops.pop()
        if not is_parallel and len(self.body) - start < 16 and self.choose.chance("unrolled", 4):
            self._unroll(start, i, *tile or (low, high))

    def _unroll(self, start, i, low, high):
        """The copies follow each other or, which may compute something else, take turns."""
        lines, times = self.body[start + 1:-1], self.choose.pick("times", [2, 4, 3, 8])
        text = "\n".join(lines)
        if "continue" in text or self.hoists:
            return
        scalars = re.findall(r"\w (s\d+) = ", text)

        def copy(line, u):
            line = re.sub(rf"\b{i}\b", group(plus(i, u)), line)
            return re.sub(r"\bs\d+\b", lambda s: s[0] + f"_{i}_{u}" * (s[0] in scalars), line)

        shared = [line for line in lines if line.endswith(("{", "}"))]
        own = "\n".join(line for line in lines if line not in shared)
        may_jam = (all(copy(line, 1) == line and "for" in line or line.strip() == "}"
                       for line in shared) and
                   not re.search(r"\bt\d|\w \**(?!s\d+ )\w+( = |\[.*\];)|else", own))
        if may_jam and self.choose.chance("jammed", 60):
            copies = [copy(line, u) for line in lines
                      for u in range(1 if line in shared else times)]
        else:
            copies = [line for u in range(times)
                      for line in ["{", *(copy(line, u) for line in lines), "}"]]
        self.body[start:] = [
            f"{{ {self.index_type} {i} = {low};",
            f"for (; {i} + {times} <= {high}; {i} += {times}) {{",
            *copies, "}", f"for (; {i} < {high}; {i}++) {{", *lines, "} }"]

    def tiles(self, extents, stack):
        """Perhaps enters loops over tiles, as blocking by hand does.  Returns their bounds."""
        if self.has_threads or not self.choose.chance("blocked by hand", 8):
            return [None] * len(extents)
        bounds = []
        for extent in extents:
            first, side = self.fresh("b"), self.choose.pick("tile", [4, 16, 32, 7])
            stack.enter_context(self.block(
                f"for ({self.index_type} {first} = 0; {first} < {extent}; {first} += {side})"))
            bounds.append((first, f"({first} + {side} < {extent} ? {first} + {side} : {extent})"))
        return bounds

    @contextmanager
    def loops_over(self, shape, margin=0, order=None, independent=False):
        """Yields the counters in the order of `shape`, whatever the order of the loops."""
        counters = [None] * len(shape)
        with ExitStack() as stack:
            if len(shape) == 2 and not margin and self.choose.chance("one counter", 6):
                flat = stack.enter_context(self.loop(" * ".join(map(group, shape)), "0",
                                                     independent))
                counters = [self.scalar(self.index_type, f"{flat} {op} {group(shape[1])}")
                            for op in "/%"]
                self.recovered[flat] = dict(zip(counters, shape))
                yield counters
                return
            tiles = [None] * len(shape) if margin else self.tiles(shape, stack)
            for axis in order or range(len(shape)):
                counters[axis] = stack.enter_context(self.loop(
                    plus(shape[axis], -margin), str(margin), independent * len(shape), tiles[axis]))
            yield counters

    def _hazard(self, i):
        self.line(self.choose.pick("kind", [
            f"opaque({i});", f"watched = watched * 3 + {i};", f"if ({i} == 37) return -1;",
            f"if ({i} > 2000000000) abort();"]))

    def _parameters(self, qualifier=""):
        return ([f"{self.size_type} {name}" for name in self.sizes] +
                [f"{self.real} alpha"] +
                [array.declaration(qualifier) for array in self.arrays if not array.is_temporary])

    @contextmanager
    def helper(self, arrays):
        """Moves the code inside to a function of its own, where the spelling allows."""
        start = len(self.body)
        yield
        if self.home != "arguments" or self.hoists or self.has_hazards:
            return
        text, arrays = "\n".join(self.body[start:]), {a.name: a for a in arrays}.values()
        name = self.fresh(f"{self.name}_op")
        parameters = [f"{self.size_type} {n}" for n in self.sizes] + [f"{self.real} alpha"]
        parameters += [array.declaration("") for array in arrays]
        self.helpers.append(f"static void {name}({', '.join(parameters)})\n{{\n{text}\n}}")
        del self.body[start:]
        self.line(f"{name}({', '.join([*self.sizes, 'alpha', *(a.name for a in arrays)])});")

    def _entry(self):
        """Unpacks a trial's arguments.  Returns the statements, and the values to pass."""
        statements = [f"{self.size_type} {n} = size[{at}];" for at, n in enumerate(self.sizes)]
        values = [*self.sizes, "0.75"]
        for at, array in enumerate(a for a in self.arrays if not a.is_temporary):
            if array.form == "rows":
                rows, cols = map(group, array.shape)
                statements.append(f"void *rows{at} = row_table({at}, data[{at}], {rows}, "
                                  f"{cols} * sizeof({array.type}));")
            values.append(f"rows{at}" if array.form == "rows" else f"data[{at}]")
        return statements, values

    def source(self):
        results = [f"results[{at}] = {name};" for at, name in enumerate(self.live[:8])]
        body = "\n".join([*("    " + line for line in self.top), *self.body,
                          *("    " + line for line in [*results, *self.bottom, "return 0;"])])
        parameters = self._parameters("restrict " * self.is_restrict)
        statements, values = self._entry()
        head, record = list(self.helpers), f"struct {self.name}_data"
        if self.home != "arguments":
            head.append(f"{record} {{ {'; '.join(parameters)}; }};")
            statements.append(f"{record} record = {{{', '.join(values)}}};")
            owner, parameters, values = "p->", [f"const {record} *p"], ["&record"]
            if self.home == "globals":
                head.append(f"{record} SIDE({self.name}_global);")
                statements.append(f"SIDE({self.name}_global) = record;")
                owner, parameters, values = f"SIDE({self.name}_global).", ["void"], []
            body = re.sub(r"\b([na]\d+|alpha)\b", owner + r"\1", body)
        statements.append(f"return {self.name}({', '.join(values)});")
        return "\n".join([
            *head, f"KERNEL int {self.name}({', '.join(parameters)})\n{{\n{body}\n}}",
            f"int SIDE({self.name})(const long *size, void **data)\n{{",
            *("    " + statement for statement in statements), "}\n"])
