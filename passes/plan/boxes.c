#include "passes/plan/boxes.h"

#include "passes/analyse/bounds.h"

/* Nothing has been done to the statements since they were cut. */
static bool are_as_cut(const struct region *region)
{
    const struct boxes *boxes = region->boxes;
    if (!boxes || region->statements.count != boxes->list.count * boxes->statement_count)
        return false;
    for (int s = 0; s < boxes->statement_count; s++) {
        const struct statement *statement =
            region->statements.at[boxes->whole * boxes->statement_count + s];
        for (int d = 0; d < boxes->counters.count; d++)
            if (statement->depth <= d || statement->loop[d]->counter != boxes->counters.at[d])
                return false;
    }
    return true;
}

static const struct loop *open_loop(struct arena *arena, struct region *region,
                                    struct open_box *open, int level, const struct loop *whole)
{
    const struct box *box = &open->boxes->list.at[open->boxes->whole];
    const char *name = whole->counter->name;
    open->first[level] = symbol_new(arena, SYMBOL_LOCAL, arena_format(arena, "first_%s", name));
    open->count[level] = symbol_new(arena, SYMBOL_LOCAL, arena_format(arena, "%s_count", name));
    open->count[level]->size = (int64_t)poly_estimate(box->count[level]);
    const struct poly *first = poly_symbol(arena, open->first[level]),
                      *count = poly_symbol(arena, open->count[level]);
    struct loop *loop = CLONE(arena, struct loop, whole);
    loop->lower = loop->upper = (struct polys){0};
    PUSH(arena, loop->lower, first);
    PUSH(arena, loop->upper, poly_add(first, count));
    if (level) {
        PUSH(arena, region->known, first);
        PUSH(arena, region->known, poly_sub(box->count[level], loop->upper.at[0]));
    }
    return loop;
}

const struct region *open_boxes(struct arena *arena, const struct region *region,
                                struct open_box *open)
{
    if (!are_as_cut(region))
        return NULL;
    const struct boxes *boxes = open->boxes = region->boxes;
    const struct statement *const *whole =
        region->statements.at + (ptrdiff_t)boxes->whole * boxes->statement_count;
    struct region *opened = CLONE(arena, struct region, region);
    opened->known.capacity = 0;
    opened->statements = (struct statements){0};
    const struct loop *loops[MAX_DEPTH];
    for (int d = 0; d < boxes->counters.count; d++)
        loops[d] = open_loop(arena, opened, open, d, whole[0]->loop[d]);
    for (int s = 0; s < boxes->statement_count; s++) {
        struct statement *statement = CLONE(arena, struct statement, whole[s]);
        for (int d = 0; d < boxes->counters.count; d++)
            statement->loop[d] = loops[d];
        PUSH(arena, opened->statements, statement);
    }
    return opened;
}

const struct poly *sum_over_boxes(const struct open_box *open, const struct poly *poly)
{
    int64_t constant = poly->count && !poly->at->degree ? poly->at->coefficient : 0;
    const struct poly *sum = poly_constant(poly->arena, constant);
    FOR_EACH (box, open->boxes->list) {
        const struct poly *own = poly_offset(poly, -constant);
        for (int d = 0; d < open->boxes->counters.count; d++)
            own = poly_substitute(poly_substitute(own, open->first[d], box->first[d]),
                                  open->count[d], box->count[d]);
        sum = poly_add(sum, own);
    }
    return sum;
}
