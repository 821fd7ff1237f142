/* Where each block of a region runs: in which loops, and on which sides of which branches. */
#include "passes/raise/raising.h"

enum { MAX_PATHS = 24, MAX_CONTEXT_LENGTH = 48 };

struct context *context_new(struct raising *r, enum context_kind kind, struct context *parent)
{
    struct context *context = NEW(r->arena, struct context);
    context->kind = kind;
    context->parent = parent;
    context->scope = kind == CONTEXT_LOOP || !parent ? context : parent->scope;
    context->length = parent ? parent->length + 1 : 0;
    if (context->length > MAX_CONTEXT_LENGTH)
        refuse(r, NULL, "its branches are nested too deeply",
               "decide what can be decided before the nest");
    PUSH(r->arena, r->contexts, context);
    return context;
}

struct context *context_of(struct raising *r, const struct ssa_value *value)
{
    return is_inside(r, value) ? block_note_of(r, value->block)->context : r->root;
}

struct context *common_context(struct context *a, struct context *b)
{
    while (a != b)
        if (a->length > b->length)
            a = a->parent;
        else
            b = b->parent;
    return a;
}

bool context_holds(const struct context *outer, const struct context *inner)
{
    while (inner->length > outer->length)
        inner = inner->parent;
    return inner == outer;
}

static bool are_two_sides(const struct context *a, const struct context *b)
{
    return a->kind == CONTEXT_BRANCH && b->kind == CONTEXT_BRANCH && a != b && a->block == b->block;
}

bool contexts_exclude(struct context *a, struct context *b)
{
    int length = common_context(a, b)->length + 1;
    while (a->length > length)
        a = a->parent;
    while (b->length > length)
        b = b->parent;
    return are_two_sides(a, b);
}

static bool merge_a_pair(struct contexts *set)
{
    for (int a = 0; a < set->count; a++)
        for (int b = 0; b < set->count; b++) {
            bool is_pair = are_two_sides(set->at[a], set->at[b]);
            if (a == b || (!is_pair && set->at[a] != set->at[b]))
                continue;
            if (is_pair)
                set->at[a] = set->at[a]->parent;
            set->at[b] = set->at[--set->count];
            return true;
        }
    return false;
}

static bool open_an_any(struct raising *r, struct contexts *set)
{
    for (int a = 0; a < set->count; a++)
        if (set->at[a]->kind == CONTEXT_ANY) {
            struct contexts members = set->at[a]->members;
            set->at[a] = set->at[--set->count];
            FOR_EACH (member, members)
                PUSH(r->arena, *set, *member);
            return true;
        }
    return false;
}

struct contexts contexts_merge(struct raising *r, struct contexts contexts)
{
    struct contexts set = {0};
    FOR_EACH (context, contexts)
        PUSH(r->arena, set, *context);
    while (set.count > 1 && (merge_a_pair(&set) || open_an_any(r, &set)))
        spend(r, set.count * set.count);
    return set;
}

struct context *edge_context(struct raising *r, const struct ssa_block *from,
                             const struct ssa_block *to)
{
    const struct block_note *note = block_note_of(r, from);
    if (!note)
        return r->root;
    if (!ssa_loop_holds(from->loop, to->loop))
        return note->context->scope->parent;
    return note->side[0] ? note->side[to != from->successors.at[0]] : note->context;
}

static struct context *join_context(struct raising *r, const struct ssa_block *block)
{
    struct contexts edges = {0};
    FOR_EACH (from, block->predecessors) {
        if (!block_note_of(r, *from) && r->blocks.count)
            refuse(r, NULL, "a jump leads into it", NULL);
        PUSH(r->arena, edges, edge_context(r, *from, block));
    }
    edges = contexts_merge(r, edges);
    if (edges.count == 1)
        return edges.at[0];
    if (edges.count > MAX_PATHS)
        refuse(r, NULL, "its branches are too tangled",
               "decide what can be decided before the nest");
    struct context *ancestor = edges.at[0];
    FOR_EACH (edge, edges)
        ancestor = common_context(ancestor, *edge);
    struct context *any = context_new(r, CONTEXT_ANY, ancestor);
    any->members = edges;
    return any;
}

static bool is_fork(struct raising *r, const struct ssa_block *block)
{
    return block->successors.count == 2 && !flow_is_test(r->flow, block) &&
           !flow_edge_fails(r->flow, block, block->successors.at[0]) &&
           !flow_edge_fails(r->flow, block, block->successors.at[1]);
}

static int phi_count(const struct ssa_block *block)
{
    int count = 0;
    while (count < block->values.count && block->values.at[count]->kind == SSA_PHI)
        count++;
    return count;
}

/* Positions are even, which leaves room for a copy after each.  Those at the end of a block are
   for what it hands to the PHIs of its successors. */
static void number_block(struct raising *r, const struct ssa_block *block, struct block_note *note)
{
    note->first_position = r->last_position += 2;
    FOR_EACH (value, block->values)
        note_of(r, *value)->position =
            (*value)->kind == SSA_PHI ? note->first_position : (r->last_position += 2);
    note->last_position = r->last_position += 2;
    FOR_EACH (next, block->successors)
        r->last_position += 2 * phi_count(*next);
}

int edge_position(struct raising *r, const struct ssa_block *from, const struct ssa_block *to,
                  int index)
{
    const struct block_note *note = block_note_of(r, from);
    if (!note)
        return 2 * (index + 1);
    if (!ssa_loop_holds(from->loop, to->loop))
        return note->context->scope->last_position + 2 * (index + 1);
    int earlier = to == from->successors.at[0] ? 0 : phi_count(from->successors.at[0]);
    return note->last_position + 2 * (earlier + index + 1);
}

static void visit_block(struct raising *r, struct ssa_block *block, struct context *context)
{
    struct block_note *note = &r->workspace->blocks[block->id];
    *note = (struct block_note){.pass = r->pass, .nest = *r->culprit, .context = context};
    PUSH(r->arena, r->blocks, block);
    number_block(r, block, note);
    if (flow_is_test(r->flow, block) && context->kind != CONTEXT_LOOP)
        refuse(r, block->condition, "the loop can end early, on '%s'",
               "move that test out of the nest, or into the loop's bound");
    for (int side = 0; side < 2 && is_fork(r, block); side++) {
        note->side[side] = context_new(r, CONTEXT_BRANCH, context);
        note->side[side]->block = block;
        note->side[side]->taken = !side;
    }
}

static void visit_member(struct raising *r, const struct ssa_loop *level, struct ssa_block *block)
{
    if (block->loop == level) {
        visit_block(r, block, join_context(r, block));
        return;
    }
    const struct outline *outline = &r->flow->outline[block->loop->id];
    struct context *scope = context_new(r, CONTEXT_LOOP, edge_context(r, outline->entry, block));
    scope->loop = block->loop;
    scope->first_position = r->last_position + 2;
    visit_block(r, block, scope);
    for (int m = 1; m < outline->members.count; m++)
        visit_member(r, block->loop, outline->members.at[m]);
    scope->last_position = r->last_position += 2;
    r->last_position += 2 * phi_count(outline->after);
}

void find_contexts(struct raising *r)
{
    struct ssa_blocks members = r->flow->outline[r->level->id].members;
    r->root = context_new(r, CONTEXT_ROOT, NULL);
    r->last_position = 2 * phi_count(members.at[r->pieces.at[0].core]);
    for (int p = 0; p < r->pieces.count; p++) {
        const struct piece *piece = &r->pieces.at[p];
        *r->culprit = p;
        for (int m = p ? piece->first : piece->core; m < piece->end; m++)
            visit_member(r, r->level, members.at[m]);
    }
    r->root->last_position = r->last_position += 2;
}

int context_loops(const struct context *context, const struct loop **loops)
{
    const struct context *scope = context->scope;
    int depth = scope->parent ? context_loops(scope->parent, loops) : 0;
    FOR_EACH (loop, scope->loops)
        loops[depth++] = *loop;
    return depth;
}

bool is_loop_phi(const struct ssa_value *value)
{
    return value->kind == SSA_PHI && value->block == value->block->loop->header;
}

struct ssa_value *phi_operand(const struct ssa_value *phi, const struct ssa_block *from)
{
    int p = 0;
    while (phi->block->predecessors.at[p] != from)
        p++;
    return phi->operands.at[p];
}
