/* Splits a loop at the one step that a test sets apart.

       for (j = 0; j < n; j++)                 for (j = 0; j < i; j++)     force += pull(i, j);
           if (j != i) force += pull(i, j);    for (j = i + 1; j < n; j++) force += pull(i, j);

   The steps keep their order, and the bounds tell the dependence analysis what the test could not.
 */
#include "passes/plan/copies.h"
#include "passes/plan/tile.h"
#include "passes/plan/versions.h"

#include <math.h>

enum { MOST_STATEMENTS = 24 };

/* The greatest value of `sign` times a linear polynomial, going by the types of its symbols. */
static double reach_of(const struct poly *poly, int sign)
{
    double sum = 0;
    FOR_EACH (term, *poly) {
        const struct symbol *symbol = term->degree ? term->factor[0] : NULL;
        double factor = sign * (double)term->coefficient, least = 1, most = 1;
        if (term->degree > 1 ||
            (symbol && symbol->kind != SYMBOL_ARGUMENT && symbol->kind != SYMBOL_LOADED))
            return INFINITY;
        if (symbol) {
            double values = ldexp(1, 8 * scalar_bytes(symbol->type));
            least = scalar_is_signed(symbol->type) ? -values / 2 : 0;
            most = least + values - 1;
        }
        sum += fmax(factor * least, factor * most);
    }
    return sum;
}

static bool is_equality(const struct expr *test)
{
    return test->kind == EXPR_OP && (test->op == OP_EQ || test->op == OP_NE);
}

/* Whether its operands are equal only where their polynomials are, unlike `(char)i == (char)j`. */
static bool is_exact_test(struct statement loops, const struct expr *test, const struct poly *gap)
{
    int bytes = scalar_bytes(test->operand[0]->type);
    if (bytes == 8 && poly_as_symbol(test->operand[0]->index) &&
        poly_as_symbol(test->operand[1]->index))
        return true;
    loops.conditions = (struct polys){0};
    struct range range = bounds_range(position_bounds(&loops, gap));
    return range.lower && range.upper &&
           fmax(reach_of(range.lower, -1), reach_of(range.upper, 1) - 1) < ldexp(1, 8 * bytes);
}

struct cut {
    struct arena *arena;
    const struct expr *test;  /* an equality, or its opposite */
    int first, end, depth;    /* the loop */
    const struct poly *point; /* the step where the two are equal */
    bool skips; /* some piece lacks a statement; a mere choice of values is not worth the code */
    int side;   /* of a piece: -1 for the steps before that, 0 for it and 1 for those after */
};

static bool cuts_at(struct statements all, int s, const struct expr *test, struct cut *cut)
{
    const struct statement *statement = all.at[s];
    if (!is_equality(test) || test->operand[0]->kind != EXPR_INDEX ||
        test->operand[1]->kind != EXPR_INDEX || test->operand[0]->type == SCALAR_BOOL ||
        scalar_is_float(test->operand[0]->type))
        return false;
    const struct poly *gap = poly_sub(test->operand[0]->index, test->operand[1]->index);
    cut->depth = statement->depth - 1;
    while (cut->depth >= 0 && !poly_uses(gap, statement->loop[cut->depth]->counter))
        cut->depth--;
    const struct symbol *counter = cut->depth >= 0 ? statement->loop[cut->depth]->counter : NULL;
    int direction = counter ? bound_direction(gap, counter) : 0;
    struct statement loops = *statement;
    loops.depth = cut->depth + 1;
    if (!direction || !poly_is(poly_coefficient(gap, counter), direction) ||
        !is_exact_test(loops, test, gap))
        return false;
    cut->test = test;
    cut->point = bound_from(poly_scale(gap, direction), counter);
    cut->first = loop_start(all, s, cut->depth);
    cut->end = loop_end(all, s, cut->depth);
    return cut->end - cut->first <= MOST_STATEMENTS;
}

static bool find_cut(struct statements all, int s, const struct expr *expr, struct cut *cut)
{
    bool is_found = expr && cuts_at(all, s, expr, cut);
    for (int o = 0; expr && o < expr->arity && !is_found; o++)
        is_found = find_cut(all, s, expr->operand[o], cut);
    return is_found;
}

static bool is_flag(const struct expr *expr, bool value)
{
    return expr && expr->kind == EXPR_CONSTANT && expr->type == SCALAR_BOOL &&
           !expr->constant.integer == !value;
}

/* With the test's outcome in the piece, and what follows from that. */
static const struct expr *decided(const struct expr *expr, void *context)
{
    const struct cut *cut = context;
    if (expr->kind != EXPR_OP)
        return NULL;
    if (is_equality(expr) && expr_equal(expr->operand[0], cut->test->operand[0]) &&
        expr_equal(expr->operand[1], cut->test->operand[1]))
        return expr_integer(cut->arena, SCALAR_BOOL, (expr->op == OP_EQ) == !cut->side);
    if (expr->operand[0]->type != SCALAR_BOOL ||
        (expr->op != OP_SELECT && expr->op != OP_NOT && expr->op != OP_AND && expr->op != OP_OR))
        return NULL;
    const struct expr *first = expr_rewrite(cut->arena, expr->operand[0], decided, context);
    if (first->kind != EXPR_CONSTANT)
        return NULL;
    bool holds = is_flag(first, true);
    if (expr->op == OP_NOT)
        return expr_integer(cut->arena, SCALAR_BOOL, !holds);
    if (expr->op != OP_SELECT && holds == (expr->op == OP_OR))
        return statement_errno_values(&(struct statement){.value = expr}) ? NULL : first;
    return expr_rewrite(cut->arena, expr->operand[expr->op == OP_SELECT && !holds ? 2 : 1], decided,
                        context);
}

static struct statements piece_of(struct cut *cut, struct statements all)
{
    struct statements piece = {0};
    struct loop *loop = CLONE(cut->arena, struct loop, all.at[cut->first]->loop[cut->depth]);
    loop->lower.capacity = loop->upper.capacity = 0;
    if (cut->side >= 0)
        PUSH(cut->arena, loop->lower, poly_offset(cut->point, cut->side));
    if (cut->side <= 0)
        PUSH(cut->arena, loop->upper, poly_offset(cut->point, cut->side + 1));
    for (int s = cut->first; s < cut->end; s++) {
        struct statement *statement = CLONE(cut->arena, struct statement, all.at[s]);
        statement->loop[cut->depth] = loop;
        statement->predicate = expr_rewrite(cut->arena, statement->predicate, decided, cut);
        statement->value = expr_rewrite(cut->arena, statement->value, decided, cut);
        if (is_flag(statement->predicate, true))
            statement->predicate = NULL;
        bool keeps_value = !statement->predicate && statement->value->kind == EXPR_READ &&
                           !statement->write->address &&
                           access_equal(statement->value->access, statement->write);
        if (!is_flag(statement->predicate, false) && !keeps_value)
            PUSH(cut->arena, piece, statement);
        else
            cut->skips = true;
    }
    return piece;
}

/* As `y = x > 0 ? t : 0` would, where only a step that is left out sets `t`. */
static bool reads_unset(struct arena *arena, struct statements piece, int depth)
{
    FOR_EACH (statement, piece) {
        struct accesses reads = statement_reads(arena, *statement);
        FOR_EACH (read, reads) {
            bool is_set = !is_of_one_step((*read)->tensor, depth);
            FOR_EACH (writer, piece)
                is_set |= (*writer)->write->tensor == (*read)->tensor;
            if (!is_set)
                return true;
        }
    }
    return false;
}

struct statements split_at_skipped_step(const struct planner *planner, struct statements all)
{
    struct arena *arena = planner->arena;
    struct cut cut = {.arena = arena};
    struct statements split = {0};
    int tester = 0;
    while (tester < all.count && !find_cut(all, tester, all.at[tester]->predicate, &cut) &&
           !find_cut(all, tester, all.at[tester]->value, &cut))
        tester++;
    if (tester == all.count)
        return split;
    for (cut.side = -1; cut.side <= 1; cut.side++) {
        struct statements piece = piece_of(&cut, all);
        struct statement loops = piece.count ? *piece.at[0] : (struct statement){0};
        loops.depth = cut.depth + 1;
        loops.conditions = (struct polys){0};
        if (!piece.count ||
            system_is_empty(system_new(planner->solver, &loops, planner->region->known)))
            continue;
        if (reads_unset(arena, piece, cut.depth))
            return (struct statements){0};
        piece = copy_loop(arena, piece, cut.depth);
        copy_tensors(arena, piece, cut.depth, 0);
        FOR_EACH (statement, piece)
            PUSH(arena, split, *statement);
    }
    return cut.skips ? statements_splice(arena, all, cut.first, cut.end, split)
                     : (struct statements){0};
}
