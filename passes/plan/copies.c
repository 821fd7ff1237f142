#include "passes/plan/copies.h"

#include "passes/plan/tile.h"

bool is_of_one_step(const struct tensor *tensor, int depth)
{
    return tensor->storage == STORAGE_PRIVATE && tensor->scope_rank > depth;
}

struct copy {
    struct arena *arena;
    const struct statement *model; /* in all the loops of the copy's scope */
    const struct tensor *original;
    struct tensor *tensor;
};

static const struct access *to_copy(const struct access *access, void *context)
{
    const struct copy *copy = context;
    struct access *moved = CLONE(copy->arena, struct access, access);
    moved->tensor = copy->tensor;
    for (int d = 0; d < copy->tensor->rank; d++)
        moved->subscript[d] =
            d < copy->tensor->scope_rank
                ? poly_symbol(copy->arena, copy->model->loop[d]->counter)
                : access->subscript[d - copy->tensor->scope_rank + copy->original->scope_rank];
    return moved;
}

void copy_tensors(struct arena *arena, struct statements body, int depth, int more_loops)
{
    struct tensors copies = {0};
    FOR_EACH (writer, body) {
        const struct tensor *tensor = (*writer)->write->tensor;
        if (!is_of_one_step(tensor, depth) || tensors_hold(copies, tensor))
            continue;
        struct copy copy = {arena, *writer, tensor, CLONE(arena, struct tensor, tensor)};
        copy.tensor->rank += more_loops;
        copy.tensor->scope_rank += more_loops;
        PUSH(arena, copies, copy.tensor);
        FOR_EACH (user, body)
            *user = statement_redirect(arena, *user, tensor, to_copy, &copy);
    }
}

struct statements copy_loop(struct arena *arena, struct statements body, int depth)
{
    for (int s = 0; s < body.count; s++)
        for (int d = s ? statements_common_depth(body.at[s - 1], body.at[s]) : depth;
             d < body.at[s]->depth; d++) {
            struct loop *loop = CLONE(arena, struct loop, body.at[s]->loop[d]);
            const struct symbol *old = loop->counter;
            loop->counter = symbol_new(arena, SYMBOL_COUNTER, old->name);
            loop->counter->type = old->type;
            struct statements inside = {body.at + s, loop_end(body, s, d) - s, 0};
            FOR_EACH (statement, inside) {
                struct statement *moved = CLONE(arena, struct statement, *statement);
                moved->loop[d] = loop;
                *statement = moved;
            }
            inside = statements_substitute(inside, old, poly_symbol(arena, loop->counter));
            for (int i = 0; i < inside.count; i++) {
                for (int outer = 0; outer < d; outer++)
                    ((struct statement *)inside.at[i])->loop[outer] = body.at[s + i]->loop[outer];
                body.at[s + i] = inside.at[i];
            }
        }

    return body;
}

struct statements copy_step(struct statements body, const struct poly *step)
{
    struct statements copies = {0};
    int depth = body.at[0]->depth - 1;
    FOR_EACH (statement, body) {
        struct statement *copy =
            statement_substitute(*statement, (*statement)->loop[depth]->counter, step);
        copy->depth = depth;
        PUSH(step->arena, copies, copy);
    }
    copy_tensors(step->arena, copies, depth, -1);
    return copies;
}

struct statements statements_splice(struct arena *arena, struct statements all, int first, int end,
                                    struct statements others)
{
    struct statements spliced = {0};
    for (int s = 0; s < all.count - (end - first) + others.count; s++)
        PUSH(arena, spliced,
             s < first                  ? all.at[s]
             : s < first + others.count ? others.at[s - first]
                                        : all.at[s - first - others.count + end]);
    return spliced;
}
