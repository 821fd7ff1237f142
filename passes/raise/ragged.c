/* A flat loop that was split into rows may start and end within a row, as a thread's share of a
   collapsed loop does.  It becomes three rectangular nests: the rest of the first row, the whole
   rows, and the start of the last.  If the rows make planes, the whole rows are cut in turn. */
#include "passes/raise/segments.h"

enum { MAX_COPIES = 72 };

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
    struct boxes boxes;
};

static const struct poly *width_of(const struct cut *cut)
{
    return cut->loop->upper.at[0];
}

static void note_box(struct squaring *s, struct segment segment)
{
    struct arena *arena = s->r->arena;
    struct box box = {0};
    for (int level = 0; level < s->scope->loops.count; level++) {
        box.first[level] = level < segment.fixed    ? segment.round[level]
                           : level == segment.fixed ? segment.range.lower
                                                    : poly_constant(arena, 0);
        box.count[level] = level < segment.fixed ? poly_constant(arena, 1)
                           : level == segment.fixed
                               ? poly_sub(segment.range.upper, segment.range.lower)
                               : width_of(&s->cut[level]);
        if (segment.is_main)
            PUSH(arena, s->boxes.counters,
                 s->all.at[s->all.count - 1]->loop[s->depth + level]->counter);
    }
    s->boxes.whole = segment.is_main ? s->boxes.list.count : s->boxes.whole;
    s->boxes.statement_count = s->old.count;
    PUSH(arena, s->boxes.list, box);
}

/* The loop at `level` runs from `first` to `end`, within round `outer` of all those outside it. */
static void add_segment(struct squaring *s, const char *name, int level, const struct poly *outer,
                        struct range range)
{
    struct raising *r = s->r;
    struct segment segment = {
        .depth = s->depth, .fixed = level, .dropped = s->scope->conditions, .is_main = !level};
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
    append_segment(r, segment, s->old, &s->all);
    note_box(s, segment);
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
    while (first < old.count &&
           (old.at[first]->depth <= s.depth || old.at[first]->loop[s.depth] != scope->loops.at[0]))
        PUSH(r->arena, s.all, old.at[first++]);
    if (first == old.count)
        return;
    s.old = loop_body(old, first, s.depth);
    if (s.old.count * (2 * scope->loops.count - 1) > MAX_COPIES)
        return;
    add_segments(&s);
    for (int rest = first + s.old.count; rest < old.count; rest++)
        PUSH(r->arena, s.all, old.at[rest]);
    r->region->statements = s.all;
    bool is_alone =
        !s.depth && s.old.count == old.count && !r->region->is_ragged && s.boxes.list.count > 1;
    r->region->boxes = is_alone ? CLONE(r->arena, struct boxes, &s.boxes) : NULL;
    r->region->is_ragged = true;
}

void square_ragged_loops(struct raising *r)
{
    FOR_EACH (scope, r->contexts)
        if ((*scope)->kind == CONTEXT_LOOP && (*scope)->conditions.count && (*scope)->flat.least)
            square_scope(r, *scope);
}
