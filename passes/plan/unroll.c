/* Writes out short loops of constant length: windows, and the components of a point.

       for (d = 0; d < 3; d++) gap[d] = p[3 * j + d] - p[3 * i + d];

   `gap` then becomes three scalars, which can live in registers, and `p` is read as records. */
#include "passes/plan/copies.h"

#include "passes/plan/tile.h"
#include "passes/plan/versions.h"

enum { MOST_STEPS = 9, MOST_STATEMENTS = 48, MOST_NODES = 900 };

/* The body of the first innermost loop that is short and is inside another; or none. */
static struct statements find_short_loop(struct statements all, int64_t *steps)
{
    for (int s = 0; s < all.count; s++) {
        struct statements body = innermost_body(all, s);
        const struct loop *loop =
            body.count && all.at[s]->depth > 1 ? all.at[s]->loop[all.at[s]->depth - 1] : NULL;
        bool is_short = loop && loop->lower.count == 1 && loop->upper.count == 1 &&
                        poly_is_constant(loop->lower.at[0], NULL) &&
                        poly_is_constant(poly_sub(loop->upper.at[0], loop->lower.at[0]), steps) &&
                        *steps > 0 && *steps <= MOST_STEPS;
        FOR_EACH (statement, body)
            is_short &= (*statement)->depth == all.at[s]->depth;
        if (is_short)
            return body;
    }
    return (struct statements){0};
}

struct components {
    struct arena *arena;
    int dimension; /* whose subscripts are all constants */
    struct polys subscripts;
    struct tensors tensors; /* for each of them */
};

static const struct access *to_component(const struct access *access, void *context)
{
    struct components *known = context;
    int c = 0;
    while (c < known->subscripts.count &&
           !poly_equal(known->subscripts.at[c], access->subscript[known->dimension]))
        c++;
    if (c == known->subscripts.count) {
        struct tensor *tensor = CLONE(known->arena, struct tensor, access->tensor);
        tensor->name = arena_format(known->arena, "%s_%s", tensor->name,
                                    poly_text(access->subscript[--tensor->rank]));
        PUSH(known->arena, known->subscripts, access->subscript[known->dimension]);
        PUSH(known->arena, known->tensors, tensor);
    }
    struct access *component = CLONE(known->arena, struct access, access);
    component->tensor = known->tensors.at[c];
    component->text = NULL;
    return component;
}

/* Each element that is read must be written too, or it would have no home. */
static bool has_fixed_components(struct arena *arena, struct statements all,
                                 const struct tensor *tensor)
{
    if (tensor->storage != STORAGE_PRIVATE || tensor->is_owned ||
        tensor->rank == tensor->scope_rank)
        return false;
    struct polys written = {0};
    FOR_EACH (statement, all) {
        struct accesses accesses = statement_accesses(arena, *statement);
        for (int a = accesses.count - 1; a >= 0; a--) {
            const struct poly *last = accesses.at[a]->subscript[tensor->rank - 1];
            if (accesses.at[a]->tensor != tensor)
                continue;
            if (!poly_is_constant(last, NULL) || (a && !polys_hold(written, last)))
                return false;
            PUSH(arena, written, last);
        }
    }
    return true;
}

static void split_arrays(struct arena *arena, struct statements all)
{
    FOR_EACH (writer, all)
        while (has_fixed_components(arena, all, (*writer)->write->tensor)) {
            const struct tensor *tensor = (*writer)->write->tensor;
            struct components known = {.arena = arena, .dimension = tensor->rank - 1};
            FOR_EACH (user, all)
                *user = statement_redirect(arena, *user, tensor, to_component, &known);
        }
}

struct statements unroll_short_loops(struct arena *arena, struct statements all)
{
    int64_t steps;
    if (!find_short_loop(all, &steps).count)
        return (struct statements){0};
    for (struct statements body; (body = find_short_loop(all, &steps)).count;) {
        struct statements copies = {0};
        const struct poly *lower = body.at[0]->loop[body.at[0]->depth - 1]->lower.at[0];
        for (int step = 0; step < steps; step++) {
            struct statements copy = copy_step(body, poly_offset(lower, step));
            FOR_EACH (statement, copy)
                PUSH(arena, copies, *statement);
        }
        int first = (int)(body.at - all.at), nodes = 0;
        all = statements_splice(arena, all, first, first + body.count, copies);
        FOR_EACH (statement, all)
            nodes += (*statement)->value->size;
        if (all.count > MOST_STATEMENTS || nodes > MOST_NODES)
            return (struct statements){0};
    }
    split_arrays(arena, all);
    return all;
}
