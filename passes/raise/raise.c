/* Finds the runs of neighbouring nests in a function, and makes of them regions that are as large
   as they can be.  A loop that cannot be raised is the context of the nests inside it. */
#include "passes/raise/raise.h"

#include "passes/raise/raising.h"

enum { MAX_NESTS = 64, MAX_OPTIONAL_HEIGHT = 3, MAX_GLUE_VALUES = 400 };

struct finder {
    struct arena *arena;
    struct workspace *workspace;
    const struct flow *flow;
    bool may_own_memory;
    struct raised raised;
};

static void raise_level(struct finder *f, const struct ssa_loop *level);

static void refuse_loop(struct finder *f, const struct ssa_loop *loop, struct refusal refusal)
{
    const struct outline *outline = &f->flow->outline[loop->id];
    if (!refusal.place.line)
        refusal.place = loop->place;
    refusal.depth = loop->depth + outline->height - 1;
    refusal.flops = outline->flops;
    refusal.sums_products = outline->sums_products;
    int position = f->raised.refusals.count, first_inside = f->raised.regions.count;
    PUSH(f->arena, f->raised.refusals, refusal);
    raise_level(f, loop);
    /* Where a whole nest inside it was raised, little is lost with this loop. */
    for (int r = first_inside; r < f->raised.regions.count; r++)
        if (region_depth(f->raised.regions.at[r]) >=
            (outline->height > 3 ? outline->height - 2 : 2))
            f->raised.refusals.at[position].depth = 1;
}

static struct piece loop_piece(const struct flow *flow, const struct ssa_loop *level, int member)
{
    const struct ssa_block *header = flow->outline[level->id].members.at[member];
    const struct outline *outline = &flow->outline[header->loop->id];
    return (struct piece){.first = member,
                          .core = member,
                          .end = member + 1,
                          .entry = {outline->entry->id, header->id},
                          .exit = {outline->tests.at[0]->id, outline->after->id},
                          .loop = header->loop};
}

/* The code after a piece, block by block. */
struct scan {
    const struct flow *flow;
    const struct ssa_loop *level;
    struct edges LIST(struct site_edge) open; /* that lead out of what has been taken */
};

static bool close_edge(struct scan *scan, const struct ssa_block *from, const struct ssa_block *to)
{
    FOR_EACH (edge, scan->open)
        if (edge->from == from->id && edge->to == to->id) {
            *edge = scan->open.at[--scan->open.count];
            return true;
        }
    return false;
}

static void open_edge(struct scan *scan, const struct ssa_block *from, const struct ssa_block *to)
{
    PUSH(scan->flow->arena, scan->open, ((struct site_edge){from->id, to->id}));
}

static bool take_loop(struct scan *scan, const struct ssa_block *header)
{
    const struct outline *outline = &scan->flow->outline[header->loop->id];
    if (outline->obstacle.cause || !close_edge(scan, outline->entry, header))
        return false;
    FOR_EACH (test, outline->tests)
        open_edge(scan, *test, outline->after);
    return true;
}

static bool take_block(struct scan *scan, const struct ssa_block *block)
{
    if (flow_first_opaque(block) || block->returns || flow_is_test(scan->flow, block) ||
        block->values.count > MAX_GLUE_VALUES)
        return false;
    FOR_EACH (from, block->predecessors)
        if (!close_edge(scan, *from, block))
            return false;
    FOR_EACH (next, block->successors)
        if (!flow_edge_fails(scan->flow, block, *next))
            open_edge(scan, block, *next);
    return true;
}

/* The next loop, with the code that leads to it, from one lone edge to another.  A loop under a
   branch counts if it is alone there and small: rival versions of a nest are better apart. */
static bool next_piece(struct scan *scan, int first, struct piece *piece)
{
    struct ssa_blocks members = scan->flow->outline[scan->level->id].members;
    *piece = (struct piece){.first = first};
    for (int m = first; m < members.count; m++) {
        const struct ssa_block *block = members.at[m];
        bool is_loop = block->loop != scan->level, is_optional = scan->open.count > 1;
        if (!piece->loop && !is_optional && !block->is_link) {
            piece->core = m;
            piece->entry = scan->open.at[0];
        }
        if (is_loop && (piece->loop || (is_optional && scan->flow->outline[block->loop->id].height >
                                                           MAX_OPTIONAL_HEIGHT)))
            return false;
        if (!(is_loop ? take_loop(scan, block) : take_block(scan, block)))
            return false;
        piece->loop = is_loop ? block->loop : piece->loop;
        if (piece->loop && scan->open.count == 1) {
            piece->end = m + 1;
            piece->exit = scan->open.at[0];
            return true;
        }
    }
    return false;
}

static struct pieces find_run(const struct flow *flow, const struct ssa_loop *level, int member)
{
    const struct ssa_block *header = flow->outline[level->id].members.at[member];
    struct scan scan = {.flow = flow, .level = level};
    struct pieces run = {0};
    struct piece piece;
    open_edge(&scan, flow->outline[header->loop->id].entry, header);
    for (int m = member; run.count < MAX_NESTS && next_piece(&scan, m, &piece); m = piece.end)
        PUSH(flow->arena, run, piece);
    return run;
}

static struct pieces part_of(struct pieces pieces, int first, int end)
{
    return (struct pieces){pieces.at + first, end - first, 0};
}

static void raise_alone(struct finder *f, const struct ssa_loop *level, struct piece piece,
                        struct refusal refusal)
{
    struct ssa_blocks members = f->flow->outline[level->id].members;
    int m = piece.core, culprit = 0;
    while (members.at[m] != piece.loop->header)
        m++;
    struct region *region = NULL;
    if (piece.end > piece.core + 1 && f->flow->outline[piece.loop->id].tests.count == 1) {
        struct piece bare = loop_piece(f->flow, level, m);
        struct pieces pieces = {CLONE(f->arena, struct piece, &bare), 1, 0};
        region = attempt_region(f->workspace, level, pieces, false, &refusal, &culprit);
    }
    if (region)
        PUSH(f->arena, f->raised.regions, region);
    else
        refuse_loop(f, piece.loop, refusal);
}

/* The block before member `m`, if it can join a region and leads nowhere else; or null. */
static const struct ssa_block *lead_in(const struct workspace *workspace,
                                       const struct ssa_loop *level, int m, int from)
{
    const struct ssa_block *block =
        m ? workspace->flow->outline[level->id].members.at[m - 1] : NULL;
    if (!block || block->id != from || block->loop != level || block->predecessors.count != 1 ||
        flow_first_opaque(block) || workspace->is_claimed[block->id] ||
        block->values.count > MAX_GLUE_VALUES)
        return NULL;
    int ways_on = 0;
    FOR_EACH (next, block->successors)
        ways_on += !flow_edge_fails(workspace->flow, block, *next);
    return ways_on == 1 ? block : NULL;
}

static struct pieces starting_at(struct arena *arena, struct pieces run, int m,
                                 const struct ssa_block *block)
{
    run.at = arena_copy(arena, run.at, sizeof *run.at * (size_t)run.count);
    run.at->first = run.at->core = m;
    run.at->entry = (struct site_edge){block->predecessors.at[0]->id, block->id};
    return run;
}

/* A container's first loop fills it.  The same run from its allocation on, if that is near. */
static struct pieces from_allocation(struct finder *f, const struct ssa_loop *level,
                                     struct pieces run)
{
    const struct ssa_block *block;
    if (run.at->loop->place.handle == run.at->loop->user_place.handle)
        return (struct pieces){0};
    for (int m = run.at->core, from = run.at->entry.from;
         (block = lead_in(f->workspace, level, m, from)); m--, from = block->predecessors.at[0]->id)
        FOR_EACH (value, block->values)
            if ((*value)->kind == SSA_ALLOCATE)
                return starting_at(f->arena, run, m - 1, block);
    return (struct pieces){0};
}

static struct region *attempt_run(struct finder *f, const struct ssa_loop *level, struct pieces run,
                                  struct refusal *refusal, int *culprit)
{
    struct pieces longer = f->may_own_memory ? from_allocation(f, level, run) : (struct pieces){0};
    struct region *region =
        longer.count ? attempt_region(f->workspace, level, longer, true, refusal, culprit) : NULL;
    if (!region)
        return attempt_region(f->workspace, level, run, f->may_own_memory, refusal, culprit);
    struct region_origin origin = {f->workspace, level, run};
    region->origin = CLONE(f->arena, struct region_origin, &origin);
    return region;
}

/* Cuts the run before each piece that does not get on with those before it. */
static void raise_run(struct finder *f, const struct ssa_loop *level, struct pieces run)
{
    for (int first = 0, end = run.count; first < run.count;) {
        struct refusal refusal;
        int culprit = 0;
        struct region *region = attempt_run(f, level, part_of(run, first, end), &refusal, &culprit);
        if (!region && end > first + 1) {
            end = first + (culprit ? culprit : 1);
            continue;
        }
        if (region)
            PUSH(f->arena, f->raised.regions, region);
        else
            raise_alone(f, level, run.at[first], refusal);
        first = end;
        end = run.count;
    }
}

static void raise_level(struct finder *f, const struct ssa_loop *level)
{
    struct ssa_blocks members = f->flow->outline[level->id].members;
    for (int m = 0; m < members.count; m++) {
        const struct ssa_loop *loop = members.at[m]->loop;
        if (loop == level)
            continue;
        struct refusal obstacle = f->flow->outline[loop->id].obstacle;
        struct pieces run = obstacle.cause ? (struct pieces){0} : find_run(f->flow, level, m);
        if (run.count) {
            raise_run(f, level, run);
            m = run.at[run.count - 1].end - 1;
        } else if (obstacle.cause)
            refuse_loop(f, loop, obstacle);
        else
            refuse_loop(f, loop,
                        (struct refusal){.cause = "the loop has more than one test that ends it",
                                         .remedy = "compute the smaller bound before the loop"});
    }
}

static struct finder finder_new(struct arena *arena, struct workspace *workspace)
{
    return (struct finder){.arena = arena, .workspace = workspace, .flow = workspace->flow};
}

struct raised raise_function(struct arena *arena, const struct ssa_function *function)
{
    struct workspace *workspace = NEW(arena, struct workspace);
    workspace->flow = flow_new(arena, function);
    workspace->hints = NEW_ARRAY(arena, struct hints, function->values.count);
    workspace->values = NEW_ARRAY(arena, struct value_note *, function->values.count);
    workspace->uses = NEW_ARRAY(arena, struct pointer_uses *, function->values.count);
    workspace->is_claimed = NEW_ARRAY(arena, bool, function->blocks.count);
    workspace->blocks = NEW_ARRAY(arena, struct block_note, function->blocks.count);
    struct finder f = finder_new(arena, workspace);
    f.may_own_memory = true;
    raise_level(&f, function->loops.at[0]);
    return f.raised;
}

static void claim_members(struct workspace *workspace, bool is_claimed,
                          const struct ssa_loop *level, int first, int end)
{
    struct ssa_blocks members = workspace->flow->outline[level->id].members;
    for (int m = first; m < end; m++) {
        const struct ssa_loop *loop = members.at[m]->loop;
        workspace->is_claimed[members.at[m]->id] = is_claimed;
        if (loop != level)
            claim_members(workspace, is_claimed, loop, 0,
                          workspace->flow->outline[loop->id].members.count);
    }
}

/* Pieces are released when the caller will use what is raised next in their place. */
static void claim(const struct region_origin *origin, bool is_claimed, int first, int end)
{
    const struct piece *piece = origin->pieces.at;
    claim_members(origin->workspace, is_claimed, origin->level,
                  first ? piece[first].first : piece->core, piece[end - 1].end);
}

struct raised raise_part(struct arena *arena, const struct region *region, int first, int end)
{
    const struct region_origin *origin = region->origin;
    struct finder f = finder_new(arena, origin->workspace);
    claim(origin, false, first, end);
    raise_run(&f, origin->level, part_of(origin->pieces, first, end));
    return f.raised;
}

struct raised raise_inside(struct arena *arena, const struct region *region)
{
    struct finder f = finder_new(arena, region->origin->workspace);
    claim(region->origin, false, 0, region->nest_count);
    FOR_EACH (piece, region->origin->pieces)
        raise_level(&f, piece->loop);
    return f.raised;
}

static bool is_compared(const struct ssa_value *pointer)
{
    FOR_EACH (user, pointer->users)
        if ((*user)->kind == SSA_OP && op_is_comparison((*user)->op))
            return true;
    return false;
}

/* The plugin can move an allocation that nothing checks by itself.  The zeros from calloc may be
   all that keeps an array in memory. */
static struct pieces from_checked_allocations(const struct region_origin *origin,
                                              struct strings arrays)
{
    struct arena *arena = origin->workspace->flow->arena;
    struct pieces run = origin->pieces, longer = {0};
    const struct ssa_block *block;
    bool is_checked = false;
    for (int m = run.at->core, from = run.at->entry.from;
         (block = lead_in(origin->workspace, origin->level, m, from));
         m--, from = block->predecessors.at[0]->id) {
        bool allocates = false;
        FOR_EACH (value, block->values) {
            if ((*value)->kind != SSA_ALLOCATE)
                continue;
            if (!(*value)->is_zeroed && !strings_hold(arrays, ssa_value_text(arena, *value)))
                return longer;
            allocates = true;
            is_checked |=
                is_compared(*value) || !strings_hold(arrays, ssa_value_text(arena, *value));
        }
        if (allocates && is_checked)
            longer = starting_at(arena, run, m - 1, block);
    }
    return longer;
}

struct region *raise_with_allocations(const struct region *region, struct strings arrays)
{
    const struct region_origin *origin = region->origin;
    struct pieces longer =
        arrays.count ? from_checked_allocations(origin, arrays) : (struct pieces){0};
    struct refusal refusal;
    int culprit = 0;
    if (!longer.count)
        return NULL;
    claim(origin, false, 0, longer.count);
    struct region *owner =
        attempt_region(origin->workspace, origin->level, longer, true, &refusal, &culprit);
    claim(origin, true, 0, longer.count);
    /* A later region may have traced a result back to a value that the kernel now skips. */
    for (int r = 0; owner && r < owner->site.results.count; r++)
        if (origin->workspace->flow->function->values.at[owner->site.results.at[r].value]->kind !=
            SSA_ALLOCATE)
            return NULL;
    return owner;
}
