/* Where a lone sum may be reordered, threads take a part each:

       for (i) s += f(i);

   becomes

       for (q < parts) { part[q] = 0;  for (t) part[q] += f(t * parts + q); }
       for (q < parts) s += part[q];                                              */
#include "passes/estimate/gpu.h"

#include "passes/plan/cost.h"
#include "passes/plan/tile.h"

enum { MANY_PARTS = 1 << 16, FEW_PARTS = 256 };

static struct loop *counting_loop(struct arena *arena, const char *name, const struct poly *count)
{
    struct loop *loop = NEW(arena, struct loop);
    loop->counter = symbol_new(arena, SYMBOL_COUNTER, name);
    loop->may_reassociate = true;
    PUSH(arena, loop->lower, poly_constant(arena, 0));
    PUSH(arena, loop->upper, count);
    return loop;
}

static const struct access *part_at(struct arena *arena, struct tensor *parts,
                                    const struct loop *loop)
{
    struct access access = {.tensor = parts, .subscript = {poly_symbol(arena, loop->counter)}};
    return CLONE(arena, struct access, &access);
}

static const struct statement *addition(struct arena *arena, struct statement statement,
                                        const struct access *sum, const struct expr *term)
{
    statement.write = sum;
    statement.value = expr_op(arena, OP_ADD, term->type, expr_read(arena, sum), term, NULL);
    return CLONE(arena, struct statement, &statement);
}

static bool is_free_sum(const struct statement *statement, bool may_reorder)
{
    enum op op;
    const struct expr *term = accumulated_term(statement, &op);
    if (!term || op != OP_ADD || !statement->depth || statement->depth == MAX_DEPTH ||

        expr_reads(statement->predicate, statement->write->tensor))
        return false;
    for (int d = 0; d < statement->depth; d++)
        if (access_uses(statement->write, statement->loop[d]->counter))
            return false;
    return !scalar_is_float(term->type) || may_reorder || statement->loop[0]->may_reassociate;
}

struct statements split_sum(struct arena *arena, const struct statement *statement,
                            bool may_reorder)
{
    struct statements split = {0};
    if (!is_free_sum(statement, may_reorder))
        return split;
    const struct loop *loop = statement->loop[0];
    struct range range = bounds_range((struct bounds){loop->lower, loop->upper});
    const struct poly *extent = poly_sub(range.upper, range.lower);
    if (poly_estimate(extent) <= FEW_PARTS)
        return split;
    const struct poly *count =
        poly_constant(arena, poly_estimate(extent) > MANY_PARTS ? MANY_PARTS : FEW_PARTS);
    enum scalar type = statement->write->tensor->type;
    struct tensor *parts = CLONE(arena, struct tensor,
                                 (&(struct tensor){.id = statement->write->tensor->id,
                                                   .name = "part",
                                                   .type = type,
                                                   .storage = STORAGE_PRIVATE,
                                                   .written = true,
                                                   .rank = 1,
                                                   .scope_rank = 0}));
    const struct loop *across = counting_loop(arena, "q", count),
                      *after = counting_loop(arena, "q", count);
    const struct poly *rest = poly_sub(extent, poly_symbol(arena, across->counter));
    const struct loop *along =
        counting_loop(arena, "t", poly_offset(poly_quotient(poly_offset(rest, -1), count), 1));

    struct statement clear = {.depth = 1,
                              .loop = {across},
                              .write = part_at(arena, parts, across),
                              .place = statement->place};
    clear.value = scalar_is_float(type) ? expr_real(arena, type, 0) : expr_integer(arena, type, 0);
    PUSH(arena, split, CLONE(arena, struct statement, &clear));

    const struct poly *position = poly_add(poly_mul(poly_symbol(arena, along->counter), count),
                                           poly_symbol(arena, across->counter));
    struct statement share = *statements_substitute((struct statements){&statement, 1, 1},
                                                    loop->counter, poly_add(range.lower, position))
                                  .at[0];
    for (int d = share.depth++; d > 1; d--)
        share.loop[d] = share.loop[d - 1];
    share.loop[0] = across;
    share.loop[1] = along;
    enum op op;
    PUSH(arena, split, addition(arena, share, clear.write, accumulated_term(&share, &op)));

    struct statement gather = {.depth = 1, .loop = {after}, .place = statement->place};
    PUSH(arena, split,
         addition(arena, gather, statement->write, expr_read(arena, part_at(arena, parts, after))));
    return split;
}
