/* Division and tightening of polynomials, against their values at random points. */
#include "passes/raise/algebra.h"

#include "testsuite/unit/support/check.h"

enum { SYMBOLS = 3, ROUNDS = 2000 };

static int draw(unsigned *seed, int magnitude)
{
    return rand_r(seed) % (2 * magnitude + 1) - magnitude;
}

static const struct poly *random_poly(struct arena *arena, struct symbol **symbols, unsigned *seed)
{
    const struct poly *sum = poly_constant(arena, draw(seed, 9));
    for (int t = rand_r(seed) % 4; t > 0; t--) {
        const struct poly *product = poly_constant(arena, draw(seed, 6));
        for (int f = rand_r(seed) % 2; f >= 0; f--)
            product = poly_mul(product, poly_symbol(arena, symbols[rand_r(seed) % SYMBOLS]));
        sum = poly_add(sum, product);
    }
    return sum;
}

static void check_round(unsigned seed)
{
    struct arena arena = {0};
    struct symbol *symbols[SYMBOLS];
    for (int s = 0; s < SYMBOLS; s++) {
        symbols[s] = symbol_new(&arena, s ? SYMBOL_ARGUMENT : SYMBOL_COUNTER, "x");
        symbols[s]->size = draw(&seed, 5);
    }
    const struct poly *a = random_poly(&arena, symbols, &seed), *rest;
    const struct poly *b = random_poly(&arena, symbols, &seed);
    const struct poly *quotient = poly_divide(a, b, &rest);
    CHECK(poly_equal(a, poly_add(poly_mul(quotient, b), rest)));
    CHECK(!b->count || poly_equal(poly_divide_exactly(poly_mul(a, b), b), a));
    CHECK((poly_estimate(poly_tighten(a)) >= 0) == (poly_estimate(a) >= 0));
    CHECK(!poly_varies(poly_fixed_part(a)));
    CHECK(poly_varying_terms(a) + poly_fixed_part(a)->count == a->count);
    const struct poly *factor = poly_split(a, symbols[0], &rest);
    CHECK(!factor ||
          poly_equal(a, poly_add(poly_mul(factor, poly_symbol(&arena, symbols[0])), rest)));
    CHECK((factor != NULL) == poly_is_linear(a));
    arena_free(&arena);
}

int main(void)
{
    for (unsigned seed = 0; seed < ROUNDS; seed++)
        check_round(seed);
    return 0;
}
