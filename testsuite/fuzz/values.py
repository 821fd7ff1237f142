"""Expressions and reductions over floating-point values.  None has undefined behaviour."""

CONSTANTS = ["0.5", "2.0", "-0.25", "1.0", "0.0", "0.1", "3.0", "-0.0"]
BINARY = ["({} + {})", "({} * {})", "({} - {})"]
COMPARISONS = [">", "<", ">=", "<=", "==", "!="]
TAME_UNARY = ["(-{x})", "({x} * {c})", "({x} + {c})", "({x} > 0 ? {x} : 0)", "({x} * {x})",
              "({x} < {c} ? {c} : {x} > 1 ? 1 : {x})", "fabs{f}({x})", "({x} * alpha)", "({x} / 3)",
              "(float){x}", "({x} * 0.3)", "({x} > 0 ? {x} : {x} * {c})", "({x} > {c})"]
WILD_UNARY = ["sqrt{f}(fabs{f}({x}))", "exp{f}({x})", "sqrt{f}({x})", "log{f}({x})", "(1 / {x})",
              "tanh{f}({x})", "({x} > 0 ? sqrt{f}({x}) : 0)", "({x} != 0 ? 1 / {x} : {c})",
              "({x} > 0 ? log{f}({x}) : {x})", "floor{f}({x})", "fmax{f}({x}, 0.125)",
              "pow{f}({x}, alpha)", "exp{f}(300 * {x})", "({x} > -99 && {x} < 99 ? (int){x} : 0)"]


def suffix(k):
    return "f" * (k.real == "float")


def constant(k):
    return f"({k.choose.pick('constant', CONSTANTS)}{suffix(k)})"


def unary(k, x):
    forms = WILD_UNARY if k.choose.chance("wild", 30) else TAME_UNARY
    return f"(({k.real}){k.choose.pick('unary', forms).format(x=x, c=constant(k), f=suffix(k))})"


def maybe_unary(k, x, percent=25):
    with k.choose.scope("unary"):
        return unary(k, x) if k.choose.chance("applied", percent) else x


def condition(k, x, y=None):
    return f"{x} {k.choose.pick('comparison', COMPARISONS)} {y or constant(k)}"


def mix(k, operands):
    """An expression that uses each of the operands."""
    c = k.choose
    with c.scope("mix"):
        value = maybe_unary(k, operands[0])
        for operand in operands[1:]:
            form = c.rarely("binary", 15, c.pick("arithmetic", BINARY), "({0} > {1} ? {0} : {1})",
                            "({0} / (2 + {1} * {1}))", "({0} / {1})", "({0} > 0 ? {1} : {0})")
            value = form.format(value, maybe_unary(k, operand, 10))
        if k.loops and c.chance("counter", 4):
            value = f"({value} + ({k.real}){c.pick('which', k.loops)[0]})"
        return value


def assign(k, target, value, defined=True):
    """A store of some kind.  Unless `defined`, the old value may be neither read nor left."""
    form = k.choose.rarely("store", 25 * defined, "=", "+=", "-=", "*=", "if", "else")
    if form in ("if", "else"):
        k.line(f"if ({condition(k, k.choose.pick('tested', [value, target]))}) {target} = {value};")
        if form == "else":
            k.line(f"else {target} = {unary(k, target)};")
    else:
        k.line(f"{target} {form} {value};")


class Reduction:
    """A way to fold terms into an accumulator, with the value to start from."""

    STEPS = ["{s} -= {x};", "{s} = {x} + {s};", "if ({x} > {s}) {s} = {x};",
             "{s} = {s} < {x} ? {s} : {x};", "{s} = {x} > {s} ? {x} : {s};",
             "if ({x} <= {s}) {s} = {x};", "if ({x} > 0) {s} += {x};",
             "{s} = {s} * 0.5f + {x};",
             "{s} = fmaxf({s}, {x}) + 0.0f;"]  # C leaves open which of two zeros is the greater

    def __init__(self, k):
        self.k = k
        self.step = k.choose.rarely("reduction", 35, "{s} += {x};", *self.STEPS)
        self.start = k.choose.rarely("start", 25, "0", "-0.0", "1", "alpha")
        self.type = k.choose.rarely("accumulator", 10, k.real, "double", "float")

    def add(self, accumulator, term):
        if "?" in self.step or "if" in self.step:
            term = self.k.scalar(self.type, term)
        self.k.line(self.step.format(s=accumulator, x=term))


def product(k, factors):
    """The term of a contraction."""
    factors = [maybe_unary(k, factor, 10) for factor in factors]
    if len(factors) == 1:
        return factors[0]
    form = k.choose.rarely("term", 30, "{0} * {1}", "({0} - {1}) * ({0} - {1})", "({0} + {1})",
                           "alpha * {0} * {1}", "fabs({0} - {1})", "({0} * {1} + {0})")
    return " * ".join([form.format(*factors), *factors[2:]])
