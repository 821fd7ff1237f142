/* Splits a loop at the one step that a test leaves out.

       for (j = 0; j < n; j++)                 for (j = 0; j < i; j++)     force += pull(i, j);
           if (j != i) force += pull(i, j);    for (j = i + 1; j < n; j++) force += pull(i, j);

   The steps keep their order, and the bounds tell the dependence analysis what the test could not.
 */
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

/* The difference that a test holds to be nonzero, or null.  In `(char)i != (char)j` there is none.
 */
static const struct poly *tested_gap(const struct statement *statement, const struct expr *test)
{
    bool is_negated = test->kind == EXPR_OP && test->op == OP_NOT;
    test = is_negated ? test->operand[0] : test;
    if (test->kind != EXPR_OP || test->op != (is_negated ? OP_EQ : OP_NE) ||
        test->operand[0]->kind != EXPR_INDEX || test->operand[1]->kind != EXPR_INDEX)
        return NULL;
    const struct poly *gap = poly_sub(test->operand[0]->index, test->operand[1]->index);
    enum scalar type = test->operand[0]->type;
    if (type == SCALAR_BOOL || scalar_is_float(type))
        return NULL;
    struct range range = bounds_range(position_bounds(statement, gap));
    bool is_plain =
        poly_as_symbol(test->operand[0]->index) && poly_as_symbol(test->operand[1]->index);
    bool cannot_wrap = (scalar_bytes(type) == 8 && is_plain) ||
                       (range.lower && range.upper &&
                        fmax(reach_of(range.lower, -1), reach_of(range.upper, 1) - 1) <
                            ldexp(1, 8 * scalar_bytes(type)));
    return cannot_wrap ? gap : NULL;
}

static const struct access *to_copy(const struct access *access, void *copy)
{
    struct access *moved = CLONE(access->subscript[0]->arena, struct access, access);
    moved->tensor = copy;
    return moved;
}

static bool is_of_one_step(const struct tensor *tensor, int depth)
{
    return tensor->storage == STORAGE_PRIVATE && tensor->scope_rank > depth;
}

/* With counters of its own from `depth` in, and its own private tensors. */
static struct statements copy_loop(struct arena *arena, struct statements body, int depth)
{
    for (int s = 0; s < body.count; s++)
        for (int d = s ? statements_common_depth(body.at[s - 1], body.at[s]) : depth;
             d < body.at[s]->depth; d++) {
            struct loop *loop = CLONE(arena, struct loop, body.at[s]->loop[d]);
            const struct symbol *old = loop->counter;
            loop->counter = symbol_new(arena, SYMBOL_COUNTER, old->name);
            loop->counter->type = old->type;
            struct statements inside = {body.at + s, loop_end(body, s, d) - s, 0};
            FOR_EACH (statement, inside) {
                struct statement *moved = CLONE(arena, struct statement, *statement);
                moved->loop[d] = loop;
                *statement = moved;
            }
            inside = statements_substitute(inside, old, poly_symbol(arena, loop->counter));
            for (int i = 0; i < inside.count; i++) {
                for (int outer = 0; outer < d; outer++)
                    ((struct statement *)inside.at[i])->loop[outer] = body.at[s + i]->loop[outer];
                body.at[s + i] = inside.at[i];
            }
        }
    struct tensors copies = {0};
    FOR_EACH (writer, body) {
        const struct tensor *tensor = (*writer)->write->tensor;
        if (!is_of_one_step(tensor, depth) || tensors_hold(copies, tensor))
            continue;
        PUSH(arena, copies, CLONE(arena, struct tensor, tensor));
        FOR_EACH (user, body)
            *user = statement_redirect(arena, *user, tensor, to_copy, copies.at[copies.count - 1]);
    }
    return body;
}

struct cut {
    struct arena *arena;
    const struct expr *test;
    int first, end, depth;    /* the loop */
    const struct poly *point; /* the step that fails the test */
};

/* What is left of a predicate that begins with the test; the predicate itself if it does not. */
static const struct expr *after_test(const struct cut *cut, const struct expr *predicate)
{
    if (!predicate || expr_equal(predicate, cut->test))
        return NULL;
    if (predicate->kind != EXPR_OP || predicate->op != OP_AND)
        return predicate;
    const struct expr *left = after_test(cut, predicate->operand[0]);
    return left == predicate->operand[0] ? predicate
           : left ? expr_op(cut->arena, OP_AND, SCALAR_BOOL, left, predicate->operand[1], NULL)
                  : predicate->operand[1];
}

static bool is_tested(const struct cut *cut, const struct statement *statement)
{
    return after_test(cut, statement->predicate) != statement->predicate;
}

/* As `t` would in `y = j != i ? t : 0`, at the step that does not set it. */
static bool leaves_unset(const struct cut *cut, struct statements all)
{
    for (int writer = cut->first; writer < cut->end; writer++)
        for (int s = cut->first; s < cut->end; s++)
            if (is_tested(cut, all.at[writer]) && !is_tested(cut, all.at[s]) &&
                is_of_one_step(all.at[writer]->write->tensor, cut->depth) &&
                statement_touches(all.at[s], all.at[writer]->write->tensor))
                return true;
    return false;
}

static bool find_cut(struct statements all, int s, struct cut *cut)
{
    const struct statement *statement = all.at[s];
    cut->test = statement->predicate;
    while (cut->test && cut->test->kind == EXPR_OP && cut->test->op == OP_AND)
        cut->test = cut->test->operand[0];
    const struct poly *gap = cut->test ? tested_gap(statement, cut->test) : NULL;
    cut->depth = statement->depth - 1;
    while (gap && cut->depth >= 0 && !poly_uses(gap, statement->loop[cut->depth]->counter))
        cut->depth--;
    const struct symbol *counter =
        gap && cut->depth >= 0 ? statement->loop[cut->depth]->counter : NULL;
    int direction = counter ? bound_direction(gap, counter) : 0;
    if (!direction || !poly_is(poly_coefficient(gap, counter), direction))
        return false;
    cut->point = bound_from(poly_scale(gap, direction), counter);
    cut->first = loop_start(all, s, cut->depth);
    cut->end = loop_end(all, s, cut->depth);
    return cut->end - cut->first <= MOST_STATEMENTS && !leaves_unset(cut, all);
}

/* `side` is -1 for the steps before the point, 0 for that step and 1 for those after it. */
static struct statements piece_of(const struct cut *cut, struct statements all, int side)
{
    struct statements piece = {0};
    struct loop *loop = CLONE(cut->arena, struct loop, all.at[cut->first]->loop[cut->depth]);
    loop->lower.capacity = loop->upper.capacity = 0;
    if (side >= 0)
        PUSH(cut->arena, loop->lower, poly_offset(cut->point, side));
    if (side <= 0)
        PUSH(cut->arena, loop->upper, poly_offset(cut->point, side + 1));
    for (int s = cut->first; s < cut->end; s++) {
        struct statement *statement = CLONE(cut->arena, struct statement, all.at[s]);
        statement->loop[cut->depth] = loop;
        statement->predicate = after_test(cut, statement->predicate);
        if (side || !is_tested(cut, all.at[s]))
            PUSH(cut->arena, piece, statement);
    }
    return copy_loop(cut->arena, piece, cut->depth);
}

struct statements split_at_skipped_step(struct arena *arena, struct statements all)
{
    struct cut cut = {.arena = arena};
    struct statements split = {0};
    int tester = 0;
    while (tester < all.count && !find_cut(all, tester, &cut))
        tester++;
    for (int s = 0; s < all.count && tester < all.count; s++) {
        for (int side = -1; side <= 1 && s == cut.first; side++) {
            struct statements piece = piece_of(&cut, all, side);
            FOR_EACH (statement, piece)
                PUSH(arena, split, *statement);
        }
        if (s < cut.first || s >= cut.end)
            PUSH(arena, split, all.at[s]);
    }
    return split;
}
