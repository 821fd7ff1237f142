#include "passes/analyse/system.h"

#include "passes/analyse/bounds.h"

#include <isl/aff.h>
#include <isl/lp.h>
#include <isl/mat.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>
#include <math.h>
#include <string.h>

enum { QUESTIONS = 4000, OPERATIONS_PER_QUESTION = 100000, CELLS_PER_QUESTION = 400 };
enum { ANSWER_BUCKETS = 251 };

struct column {
    struct term monomial;
    enum side side;
};

struct entry {
    int column;
    int64_t coefficient;
};

struct row {
    struct entries LIST(struct entry) entries;
    int64_t constant;
    bool is_equality;
    const struct symbol *defines; /* what it is the first fact about, or null; and on which side */
    enum side side;
};

struct solver *solver_new(struct arena *arena)
{
    struct solver *solver = NEW(arena, struct solver);
    *solver = (struct solver){.arena = arena,
                              .questions_left = QUESTIONS,
                              .answers = NEW_ARRAY(arena, struct answer *, ANSWER_BUCKETS)};
    return solver;
}

void solver_free(struct solver *solver)
{
    if (solver->isl)
        isl_ctx_free(solver->isl);
}

/* A large system counts as several questions. */
static bool may_ask(struct system system)
{
    struct solver *solver = system.solver;
    if (solver->questions_left <= 0)
        return false;
    solver->questions_left -= 1 + system.rows.count * system.columns->count / CELLS_PER_QUESTION;
    if (!solver->isl) {
        solver->isl = isl_ctx_alloc();
        isl_options_set_on_error(solver->isl, ISL_ON_ERROR_CONTINUE);
        isl_ctx_set_max_operations(solver->isl, OPERATIONS_PER_QUESTION);
    }
    isl_ctx_reset_operations(solver->isl);
    return true;
}

static enum side side_of(const struct system *system, const struct term *term, enum side side)
{
    const struct statement *statement = system->statement[side];
    for (int d = 0; statement && d < statement->depth; d++)
        for (int f = 0; f < term->degree; f++)
            if (symbol_uses(term->factor[f], statement->loop[d]->counter))
                return side;
    return SIDE_SHARED;
}

static int column_of(struct system *system, const struct term *term, enum side side)
{
    side = side_of(system, term, side);
    FOR_EACH (column, *system->columns)
        if (column->side == side && column->monomial.degree == term->degree &&
            !memcmp(column->monomial.factor, term->factor, sizeof(void *) * (size_t)term->degree))
            return (int)(column - system->columns->at);
    PUSH(system->solver->arena, *system->columns, ((struct column){*term, side}));
    return system->columns->count - 1;
}

static void add_terms(struct system *system, struct row *row, const struct poly *poly,
                      enum side side, int sign)
{
    FOR_EACH (term, *poly)
        if (term->degree)
            PUSH(poly->arena, row->entries,
                 ((struct entry){column_of(system, term, side), sign * term->coefficient}));
        else
            row->constant += sign * term->coefficient;
}

static struct row *add_row(struct system *system, const struct poly *poly, enum side side)
{
    struct row *row = NEW(poly->arena, struct row);
    add_terms(system, row, poly, side, 1);
    PUSH(poly->arena, system->rows, row);
    return row;
}

static bool is_defined(const struct system *system, const struct symbol *symbol, enum side side)
{
    FOR_EACH (row, system->rows)
        if ((*row)->defines == symbol && (*row)->side == side)
            return true;
    return false;
}

static void define_symbols(struct system *system, const struct poly *poly, enum side side);

/* Once only: minima of minima would otherwise give thousands of equal rows. */
static void define_symbol(struct system *system, struct symbol *symbol, enum side side)
{
    const struct poly *self = poly_symbol(system->solver->arena, symbol);
    const struct poly *first = NULL, *second = NULL;
    int64_t divisor;
    if (symbol->kind != SYMBOL_QUOTIENT) {
        int sign = symbol->kind == SYMBOL_MAX ? 1 : -1;
        first = poly_scale(poly_sub(self, symbol->left), sign);
        second = poly_scale(poly_sub(self, symbol->right), sign);
    } else if (poly_is_constant(symbol->right, &divisor)) {
        first = poly_sub(symbol->left, poly_scale(self, divisor));
        second = poly_offset(poly_scale(first, -1), divisor - 1);
    }
    if (first) {
        struct row *row = add_row(system, first, side);
        row->defines = symbol;
        row->side = side;
        add_row(system, second, side);
    }
    define_symbols(system, symbol->left, side);
    define_symbols(system, symbol->right, side);
}

/* Adds what is known of the polynomial's derived symbols. */
static void define_symbols(struct system *system, const struct poly *poly, enum side side)
{
    FOR_EACH (term, *poly) {
        struct symbol *symbol = term->degree == 1 ? term->factor[0] : NULL;
        bool is_exact = !term->degree || (symbol && symbol->kind == SYMBOL_COUNTER);
        is_exact |=
            symbol && symbol->kind == SYMBOL_QUOTIENT && poly_is_constant(symbol->right, NULL);
        if (symbol && symbol->right && !is_defined(system, symbol, side))
            define_symbol(system, symbol, side);
        system->loose |= !is_exact && side_of(system, term, side) == SIDE_SECOND;
    }
}

static void add_constraints(struct system *system, struct polys constraints, enum side side)
{
    FOR_EACH (constraint, constraints) {
        add_row(system, *constraint, side);
        define_symbols(system, *constraint, side);
    }
}

/* sign * (second - first) + constant */
static struct row *add_difference(struct system *system, const struct poly *first,
                                  const struct poly *second, int sign)
{
    struct row *row = add_row(system, poly_scale(second, sign), SIDE_SECOND);
    add_terms(system, row, first, SIDE_FIRST, -sign);
    return row;
}

static struct system copy(struct system system)
{
    system.rows.capacity = system.rows.count;
    return system;
}

struct system system_new(struct solver *solver, const struct statement *first, struct polys facts)
{
    struct system system = {.solver = solver, .columns = NEW(solver->arena, struct columns)};
    system.statement[SIDE_FIRST] = first;
    add_constraints(&system, statement_domain(solver->arena, first), SIDE_FIRST);
    add_constraints(&system, facts, SIDE_SHARED);
    return system;
}

struct system system_meet(struct system system, const struct access *a,
                          const struct statement *second, const struct access *b)
{
    system = copy(system);
    system.statement[SIDE_SECOND] = second;
    add_constraints(&system, statement_domain(system.solver->arena, second), SIDE_SECOND);
    for (int d = 0; a && d < a->tensor->rank; d++) {
        add_difference(&system, a->subscript[d], b->subscript[d], 1)->is_equality = true;
        define_symbols(&system, a->subscript[d], SIDE_FIRST);
        define_symbols(&system, b->subscript[d], SIDE_SECOND);
    }
    return system;
}

struct system system_order(struct system system, int level, int order)
{
    system = copy(system);
    for (int d = 0; d < level + (order != 0); d++) {
        const struct poly *counter =
            poly_symbol(system.solver->arena, system.statement[SIDE_FIRST]->loop[d]->counter);
        if (d < level)
            add_difference(&system, counter, counter, 1)->is_equality = true;
        else
            add_difference(&system, counter, counter, order)->constant--;
    }
    return system;
}

static isl_mat *matrix_of(struct system system, bool equalities)
{
    isl_ctx *isl = system.solver->isl;
    int width = system.columns->count + 1, height = 0;
    FOR_EACH (row, system.rows)
        height += (*row)->is_equality == equalities;
    isl_mat *matrix =
        isl_mat_add_zero_rows(isl_mat_alloc(isl, 0, (unsigned)width), (unsigned)height);
    FOR_EACH (row, system.rows) {
        if ((*row)->is_equality != equalities)
            continue;
        height--;
        matrix =
            isl_mat_set_element_val(matrix, height, 0, isl_val_int_from_si(isl, (*row)->constant));
        FOR_EACH (entry, (*row)->entries) {
            isl_val *sum = isl_val_add(isl_mat_get_element_val(matrix, height, entry->column + 1),
                                       isl_val_int_from_si(isl, entry->coefficient));
            matrix = isl_mat_set_element_val(matrix, height, entry->column + 1, sum);
        }
    }
    return matrix;
}

static isl_space *space_of(struct system system)
{
    return isl_space_set_alloc(system.solver->isl, 0, (unsigned)system.columns->count);
}

static isl_basic_set *set_of(struct system system)
{
    return isl_basic_set_from_constraint_matrices(space_of(system), matrix_of(system, true),
                                                  matrix_of(system, false), isl_dim_cst,
                                                  isl_dim_param, isl_dim_set, isl_dim_div);
}

struct answer {
    struct numbers LIST(int64_t) question;
    bool is_known, is_empty;
    struct answer *next;
};

static struct answer *answer_to(struct system system)
{
    struct solver *solver = system.solver;
    struct numbers question = {0};
    uint64_t hash = 0;
    FOR_EACH (row, system.rows) {
        PUSH(solver->arena, question, 2 * (*row)->entries.count + (*row)->is_equality);
        PUSH(solver->arena, question, (*row)->constant);
        FOR_EACH (entry, (*row)->entries) {
            PUSH(solver->arena, question, entry->column);
            PUSH(solver->arena, question, entry->coefficient);
        }
    }
    FOR_EACH (number, question)
        hash = hash * 31 + (uint64_t)*number;
    struct answer **bucket = &solver->answers[hash % ANSWER_BUCKETS];
    for (struct answer *old = *bucket; old; old = old->next)
        if (old->question.count == question.count &&
            (!question.count ||
             !memcmp(old->question.at, question.at, sizeof(int64_t) * (size_t)question.count)))
            return old;
    struct answer answer = {question, .next = *bucket};
    return *bucket = CLONE(solver->arena, struct answer, &answer);
}

bool system_is_empty(struct system system)
{
    struct answer *answer = answer_to(system);
    if (!answer->is_known && may_ask(system)) {
        isl_basic_set *set = set_of(system);
        answer->is_empty = isl_basic_set_is_empty(set) == isl_bool_true;
        answer->is_known = true;
        isl_basic_set_free(set);
    }
    return answer->is_empty;
}

double system_least(struct system system, const struct poly *first, const struct poly *second)
{
    if (!may_ask(system))
        return -INFINITY;
    struct system scratch = copy(system);
    const struct row *goal = add_difference(&scratch, first, second, 1);
    isl_aff *objective = isl_aff_zero_on_domain(isl_local_space_from_space(space_of(system)));
    FOR_EACH (entry, goal->entries)
        objective = isl_aff_add_coefficient_val(
            objective, isl_dim_in, entry->column,
            isl_val_int_from_si(system.solver->isl, entry->coefficient));
    isl_basic_set *set = set_of(system);
    isl_val *least = isl_val_ceil(isl_basic_set_min_lp_val(set, objective));
    double answer = -INFINITY;
    if (isl_val_is_nan(least) == isl_bool_true)
        answer = INFINITY;
    else if (isl_val_is_int(least) == isl_bool_true)
        answer = isl_val_get_d(least) + (double)goal->constant;
    isl_val_free(least);
    isl_basic_set_free(set);
    isl_aff_free(objective);
    return answer;
}

static isl_set *first_instances(struct system system)
{
    isl_basic_set *set = set_of(system);
    for (int c = system.columns->count - 1; c >= 0; c--)
        if (system.columns->at[c].side == SIDE_SECOND)
            set = isl_basic_set_project_out(set, isl_dim_set, (unsigned)c, 1);
    return isl_set_from_basic_set(set);
}

bool system_is_covered(struct system whole, struct systems parts)
{
    if (!may_ask(whole))
        return false;
    isl_set *left = first_instances(whole);
    FOR_EACH (part, parts)
        if (!part->loose && isl_set_plain_is_empty(left) == isl_bool_false)
            left = isl_set_subtract(left, first_instances(*part));
    bool is_covered = isl_set_is_empty(left) == isl_bool_true;
    isl_set_free(left);
    return is_covered;
}
