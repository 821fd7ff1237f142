#include "passes/helpers.h"

enum { MAX_STATEMENTS = 250, MAX_FRAME_BYTES = 256, MAX_SOURCES = 32, MAX_CALLERS = 16 };

bool is_loop_helper(const struct sketch *sketch)
{
    FOR_EACH (step, sketch->steps)
        if (step->is_call)
            return false;
    return sketch->stores_in_loop && sketch->statements <= MAX_STATEMENTS && !sketch->has_asm &&
           !sketch->has_alloca;
}

bool helper_frame_fits(int64_t bytes)
{
    return bytes <= MAX_FRAME_BYTES;
}

bool helper_allows_callers(int count)
{
    return count <= MAX_CALLERS;
}

struct walk {
    struct arena *arena;
    struct sketch_step last_call;
    struct sketch_step loops; /* the caller's own since then, taken together */
    struct neighbours_list found;
};

static bool uses_source(const struct sketch_step *step, const void *source)
{
    for (int s = 0; s < step->sources.count && s < MAX_SOURCES; s++)
        if (step->sources.at[s] == source)
            return true;
    return false;
}

static void note_if_shared(struct walk *w, const struct sketch_step *a, const struct sketch_step *b,
                           struct neighbours neighbours)
{
    for (int s = 0; s < a->sources.count && neighbours.first && neighbours.second; s++)
        if (uses_source(b, a->sources.at[s])) {
            PUSH(w->arena, w->found, neighbours);
            return;
        }
}

static void end_loops(struct walk *w)
{
    note_if_shared(w, &w->last_call, &w->loops,
                   (struct neighbours){w->last_call.call, w->last_call.call});
    w->loops.sources.count = 0;
}

static void visit_call(struct walk *w, const struct sketch_step *call)
{
    if (call->loop == w->last_call.loop)
        note_if_shared(w, call, &w->last_call, (struct neighbours){w->last_call.call, call->call});
    if (w->loops.loop && w->loops.loop != call->loop && ssa_loop_holds(call->loop, w->loops.loop))
        note_if_shared(w, call, &w->loops, (struct neighbours){call->call, call->call});
    end_loops(w);
    w->last_call = *call;
}

static void visit_access(struct walk *w, const struct sketch_step *access)
{
    if (access->loop == w->last_call.loop)
        return;
    w->loops.loop = access->loop;
    FOR_EACH (source, access->sources)
        if (w->loops.sources.count < MAX_SOURCES && !uses_source(&w->loops, *source))
            PUSH(w->arena, w->loops.sources, *source);
}

struct neighbours_list find_neighbours(struct arena *arena, const struct sketch *sketch)
{
    struct walk w = {.arena = arena};
    FOR_EACH (step, sketch->steps)
        (step->is_call ? visit_call : visit_access)(&w, step);
    end_loops(&w);
    return w.found;
}
