/* Sizes that nobody gave are assumed from the part that each parameter plays in the region. */
#include "passes/estimate/sizes.h"

#include "passes/analyse/bounds.h"
#include "passes/analyse/dependence.h"
#include "passes/raise/algebra.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    WINDOW_SIZE = 3,
    GROUP_SIZE = 32,
    TIME_STEPS = 32,
    SHORT_LOOP = 256, /* a constant extent up to this is a tile or a window, not a dimension */
    REPAIR_ROUNDS = 4,
};

static const int64_t largest_assumed = (int64_t)1 << 40;

struct assumer {
    struct arena *arena;
    const struct region *region;
    struct symbols extents;           /* parameters that lengthen a loop */
    struct symbols margins, divisors; /* those that shorten one, by subtraction or division */
    struct symbols windows;           /* counters */
};

/* What one counter adds to an address or a condition: counter * the rest of the term. */
struct step {
    const struct term *term;
    struct symbol *counter;
    int depth;                /* of its loop */
    const struct poly *whole; /* all that multiplies the counter, or null */
};

struct steps LIST(struct step);

const struct size *sizes_find(struct sizes sizes, const char *name)
{
    for (int i = sizes.count - 1; name && i >= 0; i--)
        if (!strcmp(sizes.at[i].name, name))
            return &sizes.at[i];
    return NULL;
}

const char *size_origin_name(enum size_origin origin)
{
    static const char *const names[] = {"none", "assumed", "declared", "measured"};
    return names[origin];
}

int64_t assumed_extent(int dimensions)
{
    static const int64_t extents[] = {1 << 22, 1 << 22, 1024, 1024, 256, 64, 32};
    return dimensions < COUNT_OF(extents) ? extents[dimensions] : 16;
}

static bool is_open(const struct symbol *symbol)
{
    return !symbol->size_origin && !symbol->is_address && !symbol->right && !symbol_varies(symbol);
}

static void assume(struct symbol *symbol, int64_t size)
{
    if (is_open(symbol)) {
        symbol->size = size;
        symbol->size_origin = SIZE_ASSUMED;
    }
}

/* The parameters whose growth moves `poly` in the direction of `sign`. */
static void collect_growing(struct arena *arena, const struct poly *poly, int sign,
                            struct symbols *found)
{
    FOR_EACH (term, *poly)
        for (int f = 0; f < term->degree; f++) {
            struct symbol *factor = term->factor[f];
            int direction = term->coefficient > 0 ? sign : -sign;
            if (factor->right) {
                collect_growing(arena, factor->left, direction, found);
                if (factor->kind != SYMBOL_QUOTIENT)
                    collect_growing(arena, factor->right, direction, found);
            } else if (direction > 0 && !symbol_varies(factor) && !symbols_hold(*found, factor)) {
                PUSH(arena, *found, factor);
            }
        }
}

/* What the two bounds share only moves the loop. */
static struct symbols loop_extents(struct arena *arena, const struct loop *loop)
{
    struct symbols found = {0};
    FOR_EACH (upper, loop->upper)
        collect_growing(arena, poly_sub(*upper, loop->lower.at[0]), 1, &found);
    return found;
}

static struct steps steps_of(struct arena *arena, const struct statement *statement,
                             const struct poly *poly)
{
    struct steps steps = {0};
    for (int d = 0; poly && d < statement->depth; d++)
        FOR_EACH (term, *poly)
            for (int f = 0; f < term->degree; f++)
                if (term->factor[f] == statement->loop[d]->counter)
                    PUSH(arena, steps,
                         ((struct step){term, term->factor[f], d,
                                        poly_coefficient(poly, term->factor[f])}));
    return steps;
}

/* The factors of a's step that b's lacks. */
static struct symbols extra_factors(struct arena *arena, const struct step *a, const struct step *b)
{
    struct symbols extra = {0};
    struct term left = *b->term;
    for (int f = 0; f < a->term->degree; f++) {
        struct symbol *factor = a->term->factor[f];
        struct term rest;
        if (term_divide(&left, &(struct term){1, 1, {factor}}, &rest))
            left = rest;
        else if (factor != a->counter)
            PUSH(arena, extra, factor);
    }
    return extra;
}

/* Where a counter's step is a sum, such as n + 1, only an equal one slides over it. */
static bool are_comparable(const struct step *a, const struct step *b)
{
    return a->whole && b->whole &&
           ((a->whole->count == 1 && b->whole->count == 1) || poly_equal(a->whole, b->whole));
}

/* In x[r*stride + u*dilation], u slides over r, and the write does not move with it. */
struct slide {
    struct symbol *window;
    struct symbols strides;
};

static bool find_slide(struct assumer *a, const struct statement *statement, struct steps steps,
                       const struct step *tap, struct slide *slide)
{
    if (access_uses(statement->write, tap->counter))
        return false;
    *slide = (struct slide){0};
    FOR_EACH (step, steps) {
        struct symbols strides = extra_factors(a->arena, step, tap);
        struct symbols dilations = extra_factors(a->arena, tap, step);
        double ratio = fabs((double)step->term->coefficient / (double)tap->term->coefficient);
        bool slides = are_comparable(step, tap) && access_uses(statement->write, step->counter) &&
                      ratio <= 4 && ratio >= 0.25 && strides.count <= 1 &&
                      dilations.count <= strides.count;
        FOR_EACH (dilation, dilations)
            PUSH(a->arena, strides, *dilation);
        FOR_EACH (stride, strides)
            slides &= !symbols_hold(a->extents, *stride) && !(*stride)->right;
        if (slides && (!slide->window || strides.count <= slide->strides.count))
            *slide = (struct slide){tap->counter, strides};
    }
    return slide->window;
}

/* One slide with an unknown stride looks just like a[i*lda + p].  Two, or a test of the sum
   against the edge of the image, do not. */
static void find_windows(struct assumer *a, const struct statement *statement,
                         const struct poly *poly, bool is_condition)
{
    struct steps steps = steps_of(a->arena, statement, poly);
    struct slides LIST(struct slide) slides = {0};
    struct slide found;
    FOR_EACH (tap, steps)
        if (find_slide(a, statement, steps, tap, &found) && (!is_condition || steps.count == 2))
            PUSH(a->arena, slides, found);
    FOR_EACH (slide, slides) {
        bool is_sure = is_condition || slides.count > 1 || !slide->strides.count;
        FOR_EACH (stride, slide->strides)
            if (is_sure)
                assume(*stride, 1);
            else
                is_sure = (*stride)->size_origin && (*stride)->size <= WINDOW_SIZE;
        if (is_sure)
            PUSH(a->arena, a->windows, slide->window);
    }
}

static int loops_as_long(const struct statement *statement, int depth)
{
    int count = 0;
    for (int d = 0; d < statement->depth; d++)
        count += poly_equal(statement->loop[d]->upper.at[0], statement->loop[depth]->upper.at[0]);
    return count;
}

/* In dx[y + u][x + v] += ..., one loop of each pair is a window: the square one, or the inner. */
static void find_written_windows(struct assumer *a, const struct statement *statement)
{
    struct symbols windows = {0};
    for (int r = 0; r < statement->write->tensor->rank; r++) {
        struct steps steps = steps_of(a->arena, statement, statement->write->subscript[r]);
        if (steps.count == 2)
            PUSH(a->arena, windows,
                 steps
                     .at[loops_as_long(statement, steps.at[1].depth) >=
                         loops_as_long(statement, steps.at[0].depth)]
                     .counter);
    }
    for (int w = 0; w < windows.count && windows.count > 1; w++)
        PUSH(a->arena, a->windows, windows.at[w]);
}

/* The size of the loop if it is a window, or else 0.  So is one whose extent shortens another, as k
   does in n - k + 1, or divides it.  That other is none, nor is one whose bound holds a counter. */
static int64_t window_size(const struct assumer *a, const struct loop *loop)
{
    const struct symbol *extent = poly_as_symbol(loop->upper.at[0]);
    FOR_EACH (margin, a->margins)
        if (!extent && symbols_hold(a->extents, *margin) && poly_uses(loop->upper.at[0], *margin))
            return 0;
    if (loop->upper.count > 1 || poly_varies(loop->upper.at[0]))
        return 0;
    if (symbols_hold(a->windows, loop->counter) || symbols_hold(a->margins, extent))
        return poly_is_constant(loop->lower.at[0], NULL) ? WINDOW_SIZE : 1;
    return symbols_hold(a->divisors, extent) ? GROUP_SIZE : 0;
}

static bool is_small(const struct poly *extent)
{
    int64_t value;
    FOR_EACH (term, *extent) {
        const struct symbol *symbol = term->degree == 1 ? term->factor[0] : NULL;
        if (symbol && symbol->kind == (term->coefficient > 0 ? SYMBOL_MIN : SYMBOL_MAX))
            return is_small(poly_substitute(extent, symbol, symbol->left)) ||
                   is_small(poly_substitute(extent, symbol, symbol->right));
    }
    return poly_is_constant(extent, &value) && value <= SHORT_LOOP;
}

static bool is_short(const struct loop *loop)
{
    FOR_EACH (upper, loop->upper)
        FOR_EACH (lower, loop->lower)
            if (is_small(poly_sub(*upper, *lower)))
                return true;
    return false;
}

/* It repeats sweeps over the same memory. */
static bool is_time_loop(const struct assumer *a, const struct loop *loop, int depth)
{
    bool sweeps = false;
    FOR_EACH (statement, a->region->statements) {
        if ((*statement)->depth <= depth || (*statement)->loop[depth] != loop)
            continue;
        sweeps |= (*statement)->depth > depth + 1;
        for (int d = depth + 1; d < (*statement)->depth; d++)
            if (poly_uses((*statement)->loop[d]->lower.at[0], loop->counter))
                return false;
        struct accesses accesses = statement_accesses(a->arena, *statement);
        FOR_EACH (access, accesses)
            if ((*access)->address && !poly_period((*access)->address, loop->counter))
                return false;
    }
    return sweeps;
}

static int degree_of(const struct loop *loop)
{
    return (int)fmax(poly_degree(poly_sub(loop->upper.at[0], loop->lower.at[0])), 1);
}

/* So that neither the work nor any one array is absurd. */
static int64_t extent_size(const struct assumer *a, const struct statement *statement,
                           struct symbols time_counters)
{
    struct accesses accesses = statement_accesses(a->arena, statement);
    int *rank = NEW_ARRAY(a->arena, int, accesses.count), dimensions = 0, most_rank = 0;
    bool has_window = false;
    for (int d = 0; d < statement->depth; d++) {
        const struct loop *loop = statement->loop[d];
        has_window |= window_size(a, loop) == WINDOW_SIZE;
        if (window_size(a, loop) || is_short(loop) || symbols_hold(time_counters, loop->counter))
            continue;
        dimensions += degree_of(loop);
        for (int i = 0; i < accesses.count; i++) {
            if (accesses.at[i]->address && poly_uses(accesses.at[i]->address, loop->counter))
                rank[i] += degree_of(loop);
            most_rank = rank[i] > most_rank ? rank[i] : most_rank;
        }
    }
    return assumed_extent(dimensions +
                          (dimensions >= 3 && (most_rank == dimensions || has_window)));
}

/* A parameter that bounds several loops takes the least that any of them suggests. */
static void suggest(struct symbols symbols, int64_t size)
{
    FOR_EACH (symbol, symbols)
        if (is_open(*symbol) && (!(*symbol)->size || size < (*symbol)->size))
            (*symbol)->size = size;
}

static void assume_extents(struct assumer *a)
{
    struct symbols seen = {0}, time_counters = {0};
    FOR_EACH (statement, a->region->statements) {
        for (int d = 0; d < (*statement)->depth; d++) {
            const struct loop *loop = (*statement)->loop[d];
            if (symbols_hold(seen, loop->counter))
                continue;
            PUSH(a->arena, seen, loop->counter);
            if (is_time_loop(a, loop, d))
                PUSH(a->arena, time_counters, loop->counter);
        }
        int64_t size = extent_size(a, *statement, time_counters);
        for (int d = 0; d < (*statement)->depth; d++) {
            const struct loop *loop = (*statement)->loop[d];
            int64_t usual = symbols_hold(time_counters, loop->counter) ? TIME_STEPS : size;
            suggest(loop_extents(a->arena, loop),
                    window_size(a, loop) ? window_size(a, loop) : usual);
        }
    }
    FOR_EACH (extent, a->extents)
        assume(*extent, (*extent)->size);
}

/* Those that are plainly subtracted: k in n - k + 1, or in (n - k) / stride. */
static void collect_margins(const struct poly *poly, struct symbols *margins)
{
    FOR_EACH (term, *poly) {
        struct symbol *symbol = term->degree == 1 ? term->factor[0] : NULL;
        if (symbol && symbol->kind == SYMBOL_QUOTIENT && term->coefficient > 0)
            collect_margins(symbol->left, margins);
        else if (symbol && term->coefficient < 0 &&
                 !poly_uses(poly_sub(poly, poly_term(poly->arena, term)), symbol))
            PUSH(poly->arena, *margins, symbol);
    }
}

static void collect_divisors(const struct poly *poly, struct symbols *divisors)
{
    FOR_EACH (term, *poly)
        for (int f = 0; f < term->degree; f++) {
            const struct symbol *factor = term->factor[f];
            if (factor->kind == SYMBOL_QUOTIENT && poly_as_symbol(factor->right))
                PUSH(poly->arena, *divisors, poly_as_symbol(factor->right));
            if (factor->right) {
                collect_divisors(factor->left, divisors);
                collect_divisors(factor->right, divisors);
            }
        }
}

static double loop_length(const struct loop *loop)
{
    return fmax(poly_estimate(loop->upper.at[0]) - poly_estimate(loop->lower.at[0]), 1);
}

/* A step's size with each open parameter at 1; counts those, and gives the last. */
static double step_bytes(struct arena *arena, const struct step *step, int *open_count,
                         struct symbol **open)
{
    double bytes = fabs((double)step->term->coefficient);
    *open_count = 0;
    for (int f = 0; f < step->term->degree; f++) {
        struct symbol *factor = step->term->factor[f];
        struct symbols leaves = {0};
        collect_growing(arena, poly_symbol(arena, factor), 1, &leaves);
        if (leaves.count == 1 && is_open(leaves.at[0])) {
            ++*open_count;
            *open = leaves.at[0];
        } else if (factor != step->counter) {
            bytes *= fmax(poly_estimate(poly_symbol(arena, factor)), 1);
        }
    }
    return bytes;
}

/* From the inside out, each unknown step of an address just clears the known ones. */
static void assume_leading_dimensions(struct arena *arena, const struct statement *statement,
                                      const struct access *access)
{
    struct steps steps = steps_of(arena, statement, access->address);
    for (;;) {
        double span = scalar_bytes(access->tensor->type), unit = 1;
        struct symbol *next = NULL, *open;
        FOR_EACH (step, steps) {
            int open_count;
            double bytes = step_bytes(arena, step, &open_count, &open);
            if (!open_count)
                span += bytes * (loop_length(statement->loop[step->depth]) - 1);
            if (open_count == 1) {
                next = open;
                unit = bytes;
            }
        }
        if (!next)
            return;
        assume(next, (int64_t)fmin(ceil(span / unit), (double)largest_assumed));
    }
}

static double points_of(const struct statement *statement)
{
    double points = 1;
    for (int d = 0; d < statement->depth; d++)
        points *= loop_length(statement->loop[d]);
    return points;
}

/* x[i*ld] says less about the length of a row than x[i*ld + j] does. */
static struct statements by_falling_size(struct arena *arena, struct statements statements)
{
    struct statements sorted = {0};
    double *points = NEW_ARRAY(arena, double, statements.count);
    FOR_EACH (statement, statements) {
        double own = points_of(*statement);
        int at = sorted.count;
        PUSH(arena, sorted, *statement);
        for (; at && points[at - 1] < own; at--) {
            sorted.at[at] = sorted.at[at - 1];
            points[at] = points[at - 1];
        }
        sorted.at[at] = *statement;
        points[at] = own;
    }
    return sorted;
}

/* What a condition has left is a padding, or else the edge that its counters must stay below. */
static void assume_edges(struct arena *arena, const struct statement *statement,
                         const struct poly *condition)
{
    struct steps steps = steps_of(arena, statement, condition);
    struct symbols growing = {0};
    collect_growing(arena, condition, steps.count && steps.at->term->coefficient > 0 ? -1 : 1,
                    &growing);
    FOR_EACH (symbol, growing)
        assume(*symbol, !steps.count || steps.at->term->coefficient > 0
                            ? 1
                            : (int64_t)loop_length(statement->loop[steps.at->depth]));
}

/* Moves one parameter as little as it takes towards `goal` for the polynomial to be >= 0. */
static bool move_until(const struct poly *poly, struct symbol *symbol, int64_t goal)
{
    int64_t failing = symbol->size;
    symbol->size = goal;
    if (poly_estimate(poly) < 0) {
        symbol->size = failing;
        return false;
    }
    while (goal - failing > 1 || failing - goal > 1) {
        symbol->size = failing + (goal - failing) / 2;
        *(poly_estimate(poly) < 0 ? &failing : &goal) = symbol->size;
    }
    symbol->size = goal;
    return true;
}

/* Returns whether it held already. */
static bool repair(const struct region *region, const struct poly *poly)
{
    if (poly_varies(poly) || poly_estimate(poly) >= 0)
        return true;
    FOR_EACH (parameter, region->parameters)
        if ((*parameter)->is_address && poly_uses(poly, *parameter))
            return true;
    const int64_t goals[] = {largest_assumed, 1, 0};
    for (int g = 0; g < COUNT_OF(goals); g++)
        FOR_EACH (parameter, region->parameters)
            if ((*parameter)->size_origin == SIZE_ASSUMED && move_until(poly, *parameter, goals[g]))
                return false;
    return false;
}

/* If they cannot all be met, the sizes stay as they were. */
static bool repair_all(struct arena *arena, const struct region *region, struct polys needs)
{
    int64_t *before = NEW_ARRAY(arena, int64_t, region->parameters.count);
    for (int p = 0; p < region->parameters.count; p++)
        before[p] = region->parameters.at[p]->size;
    for (int round = 0; round < REPAIR_ROUNDS; round++) {
        bool all_hold = true;
        FOR_EACH (need, needs)
            all_hold &= repair(region, *need);
        if (all_hold)
            return true;
    }
    for (int p = 0; p < region->parameters.count; p++)
        region->parameters.at[p]->size = before[p];
    return false;
}

/* Each is >= 0 where a loop runs at least once. */
static struct polys loop_needs(struct arena *arena, const struct region *region)
{
    struct polys needs = {0};
    FOR_EACH (each, region->statements) {
        const struct statement *statement = *each;
        int shared =
            each > region->statements.at ? statements_common_depth(each[-1], statement) : 0;
        for (int d = shared; d < statement->depth; d++)
            FOR_EACH (upper, statement->loop[d]->upper)
                FOR_EACH (lower, statement->loop[d]->lower)
                    PUSH(arena, needs, poly_offset(poly_sub(*upper, *lower), -1));
    }
    return needs;
}

static void take_given(const struct region *region, struct sizes given)
{
    FOR_EACH (parameter, region->parameters) {
        struct symbol *symbol = *parameter;
        symbol->size = 0;
        symbol->size_origin = SIZE_NONE;
        FOR_EACH (size, given)
            if (symbol->name && !symbol->is_address &&
                !(region->is_fortran ? strcasecmp : strcmp)(size->name, symbol->name)) {
                symbol->size = size->value;
                symbol->size_origin = size->origin;
            }
    }
}

static void find_extents_and_windows(struct assumer *a)
{
    FOR_EACH (statement, a->region->statements)
        for (int d = 0; d < (*statement)->depth; d++)
            FOR_EACH (upper, (*statement)->loop[d]->upper) {
                collect_growing(a->arena, poly_sub(*upper, (*statement)->loop[d]->lower.at[0]), 1,
                                &a->extents);
                collect_margins(*upper, &a->margins);
                collect_divisors(*upper, &a->divisors);
            }
    FOR_EACH (divisor, a->divisors)
        if (!symbols_hold(a->extents, *divisor))
            assume(*divisor, 1);
    FOR_EACH (statement, a->region->statements) {
        FOR_EACH (condition, (*statement)->conditions)
            find_windows(a, *statement, *condition, true);
        struct accesses reads = statement_reads(a->arena, *statement);
        FOR_EACH (read, reads)
            find_windows(a, *statement, (*read)->address, false);
        find_written_windows(a, *statement);
    }
}

void assume_sizes(struct arena *arena, const struct region *region, struct sizes given)
{
    struct assumer a = {.arena = arena, .region = region};
    take_given(region, given);
    find_extents_and_windows(&a);
    assume_extents(&a);
    FOR_EACH (statement, region->statements)
        FOR_EACH (condition, (*statement)->conditions)
            assume_edges(arena, *statement, *condition);
    struct statements largest_first = by_falling_size(arena, region->statements);
    FOR_EACH (statement, largest_first) {
        struct accesses accesses = statement_accesses(arena, *statement);
        FOR_EACH (access, accesses)
            assume_leading_dimensions(arena, *statement, *access);
    }
    FOR_EACH (parameter, region->parameters)
        assume(*parameter, 0); /* an offset, or where a loop starts */
    struct polys running = loop_needs(arena, region);
    if (repair_all(arena, region, polys_join(arena, running, region->known)) ||
        repair_all(arena, region, running))
        return;
    /* Some loop cannot run, but what is known may not stop another. */
    struct polys needs = {0};
    FOR_EACH (need, running)
        if (poly_estimate(*need) >= 0)
            PUSH(arena, needs, *need);
    repair_all(arena, region, polys_join(arena, needs, region->known));
}
