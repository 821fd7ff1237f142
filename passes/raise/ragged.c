/* A flat loop that was split into rows may start and end within a row, as a thread's share of a
   collapsed loop does.  It becomes three rectangular nests: the rest of the first row, the whole
   rows, and the start of the last.  If the rows make planes, the whole rows are cut in turn. */
#include "passes/raise/raising.h"

enum { MAX_COPIES = 72 };

/* One of the nests, as it is being copied. */
struct segment {
    struct raising *r;
    int depth; /* of the outermost of the loops that the flat one became */
    int fixed; /* how many of those stay at one round */
    const struct poly *round[MAX_DEPTH];
    struct range range; /* of the next */
    struct loop_copies LIST(struct loop_copy) loops;
    struct tensor_copies LIST(struct tensor_copy) tensors;
};

struct loop_copy {
    const struct loop *old, *new; /* `new` is null for a loop that stays at one round */
    const struct poly *position;
};

struct tensor_copy {
    const struct tensor *old;
    struct tensor *new;
};

static struct polys renamed(const struct segment *segment, struct polys polys)
{
    struct polys result = {0};
    FOR_EACH (at, polys) {
        const struct poly *poly = *at;
        FOR_EACH (copy, segment->loops)
            poly = poly_substitute(poly, copy->old->counter, copy->position);
        PUSH(segment->r->arena, result, poly);
    }
    return result;
}

static struct loop_copy copy_loop(struct segment *segment, const struct loop *old, int depth)
{
    FOR_EACH (copy, segment->loops)
        if (copy->old == old)
            return *copy;
    int level = depth - segment->depth;
    struct loop_copy copy = {old, NULL, segment->round[level]};
    if (level >= segment->fixed) {
        struct loop *loop = loop_new(segment->r, old->counter->name, segment->range.lower,
                                     segment->range.upper, old->place);
        if (level > segment->fixed) {
            loop->lower = renamed(segment, old->lower);
            loop->upper = renamed(segment, old->upper);
        }
        loop->may_reassociate = old->may_reassociate;
        copy = (struct loop_copy){old, loop, poly_symbol(segment->r->arena, loop->counter)};
    }
    PUSH(segment->r->arena, segment->loops, copy);
    return copy;
}

/* What is private to a round of these loops is private to their copy for one row. */
static const struct access *copy_access(struct segment *segment, const struct access *old)
{
    struct raising *r = segment->r;
    if (old->tensor->scope_rank <= segment->depth)
        return old;
    struct access *access = CLONE(r->arena, struct access, old);
    for (int d = segment->depth; d + segment->fixed < old->tensor->rank; d++)
        access->subscript[d] = old->subscript[d + segment->fixed];
    FOR_EACH (copy, segment->tensors)
        if (copy->old == old->tensor)
            access->tensor = copy->new;
    if (access->tensor != old->tensor)
        return access;
    access->tensor = CLONE(r->arena, struct tensor, old->tensor);
    access->tensor->id = r->region->tensors.count;
    access->tensor->rank -= segment->fixed;
    access->tensor->scope_rank -= segment->fixed;
    PUSH(r->arena, r->region->tensors, access->tensor);
    PUSH(r->arena, segment->tensors, ((struct tensor_copy){old->tensor, access->tensor}));
    return access;
}

static const struct expr *copy_read(const struct expr *expr, void *context)
{
    struct segment *segment = context;
    return expr->kind == EXPR_READ
               ? expr_read(segment->r->arena, copy_access(segment, expr->access))
               : NULL;
}

static const struct statement *copy_statement(struct segment *segment, const struct statement *old,
                                              struct polys dropped)
{
    struct arena *arena = segment->r->arena;
    struct statement *statement = CLONE(arena, struct statement, old);
    statement->conditions = (struct polys){0};
    FOR_EACH (condition, old->conditions)
        if (!polys_hold(dropped, *condition))
            PUSH(arena, statement->conditions, *condition);
    statement->depth = segment->depth;
    for (int d = segment->depth; d < old->depth; d++) {
        struct loop_copy copy = copy_loop(segment, old->loop[d], d);
        if (copy.new)
            statement->loop[statement->depth++] = copy.new;
        statement = statement_substitute(statement, copy.old->counter, copy.position);
    }
    if (segment->fixed) {
        statement->write = copy_access(segment, statement->write);
        statement->predicate = expr_rewrite(arena, statement->predicate, copy_read, segment);
        statement->value = expr_rewrite(arena, statement->value, copy_read, segment);
    }
    return statement;
}

/* A symbol of its own, so that the planner sees an ordinary size. */
static const struct poly *named(struct raising *r, const char *segment, const char *what,
                                const struct poly *poly)
{
    if (poly_is_constant(poly, NULL) || (poly_as_symbol(poly) && !poly_as_symbol(poly)->right))
        return poly;
    struct symbol *symbol =
        symbol_new(r->arena, SYMBOL_COMPUTED, arena_format(r->arena, "%s_%s", segment, what));
    symbol->expr = expr_index(SCALAR_I64, poly);
    return poly_symbol(r->arena, symbol);
}

/* Never negative, as the guard adds up the work of the nests.  A plan should expect a partial
   plane to be half full, even where the estimates are for the whole loop, which has none. */
static const struct poly *round_count(struct raising *r, const char *name, struct range range,
                                      const struct poly *usual)
{
    const struct poly *count = poly_sub(range.upper, range.lower);
    if (poly_is_constant(count, NULL))
        return count;
    const struct expr *rounds = expr_index(SCALAR_I64, count);
    const struct expr *none = expr_integer(r->arena, SCALAR_I64, 0);
    struct symbol *symbol = symbol_new(r->arena, SYMBOL_COMPUTED, name);
    symbol->expr = expr_op(r->arena, OP_SELECT, SCALAR_I64,
                           expr_op(r->arena, OP_GT, SCALAR_BOOL, rounds, none, NULL), rounds, none);
    symbol->usual = usual;
    return poly_symbol(r->arena, symbol);
}

/* The flat range in units of one of the loops: the first unit that it holds whole, and the end. */
struct cut {
    const struct loop *loop;
    const struct poly *first, *end;
};

struct squaring {
    struct raising *r;
    const struct context *scope;
    int depth;
    struct cut cut[MAX_DEPTH];
    struct statements old, all;
};

static const struct poly *width_of(const struct cut *cut)
{
    return cut->loop->upper.at[0];
}

/* The loop at `level` runs from `first` to `end`, within round `outer` of all those outside it. */
static void add_segment(struct squaring *s, const char *name, int level, const struct poly *outer,
                        struct range range)
{
    struct raising *r = s->r;
    struct segment segment = {.r = r, .depth = s->depth, .fixed = level};
    const char *counter = s->cut[level].loop->counter->name;
    name = level > 1 ? arena_format(r->arena, "%s%d", name, level) : name;
    segment.range.lower = named(r, name, counter, range.lower);
    const struct poly *half =
        level && level + 1 < s->scope->loops.count
            ? poly_quotient(width_of(&s->cut[level]), poly_constant(r->arena, 2))
            : NULL;
    segment.range.upper =
        poly_add(segment.range.lower,
                 round_count(r, arena_format(r->arena, "%s_%s_count", name, counter), range, half));
    while (level--) {
        const struct poly *width = width_of(&s->cut[level]);
        const struct poly *above = level ? floor_quotient(outer, width) : NULL;
        segment.round[level] = named(r, name, s->cut[level].loop->counter->name,
                                     above ? poly_sub(outer, poly_mul(above, width)) : outer);
        outer = above;
    }
    FOR_EACH (statement, s->old)
        PUSH(r->arena, s->all, copy_statement(&segment, *statement, s->scope->conditions));
}

static void add_head(struct squaring *s, int level)
{
    const struct cut *cut = &s->cut[level];
    const struct poly *outer = poly_offset(cut[-1].first, -1);
    const struct poly *origin = poly_mul(outer, width_of(cut));
    if (!poly_divide_exactly(cut->first, width_of(cut)))
        add_segment(s, "head", level, outer,
                    (struct range){poly_sub(cut->first, origin),
                                   poly_min(width_of(cut), poly_sub(cut->end, origin))});
}

static void add_tail(struct squaring *s, int level)
{
    const struct cut *cut = &s->cut[level];
    if (poly_divide_exactly(cut->end, width_of(cut)))
        return;
    const struct poly *outer = larger(s->r, cut[-1].first, cut[-1].end);
    add_segment(s, "tail", level, outer,
                (struct range){poly_constant(s->r->arena, 0),
                               poly_sub(cut->end, poly_mul(outer, width_of(cut)))});
}

static void add_segments(struct squaring *s)
{
    int levels = s->scope->loops.count;
    const struct poly *first = rewritten(s->r, s->scope->flat.least);
    const struct poly *end = poly_offset(rewritten(s->r, s->scope->flat.greatest), 1);
    for (int level = levels - 1; level >= 0; level--) {
        s->cut[level] = (struct cut){s->scope->loops.at[level], first, end};
        if (level) {
            first = poly_negate(floor_quotient(poly_negate(first), width_of(&s->cut[level])));
            end = floor_quotient(end, width_of(&s->cut[level]));
        }
    }
    for (int level = levels - 1; level > 0; level--)
        add_head(s, level);
    add_segment(s, "body", 0, NULL, (struct range){first, end});
    for (int level = 1; level < levels; level++)
        add_tail(s, level);
}

static void square_scope(struct raising *r, const struct context *scope)
{
    const struct loop *loops[MAX_DEPTH];
    struct statements old = r->region->statements;
    struct squaring s = {.r = r, .scope = scope, .depth = context_loops(scope->parent, loops)};
    int first = 0;
    while (first < old.count && !statement_is_in(old.at[first], s.depth, scope->loops.at[0]))
        PUSH(r->arena, s.all, old.at[first++]);
    int end = first;
    while (end < old.count && statement_is_in(old.at[end], s.depth, scope->loops.at[0]))
        end++;
    if ((end - first) * (2 * scope->loops.count - 1) > MAX_COPIES)
        return;
    s.old = (struct statements){old.at + first, end - first, 0};
    add_segments(&s);
    while (end < old.count)
        PUSH(r->arena, s.all, old.at[end++]);
    r->region->statements = s.all;
    r->region->is_ragged = true;
}

void square_ragged_loops(struct raising *r)
{
    FOR_EACH (scope, r->contexts)
        if ((*scope)->kind == CONTEXT_LOOP && (*scope)->conditions.count && (*scope)->flat.least)
            square_scope(r, *scope);
}
