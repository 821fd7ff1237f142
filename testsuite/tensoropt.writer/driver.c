/* Stands in for optimize_function, to test the writer alone.  The loop of a function of steps.c
   becomes the step that its attribute names, once for each number of lanes. */
#include "passes/ir/function.h"
#include "passes/lower/builder.h"
#include "passes/optimize.h"
#include "passes/targets.h"

#include <stdio.h>
#include <string.h>

enum { DONE, RESULT, FIRST, SECOND, THIRD, ARGUMENTS };

struct step {
    char name[16];
    enum scalar result, operand;
};

static enum scalar scalar_named(const char *name)
{
    enum scalar type = SCALAR_BOOL;
    while (strcmp(scalar_name(type), name) != 0)
        type++;
    return type;
}

static enum op op_named(const char *name)
{
    enum op op = OP_ADD;
    while (strcmp(op_name(op), name) != 0)
        op++;
    return op;
}

static value reversed(struct builder *b, value x, value y, int from)
{
    int selector[MAX_LANES];
    for (int lane = 0; lane < x->lanes; lane++)
        selector[lane] = from + x->lanes - 1 - lane;
    return x->lanes == 1 ? (from ? y : x) : shuffle(b, x, y, selector);
}

static value rebuilt(struct builder *b, value x, int lanes)
{
    value parts[MAX_LANES];
    for (int p = 0; p < x->lanes / lanes; p++)
        parts[p] = extract(b, x, p * lanes, lanes);
    return build(b, x->lanes / lanes, parts);
}

/* Where x < y, by way of a variable, a test of all lanes and a broadcast. */
static value roundabout_mask(struct builder *b, value x, value y)
{
    value less = binary(b, OP_LT, x, y);
    value mask = copy_of(b, constant(b, less->type, x->lanes, 0));
    begin_if(b, any_lane(b, less), 0);
    value all = unary(b, OP_NOT, extract(b, mask, 0, 1));
    assign(b, mask, binary(b, OP_AND, less, broadcast(b, x->lanes, all)));
    end_block(b);
    return mask;
}

static value compute(struct builder *b, const struct step *step, value x, value y, value z)
{
    const char *name = step->name;
    if (!strcmp(name, "convert"))
        return convert(b, step->result, x);
    if (!strcmp(name, "neg"))
        return unary(b, OP_NEG, x);
    if (!strcmp(name, "greater"))
        return ternary(b, OP_SELECT, binary(b, OP_GT, x, y), x, y);
    if (!strcmp(name, "lesser"))
        return ternary(b, OP_SELECT, binary(b, OP_GT, x, y), y, x);
    if (!strcmp(name, "any"))
        return ternary(b, OP_SELECT, roundabout_mask(b, x, y), x, z);
    if (!strcmp(name, "permute")) {
        value turned = rebuilt(b, reversed(b, y, x, x->lanes), x->lanes > 4 ? x->lanes / 4 : 1);
        return rebuilt(b, reversed(b, turned, z, 0), 1);
    }
    if (!strcmp(name, "between")) {
        value mask =
            binary(b, OP_AND, binary(b, OP_LT, x, y), unary(b, OP_NOT, binary(b, OP_LT, x, z)));
        if (x->lanes > 1)
            mask = convert(b, scalar_integer(scalar_bytes(step->result), true), mask);
        return ternary(b, OP_SELECT, mask, constant(b, step->result, x->lanes, 3),
                       constant(b, step->result, x->lanes, 5));
    }
    enum op op = op_named(name);
    if (op_is_comparison(op))
        return ternary(b, OP_SELECT, binary(b, op, x, y), x, z);
    if (op_arity(op) == 1)
        return unary(b, op, x);
    return op_arity(op) == 2 ? binary(b, op, x, y) : ternary(b, op, x, y, z);
}

static void lower_step(struct builder *b, const struct step *step, int lanes, int first)
{
    value *argument = b->kernel->arguments.at;
    int from = first * scalar_bytes(step->operand), to = first * scalar_bytes(step->result);
    value x = load(b, step->operand, lanes, argument[FIRST], from);
    value y = load(b, step->operand, lanes, argument[SECOND], from);
    value z = load(b, step->operand, lanes, argument[THIRD], from);
    if (strcmp(step->name, "masked") != 0) {
        store(b, argument[RESULT], to, compute(b, step, x, y, z));
        return;
    }
    value some = variable(b, step->operand, lanes);
    emit(b, STEP_LOAD, some, (value[]){argument[THIRD], binary(b, OP_LT, x, y), NULL})->immediate =
        from;
    emit(b, STEP_STORE, NULL, (value[]){argument[RESULT], some, binary(b, OP_LT, x, z), NULL})
        ->immediate = to;
}

/* Up to twice as wide as the target's vectors. */
static const struct kernel *lower_steps(struct builder *b, const struct step *step)
{
    for (int a = 0; a < ARGUMENTS; a++)
        builder_argument(b, SCALAR_I64, NULL);
    int widest = scalar_bytes(
        scalar_bytes(step->result) > scalar_bytes(step->operand) ? step->result : step->operand);
    int done = 0;
    for (int lanes = 1; lanes <= MAX_LANES && lanes * widest <= 2 * b->kernel->target->vector_bytes;
         lanes *= 2) {
        lower_step(b, step, lanes, done);
        done += lanes;
    }
    store(b, b->kernel->arguments.at[DONE], 0, integer(b, done));
    emit_return(b, true);
    return b->kernel;
}

/* The function is one loop, which is entered and left at its header. */
static const struct site *site_of_loop(struct arena *arena, const struct ssa_function *function)
{
    struct site *site = NEW(arena, struct site);
    const struct ssa_loop *loop = function->loops.at[1];
    FOR_EACH (block, loop->header->predecessors)
        if ((*block)->loop != loop)
            site->entry = (struct site_edge){(*block)->id, loop->header->id};
    FOR_EACH (block, loop->header->successors)
        if ((*block)->loop != loop)
            site->exit = (struct site_edge){loop->header->id, (*block)->id};
    static const char *const names[ARGUMENTS] = {"done", "r", "a", "b", "c"};
    for (int a = 0; a < ARGUMENTS; a++)
        FOR_EACH (input, function->values)
            if ((*input)->kind == SSA_INPUT && (*input)->name && !strcmp((*input)->name, names[a]))
                PUSH(arena, site->arguments, ((struct site_value){(*input)->id, SCALAR_I64}));
    return site;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's --wrap looks for this name. */
struct outcome __wrap_optimize_function(struct arena *arena, struct unit *unit,
                                        const struct function_request *request)
{
    (void)unit;
    struct outcome outcome = {0};
    struct step step;
    char result[8], operand[8];
    if (!request->settings ||
        sscanf(request->settings, "arch = %15s %7s %7s", step.name, result, operand) != 3)
        return outcome;
    step.result = scalar_named(result);
    step.operand = scalar_named(operand);
    struct processor processor = request->processor;
    processor.forbids_avx2 = true;
    const struct kernel_target *target =
        choose_targets(arena, archdb_builtin(arena), &processor).at[0];
    struct rewrite rewrite = {.site = site_of_loop(arena, request->function),
                              .place = request->place,
                              .kernel_count = 1,
                              .kernel = {lower_steps(builder_new(arena, target), &step)}};
    PUSH(arena, outcome.rewrites, rewrite);
    return outcome;
}
