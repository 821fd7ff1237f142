/* The language of declared costs, and manifests. */
#include "passes/estimate/declared.h"

#include "testsuite/unit/support/check.h"

#include <math.h>

static struct arena arena;

static double value_of(const char *text)
{
    const struct formula *formula = formula_parse(&arena, text);
    CHECK(formula);
    struct sizes sizes = {(struct size[]){{"n", 10, SIZE_DECLARED},
                                          {"a->rows", 3, SIZE_DECLARED},
                                          {"size(a)", 4, SIZE_DECLARED}},
                          3, 3};
    double value = formula_evaluate(&arena, formula, sizes).real;
    double again =
        formula_evaluate(&arena, formula_parse(&arena, formula_text(&arena, formula)), sizes).real;
    CHECK(value == again || (isnan(value) && isnan(again)));
    return value;
}

static void check_formulas(void)
{
    CHECK(value_of("1 + 2*n - (4 - 1)") == 18);
    CHECK(value_of("n/4") == 2.5 && value_of("100/(n*2)") == 5 && value_of("n/0.5") == 20);
    CHECK(value_of("floor(-n/4) + ceil(n/4)*10") == 27);
    CHECK(value_of("min(n, 7, 9) + max(1, abs(-2))") == 9);
    CHECK(value_of("n*log2(1024) + 1.5e3 + .5") == 1600.5);
    CHECK(value_of("n < 5 ? 1 : n <= 10 && !(n != 10) ? 2 : 3") == 2);
    CHECK(value_of("(n > 5 ? 0 : 1) ? 1/0 : n >= 11 || n == 10") == 1);
    CHECK(value_of("a->rows*`size(a)`") == 12);
    CHECK(isnan(value_of("1/(n - 10)")) && isnan(value_of("log2(0)")) && isnan(value_of("m")));
}

static const char *error_in(const char *text)
{
    struct declaration declaration;
    return declaration_parse(&arena, text, (struct strings){(const char *[]){"nnz", "x"}, 2, 2},
                             &declaration);
}

static const char *repeated(const char *head, const char *format, int times)
{
    for (int i = 0; i < times; i++)
        head = arena_format(&arena, "%s%s", head, arena_format(&arena, format, i + 1, i, i));
    return head;
}

static void check_errors(void)
{
    CHECK(!error_in("FLOPS = 2*work\r\n\r\nwork = nnz; bytes = elem_bytes(x)*nnz;"));
    CHECK_SAYS(error_in("flops = 2*nz"), "1:11: unknown name 'nz'; did you mean 'nnz'?");
    CHECK_SAYS(error_in("a = b\nb = 1 + a; flops = a"), "2:9: 'a' is defined in terms of itself");
    CHECK_SAYS(error_in("flops = 2*"), "1:11: expected a number, a name or '('");
    CHECK_SAYS(error_in("flops = 2 nnz"), "1:11: expected an operator");
    CHECK_SAYS(error_in("flops = sqrt(nnz)"), "1:9: unknown function 'sqrt'");
    CHECK_SAYS(error_in("flops = min(nnz)"), "1:16: expected ','");
    CHECK_SAYS(error_in("flops = 1; flops = 2"), "1:12: 'flops' is defined twice");
    CHECK_SAYS(error_in("flop = 1"), "neither 'flops' nor 'bytes'");
    CHECK_SAYS(error_in("flops = 1; nnz = 5"), "sizes = nnz=");
    CHECK_SAYS(error_in("flops = 1; type = f33"), "1:19: the types are");
    CHECK_SAYS(error_in("flops = 1e99"), "limited to 40 digits");
    CHECK_SAYS(error_in(repeated("flops = ", "(", 500)), "nested more than 100 deep");
    CHECK_SAYS(error_in(repeated("flops = v60; v0 = nnz", "; v%d = v%d*v%d", 60)), "more than");
}

static const char *manifest_error(const char *text)
{
    return manifest_parse(&arena, &(struct manifest){0}, "m", text, strlen(text));
}

static void check_manifest_errors(void)
{
    CHECK(!manifest_error(
        "# costs\r\nFormat = 1\r\n\r\n[Function f]\r\noff\r\n[function g(n)] flops = n"));
    CHECK_SAYS(manifest_error("[function f]\noff"), "m:1:1: not a manifest");
    CHECK_SAYS(manifest_error("format = 1 # old\r[function f]\rof"), "m:3:1: unknown setting");
    CHECK_SAYS(manifest_error("format = 2"), "m:1:10: this version reads only format 1");
    CHECK_SAYS(manifest_error("format = 1\n[function f]\n  of"), "m:3:3: unknown setting 'of'");
    CHECK_SAYS(manifest_error("format = 1\n[function f(n)]\nuse = g"), "m:3:7: no [formula g]");
    CHECK_SAYS(manifest_error("format = 1\n[formula g]\nflops = k\n[function f(n)]\nuse = g"),
               "m:3:9: unknown name 'k'");
    CHECK_SAYS(manifest_error("format = 1\n[formula g]\nflops = )"), "m:3:9: expected");
    CHECK_SAYS(manifest_error("format = 1\n[f]"), "m:2:2: a section is");
}

static void check_cblas(void)
{
    struct manifest manifest = {0};
    CHECK(!manifest_read(&arena, &manifest, "cblas"));
    struct call_argument arguments[14] = {0};
    arguments[3].value = formula_parse(&arena, "rows");
    arguments[4].value = formula_integer(&arena, 20);
    arguments[7] = (struct call_argument){NULL, 8, true, true};
    arguments[11].value = formula_integer(&arena, 0);
    struct counts counts =
        count_call(&arena, manifest_find(manifest, "cblas_dgemm")->declaration,
                   (struct call_arguments){arguments, 14, 14},
                   (struct sizes){&(struct size){"rows", 10, SIZE_DECLARED}, 1, 1});
    CHECK_SAYS(formula_text(&arena, counts.flops.formula), "2*rows*20*k");
    CHECK(counts.element == ELEMENT_F64 && counts.flops.accuracy == COUNT_DECLARED);
    CHECK(sizes_find(counts.sizes, "k")->origin == SIZE_ASSUMED);
    CHECK(counts.bytes.value.real == 8 * (10 * 1024 + 1024 * 20 + 10 * 20));
}

int main(void)
{
    check_formulas();
    check_errors();
    check_manifest_errors();
    check_cblas();
    arena_free(&arena);
    return 0;
}
