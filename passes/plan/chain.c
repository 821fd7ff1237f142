/* Reorders a chain of two products.

       t[i][j] = sum over p of a[i][p] * b[p][j];     u[p][l] = sum over j of b[p][j] * v[j][l];
       y[i][l] = sum over j of t[i][j] * v[j][l];     y[i][l] = sum over p of a[i][p] * u[p][l];

   The right-hand form is far less work where l is short. */
#include "passes/plan/algebra.h"
#include "passes/plan/tile.h"

/* A temporary that is a plain sum of products. */
struct producer {
    int first, last; /* its statements */
    const struct access *element;
    const struct statement *update;
    const struct loop *over;
    struct exprs factors;
};

static bool is_plain(const struct statement *statement)
{
    for (int d = 0; d < statement->depth; d++) {
        const struct loop *loop = statement->loop[d];
        if (loop->lower.count != 1 || loop->upper.count != 1 || poly_varies(loop->lower.at[0]) ||
            poly_varies(loop->upper.at[0]))
            return false;
    }
    return !statement->predicate && !statement->conditions.count;
}

static bool has_call(const struct expr *expr)
{
    for (int o = 0; o < expr->arity; o++)
        if (has_call(expr->operand[o]))
            return true;
    return expr->kind == EXPR_CALL;
}

/* The factors of `x += factors`, and the one loop that it sums over; null for any other. */
static const struct loop *as_sum(struct arena *arena, const struct statement *statement,
                                 struct exprs *factors)
{
    enum op op;
    const struct expr *term = accumulated_term(statement, &op);
    if (!term || op != OP_ADD || !scalar_is_float(term->type) || !is_plain(statement) ||
        has_call(term))
        return NULL;
    collect_factors(arena, term, factors);
    const struct loop *over = NULL;
    for (int d = 0; d < statement->depth; d++)
        if (!access_uses(statement->write, statement->loop[d]->counter)) {
            if (over)
                return NULL;
            over = statement->loop[d];
        }
    return over;
}

struct indices LIST(int);

static struct indices users_of(struct arena *arena, struct statements statements,
                               const struct tensor *tensor)
{
    struct indices users = {0};
    for (int s = 0; s < statements.count; s++)
        if (statement_touches(statements.at[s], tensor))
            PUSH(arena, users, s);
    return users;
}

/* Three neighbours: set to zero, summed, and copied; or two, summed where it stays. */
static bool find_producer(struct arena *arena, struct statements all, struct indices users,
                          struct producer *producer)
{
    const struct statement *last = all.at[users.at[users.count - 2]];
    const struct tensor *sum =
        last->value->kind == EXPR_READ ? last->value->access->tensor : last->write->tensor;
    bool is_copied = sum != last->write->tensor;
    struct indices own = is_copied ? users_of(arena, all, sum) : users;
    if (own.count != 3 || users.count != (is_copied ? 2 : 3) || own.at[1] != own.at[0] + 1 ||
        (is_copied && (own.at[2] != own.at[0] + 2 || sum->storage != STORAGE_PRIVATE)))
        return false;
    const struct statement *zero = all.at[own.at[0]];
    *producer = (struct producer){
        own.at[0], own.at[1] + is_copied, last->write, all.at[own.at[1]], NULL, {0}};
    producer->over = as_sum(arena, producer->update, &producer->factors);
    if (!producer->over || producer->update->write->tensor != sum || zero->write->tensor != sum ||
        zero->value->kind != EXPR_CONSTANT || zero->value->constant.real != 0 || !is_plain(zero) ||
        !is_plain(last) || producer->element->tensor->rank + 1 != producer->update->depth ||
        producer->element->tensor->scope_rank)
        return false;
    for (int d = 0; d < producer->element->tensor->rank; d++)
        if (!symbols_hold(statement_counters(arena, producer->update),
                          poly_as_symbol(producer->element->subscript[d])))
            return false;
    /* Each sum must start afresh. */
    return statements_common_depth(zero, producer->update) == zero->depth
               ? access_equal(zero->write, producer->update->write) &&
                     zero->depth == producer->update->depth - 1
               : producer->update->loop[0] != producer->over ||
                     !statements_common_depth(zero, producer->update);
}

/* The producer's factor for the element that `read` names, at step `step` of its sum. */
static const struct expr *factor_at(const struct producer *producer, const struct expr *factor,
                                    const struct access *read, const struct poly *step)
{
    for (int d = 0; d < read->tensor->rank; d++)
        factor = expr_substitute(factor, poly_as_symbol(producer->element->subscript[d]),
                                 read->subscript[d]);
    return expr_substitute(factor, producer->over->counter, step);
}

static bool stay_unwritten(struct statements all, int first, struct exprs factors)
{
    for (int s = first; s < all.count; s++)
        FOR_EACH (factor, factors)
            if (expr_reads(*factor, all.at[s]->write->tensor))
                return false;
    return true;
}

static const struct poly *work_of(struct arena *arena, const struct statement *statement)
{
    const struct poly *work = poly_constant(arena, 1);
    for (int d = 0; d < statement->depth; d++)
        work = poly_mul(work,
                        poly_sub(statement->loop[d]->upper.at[0], statement->loop[d]->lower.at[0]));
    return work;
}

static const struct loop *fresh_loop(struct arena *arena, const struct loop *like)
{
    struct loop *loop = CLONE(arena, struct loop, like);
    loop->counter = symbol_new(arena, SYMBOL_COUNTER, like->counter->name);
    return loop;
}

/* The nest that sums `term` over `over`, for each value of the other loops that it uses.  Returns
   the sum, in the terms of `outer`. */
static const struct access *sum_first(struct arena *arena, const struct statement *outer,
                                      const struct loop *over, const struct expr *term,
                                      struct statements *nest)
{
    struct tensor tensor = {.id = -1,
                            .name = "partial",
                            .type = term->type,
                            .storage = STORAGE_PRIVATE,
                            .written = true};
    struct access *own = NEW(arena, struct access), *seen = NEW(arena, struct access);
    own->tensor = seen->tensor = CLONE(arena, struct tensor, &tensor);
    struct statement zero = {.nest = outer->nest,
                             .write = own,
                             .value = expr_real(arena, term->type, 0),
                             .place = outer->place};
    for (int d = outer->depth; d >= 0; d--) {
        const struct loop *loop = d ? outer->loop[d - 1] : over;
        if (!expr_uses(term, loop->counter))
            continue;
        zero.loop[zero.depth] = fresh_loop(arena, loop);
        own->subscript[zero.depth] = poly_symbol(arena, zero.loop[zero.depth]->counter);
        seen->subscript[zero.depth] = poly_symbol(arena, loop->counter);
        term = expr_substitute(term, loop->counter, own->subscript[zero.depth++]);
    }
    struct statement update = zero;
    own->tensor->rank = own->tensor->scope_rank = --zero.depth;
    update.value = expr_op(arena, OP_ADD, term->type, expr_read(arena, own), term, NULL);
    PUSH(arena, *nest, CLONE(arena, struct statement, &zero));
    PUSH(arena, *nest, CLONE(arena, struct statement, &update));
    return seen;
}

static struct rechaining rechain(struct arena *arena, struct statements all,
                                 const struct producer *producer, int consumer)
{
    const struct statement *old = all.at[consumer];
    struct exprs factors = {0}, inner = {0}, outer = {0};
    const struct loop *over = as_sum(arena, old, &factors);
    int level = 0, start = consumer, reads = 0;
    while (over && old->loop[level] != over)
        level++;
    while (start && statements_common_depth(all.at[start - 1], old))
        start--;
    if (!over || start <= producer->last ||
        !stay_unwritten(all, producer->first, producer->factors) ||
        !stay_unwritten(all, start, factors) || loop_end(all, consumer, level) != consumer + 1 ||
        statements_common_depth(all.at[consumer - 1], old) > level)
        return (struct rechaining){0};
    struct statement *new = CLONE(arena, struct statement, old);
    new->loop[level] = fresh_loop(arena, producer->over);
    FOR_EACH (factor, factors) {
        bool is_read =
            (*factor)->kind == EXPR_READ && (*factor)->access->tensor == producer->element->tensor;
        reads += is_read ? 1 : 2 * expr_reads(*factor, producer->element->tensor);
        for (int f = 0; f < (is_read ? producer->factors.count : 1); f++) {
            const struct expr *part =
                is_read ? factor_at(producer, producer->factors.at[f], (*factor)->access,
                                    poly_symbol(arena, new->loop[level]->counter))
                        : *factor;
            struct exprs *side = expr_uses(part, over->counter) ? &inner : &outer;
            PUSH(arena, *side, part);
        }
    }
    if (reads != 1 || !inner.count || !outer.count)
        return (struct rechaining){0};
    struct statements nest = {0};
    PUSH(arena, outer,
         expr_read(arena, sum_first(arena, new, over, product_of(arena, inner), &nest)));
    new->value = expr_op(arena, OP_ADD, old->value->type, expr_read(arena, old->write),
                         product_of(arena, outer), NULL);

    struct rechaining result = {
        .saving =
            poly_sub(poly_scale(poly_add(work_of(arena, producer->update), work_of(arena, old)), 3),
                     poly_scale(poly_add(work_of(arena, nest.at[1]), work_of(arena, new)), 4))};
    for (int s = 0; s < all.count; s++) {
        for (int n = 0; n < nest.count && s == start; n++)
            PUSH(arena, result.statements, nest.at[n]);
        if (s < producer->first || s > producer->last)
            PUSH(arena, result.statements, s == consumer ? new : all.at[s]);
    }
    return result;
}

static bool may_save(const struct poly *saving)
{
    FOR_EACH (term, *saving)
        if (term->coefficient > 0)
            return true;
    return false;
}

struct rechaining rechain_products(struct arena *arena, struct privatised privatised)
{
    struct statements all = privatised.statements;
    FOR_EACH (tensor, privatised.contained) {
        struct indices users = users_of(arena, all, *tensor);
        struct producer producer;
        if (users.count < 2 || !find_producer(arena, all, users, &producer))
            continue;
        struct rechaining result = rechain(arena, all, &producer, users.at[users.count - 1]);
        if (result.statements.count && may_save(result.saving))
            return result;
    }
    return (struct rechaining){0};
}
