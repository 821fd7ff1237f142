#include "passes/raise/alike.h"

struct counterpart {
    const void *a, *b;
};

struct comparison {
    struct likeness *likeness;
    const struct statement *a, *b;
};

static bool correspond(struct likeness *likeness, const void *a, const void *b)
{
    FOR_EACH (known, likeness->counterparts)
        if (known->a == a || known->b == b)
            return known->a == a && known->b == b;
    PUSH(likeness->arena, likeness->counterparts, ((struct counterpart){a, b}));
    return true;
}

static bool polys_match(const struct comparison *c, const struct poly *a, const struct poly *b)
{
    for (int d = c->likeness->depth; d < c->a->depth; d++) {
        const struct poly *counter = poly_symbol(a->arena, c->b->loop[d]->counter);
        a = poly_substitute(a, c->a->loop[d]->counter,
                            d == c->likeness->depth ? poly_add(counter, c->likeness->shift)
                                                    : counter);
    }
    return poly_equal(a, b);
}

static bool lists_match(const struct comparison *c, struct polys a, struct polys b)
{
    for (int p = 0; p < a.count && a.count == b.count; p++)
        if (!polys_match(c, a.at[p], b.at[p]))
            return false;
    return a.count == b.count;
}

static bool accesses_match(const struct comparison *c, const struct access *a,
                           const struct access *b)
{
    const struct tensor *x = a->tensor, *y = b->tensor;
    if (x->scope_rank > c->likeness->depth
            ? x->type != y->type || x->rank != y->rank || x->scope_rank != y->scope_rank ||
                  !correspond(c->likeness, x, y)
            : x != y)
        return false;
    for (int d = x->scope_rank; d < access_array(a)->rank; d++)
        if (!polys_match(c, a->subscript[d], b->subscript[d]))
            return false;
    return !a->address || polys_match(c, a->address, b->address);
}

static bool exprs_match(const struct comparison *c, const struct expr *a, const struct expr *b);

static bool operands_match(const struct comparison *c, const struct expr *a, const struct expr *b,
                           bool are_swapped)
{
    int known = c->likeness->counterparts.count;
    for (int o = 0; o < a->arity; o++)
        if (!exprs_match(c, a->operand[o], b->operand[o ^ are_swapped])) {
            c->likeness->counterparts.count = known;
            return false;
        }
    return true;
}

/* GCC orders the operands of a sum or product by when it first met them. */
static bool exprs_match(const struct comparison *c, const struct expr *a, const struct expr *b)
{
    if (!a || !b)
        return a == b;
    if (a->kind != b->kind || a->type != b->type || a->size != b->size || a->arity != b->arity)
        return false;
    switch (a->kind) {
    case EXPR_INDEX: return polys_match(c, a->index, b->index);
    case EXPR_READ: return accesses_match(c, a->access, b->access);
    case EXPR_CALL: return a->callee->handle == b->callee->handle && operands_match(c, a, b, false);
    case EXPR_OP:
        return a->op == b->op &&
               (operands_match(c, a, b, false) ||
                ((a->op == OP_ADD || a->op == OP_MUL) && operands_match(c, a, b, true)));
    default: return expr_equal(a, b);
    }
}

bool statements_are_alike(struct likeness *likeness, const struct statement *a,
                          const struct statement *b)
{
    struct comparison c = {likeness, a, b};
    int known = likeness->counterparts.count;
    bool are_alike = a->depth == b->depth && a->value->size == b->value->size &&
                     accesses_match(&c, a->write, b->write);
    for (int d = likeness->depth + 1; d < a->depth && are_alike; d++)
        are_alike = correspond(likeness, a->loop[d], b->loop[d]) &&
                    a->loop[d]->may_reassociate == b->loop[d]->may_reassociate &&
                    lists_match(&c, a->loop[d]->lower, b->loop[d]->lower) &&
                    lists_match(&c, a->loop[d]->upper, b->loop[d]->upper);
    if (are_alike && lists_match(&c, a->conditions, b->conditions) &&
        exprs_match(&c, a->predicate, b->predicate) && exprs_match(&c, a->value, b->value))
        return true;
    likeness->counterparts.count = known;
    return false;
}

struct stretching {
    struct arena *arena;
    struct symbol *counter;
    int times;
    bool has_failed;
};

/* The stride must be a multiple of `unit` afterwards too. */
static const struct poly *stretched(struct stretching *s, const struct poly *poly, int unit)
{
    struct symbol *row = poly_varying_factor(poly, SYMBOL_LOADED);
    const struct poly *rest, *stride;
    if (!poly_uses(poly, s->counter))
        return poly;
    if (row && (stride = poly_split(poly, row, &rest)) && !poly_uses(stride, s->counter)) {
        struct symbol *moved = symbol_derive(
            SYMBOL_LOADED, row->type, stretched(s, row->left, scalar_bytes(row->type)), NULL);
        moved->is_address = row->is_address;
        return poly_add(stretched(s, rest, unit), poly_mul(stride, poly_symbol(s->arena, moved)));
    }
    stride = poly_coefficient(poly, s->counter);
    s->has_failed |= !stride || poly_content(stride) % ((int64_t)s->times * unit);
    if (s->has_failed)
        return poly;
    const struct poly *finer = poly_divide(stride, poly_constant(s->arena, s->times), NULL);
    return poly_add(poly, poly_mul(poly_sub(finer, stride), poly_symbol(s->arena, s->counter)));
}

static struct polys stretched_list(struct stretching *s, struct polys polys)
{
    struct polys all = {0};
    FOR_EACH (poly, polys)
        PUSH(s->arena, all, stretched(s, *poly, 1));
    return all;
}

static const struct access *stretched_access(struct stretching *s, const struct access *old)
{
    if (s->has_failed || !access_uses(old, s->counter))
        return old;
    struct access *access = CLONE(s->arena, struct access, old);
    if (old->address)
        access->address = stretched(s, old->address, scalar_bytes(old->tensor->type));
    for (int d = old->tensor->scope_rank; d < access_array(old)->rank; d++)
        access->subscript[d] = stretched(s, old->subscript[d], 1);
    return access;
}

static const struct expr *stretch_leaf(const struct expr *expr, void *context)
{
    struct stretching *s = context;
    if (s->has_failed)
        return expr;
    if (expr->kind == EXPR_INDEX)
        return expr_index(expr->type, stretched(s, expr->index, 1));
    return expr->kind == EXPR_READ ? expr_read(s->arena, stretched_access(s, expr->access)) : NULL;
}

static const struct loop *stretched_loop(struct stretching *s, const struct loop *old)
{
    struct loop *loop = CLONE(s->arena, struct loop, old);
    loop->lower = stretched_list(s, old->lower);
    loop->upper = stretched_list(s, old->upper);
    if (old->counter == s->counter) {
        FOR_EACH (bound, loop->lower)
            *bound = poly_scale(*bound, s->times);
        FOR_EACH (bound, loop->upper)
            *bound = poly_scale(*bound, s->times);
    }
    return loop;
}

struct statements stretch_loop(struct arena *arena, struct statements body, int depth, int times)
{
    struct stretching s = {arena, body.at[0]->loop[depth]->counter, times, false};
    struct statements all = {0};
    for (int at = 0; at < body.count && !s.has_failed; at++) {
        struct statement *statement = CLONE(arena, struct statement, body.at[at]);
        int shared = at ? statements_common_depth(body.at[at - 1], statement) : 0;
        statement->write = stretched_access(&s, statement->write);
        statement->value = expr_rewrite(arena, statement->value, stretch_leaf, &s);
        statement->predicate = expr_rewrite(arena, statement->predicate, stretch_leaf, &s);
        statement->conditions = stretched_list(&s, statement->conditions);
        for (int d = depth; d < statement->depth && !s.has_failed; d++)
            statement->loop[d] =
                d < shared ? all.at[at - 1]->loop[d] : stretched_loop(&s, statement->loop[d]);
        PUSH(arena, all, statement);
    }
    return s.has_failed ? (struct statements){0} : all;
}
