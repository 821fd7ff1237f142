#include "passes/precedent.h"

/* Past this, all are forgotten.  It also bounds the list, since only costly plans are added. */
enum { MOST_KEPT_BYTES = 48 << 20 };

struct kept_arena {
    struct arena arena;
    struct kept_arena *next;
};

struct precedent *precedent_find(const struct precedents *precedents, struct identity identity)
{
    struct precedent *precedent = precedents->first;
    while (precedent && !identity_equal(precedent->identity, identity))
        precedent = precedent->next;
    return precedent;
}

struct precedent *precedent_add(struct precedents *precedents, struct arena *arena,
                                struct identity identity, const struct plan *plan)
{
    struct precedent added = {.identity = identity, .plan = plan, .next = precedents->first};
    precedents->has_new = true;
    return precedents->first = CLONE(arena, struct precedent, &added);
}

const struct plan *precedent_plan(const struct precedent *precedent, struct arena *arena,
                                  const struct region *region)
{
    struct plan *plan = CLONE(arena, struct plan, precedent->plan);
    struct statements theirs = plan->region->statements;
    uint64_t refused_at = plan->refusal.place.handle;
    plan->refusal.place = region->place;
    for (int s = 0; s < theirs.count && refused_at != plan->region->place.handle; s++)
        if (theirs.at[s]->place.handle == refused_at)
            plan->refusal.place = region->statements.at[s]->place;
    plan->region = region;
    return plan;
}

void precedents_take_arena(struct precedents *precedents, struct arena *arena)
{
    if (!precedents->has_new) {
        arena_free(arena);
        return;
    }
    struct kept_arena *kept = NEW(arena, struct kept_arena);
    *kept = (struct kept_arena){*arena, precedents->arenas};
    precedents->arenas = kept;
    precedents->has_new = false;
    precedents->bytes += arena->allocated;
    if (precedents->bytes > MOST_KEPT_BYTES)
        precedents_free(precedents);
}

void precedents_free(struct precedents *precedents)
{
    while (precedents->arenas) {
        struct kept_arena kept = *precedents->arenas;
        precedents->arenas = kept.next;
        arena_free(&kept.arena);
    }
    *precedents = (struct precedents){0};
}
