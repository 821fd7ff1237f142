/* Counts a loop by the element that it adds to, which turns a scattered sum into a gathered one.

       for (i) for (j = 0; j < m; j++)         for (i) for (j = i; j < i + m; j++)
           c[i + j] += a[i] * b[j];                c[j] += a[i] * b[j - i];

   No step changes its place, but `j` can now be an axis. */
#include "passes/plan/tile.h"
#include "passes/plan/versions.h"

/* The depth of the innermost loop in a subscript that adds it to others; or -1. */
static int find_shift(const struct statement *statement, const struct poly *subscript,
                      const struct poly **shift)
{
    int depth = statement->depth - 1;
    while (depth > 0 && !poly_uses(subscript, statement->loop[depth]->counter))
        depth--;
    if (depth <= 0)
        return -1;
    *shift = poly_sub(subscript, poly_symbol(subscript->arena, statement->loop[depth]->counter));
    FOR_EACH (term, **shift)
        if (term->degree && symbol_varies(term->factor[0]) &&
            (term->degree > 1 || term->coefficient != 1 || term->factor[0]->kind != SYMBOL_COUNTER))
            return -1;
    return poly_varies(*shift) && !poly_uses(*shift, statement->loop[depth]->counter) ? depth : -1;
}

struct statements shift_scattered_sums(struct arena *arena, struct statements all)
{
    bool has_shifted = false;
    all.at = arena_copy(arena, all.at, sizeof(void *) * (size_t)all.count);
    for (int s = 0; s < all.count; s++)
        for (int r = 0; r < all.at[s]->write->tensor->rank; r++) {
            const struct statement *sum = all.at[s];
            const struct poly *shift;
            enum op op;
            int depth = sum->write->address && accumulated_term(sum, &op)
                            ? find_shift(sum, sum->write->subscript[r], &shift)
                            : -1;
            if (depth < 0 || loop_end(all, s, depth) - loop_start(all, s, depth) > 1)
                continue;
            int first = loop_start(all, s, 0);
            struct symbol *counter = sum->loop[depth]->counter;
            struct statements nest = statements_substitute(
                (struct statements){all.at + first, loop_end(all, s, 0) - first, 0}, counter,
                poly_sub(poly_symbol(arena, counter), shift));
            for (int i = 0; i < nest.count; i++)
                all.at[first + i] = nest.at[i];
            has_shifted = true;
        }
    return has_shifted ? all : (struct statements){0};
}
