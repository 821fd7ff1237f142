/* Only written tensors come with subscripts.  To count the elements of the others, their
   addresses are split here: 4*n*i + 4*j + 4 becomes [i][j + 1], provided that at the present
   sizes no row runs into the next. */
#include "passes/analyse/bounds.h"
#include "passes/analyse/dependence.h"
#include "passes/estimate/traffic.h"
#include "passes/raise/algebra.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_TUPLE_BYTES = 64 };

void collect_table_entries(const struct poly *poly, struct symbols *entries)
{
    FOR_EACH (term, *poly)
        for (int f = 0; f < term->degree; f++) {
            struct symbol *factor = term->factor[f];
            if (factor->right) {
                collect_table_entries(factor->left, entries);
                collect_table_entries(factor->right, entries);
            } else if (factor->kind == SYMBOL_LOADED && symbol_varies(factor) &&
                       !symbols_hold(*entries, factor)) {
                PUSH(poly->arena, *entries, factor);
            }
        }
}

/* The address without its base, then the same for each table entry in it: a[i][j] through row
   pointers is the pair 8*j, 8*i.  Distinct rows are distinct memory; equal indices may recur. */
static bool collect_offsets(const struct poly *address, struct polys *offsets)
{
    struct symbols entries = {0};
    collect_table_entries(address, &entries);
    const struct poly *offset = address;
    FOR_EACH (term, *address) {
        const struct poly *part = poly_term(address->arena, term);
        if (poly_uses_any(part, entries) || (poly_as_symbol(part) && term->factor[0]->is_address))
            offset = poly_sub(offset, part);
    }
    PUSH(address->arena, *offsets, offset);
    bool is_exact = true;
    FOR_EACH (entry, entries)
        is_exact &= collect_offsets((*entry)->left, offsets) & (*entry)->is_address;
    return is_exact;
}

static int compare_strides(const void *left, const void *right)
{
    const struct poly *const *a = left, *const *b = right;
    int order = (poly_estimate(*a) > poly_estimate(*b)) - (poly_estimate(*a) < poly_estimate(*b));
    return order ? order : poly_degree(*a) - poly_degree(*b);
}

/* x[(r*stride + u*dilation)*w] has rows of w, though no counter steps by that. */
static void add_common_factors(struct arena *arena, struct polys *strides)
{
    for (int a = strides->count - 1; a > 0; a--)
        for (int b = 1; b < a; b++) {
            const struct poly *left = strides->at[a], *right = strides->at[b];
            struct term common = {
                greatest_common_divisor(left->at->coefficient, right->at->coefficient), 0, {0}};
            for (int f = 0; left->count == 1 && right->count == 1 && f < left->at->degree; f++) {
                common.factor[common.degree++] = left->at->factor[f];
                common.degree -= !term_divide(right->at, &common, &(struct term){0});
            }
            if (common.degree && !polys_hold(*strides, poly_term(arena, &common)))
                PUSH(arena, *strides, poly_term(arena, &common));
        }
}

/* What multiplies each symbol that varies. */
static void collect_strides(const struct poly *offset, struct polys *strides)
{
    struct symbols seen = {0};
    FOR_EACH (term, *offset)
        for (int f = 0; f < term->degree; f++) {
            struct symbol *factor = term->factor[f];
            if (!symbol_varies(factor) || symbols_hold(seen, factor))
                continue;
            PUSH(offset->arena, seen, factor);
            const struct poly *stride = poly_constant(offset->arena, 0);
            FOR_EACH (other, *offset) {
                struct term rest;
                if (term_divide(other, &(struct term){1, 1, {factor}}, &rest))
                    stride = poly_add(stride, poly_term(offset->arena, &rest));
            }
            stride = poly_scale(stride, poly_estimate(stride) < 0 ? -1 : 1);
            if (!poly_varies(stride) && poly_estimate(stride) > 1 && !polys_hold(*strides, stride))
                PUSH(offset->arena, *strides, stride);
        }
}

/* Takes whole strides out of the offset, and returns how many.  A constant goes to the nearest,
   unless the stride is so short that it picks a member of a pair or a triple. */
static const struct poly *take_strides(const struct poly **offset, const struct poly *stride)
{
    struct arena *arena = stride->arena;
    const struct term *lead = &stride->at[stride->count - 1];
    const struct poly *taken = poly_constant(arena, 0);
    for (int t = (*offset)->count - 1; t >= 0; t--) {
        const struct term *term = &(*offset)->at[t];
        struct term times = {0};
        if (!lead->degree && !term->degree)
            times.coefficient = (int64_t)(lead->coefficient <= LONGEST_TUPLE_BYTES ? floor : round)(
                (double)term->coefficient / (double)lead->coefficient);
        else if (!term_divide(term, lead, &times))
            continue;
        taken = poly_add(taken, poly_term(arena, &times));
        *offset = poly_sub(*offset, poly_mul(poly_term(arena, &times), stride));
        /* A stride of several terms changes the lesser ones too. */
        t = stride->count > 1 && !arena->overflowed ? (*offset)->count : t;
    }
    return taken;
}

static const struct polynomial *extreme(struct census *census, const struct polynomial *a,
                                        const struct polynomial *b, int sign)
{
    return a && census_decide(census, polynomial_scale(polynomial_sub(a, b), sign)) ? a : b;
}

/* Any one bound is valid, so choosing the tightest needs no condition. */
static const struct polynomial *tightest(struct census *census, struct polys bounds, int sign)
{
    const struct poly *best = NULL;
    FOR_EACH (bound, bounds)
        if (!poly_varies(*bound) &&
            (!best || sign * poly_estimate(*bound) > sign * poly_estimate(best)))
            best = *bound;
    return best ? census_invariant(census, best) : NULL;
}

/* The most by which the values differ, over all the reads; null if that is unknown. */
static const struct polynomial *spread(struct census *census, struct touches reads,
                                       const struct poly *const *values)
{
    const struct polynomial *least = NULL, *most = NULL;
    for (int r = 0; r < reads.count; r++) {
        struct arena *arena = values[r]->arena;
        const struct statement *statement = reads.at[r].by->statement;
        const struct polynomial *lower, *upper;
        if (poly_varies(values[r])) {
            struct bounds bounds = bounds_of(statement_domain(arena, statement), values[r],
                                             statement_counters(arena, statement));
            /* A test of the value itself, which projection may miss if it has strides. */
            FOR_EACH (condition, statement->conditions) {
                PUSH(arena, bounds.lower, poly_sub(values[r], *condition));
                PUSH(arena, bounds.upper, poly_offset(poly_add(values[r], *condition), 1));
            }
            lower = tightest(census, bounds.lower, 1);
            upper = tightest(census, bounds.upper, -1);
        } else {
            lower = census_invariant(census, values[r]);
            upper = polynomial_offset(lower, 1);
        }
        if (!lower || !upper)
            return NULL;
        least = extreme(census, least, lower, -1);
        most = extreme(census, most, upper, 1);
    }
    return polynomial_offset(polynomial_sub(most, least), -1);
}

/* Fills in values[s][r] for each stride and read.  Returns the first stride that the dimensions
   below it may reach, or the count of strides. */
static int try_strides(struct census *census, struct touches reads,
                       const struct poly *const *offsets, struct polys strides,
                       const struct poly **values)
{
    for (int r = 0; r < reads.count; r++) {
        values[r] = offsets[r];
        for (int s = strides.count - 1; s > 0; s--)
            values[s * reads.count + r] = take_strides(&values[r], strides.at[s]);
    }
    const struct polynomial *reach = polynomial_integer(&census->algebra, 0);
    for (int s = 1; s < strides.count; s++) {
        const struct polynomial *width = spread(census, reads, &values[(s - 1) * reads.count]);
        if (!width)
            return s;
        reach = polynomial_add(reach,
                               polynomial_mul(width, census_invariant(census, strides.at[s - 1])));
        const struct polynomial *room =
            polynomial_offset(polynomial_sub(census_invariant(census, strides.at[s]), reach), -1);
        if (polynomial_sign(room) < 0)
            return s;
        census_decide(census, room);
    }
    return strides.count;
}

static void split_offsets(struct census *census, struct touches reads,
                          const struct poly *const *offsets)
{
    struct arena *arena = offsets[0]->arena;
    struct polys strides = {0};
    PUSH(arena, strides, poly_constant(arena, 1));
    for (int r = 0; r < reads.count; r++)
        collect_strides(offsets[r], &strides);
    add_common_factors(arena, &strides);
    qsort(strides.at, (size_t)strides.count, sizeof *strides.at, compare_strides);
    const struct poly **values = NEW_ARRAY(arena, const struct poly *, strides.count *reads.count);
    for (int bad; (bad = try_strides(census, reads, offsets, strides, values)) < strides.count;)
        for (strides.count--; bad < strides.count; bad++)
            strides.at[bad] = strides.at[bad + 1];
    for (int s = 0; s < strides.count; s++) {
        const struct poly *const *row = &values[s * reads.count];
        bool tells_apart = false;
        for (int r = 0; r < reads.count; r++)
            tells_apart |= poly_varies(row[r]) || !poly_equal(row[r], row[0]);
        for (int r = 0; tells_apart && r < reads.count; r++)
            PUSH(arena, reads.at[r].subscripts, row[r]);
    }
}

bool split_addresses(struct census *census, struct touches reads)
{
    struct arena *arena = reads.at->address->arena;
    struct polys *offsets = NEW_ARRAY(arena, struct polys, reads.count);
    bool is_exact = true;
    int levels = 0;
    for (int r = 0; r < reads.count; r++) {
        reads.at[r].subscripts.count = 0;
        is_exact &= collect_offsets(reads.at[r].address, &offsets[r]);
        levels = offsets[r].count > levels ? offsets[r].count : levels;
    }
    /* A read with fewer levels has -1 for the rest, which keeps it apart from the others. */
    for (int level = 0; level < levels; level++) {
        const struct poly **column = NEW_ARRAY(arena, const struct poly *, reads.count);
        for (int r = 0; r < reads.count; r++) {
            column[r] = level < offsets[r].count ? offsets[r].at[level] : poly_constant(arena, -1);
            is_exact &= level < offsets[r].count;
        }
        split_offsets(census, reads, column);
    }
    return is_exact;
}
