/* Makes the inner nodes of a plan from the plans for their parts. */
#include "passes/plan/cost.h"
#include "passes/plan/search.h"

#include <math.h>

const struct node *cheaper(const struct fragment *fragment, const struct node *a,
                           const struct node *b)
{
    if (!a || !b)
        return a ? a : b;
    struct planner *planner = fragment->planner;
    const struct node *loser = b->cycles < a->cycles ? a : b;
    planner->pruned++;
    if (fragment->is_whole && (!planner->runner_up || loser->cycles < planner->runner_up->cycles))
        planner->runner_up = loser;
    return loser == a ? b : a;
}

static void adopt(struct arena *arena, struct node *parent, const struct node *child)
{
    if (parent->kind == NODE_SEQUENCE && child->kind == NODE_SEQUENCE && !child->buffers.count)
        FOR_EACH (grandchild, child->children)
            PUSH(arena, parent->children, *grandchild);
    else
        PUSH(arena, parent->children, child);
    parent->scratch_bytes = fmax(parent->scratch_bytes, child->scratch_bytes);
    parent->borrows_memory |= child->borrows_memory;
    FOR_EACH (tensor, child->housed)
        PUSH(arena, parent->housed, *tensor);
}

struct node *node_around(struct arena *arena, enum node_kind kind, const struct node *body)
{
    struct node *node = NEW(arena, struct node);
    node->kind = kind;
    node->first_nest = body->first_nest;
    node->last_nest = body->last_nest;
    adopt(arena, node, body);
    return node;
}

struct node *node_choice(struct arena *arena, struct polys conditions, const struct node *special,
                         const struct node *general)
{
    struct node *node = CLONE(arena, struct node, general);
    node->kind = NODE_CHOICE;
    node->tile = NULL;
    node->strip = NULL;
    node->buffers = (struct buffers){0};
    node->conditions = conditions;
    node->children = (struct nodes){0};
    node->scratch_bytes = fmax(special->scratch_bytes, general->scratch_bytes);
    PUSH(arena, node->children, special);
    PUSH(arena, node->children, general);
    return node;
}

const struct node *followed_by(const struct fragment *fragment, const struct node *first,
                               const struct node *second)
{
    if (!first)
        return second;
    struct node *node = node_around(fragment->planner->arena, NODE_SEQUENCE, first);
    adopt(fragment->planner->arena, node, second);
    node->first_nest =
        second->first_nest < node->first_nest ? second->first_nest : node->first_nest;
    node->last_nest = second->last_nest > node->last_nest ? second->last_nest : node->last_nest;
    price_sequence(fragment, node);
    return node;
}

struct node *plan_repeated(const struct fragment *fragment, const struct fragment *body,
                           const struct strip *strip)
{
    for (const struct strip *each = strip; each; each = each->slab)
        if (each->height_value && poly_varies(each->height_value))
            return NULL;
    const struct node *inner = plan_fragment(body);
    if (!inner)
        return NULL;
    struct node *node =
        node_around(fragment->planner->arena, strip ? NODE_STRIP : NODE_LOOP, inner);
    node->strip = strip;
    price_repetition(fragment, body, node);
    return node;
}
