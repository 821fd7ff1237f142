/* A flat loop that was split into rows may start and end within a row, as a thread's share of a
   collapsed loop does.  It becomes three rectangular nests: the rest of the first row, the whole
   rows, and the start of the last. */
#include "passes/raise/raising.h"

enum { MAX_COPIED_STATEMENTS = 24 };

/* One of the three, as it is being copied. */
struct segment {
    struct raising *r;
    int depth; /* of the loop over rows */
    bool is_one_row;
    struct loop rows, columns;
    struct loop_copies LIST(struct loop_copy) loops;
    struct tensor_copies LIST(struct tensor_copy) tensors;
};

struct loop_copy {
    const struct loop *old, *new; /* `new` is null for the only row */
    const struct poly *position;
};

struct tensor_copy {
    const struct tensor *old;
    struct tensor *new;
};

static struct polys renamed(const struct segment *segment, struct polys polys)
{
    struct polys result = {0};
    FOR_EACH (at, polys) {
        const struct poly *poly = *at;
        FOR_EACH (copy, segment->loops)
            poly = poly_substitute(poly, copy->old->counter, copy->position);
        PUSH(segment->r->arena, result, poly);
    }
    return result;
}

static struct loop_copy copy_loop(struct segment *segment, const struct loop *old, int depth)
{
    FOR_EACH (copy, segment->loops)
        if (copy->old == old)
            return *copy;
    const struct loop *bounds = depth == segment->depth       ? &segment->rows
                                : depth == segment->depth + 1 ? &segment->columns
                                                              : old;
    struct loop *loop = loop_new(segment->r, old->counter->name, NULL, NULL, old->place);
    loop->lower = renamed(segment, bounds->lower);
    loop->upper = renamed(segment, bounds->upper);
    loop->may_reassociate = old->may_reassociate;
    struct loop_copy copy = {old, loop, poly_symbol(segment->r->arena, loop->counter)};
    if (depth == segment->depth && segment->is_one_row)
        copy = (struct loop_copy){old, NULL, loop->lower.at[0]};
    PUSH(segment->r->arena, segment->loops, copy);
    return copy;
}

/* What is private to a round of these loops is private to their copy for one row. */
static const struct access *copy_access(struct segment *segment, const struct access *old)
{
    struct raising *r = segment->r;
    if (old->tensor->scope_rank <= segment->depth)
        return old;
    struct access *access = CLONE(r->arena, struct access, old);
    for (int d = segment->depth; d + 1 < old->tensor->rank; d++)
        access->subscript[d] = old->subscript[d + 1];
    FOR_EACH (copy, segment->tensors)
        if (copy->old == old->tensor)
            access->tensor = copy->new;
    if (access->tensor != old->tensor)
        return access;
    access->tensor = CLONE(r->arena, struct tensor, old->tensor);
    access->tensor->id = r->region->tensors.count;
    access->tensor->rank--;
    access->tensor->scope_rank--;
    PUSH(r->arena, r->region->tensors, access->tensor);
    PUSH(r->arena, segment->tensors, ((struct tensor_copy){old->tensor, access->tensor}));
    return access;
}

static const struct expr *copy_read(const struct expr *expr, void *context)
{
    struct segment *segment = context;
    return expr->kind == EXPR_READ
               ? expr_read(segment->r->arena, copy_access(segment, expr->access))
               : NULL;
}

static const struct statement *copy_statement(struct segment *segment, const struct statement *old,
                                              struct polys dropped)
{
    struct arena *arena = segment->r->arena;
    struct statement *statement = CLONE(arena, struct statement, old);
    statement->conditions = (struct polys){0};
    FOR_EACH (condition, old->conditions)
        if (!polys_hold(dropped, *condition))
            PUSH(arena, statement->conditions, *condition);
    statement->depth = segment->depth;
    for (int d = segment->depth; d < old->depth; d++) {
        struct loop_copy copy = copy_loop(segment, old->loop[d], d);
        if (copy.new)
            statement->loop[statement->depth++] = copy.new;
        statement = statement_substitute(statement, copy.old->counter, copy.position);
    }
    if (segment->is_one_row) {
        statement->write = copy_access(segment, statement->write);
        statement->predicate = expr_rewrite(arena, statement->predicate, copy_read, segment);
        statement->value = expr_rewrite(arena, statement->value, copy_read, segment);
    }
    return statement;
}

/* A symbol of its own, so that the planner sees an ordinary size. */
static const struct poly *named(struct raising *r, const char *segment, const char *what,
                                const struct poly *poly)
{
    if (poly_is_constant(poly, NULL) || (poly_as_symbol(poly) && !poly_as_symbol(poly)->right))
        return poly;
    struct symbol *symbol =
        symbol_new(r->arena, SYMBOL_COMPUTED, arena_format(r->arena, "%s_%s", segment, what));
    symbol->expr = expr_index(SCALAR_I64, poly);
    return poly_symbol(r->arena, symbol);
}

static struct loop loop_over(struct raising *r, const char *segment, const char *what,
                             struct interval range)
{
    const struct poly *count = poly_offset(poly_sub(range.greatest, range.least), 1);
    const struct poly *first = named(r, segment, what, range.least);
    count = named(r, segment, arena_format(r->arena, "%ss", what), count);
    return *loop_new(r, NULL, first, poly_add(first, count), (struct place){0});
}

static struct segment segment_new(struct raising *r, const char *name, int depth,
                                  struct interval rows, struct interval columns)
{
    struct segment segment = {.r = r, .depth = depth, .rows = loop_over(r, name, "row", rows)};
    segment.is_one_row = rows.least == rows.greatest;
    segment.columns = loop_over(r, name, "column", columns);
    return segment;
}

static void add_segments(struct raising *r, const struct context *scope, int depth,
                         struct statements old, struct statements *all)
{
    const struct poly *width = scope->loops.at[1]->upper.at[0], *zero = poly_constant(r->arena, 0);
    const struct poly *first = rewritten(r, scope->flat.least),
                      *last = rewritten(r, scope->flat.greatest);
    const struct poly *top = poly_negate(floor_quotient(poly_negate(first), width));
    const struct poly *bottom = floor_quotient(poly_offset(last, 1), width);
    const struct poly *above = poly_offset(top, -1), *below = larger(r, top, bottom),
                      *edge = poly_offset(width, -1);
    struct segment segments[] = {
        segment_new(r, "head", depth, (struct interval){above, above},
                    (struct interval){poly_sub(first, poly_mul(above, width)),
                                      poly_min(edge, poly_sub(last, poly_mul(above, width)))}),
        segment_new(r, "body", depth, (struct interval){top, poly_offset(bottom, -1)},
                    (struct interval){zero, edge}),
        segment_new(r, "tail", depth, (struct interval){below, below},
                    (struct interval){zero, poly_sub(last, poly_mul(below, width))}),
    };
    bool is_needed[] = {!poly_divide_exactly(first, width), true,
                        !poly_divide_exactly(poly_offset(last, 1), width)};
    for (int s = 0; s < COUNT_OF(segments); s++)
        for (int o = 0; is_needed[s] && o < old.count; o++)
            PUSH(r->arena, *all, copy_statement(&segments[s], old.at[o], scope->conditions));
}

static void square_scope(struct raising *r, const struct context *scope)
{
    const struct loop *loops[MAX_DEPTH];
    struct statements old = r->region->statements, all = {0};
    int depth = context_loops(scope->parent, loops), first = 0;
    while (first < old.count &&
           (old.at[first]->depth <= depth || old.at[first]->loop[depth] != scope->loops.at[0]))
        PUSH(r->arena, all, old.at[first++]);
    int end = first;
    while (end < old.count && old.at[end]->depth > depth &&
           old.at[end]->loop[depth] == scope->loops.at[0])
        end++;
    if (end - first > MAX_COPIED_STATEMENTS)
        return;
    add_segments(r, scope, depth, (struct statements){old.at + first, end - first, 0}, &all);
    while (end < old.count)
        PUSH(r->arena, all, old.at[end++]);
    r->region->statements = all;
}

void square_ragged_loops(struct raising *r)
{
    FOR_EACH (scope, r->contexts)
        if ((*scope)->kind == CONTEXT_LOOP && (*scope)->conditions.count &&
            (*scope)->loops.count == 2)
            square_scope(r, *scope);
}
