/* Nothing outside a region sees a temporary, so its dimensions may lie in any order. */
#include "passes/plan/versions.h"

struct transposer {
    struct arena *arena;
    struct tensor *tensor;
};

static const struct access *transposed(const struct access *access, void *context)
{
    const struct transposer *transposer = context;
    struct access *swapped = CLONE(transposer->arena, struct access, access);
    int last = access->tensor->rank - 1;
    *swapped = (struct access){.tensor = transposer->tensor};
    for (int d = 0; d <= last; d++)
        swapped->subscript[d] = access->subscript[d < last - 1 ? d : 2 * last - 1 - d];
    return swapped;
}

struct privatised transpose_temporary(struct arena *arena, struct privatised privatised,
                                      const struct tensor *tensor)
{
    struct transposer transposer = {arena, CLONE(arena, struct tensor, tensor)};
    transposer.tensor->storage = STORAGE_PRIVATE;
    if (tensor->scope_rank > tensor->rank - 2)
        transposer.tensor->scope_rank = tensor->rank - 2;
    struct privatised changed = {0};
    FOR_EACH (statement, privatised.statements)
        PUSH(arena, changed.statements,
             statement_redirect(arena, *statement, tensor, transposed, &transposer));
    FOR_EACH (each, privatised.contained)
        PUSH(arena, changed.contained, *each == tensor ? transposer.tensor : *each);
    return changed;
}
