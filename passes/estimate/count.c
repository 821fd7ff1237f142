#include "passes/estimate/count.h"

#include "passes/estimate/traffic.h"

#include <math.h>

enum { MAX_STATEMENTS = 1000, MAX_EXPRESSION_SIZE = 10000 };

bool always_reads(const struct expr *expr, const struct access *access)
{
    if (!expr)
        return false;
    if (expr->kind == EXPR_READ)
        return access_equal(expr->access, access);
    if (expr->kind == EXPR_OP && expr->op == OP_SELECT)
        return always_reads(expr->operand[0], access) ||
               (always_reads(expr->operand[1], access) && always_reads(expr->operand[2], access));
    for (int i = 0; i < expr->arity; i++)
        if (always_reads(expr->operand[i], access))
            return true;
    return false;
}

static bool holds_data(const struct expr *expr)
{
    bool found = expr->kind == EXPR_READ || scalar_is_float(expr->type);
    for (int i = 0; !found && i < expr->arity; i++)
        found = holds_data(expr->operand[i]);
    return found;
}

static int flops_of(const struct expr *expr)
{
    if (expr->kind != EXPR_OP || !holds_data(expr))
        return 0;
    enum op op = expr->op;
    return op == OP_FMA ? 2 : op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_DIV;
}

static void add_operations(struct operations *sum, struct operations more)
{
    sum->flops += more.flops;
    sum->special_calls += more.special_calls;
    sum->others += more.others;
    sum->additions += more.additions;
    sum->depends_on_data |= more.depends_on_data;
}

static bool is_among(struct exprs exprs, const struct expr *expr)
{
    FOR_EACH (other, exprs)
        if (*other == expr || (expr->written && (*other)->written == expr->written))
            return true;
    return false;
}

/* A value that is used twice is worked out once.  A select takes one arm. */
static struct operations operations_of(struct arena *arena, const struct expr *expr,
                                       struct exprs *seen)
{
    struct operations sum = {0};
    if (!expr || (expr->kind != EXPR_OP && expr->kind != EXPR_CALL) || is_among(*seen, expr))
        return sum;
    PUSH(arena, *seen, expr);
    sum.flops = flops_of(expr);
    sum.additions = sum.flops && expr->op != OP_MUL && expr->op != OP_DIV;
    sum.special_calls = expr->kind == EXPR_CALL || expr->op == OP_SQRT;
    sum.others = !sum.flops && !sum.special_calls;
    bool is_select = expr->kind == EXPR_OP && expr->op == OP_SELECT;
    for (int i = 0; i < (is_select ? 1 : expr->arity); i++)
        add_operations(&sum, operations_of(arena, expr->operand[i], seen));
    if (!is_select)
        return sum;
    struct operations arm[2];
    for (int i = 0; i < 2; i++) {
        int before = seen->count;
        arm[i] = operations_of(arena, expr->operand[i + 1], seen);
        seen->count = before;
    }
    arm[0].depends_on_data |= arm[1].depends_on_data || arm[0].flops != arm[1].flops ||
                              arm[0].special_calls != arm[1].special_calls;
    arm[0].additions = arm[arm[1].flops > arm[0].flops].additions;
    arm[0].flops = (int)fmax(arm[0].flops, arm[1].flops);
    arm[0].special_calls = (int)fmax(arm[0].special_calls, arm[1].special_calls);
    arm[0].others += arm[1].others;
    add_operations(&sum, arm[0]);
    return sum;
}

struct operations statement_operations(struct arena *arena, const struct statement *statement,
                                       struct exprs *seen)
{
    struct operations sum = operations_of(arena, statement->predicate, seen);
    int before = seen->count;
    struct operations guarded = operations_of(arena, statement->value, seen);
    if (statement->predicate) {
        guarded.depends_on_data |= guarded.flops || guarded.special_calls;
        seen->count = before;
    }
    add_operations(&sum, guarded);
    return sum;
}

/* Integers are rated by the width that they are read at; a sum is usually wider. */
static enum element statement_element(struct arena *arena, const struct statement *statement)
{
    enum scalar type = statement->value->type;
    struct accesses reads = statement_reads(arena, statement);
    FOR_EACH (read, reads)
        if (!scalar_is_float(type) && (scalar_is_float((*read)->tensor->type) ||
                                       scalar_bytes((*read)->tensor->type) < scalar_bytes(type)))
            type = (*read)->tensor->type;
    return element_of_width(scalar_bytes(type), scalar_is_float(type));
}

static bool same_instances(const struct statement *a, const struct statement *b)
{
    if (a->depth != b->depth || statements_common_depth(a, b) != a->depth ||
        a->conditions.count != b->conditions.count)
        return false;
    for (int c = 0; c < a->conditions.count; c++)
        if (!poly_equal(a->conditions.at[c], b->conditions.at[c]))
            return false;
    return true;
}

static struct count count_of(struct census *census, struct tally tally, enum accuracy accuracy)
{
    if (accuracy == COUNT_UNKNOWN)
        return (struct count){.value.real = NAN};
    const struct formula *formula = tally_formula(tally);
    return (struct count){
        accuracy, formula,
        formula_evaluate(census->algebra.formulas, formula, census->algebra.sizes)};
}

struct arithmetic {
    struct tally flops, special_calls;
    enum accuracy accuracy;
    double additions, weight[ELEMENT_COUNT];
    enum element element;
    struct exprs moved; /* counted already, where they are written */
};

/* Returns the values that the last of them has seen. */
static struct exprs add_arithmetic(struct census *census, struct instances_list statements,
                                   struct arithmetic *sum)
{
    struct arena *arena = census->algebra.arena;
    struct tally runs = tally_zero(census);
    struct exprs seen = sum->moved;
    FOR_EACH (next, statements) {
        if (next == statements.at || next->is_part || next[-1].is_part ||
            !same_instances(next[-1].statement, next->statement)) {
            seen.count = sum->moved.count;
            census_begin(census);
            runs = census_count(census, isl_set_copy(next->set));
            sum->accuracy = census_end(census) ? sum->accuracy : COUNT_UNKNOWN;
        }
        if (!sum->accuracy)
            break;
        struct operations each = statement_operations(arena, next->statement, &seen);
        sum->flops = tally_add(sum->flops, runs, each.flops);
        sum->special_calls = tally_add(sum->special_calls, runs, each.special_calls);
        if (each.depends_on_data || (!next->is_exact && each.flops + each.special_calls))
            sum->accuracy = COUNT_AT_MOST;
        const struct polynomial *value = polynomial_value(runs.expanded);
        double times = value->count ? mpq_get_d(value->at->coefficient) : 0;
        enum element element = statement_element(arena, next->statement);
        sum->additions += each.additions * times;
        sum->weight[element] += (each.flops + 0.01) * fmax(times, 1);
        if (sum->weight[element] > sum->weight[sum->element])
            sum->element = element;
    }
    return seen;
}

static void free_instances(struct instances_list statements)
{
    FOR_EACH (instances, statements)
        isl_set_free(instances->set);
}

/* After `t = a * b`, a region has `y[j] += (a * b) * x[j]`, but that product is not in the loop. */
static void add_moved_arithmetic(struct census *census, const struct statement *user,
                                 const struct expr *expr, struct arithmetic *sum)
{
    if (!expr || !sum->accuracy || is_among(sum->moved, expr))
        return;
    for (int o = 0; o < expr->arity; o++)
        add_moved_arithmetic(census, user, expr->operand[o], sum);
    const struct written_op *written = expr->written;
    if (!written || !written->is_moved || written->depth > user->depth ||
        written->conditions > user->conditions.count || !holds_data(expr))
        return;
    struct statement *home = CLONE(census->algebra.formulas, struct statement, user);
    home->depth = written->depth;
    home->conditions.count = home->conditions.capacity = written->conditions;
    home->predicate = NULL;
    home->value = expr;
    const struct statement *alone = home;
    struct instances_list parts = find_instances(census, (struct statements){&alone, 1, 1});
    sum->moved = add_arithmetic(census, parts, sum);
    PUSH(census->algebra.arena, sum->moved, expr);
    free_instances(parts);
}

static void count_arithmetic(struct census *census, const struct region *region,
                             struct instances_list statements, struct counts *counts)
{
    struct arithmetic sum = {tally_zero(census), tally_zero(census), .accuracy = COUNT_EXACT};
    FOR_EACH (statement, region->statements) {
        add_moved_arithmetic(census, *statement, (*statement)->predicate, &sum);
        add_moved_arithmetic(census, *statement, (*statement)->value, &sum);
    }
    add_arithmetic(census, statements, &sum);
    counts->element = sum.element;
    counts->flops = count_of(census, sum.flops, sum.accuracy);
    if (counts->flops.value.real > 0)
        counts->additions = sum.additions / counts->flops.value.real;
    counts->special_calls = count_of(census, sum.special_calls, sum.accuracy);
}

static void count_bytes(struct census *census, const struct region *region,
                        struct instances_list statements, struct counts *counts)
{
    struct traffic in, out;
    count_traffic(census, &region->site, statements, &in, &out);
    counts->bytes_in = count_of(census, in.bytes, in.accuracy);
    counts->bytes_out = count_of(census, out.bytes, out.accuracy);
    counts->bytes = count_of(census, tally_add(in.bytes, out.bytes, 1),
                             !in.accuracy || !out.accuracy ? COUNT_UNKNOWN
                             : in.accuracy == out.accuracy ? in.accuracy
                                                           : COUNT_AT_MOST);
}

bool region_is_within(const struct region *region, int most_statements, int most_expression_size)
{
    FOR_EACH (statement, region->statements)
        if ((*statement)->value->size > most_expression_size ||
            ((*statement)->predicate && (*statement)->predicate->size > most_expression_size))
            return false;
    return region->statements.count <= most_statements;
}

struct counts counts_unknown(void)
{
    struct count unknown = {.value.real = NAN};
    return (struct counts){.flops = unknown,
                           .special_calls = unknown,
                           .bytes = unknown,
                           .bytes_in = unknown,
                           .bytes_out = unknown};
}

struct counts count_region(struct arena *arena, const struct region *region)
{
    struct counts counts = counts_unknown();
    if (!region_is_within(region, MAX_STATEMENTS, MAX_EXPRESSION_SIZE))
        return counts;
    bool had_overflowed = arena->overflowed;
    struct census census;
    census_open(&census, arena);
    struct instances_list statements = find_instances(&census, region->statements);
    count_arithmetic(&census, region, statements, &counts);
    counts.flops_hold_when = census_conditions(&census);
    count_bytes(&census, region, statements, &counts);
    counts.holds_when = census_conditions(&census);
    counts.sizes = census.algebra.sizes;
    free_instances(statements);
    census_close(&census);
    if (arena->overflowed && !had_overflowed)
        counts.bytes = counts.bytes_in = counts.bytes_out = counts_unknown().bytes;
    arena->overflowed = had_overflowed;
    return counts;
}
