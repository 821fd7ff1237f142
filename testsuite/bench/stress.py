"""Sources that grow in one direction, to measure how compile time follows."""

SIGNATURE = "void {}(int n, float *a, float *b, float *c)"


def function(name, body):
    return f"{SIGNATURE.format(name)}\n{{\n{body}\n}}\n"


def product(scale):
    return ("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++)"
            f" c[i * n + j] += {scale} * a[i * n + k] * b[k * n + j];")


def chain(count):
    steps = [f"for (int i = 0; i < n; i++) {'bc'[at % 2]}[i] = {'cb'[at % 2]}[i] * {at + 2} + a[i];"
             for at in range(count)]
    return function("chain", "\n".join(steps))


def functions(count):
    return "".join(function(f"f{at}", product(2 + at % 4)) for at in range(count))


def nests(count):
    return "void opaque(void);\n" + function(
        "many", "\n".join(f"{product(2 + at % 4)} opaque();" for at in range(count)))


def deep(count):
    loops = "".join(f"for (int i{at} = 0; i{at} < n; i{at}++)\n" for at in range(count))
    return function("deep", f"{loops} c[i0] += a[{' + '.join(f'i{at}' for at in range(count))}];")


def long(count):
    body = "\n".join(f"c[i * n + j] += a[i + {at}] * b[j];" for at in range(count))
    return function("body", f"for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {{{body}}}")


CASES = [("operators in a chain", chain, (4, 16, 64)),
         ("products in a file", functions, (500, 2000)),
         ("products in a function", nests, (125, 500)),
         ("loops in a nest", deep, (20,)),
         ("statements in a nest", long, (5000,))]
