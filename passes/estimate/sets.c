/* A region's domains and accesses as isl sets, for a census to count. */
#include "passes/estimate/census.h"

#include <isl/id.h>
#include <isl/local_space.h>
#include <isl/map.h>
#include <isl/space.h>
#include <isl/val.h>

struct meaning {
    const struct symbol *symbol; /* null for an isl parameter, which is a product of symbols */
    const struct polynomial *polynomial;
};

/* Two parameters may have one name, after inlining.  Sizes are found by name, so one must yield. */
static const struct polynomial *name_size(struct census *census, const struct symbol *symbol)
{
    struct algebra *algebra = &census->algebra;
    const char *given = symbol_text(algebra->formulas, symbol), *name = given;
    const struct size *taken;
    for (int copy = 2; (taken = sizes_find(algebra->sizes, name)) && taken->value != symbol->size;
         copy++)
        name = arena_format(algebra->formulas, "%s_%d", given, copy);
    if (!taken)
        PUSH(algebra->formulas, algebra->sizes,
             ((struct size){name, symbol->size,
                            symbol->size_origin ? symbol->size_origin : SIZE_ASSUMED}));
    return polynomial_atom(algebra, formula_leaf(algebra->formulas, FORMULA_NAME, name));
}

static const struct polynomial *derived_value(struct census *census, const struct symbol *symbol)
{
    struct arena *formulas = census->algebra.formulas;
    const struct polynomial *left = census_invariant(census, symbol->left);
    const struct polynomial *right = census_invariant(census, symbol->right);
    int64_t divisor;
    if (symbol->kind == SYMBOL_QUOTIENT && poly_is_constant(symbol->right, &divisor) && divisor > 0)
        return polynomial_floor(left, divisor);
    if (symbol->kind != SYMBOL_QUOTIENT)
        return census_decide(census, polynomial_sub(left, right)) == (symbol->kind == SYMBOL_MAX)
                   ? left
                   : right;
    const struct formula *quotient =
        formula_join(formulas, FORMULA_DIV, polynomial_formula(left), polynomial_formula(right));
    return polynomial_atom(&census->algebra,
                           formula_new(formulas, FORMULA_FLOOR, quotient, NULL, NULL));
}

static const struct polynomial *symbol_value(struct census *census, const struct symbol *symbol)
{
    FOR_EACH (meaning, census->meanings)
        if (meaning->symbol == symbol)
            return meaning->polynomial;
    const struct polynomial *value =
        symbol->right ? derived_value(census, symbol) : name_size(census, symbol);
    if (census->algebra.steps_left >= 0)
        PUSH(census->algebra.arena, census->meanings, ((struct meaning){symbol, value}));
    return value;
}

/* The product of the factors that do not vary. */
static const struct polynomial *invariant_factors(struct census *census, const struct term *term)
{
    const struct polynomial *product = polynomial_integer(&census->algebra, 1);
    for (int f = 0; f < term->degree; f++)
        if (!symbol_varies(term->factor[f]))
            product = polynomial_mul(product, symbol_value(census, term->factor[f]));
    return product;
}

const struct polynomial *census_invariant(struct census *census, const struct poly *poly)
{
    const struct polynomial *sum = polynomial_integer(&census->algebra, 0);
    FOR_EACH (term, *poly)
        sum = polynomial_add(sum,
                             polynomial_scale(invariant_factors(census, term), term->coefficient));
    return sum;
}

static isl_val *fix(struct census *census, const struct polynomial *invariant)
{
    const struct polynomial *value = polynomial_value(invariant);
    census_decide(census, polynomial_sub(invariant, value));
    census_decide(census, polynomial_sub(value, invariant));
    return isl_val_int_from_si(census->isl, polynomial_coefficient(value, -1));
}

static isl_space *domain_space(struct census *census, const struct statement *statement)
{
    return isl_space_set_alloc(census->isl, 0, (unsigned)statement->depth);
}

static isl_pw_aff *constant_aff(struct census *census, const struct statement *statement,
                                isl_val *value)
{
    isl_local_space *space = isl_local_space_from_space(domain_space(census, statement));
    return isl_pw_aff_from_aff(isl_aff_val_on_domain(space, value));
}

static isl_pw_aff *parameter_aff(struct census *census, const struct statement *statement,
                                 const struct polynomial *value)
{
    if (polynomial_is_number(value))
        return constant_aff(census, statement, fix(census, value));
    int index = 0;
    while (index < census->meanings.count &&
           !polynomial_equal(census->meanings.at[index].polynomial, value))
        index++;
    if (index == census->meanings.count)
        PUSH(census->algebra.arena, census->meanings, ((struct meaning){NULL, value}));
    isl_id *id = isl_id_alloc(census->isl, arena_format(census->algebra.arena, "p%d", index),
                              (void *)census->meanings.at[index].polynomial);
    isl_space *space = isl_space_add_param_id(domain_space(census, statement), isl_id_copy(id));
    return isl_pw_aff_from_aff(isl_aff_param_on_domain_space_id(space, id));
}

static isl_pw_aff *poly_aff(struct census *census, const struct statement *statement,
                            const struct poly *poly);

static isl_pw_aff *varying_aff(struct census *census, const struct statement *statement,
                               const struct symbol *symbol)
{
    for (int d = 0; d < statement->depth; d++)
        if (statement->loop[d]->counter == symbol)
            return isl_pw_aff_var_on_domain(
                isl_local_space_from_space(domain_space(census, statement)), isl_dim_set,
                (unsigned)d);
    if (!symbol->right || (symbol->kind == SYMBOL_QUOTIENT && poly_varies(symbol->right)))
        return NULL;
    isl_pw_aff *left = poly_aff(census, statement, symbol->left);
    if (symbol->kind == SYMBOL_QUOTIENT)
        return isl_pw_aff_floor(
            isl_pw_aff_scale_down_val(left, fix(census, census_invariant(census, symbol->right))));
    isl_pw_aff *right = poly_aff(census, statement, symbol->right);
    return symbol->kind == SYMBOL_MIN ? isl_pw_aff_min(left, right) : isl_pw_aff_max(left, right);
}

static isl_pw_aff *term_aff(struct census *census, const struct statement *statement,
                            const struct term *term)
{
    const struct symbol *varying = NULL;
    for (int f = 0; f < term->degree; f++)
        if (symbol_varies(term->factor[f])) {
            if (varying)
                return NULL;
            varying = term->factor[f];
        }
    const struct polynomial *factors = invariant_factors(census, term);
    isl_pw_aff *aff = varying ? isl_pw_aff_scale_val(varying_aff(census, statement, varying),
                                                     fix(census, factors))
                              : parameter_aff(census, statement, factors);
    return isl_pw_aff_scale_val(aff, isl_val_int_from_si(census->isl, term->coefficient));
}

static isl_pw_aff *poly_aff(struct census *census, const struct statement *statement,
                            const struct poly *poly)
{
    isl_pw_aff *sum = NULL;
    FOR_EACH (term, *poly) {
        isl_pw_aff *part = term_aff(census, statement, term);
        sum = term == poly->at ? part : isl_pw_aff_add(sum, part);
    }
    return poly->count ? sum : constant_aff(census, statement, isl_val_zero(census->isl));
}

bool census_can_take(const struct poly *poly)
{
    FOR_EACH (term, *poly) {
        int varying = 0;
        for (int f = 0; f < term->degree; f++) {
            const struct symbol *factor = term->factor[f];
            if (!symbol_varies(factor))
                continue;
            bool is_linear = factor->right && census_can_take(factor->left) &&
                             (factor->kind == SYMBOL_QUOTIENT ? !poly_varies(factor->right)
                                                              : census_can_take(factor->right));
            if (++varying > 1 || (factor->kind != SYMBOL_COUNTER && !is_linear))
                return false;
        }
    }
    return true;
}

isl_set *census_constrain(struct census *census, const struct statement *statement, isl_set *set,
                          struct polys constraints)
{
    FOR_EACH (constraint, constraints)
        if (census_can_take(*constraint))
            set = isl_set_intersect(
                set, isl_pw_aff_nonneg_set(poly_aff(census, statement, *constraint)));
    return set;
}

isl_set *census_domain(struct census *census, const struct statement *statement, bool *is_exact)
{
    struct polys constraints = statement_domain(census->algebra.formulas, statement);
    FOR_EACH (constraint, constraints)
        *is_exact &= census_can_take(*constraint);
    return census_constrain(census, statement, isl_set_universe(domain_space(census, statement)),
                            constraints);
}

isl_map *census_access(struct census *census, const struct statement *statement, isl_set *domain,
                       struct polys subscripts)
{
    isl_map *access = isl_map_from_domain(isl_set_universe(domain_space(census, statement)));
    FOR_EACH (subscript, subscripts)
        access = isl_map_flat_range_product(
            access, isl_map_from_pw_aff(poly_aff(census, statement, *subscript)));
    access = isl_map_intersect_domain(access, domain);
    for (int p = isl_map_dim(access, isl_dim_param) - 1;
         census->method >= METHOD_NUMBER && p >= 0 && access; p--) {
        isl_id *id = isl_map_get_dim_id(access, isl_dim_param, (unsigned)p);
        access =
            isl_map_fix_val(access, isl_dim_param, (unsigned)p, fix(census, isl_id_get_user(id)));
        access = isl_map_project_out(access, isl_dim_param, (unsigned)p, 1);
        isl_id_free(id);
    }
    return access;
}
