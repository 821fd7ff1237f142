/* Turns what was taken for granted at each point into tests on invariants, in source order, so
   that the guard loads or divides only after all that protects the source's own doing so. */
#include "passes/raise/raising.h"

#include <stdlib.h>

void add_premise(struct raising *r, struct premise premise)
{
    premise.position = note_of(r, premise.value)->position;
    premise.order = r->premises.count;
    PUSH(r->arena, r->premises, premise);
}

static bool are_readable(struct raising *r, struct symbols symbols, const struct symbol *except)
{
    FOR_EACH (at, symbols) {
        const struct symbol *symbol = *at;
        if (symbol_varies(symbol))
            continue;
        if (symbol->kind == SYMBOL_QUOTIENT && !is_nonnegative(r, poly_offset(symbol->right, -1)))
            return false;
        if ((symbol->kind == SYMBOL_LOADED || symbol->kind == SYMBOL_COMPUTED) &&
            symbol != except && !symbols_hold(r->readable, symbol))
            return false;
    }
    return true;
}

void assumption_collect_symbols(const struct assumption *assumption, struct symbols *symbols)
{
    if (assumption->poly)
        poly_collect_symbols(assumption->poly, symbols);
    if (assumption->expr)
        expr_collect_symbols(assumption->expr, symbols);
    if (assumption->when)
        expr_collect_symbols(assumption->when, symbols);
    for (int s = 0; s < 2 && assumption->span[s]; s++) {
        poly_collect_symbols(assumption->span[s]->low, symbols);
        poly_collect_symbols(assumption->span[s]->high, symbols);
        for (int d = 0; d < assumption->span[s]->depth; d++)
            poly_collect_symbols(assumption->span[s]->loop[d].upper.at[0], symbols);
    }
}

static bool is_ready(struct raising *r, const struct assumption *assumption)
{
    if (r->all_readable)
        return true;
    struct symbols symbols = {0};
    assumption_collect_symbols(assumption, &symbols);
    return are_readable(
        r, symbols, assumption->kind == ASSUME_READABLE ? poly_as_symbol(assumption->poly) : NULL);
}

void add_assumption(struct raising *r, struct assumption assumption)
{
    if (!is_ready(r, &assumption)) {
        PUSH(r->arena, r->postponed, assumption);
        return;
    }
    for (int a = 0; assumption.kind == ASSUME_TRUE && a < r->assumptions->count; a++) {
        const struct assumption *old = &r->assumptions->at[a];
        if (old->kind == ASSUME_TRUE && !old->when && expr_equal(old->expr, assumption.expr))
            return;
    }
    PUSH(r->arena, *r->assumptions, assumption);
    if (assumption.kind == ASSUME_NONNEGATIVE && !assumption.when)
        learn(r, assumption.poly);
    if (assumption.kind == ASSUME_READABLE)
        PUSH(r->arena, r->readable, poly_as_symbol(assumption.poly));
}

static void assume_when(struct raising *r, const struct poly *poly, const struct expr *when,
                        const char *purpose)
{
    if (is_nonnegative(r, poly))
        return;
    if (purpose && poly_is_constant(poly, NULL))
        refuse(r, NULL, arena_format(r->arena, "it cannot be shown that %s", purpose), NULL);
    if (is_hopeless(r, poly))
        refuse(r, NULL,
               arena_format(r->arena, "it would need %s >= 0%s%s", poly_text(poly),
                            purpose ? ", so that " : "", purpose ? purpose : ""),
               NULL);
    add_assumption(r, (struct assumption){.kind = ASSUME_NONNEGATIVE,
                                          .poly = poly_tighten(poly),
                                          .when = when,
                                          .purpose = purpose});
}

void assume(struct raising *r, const struct poly *poly, const char *purpose)
{
    assume_when(r, poly, NULL, purpose);
}

void assume_bounded(struct raising *r, const struct poly *poly)
{
    if (!poly_is(poly, 0) && !polys_hold(r->bounded, poly)) {
        PUSH(r->arena, r->bounded, poly);
        add_assumption(r, (struct assumption){.kind = ASSUME_BOUNDED, .poly = poly});
    }
}

void assume_equal(struct raising *r, const struct poly *a, const struct poly *b,
                  const char *purpose)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        const struct poly *gap = poly_scale(poly_sub(a, b), sign);
        if (!is_nonnegative(r, gap))
            add_assumption(r, (struct assumption){
                                  .kind = ASSUME_NONNEGATIVE, .poly = gap, .purpose = purpose});
    }
}

static _Noreturn void refuse_early_read(struct raising *r)
{
    refuse(r, r->focus, "'%s' is needed before the loops start, but the source may never get to it",
           "copy it to a local variable before the nest");
}

void assume_reached(struct raising *r, struct context *context, const struct poly *extra,
                    const struct expr *when)
{
    int postponed = r->postponed.count;
    struct polys tests = witness_tests(r, context, extra);
    FOR_EACH (test, tests)
        assume_when(r, *test, when, "the loops are not empty");
    if (r->postponed.count > postponed)
        refuse_early_read(r);
}

static void assume_throughout(struct raising *r, const struct premise *premise,
                              const struct poly *poly, struct context *context)
{
    if (premise->kind == PREMISE_NONNEGATIVE) {
        assume(r, least(r, poly, context), premise->purpose);
        return;
    }
    struct interval range = range_of(r, poly, context);
    int bits = 8 * scalar_bytes(premise->type) - scalar_is_signed(premise->type);
    if (!scalar_is_signed(premise->type))
        assume(r, range.least, premise->purpose);
    if (bits >= 63) {
        assume_bounded(r, range.least);
        assume_bounded(r, range.greatest);
        return;
    }
    int64_t top = ((int64_t)1 << bits) - 1;
    if (scalar_is_signed(premise->type))
        assume(r, poly_offset(range.least, top + 1), premise->purpose);
    assume(r, poly_offset(poly_negate(range.greatest), top), premise->purpose);
}

static bool is_in_head(struct raising *r, const struct premise *premise)
{
    return !premise->context && is_inside(r, premise->value) &&
           flow_is_head(r->flow, premise->value->block);
}

/* The head of a loop also runs in the round that ends it.  What is linear there is extreme in the
   first round or in that one. */
static void resolve_range(struct raising *r, const struct premise *premise, struct context *context)
{
    struct context *scope = context->scope;
    if (!is_in_head(r, premise)) {
        assume_throughout(r, premise, premise->poly, context);
        return;
    }
    if (!poly_coefficient(premise->poly, scope->counter))
        refuse(r, premise->value, "'%s', in the test of a loop, is not linear in its counter",
               NULL);
    const struct poly *ends[] = {scope->start, scope->last};
    for (int e = 0; e < 2; e++)
        assume_throughout(r, premise, poly_substitute(premise->poly, scope->counter, ends[e]),
                          scope->parent);
}

static bool depends_on_data(struct raising *r, struct context *context)
{
    for (; context->parent; context = context->parent) {
        if (context->kind == CONTEXT_ANY &&
            path_nature(r, context, context->parent) != NATURE_FIXED)
            return true;
        FOR_EACH (test, context->tests)
            if (nature_of(r, test->value) != NATURE_FIXED)
                return true;
    }
    return false;
}

static const struct span *touch_span(struct raising *r, const struct touch *touch)
{
    struct interval range = range_of(r, touch->address, touch->context);
    struct span *span = NEW(r->arena, struct span);
    span->name = text_of(r, touch->value);
    span->low = range.least;
    span->high = poly_offset(range.greatest, scalar_bytes(touch->type));
    return span;
}

/* An earlier store might change the bound or pointer by which the source gets to a load. */
static void protect_earlier_cells(struct raising *r, int position)
{
    FOR_EACH (at, r->touches) {
        struct touch *write = *at;
        if (!write->writes || note_of(r, write->value)->position > position ||
            poly_varying_factor(write->address, SYMBOL_LOADED) || r->swaps.count ||
            private_at(r, address_base(write->address)))
            continue;
        for (; write->cells_checked < r->cells_read.count; write->cells_checked++) {
            const struct touch *cell = r->cells_read.at[write->cells_checked];
            if (may_alias(cell, write))
                add_assumption(
                    r, (struct assumption){.kind = ASSUME_APART,
                                           .span = {touch_span(r, write), touch_span(r, cell)}});
        }
    }
}

static void resolve_reach(struct raising *r, const struct premise *premise, struct context *context)
{
    struct symbol *symbol = premise->poly ? poly_as_symbol(premise->poly) : NULL;
    if (symbol && symbols_hold(r->readable, symbol))
        return;
    if (!premise->is_harmless) {
        if (is_in_head(r, premise)) {
            const struct outline *outline = &r->flow->outline[context->scope->loop->id];
            if (context != context->scope || premise->value->block->id > outline->tests.at[0]->id)
                refuse_early_read(r);
            context = context->parent;
        }
        if (!premise->ignores_tests && depends_on_data(r, context))
            refuse_early_read(r);
        assume_reached(r, context, NULL, premise->when);
        protect_earlier_cells(r, premise->position);
    }
    if (symbol)
        add_assumption(r, (struct assumption){.kind = ASSUME_READABLE, .poly = premise->poly});
    if (premise->value->kind == SSA_LOAD)
        PUSH(r->arena, r->cells_read, touch_of(r, premise->value));
}

static void resolve_uniform(struct raising *r, const struct premise *premise,
                            struct context *context)
{
    const struct loop *loops[MAX_DEPTH];
    struct span *span = NEW(r->arena, struct span);
    *span = (struct span){.name = text_of(r, premise->value->operands.at[1]),
                          .low = premise->poly,
                          .high = premise->first};
    if (is_in_head(r, premise) && context == context->scope &&
        !poly_uses(span->low, context->counter))
        context = context->parent;
    for (int d = 0, depth = context_loops(context, loops); d < depth; d++) {
        if (!poly_uses(span->low, loops[d]->counter))
            continue;
        if (span->depth == MAX_TABLES || !is_rectangular(context))
            refuse(r, premise->value, "'%s' may differ from row to row",
                   "take the length from a variable");
        const struct poly *lower = loops[d]->lower.at[0];
        struct loop *loop = loop_new(r, "row", poly_constant(r->arena, 0),
                                     poly_sub(loops[d]->upper.at[0], lower), loops[d]->place);
        span->low = poly_substitute(span->low, loops[d]->counter,
                                    poly_add(poly_symbol(r->arena, loop->counter), lower));
        span->loop[span->depth++] = *loop;
    }
    protect_earlier_cells(r, premise->position);
    struct symbols symbols = {0};
    poly_collect_symbols(premise->first, &symbols);
    FOR_EACH (symbol, symbols)
        if ((*symbol)->kind == SYMBOL_LOADED && !symbols_hold(r->readable, *symbol))
            add_assumption(r, (struct assumption){.kind = ASSUME_READABLE,
                                                  .poly = poly_symbol(r->arena, *symbol)});
    add_assumption(r, (struct assumption){.kind = ASSUME_UNIFORM, .span = {span}});
}

static void resolve(struct raising *r, const struct premise *premise)
{
    struct context *context = premise->context ? premise->context : context_of(r, premise->value);
    focus_on(r, premise->value);
    switch (premise->kind) {
    case PREMISE_DIVISOR: assume(r, poly_offset(premise->poly, -1), "it can divide"); break;
    case PREMISE_REACHED: resolve_reach(r, premise, context); break;
    case PREMISE_UNIFORM: resolve_uniform(r, premise, context); break;
    case PREMISE_TRUE:
        add_assumption(r, (struct assumption){.kind = ASSUME_TRUE,
                                              .expr = premise->expr,
                                              .when = premise->when,
                                              .purpose = premise->purpose});
        break;
    default: resolve_range(r, premise, context);
    }
}

static int compare_premises(const void *left, const void *right)
{
    const struct premise *a = left, *b = right;
    return a->position != b->position ? a->position - b->position : a->order - b->order;
}

static void retry_postponed(struct raising *r)
{
    struct assumptions waiting = r->postponed;
    r->postponed = (struct assumptions){0};
    FOR_EACH (assumption, waiting)
        add_assumption(r, *assumption);
    spend(r, waiting.count);
    if (r->postponed.count && r->postponed.count < waiting.count)
        retry_postponed(r);
}

static void bound_counters(struct raising *r, struct context *scope)
{
    FOR_EACH (loop, scope->loops) {
        FOR_EACH (lower, (*loop)->lower)
            assume_bounded(r, least(r, *lower, scope->parent));
        FOR_EACH (upper, (*loop)->upper) {
            assume_bounded(r, greatest(r, *upper, scope->parent));
            if (scope->is_entered && !poly_varies(*upper) && !poly_varies(scope->start))
                learn(r, poly_offset(poly_sub(*upper, scope->start), -1));
        }
    }
}

void resolve_premises(struct raising *r)
{
    if (r->premises.count)
        qsort(r->premises.at, (size_t)r->premises.count, sizeof *r->premises.at, compare_premises);
    FOR_EACH (premise, r->premises) {
        int readable = r->readable.count;
        resolve(r, premise);
        if (r->readable.count > readable || premise->kind == PREMISE_DIVISOR)
            retry_postponed(r);
    }
    retry_postponed(r);
    if (r->postponed.count)
        refuse_early_read(r);
    r->all_readable = true;
    FOR_EACH (context, r->contexts)
        bound_counters(r, *context);
}
