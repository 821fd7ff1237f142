#include "passes/lower/rewrite.h"

#include "passes/lower/guard.h"
#include "passes/lower/lower.h"
#include "passes/lower/parallel.h"
#include "passes/lower/profile.h"

static struct builder *begin_kernel(struct arena *arena, const struct plan *plan)
{
    const struct region *region = plan->region;
    struct builder *b = builder_new(arena, plan->target);
    b->place = region->place;
    FOR_EACH (argument, region->site.arguments)
        builder_argument(b, argument->type, NULL);
    FOR_EACH (parameter, region->parameters)
        if ((*parameter)->kind == SYMBOL_ARGUMENT &&
            (*parameter)->argument < b->kernel->arguments.count)
            b->kernel->arguments.at[(*parameter)->argument]->name = (*parameter)->name;
    return b;
}

static const struct kernel *lower_kernel(struct arena *arena, const struct plan *plan,
                                         const struct rewrite_request *request)
{
    struct builder *b = begin_kernel(arena, plan);
    if (plan->region->site.results.count)
        builder_argument(b, SCALAR_I64, "results");
    if (request->profile)
        profile_open(request->profile, b);
    lower_guard(b, plan->region, request->only_times ? (struct polys){0} : plan->worthwhile);
    if (request->profile)
        profile_start(request->profile, b);
    if (request->only_times) {
        emit_return(b, false);
        return b->kernel;
    }
    if (request->parallel)
        lower_plan_in_parallel(b, plan, request->force);
    else
        lower_plan(b, plan, NULL);
    emit_return(b, true);
    if (request->profile)
        profile_count_fallbacks(request->profile, b);
    return b->kernel;
}

/* Whether it can be computed before the guard, with no load and no division that might trap. */
static bool is_of_arguments(const struct poly *poly)
{
    FOR_EACH (term, *poly)
        for (int f = 0; f < term->degree; f++) {
            const struct symbol *symbol = term->factor[f];
            bool is_derived =
                symbol->kind == SYMBOL_MIN || symbol->kind == SYMBOL_MAX ||
                (symbol->kind == SYMBOL_QUOTIENT && poly_is_constant(symbol->right, NULL));
            if (is_derived ? !is_of_arguments(symbol->left) || !is_of_arguments(symbol->right)
                           : symbol->kind != SYMBOL_ARGUMENT)
                return false;
        }
    return true;
}

/* The size test, early, so that small calls pay for little else.  Its arithmetic may wrap: the
   guard tests again, and the original is always right. */
static const struct kernel *lower_gate(struct arena *arena, const struct plan *plan)
{
    struct builder *b = begin_kernel(arena, plan);
    if (plan->region->assumptions && lower_size_test(b, plan->region, plan->worthwhile)) {
        emit_return(b, true);
        return b->kernel;
    }
    b = begin_kernel(arena, plan);
    value signs = NULL;
    FOR_EACH (poly, plan->worthwhile) {
        if (poly_is_constant(*poly, NULL) || !is_of_arguments(*poly))
            continue;
        value margin = evaluate(b, *poly);
        signs = signs ? binary(b, OP_OR, signs, margin) : margin;
    }
    if (!signs)
        return NULL;
    emit(b, STEP_RETURN, NULL, (value[]){binary(b, OP_GE, signs, integer(b, 0)), NULL});
    return b->kernel;
}

/* Arguments are a kernel's first values. */
static void note_uses(struct kernel_block block, int arguments, bool *is_unused)
{
    FOR_EACH (step, block) {
        FOR_EACH (operand, (*step)->operands)
            if ((*operand)->id < arguments)
                is_unused[(*operand)->id] = false;
        note_uses((*step)->body, arguments, is_unused);
        note_uses((*step)->otherwise, arguments, is_unused);
    }
}

static const bool *find_unused(struct arena *arena, const struct rewrite *rewrite)
{
    int arguments = rewrite->site->arguments.count;
    bool *is_unused = NEW_ARRAY(arena, bool, arguments);
    for (int a = 0; a < arguments; a++)
        is_unused[a] = true;
    for (int k = 0; k < rewrite->kernel_count; k++)
        note_uses(rewrite->kernel[k]->body, arguments, is_unused);
    if (rewrite->gate)
        note_uses(rewrite->gate->body, arguments, is_unused);
    return is_unused;
}

struct rewrite lower_rewrite(struct arena *arena, const struct rewrite_request *request)
{
    const struct plan *narrowest = request->plans.at[request->plans.count - 1];
    struct rewrite rewrite = {.site = &narrowest->region->site, .place = narrowest->region->place};
    FOR_EACH (plan, request->plans)
        rewrite.kernel[rewrite.kernel_count++] = lower_kernel(arena, *plan, request);
    if (!request->profile) {
        rewrite.gate = lower_gate(arena, narrowest);
        rewrite.is_unused = find_unused(arena, &rewrite);
        return rewrite;
    }
    struct kernel_target *callers = CLONE(arena, struct kernel_target, narrowest->target);
    callers->attribute = NULL;
    rewrite.stop = profile_stop(arena, callers);
    rewrite.at_exit = profile_at_exit(request->profile, callers);
    return rewrite;
}
