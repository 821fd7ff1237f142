/* Sweeps several rows at once, each a little behind the one above.

       for (i) for (j) u[i][j] = f(u[i - 1][j], u[i][j - 1]);

   becomes, between a triangle at each end of the rows,

       for (i by 2) for (j) { u[i][j] = ...;  u[i + 1][j - 1] = ...; }

   Each row still waits for its own last step, but the rows wait together.  With u[i - 1][j + 1] as
   an operand the lag would be two. */
#include "passes/plan/copies.h"
#include "passes/plan/tile.h"
#include "passes/plan/versions.h"

#include <math.h>

enum { ROWS = 6, MOST_LAG = 4, MOST_NODES = 60 };

struct sweep {
    struct arena *arena;
    struct statements body;
    int depth; /* of the loop over rows */
    const struct loop *rows, *steps;
    int64_t lag;
};

static bool is_rectangle(const struct sweep *sweep)
{
    int nodes = 0;
    FOR_EACH (statement, sweep->body) {
        if ((*statement)->depth != sweep->depth + 2 ||
            (*statement)->loop[sweep->depth + 1] != sweep->steps || (*statement)->conditions.count)
            return false;
        const struct tensor *written = (*statement)->write->tensor;
        /* Only a scalar of one step can be copied for each row. */
        if (written->storage == STORAGE_PRIVATE && written->scope_rank != sweep->depth + 2)
            return false;
        nodes += (*statement)->value->size;
    }
    for (const struct loop *const *loop = sweep->body.at[0]->loop + sweep->depth, *const *end =
                                                                                      loop + 2;
         loop < end; loop++)
        if ((*loop)->lower.count > 1 || (*loop)->upper.count > 1 ||
            poly_varies((*loop)->lower.at[0]) || poly_varies((*loop)->upper.at[0]))
            return false;
    return nodes <= MOST_NODES;
}

/* Zero unless both loops carry a dependence, and none reaches far back along a row. */
static int64_t find_lag(const struct fragment *whole, const struct sweep *sweep, int first)
{
    const struct poly *step = poly_symbol(sweep->arena, sweep->steps->counter);
    unsigned carriers = 0;
    double lag = 1;
    FOR_EACH (link, whole->links) {
        if (link->from < first || link->to < first || link->from >= first + sweep->body.count ||
            link->to >= first + sweep->body.count)
            continue;
        carriers |= link->dependence->levels >> sweep->depth;
        if (link->dependence->levels >> sweep->depth & 1)
            lag = fmax(
                lag, 1 - dependence_glance(whole->dependences, link->dependence, step, step).least);
    }
    return (carriers & 3) == 3 && lag <= MOST_LAG ? (int64_t)lag : 0;
}

static struct loop *loop_over(struct symbol *counter, const struct poly *lower,
                              const struct poly *upper, struct place place)
{
    struct loop *loop = NEW(lower->arena, struct loop);
    *loop = (struct loop){.counter = counter, .place = place};
    PUSH(lower->arena, loop->lower, lower);
    PUSH(lower->arena, loop->upper, upper);
    return loop;
}

/* Appends the body over a range of rows and of steps, inside `block` if that is not null. */
static void add_nest(const struct sweep *sweep, const struct loop *block, struct range rows,
                     struct range steps, struct statements *to)
{
    struct statements nest = {0};
    const struct loop *outer =
        loop_over(sweep->rows->counter, rows.lower, rows.upper, sweep->rows->place);
    const struct loop *inner =
        loop_over(sweep->steps->counter, steps.lower, steps.upper, sweep->steps->place);
    FOR_EACH (statement, sweep->body) {
        struct statement *copy = CLONE(sweep->arena, struct statement, *statement);
        copy->loop[sweep->depth] = outer;
        copy->loop[sweep->depth + 1] = inner;
        PUSH(sweep->arena, nest, copy);
    }
    nest = copy_loop(sweep->arena, nest, sweep->depth);
    FOR_EACH (statement, nest) {
        struct statement *copy = CLONE(sweep->arena, struct statement, *statement);
        for (int d = copy->depth; block && d >= sweep->depth; d--)
            copy->loop[d] = d > sweep->depth ? copy->loop[d - 1] : block;
        copy->depth += block != NULL;
        *statement = copy;
    }
    copy_tensors(sweep->arena, nest, sweep->depth, block != NULL);
    FOR_EACH (statement, nest)
        PUSH(sweep->arena, *to, *statement);
}

static void add_row(const struct sweep *sweep, const struct loop *block, const struct loop *steady,
                    int row, struct statements *to)
{
    struct statements copies = {0};
    FOR_EACH (statement, sweep->body) {
        struct statement *copy = CLONE(sweep->arena, struct statement, *statement);
        copy->loop[sweep->depth] = block;
        copy->loop[sweep->depth + 1] = steady;
        PUSH(sweep->arena, copies, copy);
    }
    const struct poly *first = poly_add(
        sweep->rows->lower.at[0], poly_scale(poly_symbol(sweep->arena, block->counter), ROWS));
    copy_tensors(sweep->arena, copies, sweep->depth, 0);
    FOR_EACH (statement, copies) {
        const struct statement *moved =
            statement_substitute(*statement, sweep->rows->counter, poly_offset(first, row));
        PUSH(sweep->arena, *to,
             statement_substitute(
                 moved, sweep->steps->counter,
                 poly_offset(poly_symbol(sweep->arena, steady->counter), -sweep->lag * row)));
    }
}

static struct statements skewed(const struct sweep *sweep)
{
    struct arena *arena = sweep->arena;
    const struct poly *top = sweep->rows->lower.at[0], *bottom = sweep->rows->upper.at[0],
                      *zero = poly_constant(arena, 0);
    const struct poly *left = sweep->steps->lower.at[0], *right = sweep->steps->upper.at[0];
    const struct poly *steady_left = poly_offset(left, sweep->lag * (ROWS - 1));
    const struct poly *blocks =
        poly_min(poly_max(poly_quotient(poly_sub(bottom, top), poly_constant(arena, ROWS)), zero),
                 poly_scale(poly_is_positive(poly_sub(right, steady_left)), INT32_MAX));
    const struct loop *block =
        loop_over(symbol_new(arena, SYMBOL_COUNTER, "block"), zero, blocks, sweep->rows->place);
    const struct loop *steady =
        loop_over(symbol_new(arena, SYMBOL_COUNTER, sweep->steps->counter->name), steady_left,
                  right, sweep->steps->place);
    const struct poly *first = poly_add(top, poly_scale(poly_symbol(arena, block->counter), ROWS));
    const struct poly *behind =
        poly_scale(poly_sub(poly_symbol(arena, sweep->rows->counter), first), sweep->lag);
    struct range rows = {first, poly_offset(first, ROWS)};
    struct statements all = {0};
    add_nest(sweep, block, rows, (struct range){left, poly_sub(steady_left, behind)}, &all);
    for (int row = 0; row < ROWS; row++)
        add_row(sweep, block, steady, row, &all);
    add_nest(sweep, block, rows, (struct range){poly_sub(right, behind), right}, &all);
    add_nest(sweep, NULL, (struct range){poly_add(top, poly_scale(blocks, ROWS)), bottom},
             (struct range){left, right}, &all);
    return all;
}

struct statements skew_rows(const struct fragment *whole, struct statements all)
{
    for (int s = 0; s < all.count; s++) {
        int depth = all.at[s]->depth - 2;
        if (depth < 0 || depth + 3 > MAX_DEPTH || loop_start(all, s, depth) != s)
            continue;
        struct sweep sweep = {whole->planner->arena,
                              {all.at + s, loop_end(all, s, depth) - s, 0},
                              depth,
                              all.at[s]->loop[depth],
                              all.at[s]->loop[depth + 1],
                              0};
        sweep.lag = is_rectangle(&sweep) ? find_lag(whole, &sweep, s) : 0;
        if (sweep.lag)
            return statements_splice(sweep.arena, all, s, s + sweep.body.count, skewed(&sweep));
    }
    return (struct statements){0};
}
