/* Declared costs, bound to the arguments of one call. */
#include "passes/estimate/declared.h"

#include <math.h>
#include <string.h>

struct binding {
    struct arena *arena;
    struct strings parameters;
    struct call_arguments arguments;
};

static const struct call_argument *argument_for(const struct binding *binding, const char *name)
{
    for (int i = 0; i < binding->parameters.count && i < binding->arguments.count; i++)
        if (!strcmp(binding->parameters.at[i], name))
            return &binding->arguments.at[i];
    return NULL;
}

/* With the arguments put in, and what is constant worked out.  An argument that has no name or
   value of its own goes by its parameter's name. */
static const struct formula *bind(const struct binding *binding, const struct formula *formula)
{
    struct arena *arena = binding->arena;
    const struct call_argument *argument;
    switch (formula->kind) {
    case FORMULA_NUMBER: return formula;
    case FORMULA_NAME:
        argument = argument_for(binding, formula->text);
        return argument && argument->value ? argument->value : formula;
    case FORMULA_ELEM_BYTES:
        argument = argument_for(binding, formula->operand[0]->text);
        return argument && argument->elem_bytes ? formula_integer(arena, argument->elem_bytes)
                                                : formula;
    default: break;
    }
    const struct formula *operand[3] = {NULL};
    bool is_constant = true;
    for (int i = 0; i < formula_syntax(formula->kind)->arity; i++) {
        operand[i] = bind(binding, formula->operand[i]);
        is_constant &= operand[i]->kind == FORMULA_NUMBER;
        if (formula->kind == FORMULA_IF && is_constant)
            return bind(binding, formula->operand[strcmp(operand[0]->text, "0") ? 1 : 2]);
        if (formula->kind == FORMULA_MUL && i && operand[0]->kind == FORMULA_NUMBER &&
            !strcmp(operand[0]->text, "1"))
            return operand[1];
    }
    const struct formula *bound =
        formula_new(arena, formula->kind, operand[0], operand[1], operand[2]);
    const char *digits =
        is_constant ? formula_evaluate(arena, bound, (struct sizes){0}).digits : NULL;
    return digits ? formula_leaf(arena, FORMULA_NUMBER, digits) : bound;
}

/* How many sizes multiply each other. */
static int degree_of(const struct formula *formula)
{
    int degree = formula->kind == FORMULA_NAME;
    for (int i = formula->kind == FORMULA_IF; i < formula_syntax(formula->kind)->arity; i++) {
        int part = formula->kind == FORMULA_DIV && i ? 0 : degree_of(formula->operand[i]);
        degree = formula->kind == FORMULA_MUL ? degree + part : part > degree ? part : degree;
    }
    return formula->kind == FORMULA_LOG2 || formula->kind == FORMULA_ELEM_BYTES ? 0 : degree;
}

/* With `is_extent`, it passes over the names in conditions and divisors. */
static void name_sizes(struct arena *arena, const struct formula *formula, struct sizes given,
                       int64_t assumed, bool is_extent, struct sizes *sizes)
{
    if (!formula || formula->kind == FORMULA_ELEM_BYTES)
        return;
    if (formula->kind == FORMULA_NAME && !sizes_find(*sizes, formula->text)) {
        const struct size *size = sizes_find(given, formula->text);
        PUSH(arena, *sizes, size ? *size : ((struct size){formula->text, assumed, SIZE_ASSUMED}));
    }
    for (int i = 0; i < formula_syntax(formula->kind)->arity; i++)
        if (!is_extent ||
            (formula->kind == FORMULA_IF ? i > 0 : formula->kind != FORMULA_DIV || !i))
            name_sizes(arena, formula->operand[i], given, assumed, is_extent, sizes);
}

static struct count declared_count(struct arena *arena, const struct formula *formula,
                                   struct sizes sizes)
{
    struct formula_value value = {.real = NAN};
    if (formula)
        value = formula_evaluate(arena, formula, sizes);
    return value.real >= 0 ? (struct count){COUNT_DECLARED, formula, value}
                           : (struct count){.value.real = NAN};
}

/* That of the first array of floating-point numbers, or else of the first array. */
static enum element element_of_arrays(struct call_arguments arguments)
{
    for (int wants_float = 1; wants_float >= 0; wants_float--)
        FOR_EACH (argument, arguments)
            if (argument->is_pointer && argument->elem_bytes && argument->is_float == wants_float)
                return element_of_width(argument->elem_bytes, argument->is_float);
    return ELEMENT_F64;
}

/* A size given for a parameter serves for the variable that is passed to it. */
static struct sizes with_parameter_sizes(const struct binding *binding, struct sizes given)
{
    struct sizes all = {given.at, given.count, given.count};
    FOR_EACH (parameter, binding->parameters) {
        const struct call_argument *argument = argument_for(binding, *parameter);
        const struct size *size = sizes_find(given, *parameter);
        if (size && argument && argument->value && argument->value->kind == FORMULA_NAME &&
            !sizes_find(given, argument->value->text))
            PUSH(binding->arena, all,
                 ((struct size){argument->value->text, size->value, size->origin}));
    }
    return all;
}

struct counts count_call(struct arena *arena, const struct declaration *declaration,
                         struct call_arguments arguments, struct sizes given)
{
    struct binding binding = {arena, declaration->parameters, arguments};
    const struct formula *flops = declaration->flops ? bind(&binding, declaration->flops) : NULL;
    const struct formula *bytes = declaration->bytes ? bind(&binding, declaration->bytes) : NULL;
    int degree = (int)fmax(flops ? degree_of(flops) : 0, bytes ? degree_of(bytes) : 0);
    struct counts counts = counts_unknown();
    given = with_parameter_sizes(&binding, given);
    /* A name that only chooses a case, or only divides, is a flag or a stride. */
    for (int is_extent = 1; is_extent >= 0; is_extent--) {
        int64_t assumed = is_extent ? assumed_extent(degree) : 1;
        name_sizes(arena, flops, given, assumed, is_extent, &counts.sizes);
        name_sizes(arena, bytes, given, assumed, is_extent, &counts.sizes);
    }
    counts.element = declaration->has_element ? declaration->element : element_of_arrays(arguments);
    counts.flops = declared_count(arena, flops, counts.sizes);
    counts.bytes = declared_count(arena, bytes, counts.sizes);
    return counts;
}

const char *declaration_contradiction(struct arena *arena, const struct declaration *declaration,
                                      struct call_arguments parameters,
                                      const struct counts *counted, bool is_whole)
{
    const double tolerance = 0.01; /* declarations leave out lesser terms */
    struct binding binding = {arena, declaration->parameters, parameters};
    const struct {
        const char *name;
        const struct formula *declared;
        const struct count *count;
    } costs[] = {{"flops", declaration->flops, &counted->flops},
                 {"bytes", declaration->bytes, &counted->bytes}};
    for (int c = 0; c < COUNT_OF(costs); c++) {
        if (!costs[c].declared || costs[c].count->accuracy != COUNT_EXACT)
            continue;
        const struct formula *declared = bind(&binding, costs[c].declared);
        double value = formula_evaluate(arena, declared, counted->sizes).real;
        double exact = costs[c].count->value.real;
        if (value < exact * (1 - tolerance) || (is_whole && value > exact * (1 + tolerance)))
            return arena_format(arena, "the declared %s = %s contradicts the exact count, %s",
                                costs[c].name, formula_text(arena, declared),
                                formula_text(arena, costs[c].count->formula));
    }
    return NULL;
}
