/* The instances of each statement.  One that chooses by its counters, as in `i < n ? x[i] : 0`,
   becomes a statement for each arm, so that it is still counted exactly. */
#include "passes/estimate/meaning.h"
#include "passes/estimate/traffic.h"

#include "passes/analyse/bounds.h"
#include "passes/raise/algebra.h"

enum { MOST_SPLITS = 4 }; /* in a row */

struct splitter {
    struct census *census;
    struct arena *arena;
    struct instances_list list;
};

/* A test of sizes alone is a flag, which an assumed value cannot settle. */
static bool is_decided_by_sizes(const struct poly *poly)
{
    struct symbols symbols = {0};
    poly_collect_symbols(poly, &symbols);
    FOR_EACH (symbol, symbols)
        if ((*symbol)->is_address || (!(*symbol)->right && (*symbol)->size_origin <= SIZE_ASSUMED))
            return poly_varies(poly);
    return true;
}

/* The constraints, each >= 0, of a comparison of indices other than `!=`; none if it is not one.
   Unsigned, a negative value is a large one. */
static struct polys comparison_constraints(struct arena *arena, const struct expr *test, enum op op)
{
    struct polys constraints = {0};
    bool is_reversed = op == OP_GT || op == OP_GE;
    const struct poly *less = expr_as_poly(arena, test->operand[is_reversed]);
    const struct poly *more = expr_as_poly(arena, test->operand[!is_reversed]);
    if (!less || !more || !is_decided_by_sizes(poly_sub(more, less)) || !census_can_take(less) ||
        !census_can_take(more))
        return constraints;
    PUSH(arena, constraints, poly_offset(poly_sub(more, less), -(op == OP_LT || op == OP_GT)));
    if (op == OP_EQ)
        PUSH(arena, constraints, poly_sub(less, more));
    else if (!scalar_is_signed(test->operand[0]->type) && poly_varies(less))
        PUSH(arena, constraints, less);
    return constraints;
}

/* Where the test holds; null if data have a say.  `implied` gains constraints that hold there. */
static isl_set *truth(struct splitter *s, const struct instances *of, const struct expr *test,
                      struct polys *implied)
{
    if (test->kind != EXPR_OP || test->type != SCALAR_BOOL)
        return NULL;
    enum op op = test->op;
    struct polys ignored = {0};
    if (op == OP_AND || op == OP_OR) {
        isl_set *left = truth(s, of, test->operand[0], op == OP_AND ? implied : &ignored);
        isl_set *right = truth(s, of, test->operand[1], op == OP_AND ? implied : &ignored);
        return op == OP_AND ? isl_set_intersect(left, right) : isl_set_union(left, right);
    }
    if (op == OP_NOT)
        return isl_set_subtract(isl_set_copy(of->set), truth(s, of, test->operand[0], &ignored));
    if (op < OP_LT || op > OP_NE)
        return NULL;
    struct polys constraints = comparison_constraints(s->arena, test, op == OP_NE ? OP_EQ : op);
    if (!constraints.count)
        return NULL;
    isl_set *set = census_constrain(s->census, of->statement, isl_set_copy(of->set), constraints);
    if (op == OP_NE)
        return isl_set_subtract(isl_set_copy(of->set), set);
    *implied = polys_join(s->arena, *implied, constraints);
    return set;
}

struct choice {
    const struct expr *select;
    int arm;
    isl_set *set;
    struct polys implied;
};

static bool find_choice(struct splitter *s, const struct instances *of, const struct expr *expr,
                        struct choice *choice)
{
    if (expr->kind == EXPR_OP && expr->op == OP_SELECT) {
        *choice = (struct choice){.select = expr};
        if ((choice->set = truth(s, of, expr->operand[0], &choice->implied)))
            return true;
    }
    for (int i = 0; i < expr->arity; i++)
        if (find_choice(s, of, expr->operand[i], choice))
            return true;
    return false;
}

static const struct expr *take_arm(const struct expr *expr, void *context)
{
    const struct choice *choice = context;
    return expr == choice->select ? expr->operand[choice->arm] : NULL;
}

/* Takes the set. */
static void add_instances(struct splitter *s, struct instances instances, int splits_left)
{
    const struct statement *statement = instances.statement;
    struct choice choice;
    if (!splits_left || !find_choice(s, &instances, statement->value, &choice)) {
        PUSH(s->census->algebra.arena, s->list, instances);
        return;
    }
    isl_set *sets[] = {choice.set, isl_set_subtract(instances.set, isl_set_copy(choice.set))};
    for (choice.arm = 1; choice.arm <= 2; choice.arm++) {
        struct statement *part = CLONE(s->arena, struct statement, statement);
        part->value = expr_rewrite(s->arena, statement->value, take_arm, &choice);
        if (choice.arm == 1)
            part->conditions = polys_join(s->arena, part->conditions, choice.implied);
        add_instances(s,
                      (struct instances){part, isl_set_coalesce(sets[choice.arm - 1]),
                                         instances.is_exact, true},
                      splits_left - 1);
    }
}

struct instances_list find_instances(struct census *census, struct statements statements)
{
    struct splitter s = {census, census->algebra.formulas, {0}};
    FOR_EACH (each, statements) {
        struct statement *statement = CLONE(s.arena, struct statement, *each);
        struct instances instances = {statement, NULL, true, false};
        int first = s.list.count;
        census_begin(census);
        instances.set = census_domain(census, statement, &instances.is_exact);
        struct polys implied = statement->conditions;
        isl_set *guarded =
            statement->predicate ? truth(&s, &instances, statement->predicate, &implied) : NULL;
        if (guarded) {
            isl_set_free(instances.set);
            instances = (struct instances){statement, guarded, instances.is_exact, true};
            statement->predicate = NULL;
            statement->conditions = implied;
        }
        add_instances(&s, instances, MOST_SPLITS);
        for (bool sufficed = census_end(census); !sufficed && first < s.list.count; first++)
            s.list.at[first].set = isl_set_free(s.list.at[first].set);
    }
    return s.list;
}
