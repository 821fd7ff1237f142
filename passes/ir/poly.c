#include "passes/ir/poly.h"

#include "passes/ir/expr.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DERIVED_BUCKETS = 509 };

struct symbol *symbol_new(struct arena *arena, enum symbol_kind kind, const char *name)
{
    struct symbol *symbol = NEW(arena, struct symbol);
    *symbol = (struct symbol){
        .id = arena->symbols_made++, .kind = kind, .name = name, .type = SCALAR_I64};
    symbol->alone = poly_term(arena, &(struct term){1, 1, {symbol}});
    return symbol;
}

static uint64_t poly_hash(const struct poly *a)
{
    uint64_t hash = 0;
    FOR_EACH (term, *a) {
        hash = hash * 31 + (uint64_t)term->coefficient;
        for (int f = 0; f < term->degree; f++)
            hash = hash * 31 + (uint64_t)term->factor[f]->id;
    }
    return hash;
}

struct symbol *symbol_derive(enum symbol_kind kind, enum scalar type, const struct poly *left,
                             const struct poly *right)
{
    struct arena *arena = left->arena;
    if (!arena->derived)
        arena->derived = NEW_ARRAY(arena, struct symbol *, DERIVED_BUCKETS);
    struct symbol **bucket = &arena->derived[poly_hash(left) % DERIVED_BUCKETS];
    for (struct symbol *old = *bucket; old; old = old->next_derived)
        if (old->kind == kind && old->type == type && poly_equal(old->left, left) &&
            (!right || poly_equal(old->right, right)))
            return old;
    struct symbol *symbol = symbol_new(arena, kind, NULL);
    symbol->type = type;
    symbol->left = left;
    symbol->right = right;
    symbol->next_derived = *bucket;
    arena->shared++;
    return *bucket = symbol;
}

bool symbol_uses(const struct symbol *symbol, const struct symbol *other)
{
    return symbol == other || (symbol->left && poly_uses(symbol->left, other)) ||
           (symbol->right && poly_uses(symbol->right, other)) ||
           (symbol->expr && expr_uses(symbol->expr, other));
}

bool symbol_varies(const struct symbol *symbol)
{
    return symbol->kind == SYMBOL_COUNTER || (symbol->left && poly_varies(symbol->left)) ||
           (symbol->right && poly_varies(symbol->right));
}

static int compare_terms(const void *left, const void *right)
{
    const struct term *a = left, *b = right;
    if (a->degree != b->degree)
        return a->degree - b->degree;
    for (int f = 0; f < a->degree; f++)
        if (a->factor[f] != b->factor[f])
            return a->factor[f]->id - b->factor[f]->id;
    return 0;
}

/* They are in order, and none is zero. */
static const struct poly *poly_of_terms(struct arena *arena, const struct term *terms, int count)
{
    arena->overflowed |= count > POLY_MAX_TERMS;
    struct poly *poly = NEW(arena, struct poly);
    *poly = (struct poly){arena, count > POLY_MAX_TERMS ? 1 : count, terms};
    return poly;
}

/* Takes the terms over: sorts them, adds like ones and drops zeros. */
static const struct poly *canonical(struct arena *arena, struct term *terms, int count)
{
    int sorted = 1;
    while (sorted < count && compare_terms(&terms[sorted - 1], &terms[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        qsort(terms, (size_t)count, sizeof *terms, compare_terms);
    int kept = 0;
    for (int next = 0; next < count;) {
        struct term sum = terms[next++];
        while (next < count && compare_terms(&sum, &terms[next]) == 0)
            arena->overflowed |= __builtin_add_overflow(sum.coefficient, terms[next++].coefficient,
                                                        &sum.coefficient);
        if (sum.coefficient)
            terms[kept++] = sum;
    }
    return poly_of_terms(arena, terms, kept);
}

const struct poly *poly_term(struct arena *arena, const struct term *term)
{
    return poly_of_terms(arena, CLONE(arena, struct term, term), term->coefficient != 0);
}

const struct poly *poly_constant(struct arena *arena, int64_t value)
{
    if (value)
        return poly_term(arena, &(struct term){.coefficient = value});
    if (!arena->zero) {
        arena->zero = canonical(arena, NULL, 0);
        arena->shared++;
    }
    return arena->zero;
}

const struct poly *poly_symbol(struct arena *arena, struct symbol *symbol)
{
    const struct poly *alone = symbol->alone;
    return alone && alone->arena == arena && alone->at->factor[0] == symbol
               ? alone
               : poly_term(arena, &(struct term){1, 1, {symbol}});
}

static const struct poly *add_scaled(const struct poly *a, const struct poly *b, int64_t factor)
{
    if (!b->count)
        return a;
    struct term *terms = NEW_ARRAY(a->arena, struct term, a->count + b->count), *next = terms;
    for (int i = 0, j = 0; i < a->count || j < b->count;) {
        int order = j == b->count ? -1 : i == a->count ? 1 : compare_terms(&a->at[i], &b->at[j]);
        const struct term *term = order <= 0 ? &a->at[i++] : &b->at[j];
        int64_t sum = order <= 0 ? term->coefficient : 0, scaled;
        if (order >= 0)
            a->arena->overflowed |=
                __builtin_mul_overflow(b->at[j++].coefficient, factor, &scaled) ||
                __builtin_add_overflow(sum, scaled, &sum);
        if (sum) {
            *next = *term;
            next++->coefficient = sum;
        }
    }
    return poly_of_terms(a->arena, terms, (int)(next - terms));
}

const struct poly *poly_add(const struct poly *a, const struct poly *b)
{
    return a->count ? add_scaled(a, b, 1) : b;
}

const struct poly *poly_sub(const struct poly *a, const struct poly *b)
{
    return add_scaled(a, b, -1);
}

const struct poly *poly_scale(const struct poly *a, int64_t factor)
{
    return factor == 1 ? a : add_scaled(poly_constant(a->arena, 0), a, factor);
}

const struct poly *poly_offset(const struct poly *a, int64_t addend)
{
    return addend ? add_scaled(
                        a, &(struct poly){a->arena, 1, &(struct term){.coefficient = addend}}, 1)
                  : a;
}

static bool multiply_terms(const struct term *a, const struct term *b, struct term *product)
{
    if (a->degree + b->degree > POLY_MAX_DEGREE)
        return false;
    for (int i = 0, j = 0; i < a->degree || j < b->degree;) {
        bool from_a = j == b->degree || (i < a->degree && a->factor[i]->id < b->factor[j]->id);
        product->factor[product->degree++] = from_a ? a->factor[i++] : b->factor[j++];
    }
    return !__builtin_mul_overflow(a->coefficient, b->coefficient, &product->coefficient);
}

const struct poly *poly_mul(const struct poly *a, const struct poly *b)
{
    struct arena *arena = a->arena;
    if (a->count * b->count > 4 * POLY_MAX_TERMS) {
        arena->overflowed = true;
        return a;
    }
    struct term *terms = NEW_ARRAY(arena, struct term, a->count * b->count), *next = terms;
    FOR_EACH (left, *a)
        FOR_EACH (right, *b)
            arena->overflowed |= !multiply_terms(left, right, next++);
    return canonical(arena, terms, a->count * b->count);
}

bool term_divide(const struct term *term, const struct term *divisor, struct term *quotient)
{
    if (divisor->coefficient <= 0 || term->coefficient % divisor->coefficient)
        return false;
    *quotient = (struct term){.coefficient = term->coefficient / divisor->coefficient};
    int matched = 0;
    for (int f = 0; f < term->degree; f++)
        if (matched < divisor->degree && term->factor[f] == divisor->factor[matched])
            matched++;
        else
            quotient->factor[quotient->degree++] = term->factor[f];
    return matched == divisor->degree;
}

const struct poly *poly_quotient(const struct poly *a, const struct poly *b)
{
    struct arena *arena = a->arena;
    const struct poly *whole = poly_constant(arena, 0), *rest = a;
    struct term part;
    FOR_EACH (term, *a)
        if (b->count == 1 && term_divide(term, b->at, &part)) {
            whole = poly_add(whole, poly_term(arena, &part));
            rest = poly_sub(rest, poly_term(arena, term));
        }
    int64_t top, bottom;
    if (!rest->count)
        return whole;
    if (poly_is_constant(rest, &top) && poly_is_constant(b, &bottom) && bottom > 0)
        return poly_offset(whole, top / bottom - (top % bottom < 0));
    return poly_add(whole, poly_symbol(arena, symbol_derive(SYMBOL_QUOTIENT, SCALAR_I64, rest, b)));
}

static const struct poly *extreme(enum symbol_kind kind, const struct poly *a, const struct poly *b)
{
    int64_t excess;
    if (poly_is_constant(poly_sub(a, b), &excess))
        return (excess > 0) == (kind == SYMBOL_MAX) ? a : b;
    /* min(min(x, 1), 0) is min(x, 0). */
    const struct symbol *inner = poly_as_symbol(a);
    if (inner && inner->kind == kind && poly_is_constant(poly_sub(inner->left, b), NULL))
        return extreme(kind, extreme(kind, inner->left, b), inner->right);
    if (inner && inner->kind == kind && poly_is_constant(poly_sub(inner->right, b), NULL))
        return extreme(kind, inner->left, extreme(kind, inner->right, b));
    return poly_symbol(a->arena, symbol_derive(kind, SCALAR_I64, a, b));
}

const struct poly *poly_min(const struct poly *a, const struct poly *b)
{
    return extreme(SYMBOL_MIN, a, b);
}

const struct poly *poly_is_positive(const struct poly *a)
{
    return poly_min(poly_max(a, poly_constant(a->arena, 0)), poly_constant(a->arena, 1));
}

const struct poly *poly_max(const struct poly *a, const struct poly *b)
{
    return extreme(SYMBOL_MAX, a, b);
}

static const struct poly *symbol_substitute(struct symbol *in, const struct symbol *symbol,
                                            const struct poly *value)
{
    struct arena *arena = value->arena;
    if (in == symbol)
        return value;
    if (!symbol_uses(in, symbol))
        return poly_symbol(arena, in);
    if (in->expr) {
        struct symbol *computed = symbol_new(arena, in->kind, in->name);
        int id = computed->id;
        *computed = *in;
        computed->id = id;
        computed->expr = expr_substitute(in->expr, symbol, value);
        return poly_symbol(arena, computed);
    }
    const struct poly *left = poly_substitute(in->left, symbol, value);
    if (in->kind == SYMBOL_LOADED) {
        struct symbol *loaded = symbol_derive(SYMBOL_LOADED, in->type, left, NULL);
        if (!loaded->name) {
            loaded->name = in->name;
            loaded->is_address = in->is_address;
            loaded->size = in->size;
            loaded->size_origin = in->size_origin;
        }
        return poly_symbol(arena, loaded);
    }
    const struct poly *right = poly_substitute(in->right, symbol, value);
    return in->kind == SYMBOL_QUOTIENT ? poly_quotient(left, right)
                                       : extreme(in->kind, left, right);
}

const struct poly *poly_substitute(const struct poly *a, const struct symbol *symbol,
                                   const struct poly *value)
{
    if (!poly_uses(a, symbol))
        return a;
    struct term *untouched = NEW_ARRAY(a->arena, struct term, a->count), *next = untouched;
    const struct poly *sum = poly_constant(a->arena, 0);
    FOR_EACH (term, *a) {
        struct term kept = {.coefficient = term->coefficient};
        const struct poly *product = NULL;
        for (int f = 0; f < term->degree; f++)
            if (symbol_uses(term->factor[f], symbol)) {
                const struct poly *factor = symbol_substitute(term->factor[f], symbol, value);
                product = product ? poly_mul(product, factor) : factor;
            } else
                kept.factor[kept.degree++] = term->factor[f];
        if (!product)
            *next++ = kept;
        else if (product->count)
            sum = poly_add(sum, poly_mul(product, &(struct poly){a->arena, 1, &kept}));
    }
    return poly_add(sum, canonical(a->arena, untouched, (int)(next - untouched)));
}

bool poly_equal(const struct poly *a, const struct poly *b)
{
    if (a->count != b->count)
        return false;
    for (int t = 0; a != b && t < a->count; t++)
        if (a->at[t].coefficient != b->at[t].coefficient || compare_terms(&a->at[t], &b->at[t]))
            return false;
    return true;
}

bool poly_is_constant(const struct poly *a, int64_t *value)
{
    if (a->count > 1 || (a->count && a->at->degree))
        return false;
    if (value)
        *value = a->count ? a->at->coefficient : 0;
    return true;
}

bool poly_is(const struct poly *a, int64_t value)
{
    int64_t held;
    return poly_is_constant(a, &held) && held == value;
}

struct symbol *poly_as_symbol(const struct poly *a)
{
    return a->count == 1 && a->at->degree == 1 && a->at->coefficient == 1 ? a->at->factor[0] : NULL;
}

bool poly_uses(const struct poly *a, const struct symbol *symbol)
{
    FOR_EACH (term, *a)
        for (int f = 0; f < term->degree; f++)
            if (symbol_uses(term->factor[f], symbol))
                return true;
    return false;
}

bool poly_varies(const struct poly *a)
{
    FOR_EACH (term, *a)
        for (int f = 0; f < term->degree; f++)
            if (symbol_varies(term->factor[f]))
                return true;
    return false;
}

const struct poly *poly_coefficient(const struct poly *a, const struct symbol *symbol)
{
    struct term *terms = NULL;
    int count = 0;
    FOR_EACH (term, *a) {
        int place = -1;
        for (int f = 0; f < term->degree; f++) {
            const struct symbol *factor = term->factor[f];
            if (factor == symbol ? place >= 0
                                 : (factor->left || factor->expr) && symbol_uses(factor, symbol))
                return NULL;
            place = factor == symbol ? f : place;
        }
        if (place < 0)
            continue;
        /* Terms that all lose one factor keep their order.  There is seldom more than one. */
        struct term *more = NEW_ARRAY(a->arena, struct term, count + 1);
        terms = count ? memcpy(more, terms, sizeof *terms * (size_t)count) : more;
        struct term *rest = &terms[count++];
        rest->coefficient = term->coefficient;
        for (int f = 0; f < term->degree; f++)
            if (f != place)
                rest->factor[rest->degree++] = term->factor[f];
    }
    return count ? poly_of_terms(a->arena, terms, count) : poly_constant(a->arena, 0);
}

static double symbol_estimate(const struct symbol *symbol)
{
    if (!symbol->right)
        return (double)symbol->size;
    double left = poly_estimate(symbol->left), right = poly_estimate(symbol->right);
    if (symbol->kind == SYMBOL_QUOTIENT)
        return floor(left / fmax(right, 1));
    return symbol->kind == SYMBOL_MIN ? fmin(left, right) : fmax(left, right);
}

double poly_estimate(const struct poly *a)
{
    double sum = 0;
    FOR_EACH (term, *a) {
        double product = (double)term->coefficient;
        for (int f = 0; f < term->degree; f++)
            product *= symbol_estimate(term->factor[f]);
        sum += product;
    }
    return sum;
}

static char *grouped_text(const struct poly *a)
{
    bool is_atom = poly_as_symbol(a) || poly_is_constant(a, NULL);
    return is_atom ? poly_text(a) : arena_format(a->arena, "(%s)", poly_text(a));
}

char *symbol_text(struct arena *arena, const struct symbol *symbol)
{
    if (symbol->name)
        return arena_format(arena, "%s", symbol->name);
    switch (symbol->kind) {
    case SYMBOL_QUOTIENT:
        return arena_format(arena, "floor(%s/%s)", grouped_text(symbol->left),
                            grouped_text(symbol->right));
    case SYMBOL_MIN:
    case SYMBOL_MAX:
        return arena_format(arena, "%s(%s, %s)", symbol->kind == SYMBOL_MIN ? "min" : "max",
                            poly_text(symbol->left), poly_text(symbol->right));
    case SYMBOL_LOADED: return arena_format(arena, "*%s", grouped_text(symbol->left));
    case SYMBOL_COMPUTED: return arena_format(arena, "(%s)", expr_text(arena, symbol->expr));
    default: return arena_format(arena, "_%d", symbol->id);
    }
}

static char *term_text(struct arena *arena, const struct term *term, symbol_namer *name,
                       void *context)
{
    struct strings factors = {0};
    uint64_t magnitude =
        term->coefficient < 0 ? -(uint64_t)term->coefficient : (uint64_t)term->coefficient;
    if (magnitude != 1 || !term->degree)
        PUSH(arena, factors, arena_format(arena, "%llu", (unsigned long long)magnitude));
    for (int f = 0; f < term->degree; f++)
        PUSH(arena, factors,
             name ? name(term->factor[f], context) : symbol_text(arena, term->factor[f]));
    return strings_join(arena, factors, "*");
}

char *poly_text(const struct poly *a)
{
    return poly_text_with(a, NULL, NULL);
}

char *poly_text_with(const struct poly *a, symbol_namer *name, void *context)
{
    struct strings parts = {0};
    for (int negative = 0; negative < 2; negative++)
        for (int t = a->count - 1; t >= 0; t--) {
            if ((a->at[t].coefficient < 0) != negative)
                continue;
            if (parts.count || negative)
                PUSH(a->arena, parts, !parts.count ? "-" : negative ? " - " : " + ");
            PUSH(a->arena, parts, term_text(a->arena, &a->at[t], name, context));
        }
    return parts.count ? strings_join(a->arena, parts, "") : arena_format(a->arena, "0");
}
