#include "passes/raise/segments.h"

struct loop_copy {
    const struct loop *old, *new; /* `new` is null for a loop that stays at one round */
    const struct poly *position;
};

struct tensor_copy {
    const struct tensor *old;
    struct tensor *new;
};

struct copier {
    struct raising *r;
    struct segment segment;
    struct loop_copies LIST(struct loop_copy) loops;
    struct tensor_copies LIST(struct tensor_copy) tensors;
};

static struct polys renamed(const struct copier *c, struct polys polys)
{
    struct polys result = {0};
    FOR_EACH (at, polys) {
        const struct poly *poly = *at;
        FOR_EACH (copy, c->loops)
            poly = poly_substitute(poly, copy->old->counter, copy->position);
        PUSH(c->r->arena, result, poly);
    }
    return result;
}

static struct loop_copy copy_loop(struct copier *c, const struct loop *old, int depth)
{
    FOR_EACH (copy, c->loops)
        if (copy->old == old)
            return *copy;
    int level = depth - c->segment.depth;
    struct loop_copy copy = {old, NULL, c->segment.round[level]};
    if (level >= c->segment.fixed) {
        struct loop *loop = loop_new(c->r, old->counter->name, c->segment.range.lower,
                                     c->segment.range.upper, old->place);
        if (level > c->segment.fixed) {
            loop->lower = renamed(c, old->lower);
            loop->upper = renamed(c, old->upper);
        }
        loop->may_reassociate = old->may_reassociate;
        loop->is_disguised = old->is_disguised || c->segment.is_peeled;
        copy = (struct loop_copy){old, loop, poly_symbol(c->r->arena, loop->counter)};
    }
    PUSH(c->r->arena, c->loops, copy);
    return copy;
}

/* What is private to a round of these loops is private to their copy. */
static const struct access *copy_access(struct copier *c, const struct access *old)
{
    struct raising *r = c->r;
    if (old->tensor->scope_rank <= c->segment.depth)
        return old;
    struct access *access = CLONE(r->arena, struct access, old);
    for (int d = c->segment.depth; d + c->segment.fixed < old->tensor->rank; d++)
        access->subscript[d] = old->subscript[d + c->segment.fixed];
    FOR_EACH (copy, c->tensors)
        if (copy->old == old->tensor)
            access->tensor = copy->new;
    if (access->tensor != old->tensor)
        return access;
    access->tensor = CLONE(r->arena, struct tensor, old->tensor);
    access->tensor->id = r->region->tensors.count;
    access->tensor->rank -= c->segment.fixed;
    access->tensor->scope_rank -= c->segment.fixed;
    PUSH(r->arena, r->region->tensors, access->tensor);
    PUSH(r->arena, c->tensors, ((struct tensor_copy){old->tensor, access->tensor}));
    return access;
}

static const struct expr *copy_read(const struct expr *expr, void *context)
{
    struct copier *c = context;
    return expr->kind == EXPR_READ ? expr_read(c->r->arena, copy_access(c, expr->access)) : NULL;
}

static const struct statement *copy_statement(struct copier *c, const struct statement *old)
{
    struct arena *arena = c->r->arena;
    struct statement *statement = CLONE(arena, struct statement, old);
    statement->conditions = (struct polys){0};
    FOR_EACH (condition, old->conditions)
        if (!polys_hold(c->segment.dropped, *condition))
            PUSH(arena, statement->conditions, *condition);
    statement->depth = c->segment.depth;
    for (int d = c->segment.depth; d < old->depth; d++) {
        struct loop_copy copy = copy_loop(c, old->loop[d], d);
        if (copy.new)
            statement->loop[statement->depth++] = copy.new;
        statement = statement_substitute(statement, copy.old->counter, copy.position);
    }
    if (!c->segment.is_main) {
        statement->write = copy_access(c, statement->write);
        statement->predicate = expr_rewrite(arena, statement->predicate, copy_read, c);
        statement->value = expr_rewrite(arena, statement->value, copy_read, c);
    }
    return statement;
}

void append_segment(struct raising *r, struct segment segment, struct statements old,
                    struct statements *all)
{
    struct copier c = {.r = r, .segment = segment};
    FOR_EACH (statement, old)
        PUSH(r->arena, *all, copy_statement(&c, *statement));
}

struct statements loop_body(struct statements statements, int first, int depth)
{
    int end = first + 1;
    while (end < statements.count &&
           statements_common_depth(statements.at[first], statements.at[end]) > depth)
        end++;
    return (struct statements){statements.at + first, end - first, 0};
}
