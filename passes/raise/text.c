#include "passes/raise/text.h"

#include "passes/ir/assumptions.h"
#include "passes/raise/raise.h"

static const char *tensor_text(struct arena *arena, const struct tensor *tensor)
{
    static const char *const storages[] = {[STORAGE_VISIBLE] = "visible",
                                           [STORAGE_TEMPORARY] = "temporary",
                                           [STORAGE_PRIVATE] = "private"};
    if (!tensor->written)
        return arena_format(arena, "tensor %s: %s, read", tensor->name, scalar_name(tensor->type));
    return arena_format(arena, "tensor %s: %s, %s, rank %d", tensor->name,
                        scalar_name(tensor->type), storages[tensor->storage], tensor->rank);
}

/* By its subscripts or its address, rather than in the user's words. */
static const struct access *spelt_out(struct arena *arena, const struct access *access)
{
    struct access *copy = CLONE(arena, struct access, access);
    copy->text = NULL;
    return copy;
}

static const struct expr *spell_read_out(const struct expr *expr, void *arena)
{
    return expr->kind == EXPR_READ ? expr_read(arena, spelt_out(arena, expr->access)) : NULL;
}

static const char *region_text(struct arena *arena, const struct region *region)
{
    struct strings lines = {0}, tests = assumptions_text(arena, region->assumptions);
    struct statements statements = {0};
    PUSH(arena, lines,
         arena_format(arena, "region in %s at line %d: %d nests, %d statements", region->function,
                      region->place.line, region->nest_count, region->statements.count));
    FOR_EACH (tensor, region->tensors)
        PUSH(arena, lines, tensor_text(arena, *tensor));
    FOR_EACH (test, tests)
        PUSH(arena, lines, arena_format(arena, "assume %s", *test));
    FOR_EACH (statement, region->statements) {
        struct statement *copy = CLONE(arena, struct statement, *statement);
        copy->write = spelt_out(arena, copy->write);
        copy->predicate = expr_rewrite(arena, copy->predicate, spell_read_out, arena);
        copy->value = expr_rewrite(arena, copy->value, spell_read_out, arena);
        PUSH(arena, statements, copy);
    }
    PUSH(arena, lines, statements_text(arena, statements));
    return strings_join(arena, lines, "\n");
}

char *raising_text(struct arena *arena, const struct ssa_function *function)
{
    struct strings parts = {0};
    struct raised raised = raise_function(arena, function);
    PUSH(arena, parts, ssa_function_text(arena, function));
    FOR_EACH (region, raised.regions)
        PUSH(arena, parts, region_text(arena, *region));
    FOR_EACH (refusal, raised.refusals)
        PUSH(arena, parts,
             arena_format(arena, "refused at line %d: %s", refusal->place.line, refusal->cause));
    return strings_join(arena, parts, "\n");
}
