/* The guard.  Each test is a number that must not be negative, and those that share a branch are
   ORed together.

   Nothing overflows, because each product of sizes is first tested to be small. */
#include "passes/lower/guard.h"

#include "passes/lower/guard_rows.h"
#include "passes/lower/system.h"
#include "passes/raise/algebra.h"

enum {
    PRODUCT_BITS = 40, /* of any product of sizes */
    FACTOR_BITS = 22,  /* of the smaller of two factors, if their product is to be that small */
    TERM_BITS = 54,    /* with its coefficient, so that any sum of terms fits SUM_BITS */
    SUM_BITS = 62,
    SATURATED_BITS = 30,
    MAX_REASONS = 32, /* past this many tests, they do not get a branch each */
};

struct limit {
    const struct poly *poly;
    int bits;
};

struct guard {
    struct builder *b;
    const struct region *region;
    value failures; /* negative if a test since the last branch has failed; null if none was made */
    const char *reason; /* for a profile, should they fail */
    struct symbols prepared;
    struct limits LIST(struct limit) limits;
    struct surveys LIST(struct survey *) surveys;
    struct polys worthwhile; /* those not yet tested */
};

static void require(struct guard *g, value nonnegative)
{
    if (!nonnegative->is_constant || nonnegative->constant.integer < 0)
        g->failures = g->failures ? binary(g->b, OP_OR, g->failures, nonnegative) : nonnegative;
}

static void branch(struct guard *g)
{
    if (!g->failures)
        return;
    give_up_if(g->b, binary(g->b, OP_LT, g->failures, integer(g->b, 0)), g->reason);
    g->failures = NULL;
}

/* Negative unless the magnitude of a product of symbols is at most 2^bits. */
static value room_left(struct guard *g, const struct poly *product, int bits)
{
    struct builder *b = g->b;
    value x = evaluate(b, product), limit = integer(b, (int64_t)1 << bits);
    value above = binary(b, OP_SUB, limit, x);
    return binary(b, OP_OR, above, binary(b, OP_ADD, limit, x));
}

static bool is_limited(const struct guard *g, const struct poly *product, int bits)
{
    FOR_EACH (limit, g->limits)
        if (limit->bits <= bits && poly_equal(limit->poly, product))
            return true;
    return false;
}

static void limit_product(struct guard *g, const struct poly *product, int bits)
{
    if (is_limited(g, product, bits))
        return;
    PUSH(g->b->arena, g->limits, ((struct limit){product, bits}));
    require(g, bits < 0 ? integer(g->b, -1) : room_left(g, product, bits));
}

static int bits_of(int64_t number)
{
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    return magnitude <= 1 ? 0 : 64 - __builtin_clzll(magnitude - 1);
}

static int symbol_bits(const struct symbol *symbol);

/* Once its terms have been limited. */
static int poly_bits(const struct poly *poly)
{
    int most = 0;
    FOR_EACH (term, *poly) {
        int bits = bits_of(term->coefficient);
        for (int f = 0; f < term->degree; f++)
            bits += symbol_bits(term->factor[f]);
        most = bits > most ? bits : most;
    }
    return most + bits_of(poly->count);
}

static int symbol_bits(const struct symbol *symbol)
{
    if (!symbol->right)
        return 8 * scalar_bytes(symbol->type) - scalar_is_signed(symbol->type);
    int left = poly_bits(symbol->left);
    int right = symbol->kind == SYMBOL_QUOTIENT ? 0 : poly_bits(symbol->right);
    return left > right ? left : right;
}

/* An address that the program follows is far from overflowing. */
static bool is_address(const struct symbol *symbol)
{
    if (symbol->kind != SYMBOL_MIN && symbol->kind != SYMBOL_MAX)
        return symbol->is_address;
    FOR_EACH (term, *symbol->left)
        if (term->degree == 1 && is_address(term->factor[0]))
            return true;
    return false;
}

static void limit_term(struct guard *g, const struct term *term)
{
    struct arena *arena = g->b->arena;
    int room = (term->degree ? TERM_BITS : SUM_BITS) - bits_of(term->coefficient), bits = 0;
    const struct poly *product = poly_constant(arena, 1);
    for (int f = 0; f < term->degree; f++) {
        const struct poly *factor = poly_symbol(arena, term->factor[f]), *before = product;
        int factor_bits = symbol_bits(term->factor[f]);
        product = poly_mul(product, factor);
        if (f && bits > PRODUCT_BITS)
            limit_product(g, before, bits = PRODUCT_BITS);
        if (f && factor_bits > PRODUCT_BITS)
            limit_product(g, factor, factor_bits = PRODUCT_BITS);
        bits += factor_bits;
        if (f && bits > SUM_BITS && !is_limited(g, product, SUM_BITS)) {
            value first = room_left(g, before, FACTOR_BITS);
            require(g, binary(g->b, OP_AND, first, room_left(g, factor, FACTOR_BITS)));
        }
    }
    if (bits > room)
        limit_product(g, product, room < PRODUCT_BITS ? room : PRODUCT_BITS);
}

static void limit_terms(struct guard *g, const struct poly *poly)
{
    FOR_EACH (term, *poly)
        if (!term_varies(term) && !(term->degree == 1 && is_address(term->factor[0])))
            limit_term(g, term);
}

static bool can_trap(const struct symbol *symbol)
{
    return symbol->kind == SYMBOL_LOADED || symbol->kind == SYMBOL_COMPUTED ||
           (symbol->kind == SYMBOL_QUOTIENT && !poly_is_constant(symbol->right, NULL));
}

/* Evaluates them for good: each comes after those that it is derived from. */
static void prepare_symbols(struct guard *g, struct symbols symbols)
{
    FOR_EACH (at, symbols) {
        struct symbol *symbol = *at;
        if (symbol_varies(symbol) || symbols_hold(g->prepared, symbol))
            continue;
        PUSH(g->b->arena, g->prepared, symbol);
        if (symbol->right) {
            limit_terms(g, symbol->left);
            limit_terms(g, symbol->right);
        }
        if (can_trap(symbol))
            branch(g);
        evaluate(g->b, poly_symbol(g->b->arena, symbol));
    }
}

static void prepare_symbols_of(struct guard *g, const struct poly *poly)
{
    struct symbols symbols = {0};
    poly_collect_symbols(poly, &symbols);
    prepare_symbols(g, symbols);
}

static void prepare(struct guard *g, const struct poly *poly)
{
    prepare_symbols_of(g, poly);
    limit_terms(g, poly);
}

static value evaluate_test(struct guard *g, const struct expr *expr)
{
    struct symbols symbols = {0};
    expr_collect_symbols(expr, &symbols);
    prepare_symbols(g, symbols);
    branch(g);
    return evaluate_invariant(g->b, expr);
}

static void require_nonnegative(struct guard *g, const struct assumption *assumption)
{
    prepare(g, assumption->poly);
    value x = evaluate(g->b, assumption->poly);
    if (assumption->when)
        x = ternary(g->b, OP_SELECT, evaluate_test(g, assumption->when), x, integer(g->b, 0));
    require(g, x);
}

static void require_true(struct guard *g, const struct assumption *assumption)
{
    struct builder *b = g->b;
    const struct expr *test = assumption->expr;
    if (assumption->when)
        test = expr_op(b->arena, OP_SELECT, SCALAR_BOOL, assumption->when, test,
                       expr_integer(b->arena, SCALAR_BOOL, true));
    require(g, ternary(b, OP_SELECT, evaluate_test(g, test), integer(b, 0), integer(b, -1)));
}

static void prepare_span(struct guard *g, const struct span *span)
{
    prepare(g, span->low);
    prepare(g, span->high);
    for (int d = 0; d < span->depth; d++)
        prepare(g, span->loop[d].upper.at[0]);
    if (span->depth)
        branch(g);
}

static struct survey *survey_of(struct guard *g, const struct span *span)
{
    FOR_EACH (survey, g->surveys)
        if ((*survey)->span == span)
            return *survey;
    prepare_span(g, span);
    struct survey survey = survey_rows(g->b, span);
    PUSH(g->b->arena, g->surveys, CLONE(g->b->arena, struct survey, &survey));
    return g->surveys.at[g->surveys.count - 1];
}

/* Two blocks of one matrix may share its rows, and still no element. */
static value gap_between_columns(struct guard *g, const struct span *const *span, value gap)
{
    struct builder *b = g->b;
    for (int s = 0; s < 2; s++) {
        prepare(g, span[s]->stride);
        prepare(g, span[s]->phase);
        prepare(g, span[s]->width);
    }
    value result = copy_of(b, gap), zero = integer(b, 0), stride = evaluate(b, span[0]->stride);
    value is_alike = binary(b, OP_AND, binary(b, OP_EQ, stride, evaluate(b, span[1]->stride)),
                            binary(b, OP_GT, stride, zero));
    begin_if(b, binary(b, OP_AND, binary(b, OP_LT, gap, zero), is_alike), -1);
    const struct poly *lead = poly_sub(span[1]->phase, span[0]->phase);
    value shift = binary(b, OP_REM, evaluate(b, lead), stride);
    shift = ternary(b, OP_SELECT, binary(b, OP_LT, shift, zero), binary(b, OP_ADD, shift, stride),
                    shift);
    value before = binary(b, OP_SUB, shift, evaluate(b, span[0]->width));
    value after = binary(b, OP_SUB, evaluate(b, poly_sub(span[0]->stride, span[1]->width)), shift);
    assign(b, result, binary(b, OP_OR, before, after));
    end_block(b);
    return result;
}

/* Whether the input is its twin itself, whose own tests then speak for it. */
static value is_in_place(struct guard *g, const struct span *span)
{
    struct builder *b = g->b;
    value any = integer(b, 0);
    FOR_EACH (gap, span->gaps) {
        prepare(g, *gap);
        any = binary(b, OP_OR, any, evaluate(b, *gap));
    }
    return binary(b, OP_EQ, any, integer(b, 0));
}

static void require_apart(struct guard *g, const struct span *const *span)
{
    struct builder *b = g->b;
    const struct survey *x = survey_of(g, span[0]), *y = survey_of(g, span[1]);
    value in_place = span[1]->twin ? is_in_place(g, span[1]) : NULL;
    if (span[0]->depth || span[1]->depth) {
        branch(g);
        if (in_place)
            begin_if(b, unary(b, OP_NOT, in_place), 0);
        guard_rows_apart(b, x, y, g->region->assumptions->is_deep, g->reason);
        if (in_place)
            end_block(b);
        return;
    }
    value gap_above = binary(b, OP_SUB, y->low, x->high);
    value gap = binary(b, OP_AND, gap_above, binary(b, OP_SUB, x->low, y->high));
    if (span[0]->stride && span[1]->stride)
        gap = gap_between_columns(g, span, gap);
    require(g, in_place ? ternary(b, OP_SELECT, in_place, integer(b, 0), gap) : gap);
}

static void require_all_apart(struct guard *g, const struct assumption *assumption)
{
    struct surveys rows = {0};
    FOR_EACH (span, assumption->spans) {
        struct survey *row = CLONE(g->b->arena, struct survey, survey_of(g, *span));
        if ((*span)->twin)
            row->high =
                ternary(g->b, OP_SELECT, is_in_place(g, *span), integer(g->b, 0), row->high);
        PUSH(g->b->arena, rows, row);
    }
    branch(g);
    guard_all_apart(g->b, (const struct survey *const *)rows.at, rows.count, assumption->written,
                    g->reason);
}

static value saturate(struct builder *b, value x)
{
    value limit = integer(b, (int64_t)1 << SATURATED_BITS);
    return binary(b, OP_MAX, binary(b, OP_MIN, x, limit), binary(b, OP_SUB, integer(b, 0), limit));
}

static value evaluate_saturating(struct builder *b, const struct poly *poly)
{
    value sum = integer(b, 0);
    FOR_EACH (term, *poly) {
        value product = integer(b, term->coefficient);
        for (int f = 0; f < term->degree; f++) {
            value factor = evaluate(b, poly_symbol(b->arena, term->factor[f]));
            if (symbol_bits(term->factor[f]) > 32)
                factor = saturate(b, factor);
            product = binary(b, OP_MUL, saturate(b, product), factor);
        }
        sum = binary(b, OP_ADD, sum,
                     term->degree && poly->count > 2 ? saturate(b, product) : product);
    }
    return sum;
}

static void require_worthwhile(struct guard *g, bool is_last_chance)
{
    struct polys left = {0};
    FOR_EACH (poly, g->worthwhile) {
        struct symbols symbols = {0};
        poly_collect_symbols(*poly, &symbols);
        bool is_ready = true;
        FOR_EACH (symbol, symbols)
            is_ready &= is_last_chance || !can_trap(*symbol) || symbols_hold(g->prepared, *symbol);
        if (!is_ready) {
            PUSH(g->b->arena, left, *poly);
            continue;
        }
        prepare_symbols(g, symbols);
        require(g, evaluate_saturating(g->b, *poly));
    }
    if (left.count < g->worthwhile.count) {
        g->reason = "it is too small";
        branch(g);
    }
    g->worthwhile = left;
}

static void test_assumption(struct guard *g, const struct assumption *assumption)
{
    switch (assumption->kind) {
    case ASSUME_NONNEGATIVE: require_nonnegative(g, assumption); break;
    case ASSUME_TRUE: require_true(g, assumption); break;
    case ASSUME_BOUNDED: prepare(g, assumption->poly); break;
    case ASSUME_APART: require_apart(g, assumption->span); break;
    case ASSUME_ALL_APART: require_all_apart(g, assumption); break;
    case ASSUME_MODERATE:
    case ASSUME_NORMAL:
        prepare_span(g, assumption->span[0]);
        branch(g);
        guard_magnitudes(g->b, assumption, g->reason);
        break;
    case ASSUME_UNIFORM:
        prepare_span(g, assumption->span[0]);
        guard_rows_uniform(g->b, assumption->span[0], g->reason);
        break;
    case ASSUME_READABLE:
        prepare_symbols_of(g, assumption->poly);
        require_worthwhile(g, false);
        break;
    }
}

void lower_guard(struct builder *b, const struct region *region, struct polys worthwhile)
{
    struct guard g = {.b = b, .region = region, .worthwhile = worthwhile};
    require_worthwhile(&g, false);
    for (int a = 0, reasons = 0; region->assumptions && a < region->assumptions->count; a++) {
        const struct assumption *assumption = &region->assumptions->at[a];
        const char *text = reasons < MAX_REASONS ? assumption_text(b->arena, assumption) : NULL;
        g.reason = text ? arena_format(b->arena, "it needs that %s", text)
                        : "a size or an overlap is not as assumed";
        test_assumption(&g, assumption);
        if (text) {
            branch(&g);
            reasons++;
        }
    }
    require_worthwhile(&g, true);
    prepare_symbols(&g, region->parameters);
    branch(&g);
}

/* Whether it needs nothing but integer arithmetic and loads of sizes. */
static bool suits_gate(const struct poly *poly)
{
    struct symbols symbols = {0};
    poly_collect_symbols(poly, &symbols);
    FOR_EACH (symbol, symbols)
        if ((*symbol)->expr && (*symbol)->expr->kind != EXPR_INDEX)
            return false;
    return true;
}

bool lower_size_test(struct builder *b, const struct region *region, struct polys worthwhile)
{
    enum { MAX_GATE_TESTS = 16 };
    struct guard g = {.b = b, .region = region};
    FOR_EACH (poly, worthwhile)
        if (suits_gate(*poly))
            PUSH(b->arena, g.worthwhile, *poly);
    require_worthwhile(&g, false);
    int waiting = g.worthwhile.count;
    for (int a = 0; g.worthwhile.count && a < region->assumptions->count && a < MAX_GATE_TESTS;
         a++) {
        const struct assumption *assumption = &region->assumptions->at[a];
        if (!assumption->poly || assumption->when || !suits_gate(assumption->poly))
            break;
        test_assumption(&g, assumption);
    }
    branch(&g);
    return g.worthwhile.count < waiting;
}
