/* Questions about tiles, and changes to their loops, that several steps share. */
#include "passes/plan/tile.h"

struct axes tile_axes(struct arena *arena, const struct tile *tile)
{
    struct axes axes = {0};
    FOR_EACH (axis, tile->outer)
        PUSH(arena, axes, *axis);
    FOR_EACH (axis, tile->shared)
        PUSH(arena, axes, *axis);
    if (tile->row.counter)
        PUSH(arena, axes, tile->row);
    if (tile->lane.counter)
        PUSH(arena, axes, tile->lane);
    return axes;
}

/* A counter that is below min(a, b) is below both, and `implies` can use that. */
static void add_bound(struct polys *constraints, const struct poly *counter,
                      const struct poly *bound, bool is_upper)
{
    const struct symbol *symbol = poly_as_symbol(bound);
    if (symbol && symbol->kind == (is_upper ? SYMBOL_MIN : SYMBOL_MAX)) {
        add_bound(constraints, counter, symbol->left, is_upper);
        add_bound(constraints, counter, symbol->right, is_upper);
    }
    PUSH(counter->arena, *constraints,
         is_upper ? poly_offset(poly_sub(bound, counter), -1) : poly_sub(counter, bound));
}

struct polys axes_constraints(struct arena *arena, struct axes axes)
{
    struct polys constraints = {0};
    FOR_EACH (axis, axes) {
        add_bound(&constraints, poly_symbol(arena, axis->counter), axis->range.lower, false);
        add_bound(&constraints, poly_symbol(arena, axis->counter), axis->range.upper, true);
    }
    return constraints;
}

struct polys loop_constraints(struct arena *arena, const struct loop *loop)
{
    return bounds_constraints((struct bounds){loop->lower, loop->upper},
                              poly_symbol(arena, loop->counter));
}

int loop_end(struct statements statements, int first, int depth)
{
    int end = first + 1;
    while (end < statements.count &&
           statements_common_depth(statements.at[first], statements.at[end]) > depth)
        end++;
    return end;
}

int loop_start(struct statements statements, int statement, int depth)
{
    int first = statement;
    while (first &&
           statements_common_depth(statements.at[first - 1], statements.at[statement]) > depth)
        first--;
    return first;
}

struct statements innermost_body(struct statements statements, int first)
{
    int depth = statements.at[first]->depth;
    if (!depth ||
        (first && statements_common_depth(statements.at[first - 1], statements.at[first]) == depth))
        return (struct statements){0};
    return (struct statements){statements.at + first,
                               loop_end(statements, first, depth - 1) - first, 0};
}

static bool uses_inner_loop(const struct poly *poly, const struct statement *statement, int depth)
{
    for (int d = depth + 1; d < statement->depth; d++)
        if (poly_uses(poly, statement->loop[d]->counter))
            return true;
    return false;
}

/* The statement's conditions on the loop at `depth`, and what its inner loops' own bounds need. */
static struct polys limits_at(struct arena *arena, const struct statement *statement, int depth)
{
    struct polys limits = {0};
    FOR_EACH (condition, statement->conditions)
        if (!uses_inner_loop(*condition, statement, depth))
            PUSH(arena, limits, *condition);
    if (statement->depth != depth + 2)
        return limits;
    const struct loop *inner = statement->loop[depth + 1];
    struct bounds bounds =
        bounds_on(arena, polys_join(arena, loop_constraints(arena, inner), statement->conditions),
                  inner->counter);
    FOR_EACH (lower, bounds.lower)
        FOR_EACH (upper, bounds.upper)
            PUSH(arena, limits, poly_offset(poly_sub(*upper, *lower), -1));
    return limits;
}

static void tighten(struct arena *arena, struct statement **run, int count, int depth,
                    struct polys facts);

static void tighten_loop(struct arena *arena, struct statement **run, int count, int depth,
                         struct polys facts)
{
    struct loop *loop = CLONE(arena, struct loop, run[0]->loop[depth]);
    struct polys limits = loop_constraints(arena, loop);
    struct polys *own = NEW_ARRAY(arena, struct polys, count);
    bool any_conditions = false;
    for (int s = 0; s < count; s++)
        any_conditions |= run[s]->conditions.count > 0;
    for (int s = 0; s < count && any_conditions; s++)
        own[s] = limits_at(arena, run[s], depth);
    for (int s = 0; s < count; s++)
        FOR_EACH (limit, own[s]) {
            bool is_shared = bound_direction(*limit, loop->counter);
            for (int other = 0; other < count && is_shared; other++)
                is_shared = other == s || implies(own[other], *limit);
            if (is_shared)
                PUSH(arena, limits, *limit);
        }
    limits = without_implied(arena, limits, facts);
    struct bounds bounds = bounds_on(arena, limits, loop->counter);
    loop->lower = bounds.lower;
    loop->upper = bounds.upper;
    for (int s = 0; s < count; s++)
        run[s]->loop[depth] = loop;
    tighten(arena, run, count, depth + 1, polys_join(arena, facts, limits));
}

static void tighten(struct arena *arena, struct statement **run, int count, int depth,
                    struct polys facts)
{
    struct statements all = {(const struct statement **)run, count, count};
    for (int first = 0, end; first < count; first = end) {
        end = loop_end(all, first, depth);
        if (run[first]->depth > depth)
            tighten_loop(arena, run + first, end - first, depth, facts);
        else if (run[first]->conditions.count)
            run[first]->conditions = without_implied(arena, run[first]->conditions, facts);
    }
}

struct statements tighten_loops(struct arena *arena, struct statements statements,
                                struct polys facts)
{
    struct statement **copies = NEW_ARRAY(arena, struct statement *, statements.count);
    for (int s = 0; s < statements.count; s++)
        copies[s] = CLONE(arena, struct statement, statements.at[s]);
    tighten(arena, copies, statements.count, 0, facts);
    return (struct statements){(const struct statement **)copies, statements.count,
                               statements.count};
}

static struct polys polys_substitute(struct polys polys, const struct symbol *symbol,
                                     const struct poly *value)
{
    struct polys changed = {0};
    FOR_EACH (poly, polys)
        PUSH(value->arena, changed, poly_substitute(*poly, symbol, value));
    return changed;
}

/* For the loop's own counter, `value` is that counter plus an amount that it is moved by. */
static const struct loop *loop_substitute(const struct loop *loop, const struct symbol *symbol,
                                          const struct poly *value)
{
    struct arena *arena = value->arena;
    struct bounds bounds = bounds_on(
        arena, polys_substitute(loop_constraints(arena, loop), symbol, value), loop->counter);
    struct loop *changed = CLONE(arena, struct loop, loop);
    changed->lower = bounds.lower;
    changed->upper = bounds.upper;
    return changed;
}

struct statements statements_substitute(struct statements statements, const struct symbol *symbol,
                                        const struct poly *value)
{
    struct statements changed = {0};
    for (int s = 0; s < statements.count; s++) {
        struct statement *statement = statement_substitute(statements.at[s], symbol, value);
        int shared = s ? statements_common_depth(statements.at[s - 1], statements.at[s]) : 0;
        for (int d = 0; d < statement->depth; d++)
            statement->loop[d] = d < shared ? changed.at[s - 1]->loop[d]
                                            : loop_substitute(statement->loop[d], symbol, value);
        PUSH(value->arena, changed, statement);
    }
    return changed;
}

struct tile tile_substitute(struct tile tile, const struct symbol *symbol, const struct poly *value)
{
    struct accesses unstable = tile.unstable;
    tile.statements = statements_substitute(tile.statements, symbol, value);
    tile.unstable = (struct accesses){0};
    FOR_EACH (access, unstable)
        PUSH(value->arena, tile.unstable, access_substitute(*access, symbol, value));
    return tile;
}

const struct access *new_register(struct arena *arena, struct tile *tile, const char *name,
                                  enum scalar type)
{
    struct tensor tensor = {
        .id = -1, .name = name, .type = type, .storage = STORAGE_PRIVATE, .written = true};
    struct access access = {.tensor = CLONE(arena, struct tensor, &tensor)};
    PUSH(arena, tile->registers, access.tensor);
    return CLONE(arena, struct access, &access);
}

int sure_operands(const struct expr *expr)
{
    return expr->kind == EXPR_OP && expr->op == OP_SELECT ? 1 : expr->arity;
}

bool has_many_loops(const struct tile *tile)
{
    int loops = 0;
    for (int s = 0; s < tile->statements.count; s = loop_end(tile->statements, s, 0))
        loops += tile->statements.at[s]->depth > 0;
    return loops > 2;
}

bool allows_long_runs(const struct tile *tile, struct statements body)
{
    enum { MOST_NODES = 40 };
    int size = 0;
    FOR_EACH (statement, body)
        size += (*statement)->value->op == OP_DOT2 ? MOST_NODES + 1 : (*statement)->value->size;
    return size <= MOST_NODES && !tile->row.counter && !tile->is_cold;
}

bool is_streaming(const struct tile *tile)
{
    FOR_EACH (statement, tile->statements)
        if ((*statement)->depth)
            return false;
    return tile->lane.counter && !tile->row.counter;
}

bool is_panel(const struct access *access)
{
    return access->tensor->id < 0 && access->address;
}

bool accesses_hold(struct accesses accesses, const struct access *access)
{
    FOR_EACH (held, accesses)
        if (access_equal(*held, access))
            return true;
    return false;
}

bool is_stable(const struct tile *tile, const struct expr *expr)
{
    for (int o = 0; o < expr->arity; o++)
        if (!is_stable(tile, expr->operand[o]))
            return false;
    return expr->kind != EXPR_READ || (!tensors_hold(tile->registers, expr->access->tensor) &&
                                       !accesses_hold(tile->unstable, expr->access));
}

bool may_read_ahead(const struct tile *tile, const struct access *access)
{
    return access->twin || !accesses_hold(tile->unstable, access);
}

const struct poly *access_stride(struct arena *arena, const struct access *access,
                                 const struct symbol *counter)
{
    if (access->address)
        return poly_coefficient(access->address, counter);
    /* A buffer is laid out in the order of its subscripts. */
    const struct poly *stride = poly_constant(arena, 0);
    for (int d = 0; d < access->tensor->rank && stride; d++)
        stride = stride->count ? NULL : poly_coefficient(access->subscript[d], counter);
    return stride ? poly_scale(stride, scalar_bytes(access->tensor->type)) : NULL;
}

bool is_contiguous(struct arena *arena, const struct access *access, const struct symbol *counter)
{
    const struct poly *stride = counter ? access_stride(arena, access, counter) : NULL;
    return stride && poly_is(stride, scalar_bytes(access->tensor->type));
}

bool is_backwards(struct arena *arena, const struct access *access, const struct symbol *counter)
{
    const struct poly *stride = counter ? access_stride(arena, access, counter) : NULL;
    return stride && poly_is(stride, -scalar_bytes(access->tensor->type));
}

void collect_sure_reads(struct arena *arena, const struct expr *expr, struct accesses *reads)
{
    if (expr->kind == EXPR_READ)
        expr_collect_reads(arena, expr, reads);
    for (int o = 0; o < sure_operands(expr); o++)
        collect_sure_reads(arena, expr->operand[o], reads);
}

const struct expr *accumulated_term(const struct statement *statement, enum op *op)
{
    const struct expr *value = statement->value;
    if (value->kind == EXPR_OP && value->op == OP_DOT2) {
        *op = OP_ADD;
        return value;
    }
    if (value->kind != EXPR_OP || value->arity != 2)
        return NULL;
    *op = value->op;
    for (int side = 0; side < (value->op == OP_SUB ? 1 : 2); side++) {
        const struct expr *old = value->operand[side], *term = value->operand[1 - side];
        if (old->kind == EXPR_READ && access_equal(old->access, statement->write) &&
            !expr_reads(term, statement->write->tensor))
            return term;
    }
    return NULL;
}
