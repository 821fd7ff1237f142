/* Changes of variable: two sizes taken as one, and one loop split in two. */
#include "passes/raise/raising.h"

#include <string.h>

static void rewrite_list(struct polys list, struct symbol *symbol, const struct poly *value)
{
    FOR_EACH (poly, list)
        *poly = poly_substitute(*poly, symbol, value);
}

/* A symbol that says where to load, or what to compute, has to stay itself. */
bool is_replaceable(struct raising *r, const struct symbol *symbol)
{
    FOR_EACH (other, r->readable)
        if (*other != symbol && symbol_uses(*other, symbol))
            return false;
    return !symbol->is_address;
}

void rewrite_symbol(struct raising *r, struct symbol *symbol, const struct poly *value)
{
    PUSH(r->arena, r->rewritings, ((struct rewriting){symbol, value}));
    spend(r, r->contexts.count + r->touches.count);
    FOR_EACH (at, r->contexts) {
        struct context *context = *at;
        rewrite_list(context->conditions, symbol, value);
        rewrite_list(context->continues, symbol, value);
        FOR_EACH (loop, context->loops) {
            rewrite_list((*loop)->lower, symbol, value);
            rewrite_list((*loop)->upper, symbol, value);
        }
        context->domain = NULL;
    }
    FOR_EACH (touch, r->touches)
        (*touch)->address = poly_substitute((*touch)->address, symbol, value);
    for (int k = r->region->known.count - 1; k >= 0; k--)
        if (poly_uses(r->region->known.at[k], symbol))
            learn(r, poly_substitute(r->region->known.at[k], symbol, value));
}

const struct poly *rewritten(struct raising *r, const struct poly *poly)
{
    FOR_EACH (rewriting, r->rewritings)
        poly = poly_substitute(poly, rewriting->symbol, rewriting->value);
    return poly;
}

/* The loop of the innermost counter that `poly` uses, and its place among the scope's loops. */
static struct context *scope_of(struct context *context, const struct poly *poly, int *place)
{
    for (; context; context = context->parent)
        for (*place = context->loops.count - 1; *place >= 0; --*place)
            if (poly_uses(poly, context->loops.at[*place]->counter))
                return context;
    return NULL;
}

static bool has_room_for_a_loop(struct raising *r, const struct context *scope)
{
    const struct loop *loops[MAX_DEPTH];
    FOR_EACH (context, r->contexts)
        if ((*context)->kind == CONTEXT_LOOP && context_holds(scope, *context) &&
            context_loops(*context, loops) == MAX_DEPTH)
            return false;
    return true;
}

static void replace_loop(struct raising *r, struct context *scope, int place, struct loop *outer,
                         struct loop *inner)
{
    outer->may_reassociate = inner->may_reassociate = scope->loops.at[place]->may_reassociate;
    PUSH(r->arena, scope->loops, inner);
    for (int l = scope->loops.count - 1; l > place + 1; l--)
        scope->loops.at[l] = scope->loops.at[l - 1];
    PUSH(r->arena, r->split, outer->counter);
    PUSH(r->arena, r->split, inner->counter);
    scope->loops.at[place] = outer;
    scope->loops.at[place + 1] = inner;
    const struct poly *counter = poly_symbol(r->arena, inner->counter);
    PUSH(r->arena, scope->continues, poly_offset(poly_sub(inner->upper.at[0], counter), -1));
}

/* The outermost of its loops starts `shift` rounds later. */
static void shift_flat_range(struct context *scope, const struct poly *shift)
{
    for (int l = 1; l < scope->loops.count; l++)
        shift = poly_mul(shift, scope->loops.at[l]->upper.at[0]);
    scope->flat = (struct interval){poly_add(scope->flat.least, shift),
                                    poly_add(scope->flat.greatest, shift)};
}

bool split_loop(struct raising *r, struct context *context, struct symbol *counter,
                const struct poly *shift, const struct poly *width, bool assume_whole)
{
    int place;
    struct context *scope = scope_of(context, poly_symbol(r->arena, counter), &place);
    const struct loop *flat = scope->loops.at[place];
    const struct poly *first = poly_add(flat->lower.at[0], shift);
    const struct poly *end = poly_add(flat->upper.at[0], shift);
    if (flat->lower.count > 1 || flat->upper.count > 1 || poly_varies(first) || poly_varies(end) ||
        !has_room_for_a_loop(r, scope))
        return false;
    assume(r, poly_offset(width, -1), "it can divide");
    const struct poly *rows = floor_quotient(end, width);
    if (assume_whole)
        assume(r, poly_sub(poly_mul(rows, width), end), "the loop covers whole rows");
    bool is_whole = assume_whole || poly_divide_exactly(end, width);
    if (!is_whole)
        rows = poly_offset(floor_quotient(poly_offset(end, -1), width), 1);
    struct loop *outer = loop_new(r, arena_format(r->arena, "%s_row", counter->name),
                                  floor_quotient(first, width), rows, flat->place);
    struct loop *inner = loop_new(r, arena_format(r->arena, "%s_column", counter->name),
                                  poly_constant(r->arena, 0), width, flat->place);
    const struct poly *index = poly_add(poly_mul(poly_symbol(r->arena, outer->counter), width),
                                        poly_symbol(r->arena, inner->counter));
    if (!poly_divide_exactly(first, width))
        PUSH(r->arena, scope->conditions, poly_sub(index, first));
    if (!is_whole)
        PUSH(r->arena, scope->conditions, poly_offset(poly_sub(end, index), -1));
    if (scope->is_entered)
        learn(r, poly_offset(poly_sub(rows, outer->lower.at[0]), -1));
    if (scope->loops.count == 1)
        scope->flat =
            (struct interval){first, poly_offset(is_whole ? poly_mul(rows, width) : end, -1)};
    else if (place && (first->count || !is_whole))
        scope->flat.least = NULL;
    else if (scope->flat.least)
        shift_flat_range(scope, shift);
    replace_loop(r, scope, place, outer, inner);
    rewrite_symbol(r, counter, poly_sub(index, shift));
    return true;
}

/* A quotient of counters that is a sum of them, or is constant, within their loops. */
static bool fold_quotient(struct raising *r, struct symbol *quotient, struct context *context)
{
    const struct poly *rest, *whole = poly_divide(quotient->left, quotient->right, &rest);
    if (poly_varies(whole)) {
        rewrite_symbol(r, quotient, poly_add(whole, poly_quotient(rest, quotient->right)));
        return true;
    }
    int place;
    struct context *scope = scope_of(context, rest, &place);
    if (!holds_throughout(r, rest, scope) ||
        !holds_throughout(r, poly_offset(poly_sub(quotient->right, rest), -1), scope))
        return false;
    rewrite_symbol(r, quotient, whole);
    return true;
}

/* The counter, if the quotient is (counter + invariant) / divisor. */
static struct symbol *divided_counter(const struct symbol *quotient)
{
    struct symbol *counter =
        poly_as_symbol(poly_sub(quotient->left, poly_fixed_part(quotient->left)));
    return counter && counter->kind == SYMBOL_COUNTER ? counter : NULL;
}

struct division {
    struct symbol *quotient;
    struct context *context;
};

struct divisions LIST(struct division);

static struct divisions find_divisions(struct raising *r)
{
    struct divisions divisions = {0};
    struct symbols seen = {0};
    FOR_EACH (touch, r->touches) {
        struct symbols symbols = {0};
        poly_collect_symbols((*touch)->address, &symbols);
        FOR_EACH (symbol, symbols)
            if ((*symbol)->kind == SYMBOL_QUOTIENT && symbol_varies(*symbol) &&
                !symbols_hold(seen, *symbol)) {
                PUSH(r->arena, seen, *symbol);
                PUSH(r->arena, divisions, ((struct division){*symbol, (*touch)->context}));
            }
    }
    return divisions;
}

/* Without that, as in keys[h / group], the quotient only repeats rows, and does no harm. */
static bool is_remainder_used(struct raising *r, const struct symbol *quotient,
                              const struct symbol *counter)
{
    FOR_EACH (touch, r->touches) {
        const struct poly *rest, *address = (*touch)->address;
        if (poly_uses(address, quotient) &&
            (!poly_split(address, quotient, &rest) || (*touch)->writes || poly_uses(rest, counter)))
            return true;
    }
    return false;
}

/* Splitting suits indices that are recovered from a flat one, by the widest divisor first.  It
   does not suit neighbours that wrap round, as (i + 1) % n does. */
static bool split_for(struct raising *r, struct division division, struct divisions all)
{
    const struct symbol *quotient = division.quotient;
    FOR_EACH (parity, r->parities)
        if (poly_uses(*parity, quotient))
            return false;
    struct symbol *counter = divided_counter(quotient);
    if (!counter)
        return false;
    FOR_EACH (other, all) {
        if (divided_counter(other->quotient) != counter || other->quotient == quotient)
            continue;
        if (!poly_equal(other->quotient->left, quotient->left) ||
            poly_divide_exactly(other->quotient->right, quotient->right))
            return false;
    }
    int place;
    const struct context *scope = scope_of(division.context, quotient->left, &place);
    const struct poly *shift = poly_fixed_part(quotient->left);
    if (poly_is_constant(poly_sub(scope->loops.at[place]->upper.at[0], quotient->right), NULL) &&
        (shift->count || poly_degree(quotient->right)))
        return false;
    bool is_whole =
        poly_divide_exactly(poly_add(scope->loops.at[place]->upper.at[0], shift), quotient->right);
    bool is_share = !poly_is_constant(shift, NULL);
    if (!is_whole && !is_share && !is_remainder_used(r, quotient, counter))
        return false;
    /* Rows that are ragged within cannot be squared, and run slower masked than as written. */
    if (!is_whole && place && scope->conditions.count)
        return false;
    if (!split_loop(r, division.context, counter, shift, quotient->right, false))
        return false;
    scope->loops.at[place + 1]->is_disguised = true;
    return true;
}

static bool remove_a_quotient(struct raising *r)
{
    struct divisions divisions = find_divisions(r);
    FOR_EACH (division, divisions)
        if (fold_quotient(r, division->quotient, division->context))
            return true;
    FOR_EACH (division, divisions)
        if (split_for(r, *division, divisions))
            return true;
    return false;
}

/* The i and j that the user recovers from a flat index are what the new loops count. */
static void name_new_counters(struct raising *r)
{
    FOR_EACH (block, r->blocks)
        FOR_EACH (value, (*block)->values) {
            const struct value_note *note = note_of(r, *value);
            if (!(*value)->name || note->progress != FINISHED ||
                !poly_varying_factor(note->index.poly, SYMBOL_QUOTIENT))
                continue;
            const struct poly *index = rewritten(r, note->index.poly);
            const struct poly *start = poly_fixed_part(index);
            struct symbol *counter = poly_as_symbol(poly_sub(index, start));
            if (counter && counter->kind == SYMBOL_COUNTER && symbols_hold(r->split, counter))
                counter->name = start->count ? arena_format(r->arena, "%s_step", (*value)->name)
                                             : (*value)->name;
        }
}

void remove_quotients(struct raising *r)
{
    while (remove_a_quotient(r))
        spend(r, r->touches.count);
    if (r->split.count)
        name_new_counters(r);
}

static const char *length_name(struct raising *r, const struct symbol *begin)
{
    static const char data[] = "data()";
    const char *name = symbol_text(r->arena, begin);
    int stem = (int)strlen(name) - (int)strlen(data);
    if (stem > 0 && !strcmp(name + stem, data))
        return arena_format(r->arena, "%.*ssize()", stem, name);
    return arena_format(r->arena, "length(%s)", name);
}

static void name_length(struct raising *r, struct symbol *quotient)
{
    const struct symbol *begin = NULL;
    FOR_EACH (term, *quotient->left)
        if (term->degree == 1 && term->coefficient == -1 && term->factor[0]->is_address)
            begin = term->factor[0];
    if (!begin)
        return;
    struct symbol *length = symbol_new(r->arena, SYMBOL_COMPUTED, length_name(r, begin));
    length->expr = expr_index(SCALAR_I64, poly_symbol(r->arena, quotient));
    PUSH(r->arena, r->readable, length);
    rewrite_symbol(r, quotient, poly_symbol(r->arena, length));
}

/* (end - begin) / 4 is a size, and gets a symbol that estimates can give a value to. */
void name_lengths(struct raising *r)
{
    struct symbols symbols = {0};
    FOR_EACH (context, r->contexts)
        FOR_EACH (loop, (*context)->loops)
            poly_collect_symbols((*loop)->upper.at[0], &symbols);
    FOR_EACH (symbol, symbols)
        if ((*symbol)->kind == SYMBOL_QUOTIENT && !symbol_varies(*symbol) &&
            is_replaceable(r, *symbol))
            name_length(r, *symbol);
}

void remove_single_rounds(struct raising *r)
{
    FOR_EACH (scope, r->contexts) {
        const struct loop *loop = (*scope)->loops.count ? (*scope)->loops.at[0] : NULL;
        if (!loop || !(*scope)->parent->parent || loop->lower.count + loop->upper.count > 2 ||
            !poly_is(poly_sub(loop->upper.at[0], loop->lower.at[0]), 1))
            continue;
        (*scope)->loops.count = 0;
        rewrite_symbol(r, loop->counter, loop->lower.at[0]);
    }
}
