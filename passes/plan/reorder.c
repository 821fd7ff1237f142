/* Sums that run across the lanes of a vector.  That changes their order, so it is for integers,
   and for floating point only where a flag or a clause permits.

   A maximum or minimum needs no permission.  Its order shows only in which zero or NaN it ends on,
   and then the loop runs again as written. */
#include "passes/plan/tile.h"

#include <math.h>

struct trial {
    const struct expr *old, *term;
    double old_value, term_value;
};

/* 1 or 0; -1 unless it only compares the two. */
static int outcome(const struct expr *test, struct trial trial)
{
    if (test->kind != EXPR_OP)
        return -1;
    if (test->op == OP_AND || test->op == OP_OR) {
        int a = outcome(test->operand[0], trial), b = outcome(test->operand[1], trial);
        return a < 0 || b < 0 ? -1 : test->op == OP_AND ? a && b : a || b;
    }
    double x[2];
    for (int o = 0; o < 2; o++) {
        if (!op_is_comparison(test->op) ||
            !(expr_equal(test->operand[o], trial.old) || expr_equal(test->operand[o], trial.term)))
            return -1;
        x[o] = expr_equal(test->operand[o], trial.old) ? trial.old_value : trial.term_value;
    }
    if (isnan(x[0]) || isnan(x[1]))
        return test->op >= OP_NE;
    switch (test->op) {
    case OP_LT:
    case OP_UNLT: return x[0] < x[1];
    case OP_LE:
    case OP_UNLE: return x[0] <= x[1];
    case OP_GT:
    case OP_UNGT: return x[0] > x[1];
    case OP_GE:
    case OP_UNGE: return x[0] >= x[1];
    case OP_EQ: return x[0] == x[1];
    case OP_NE: return x[0] != x[1];
    default: return 0;
    }
}

bool is_exact_extreme(const struct statement *statement, enum op *op)
{
    const struct expr *select = statement->value;
    for (int taken = 0; taken < 2 && select->kind == EXPR_OP && select->op == OP_SELECT; taken++) {
        const struct expr *old = select->operand[1 + taken], *term = select->operand[2 - taken];
        if (!scalar_is_float(select->type) || old->kind != EXPR_READ ||
            !access_equal(old->access, statement->write) ||
            expr_reads(term, statement->write->tensor))
            continue;
        int greater = outcome(select->operand[0], (struct trial){old, term, 1, 2});
        int less = outcome(select->operand[0], (struct trial){old, term, 2, 1});
        *op = greater == taken ? OP_MAX : OP_MIN;
        /* One that takes a NaN starts afresh after it, so its order matters. */
        return greater >= 0 && greater != less &&
               outcome(select->operand[0], (struct trial){old, term, 1, NAN}) != taken;
    }
    return false;
}

/* Whether a second run would find the same operands. */
static bool may_run_again(const struct tile *tile, struct statements body)
{
    for (int s = 0; s < body.count; s++) {
        const struct tensor *written = body.at[s]->write->tensor;
        for (int reader = 0; reader < body.count && !tensors_hold(tile->registers, written);
             reader++) {
            bool is_read = expr_reads(body.at[reader]->value, written) ||
                           expr_reads(body.at[reader]->predicate, written);
            if (is_read && (reader <= s || body.at[s]->predicate))
                return false;
        }
    }
    return true;
}

static bool is_associative(enum op op)
{
    return op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_MIN || op == OP_MAX ||
           op == OP_AND || op == OP_OR || op == OP_XOR;
}

static bool is_lone_sum(const struct fragment *fragment, const struct tile *tile,
                        struct statements body, const struct statement *statement)
{
    const struct tensor *sum = statement->write->tensor;
    enum op op;
    bool is_extreme = is_exact_extreme(statement, &op) && may_run_again(tile, body);
    if (!tensors_hold(tile->registers, sum) || !(is_extreme || accumulated_term(statement, &op)) ||
        !is_associative(op) || sum->type == SCALAR_BOOL || expr_reads(statement->predicate, sum))
        return false;
    FOR_EACH (other, body)
        if (*other != statement && statement_touches(*other, sum))
            return false;
    return is_extreme || !scalar_is_float(sum->type) ||
           statement->loop[statement->depth - 1]->may_reassociate ||
           fragment->planner->region->permissions.reassociate;
}

/* Whether each step writes an element of its own, which no other step touches. */
static bool is_elementwise(struct arena *arena, const struct tile *tile, struct statements body,
                           const struct statement *statement)
{
    const struct symbol *counter = statement->loop[statement->depth - 1]->counter;
    const struct access *write = statement->write;
    if (tensors_hold(tile->registers, write->tensor) ? !access_uses(write, counter)
                                                     : !is_contiguous(arena, write, counter))
        return false;
    FOR_EACH (other, body) {
        struct accesses accesses = statement_accesses(arena, *other);
        FOR_EACH (access, accesses)
            if (access_array(*access) == write->tensor && !access_equal(*access, write))
                return false;
    }
    return true;
}

/* Zero if a call could see its arguments in another order. */
static int widest_type(const struct expr *expr)
{
    int widest = expr ? scalar_bytes(expr->type) : 4;
    if (expr && expr->kind == EXPR_CALL && expr->callee->errno_values)
        return 0;
    for (int o = 0; expr && o < expr->arity && widest; o++) {
        int inner = widest_type(expr->operand[o]);
        widest = !inner || inner > widest ? inner : widest;
    }
    return widest;
}

/* The bytes of a lane, or zero if the loop must keep its order. */
static int lane_bytes(const struct fragment *fragment, const struct tile *tile,
                      struct statements body)
{
    int widest = 4, sums = 0;
    FOR_EACH (statement, body) {
        bool is_sum = is_lone_sum(fragment, tile, body, *statement);
        int in_value = widest_type((*statement)->value);
        int in_predicate = widest_type((*statement)->predicate);
        if ((*statement)->depth != body.at[0]->depth || (*statement)->conditions.count ||
            !in_value || !in_predicate ||
            (!is_sum && !is_elementwise(fragment->planner->arena, tile, body, *statement)))
            return 0;
        sums += is_sum;
        widest = in_value > widest ? in_value : widest;
        widest = in_predicate > widest ? in_predicate : widest;
    }
    return sums ? widest : 0;
}

static bool steps_with_rows(struct arena *arena, const struct tile *tile, const struct loop *loop)
{
    struct polys limits = loop_constraints(arena, loop);
    FOR_EACH (limit, limits)
        if (poly_uses(*limit, tile->row.counter))
            return true;
    return false;
}

void reorder_sums(const struct fragment *fragment, struct tile *tile)
{
    struct arena *arena = fragment->planner->arena;
    struct statements all = tile->statements;
    int widest = 0;
    for (int s = 0; s < all.count; s++) {
        struct statements body = innermost_body(all, s);
        int depth = all.at[s]->depth, bytes = body.count ? lane_bytes(fragment, tile, body) : 0;
        if (!bytes || steps_with_rows(arena, tile, all.at[s]->loop[depth - 1]))
            continue;
        PUSH(arena, tile->reordered, all.at[s]->loop[depth - 1]);
        widest = bytes > widest ? bytes : widest;
    }
    if (widest) {
        tile->lane_bytes = widest;
        tile->reordered_lanes = fragment->planner->target->vector_bytes / widest;
        tile->vectors = tile->row.counter ? 2 : 4;
    }
}
