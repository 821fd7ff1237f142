/* Runs several time steps of a stencil on each strip, each step a little behind the one before.

   Where a few planes overflow the cache, the next axis is cut the same way, into slabs.  No
   dependence runs backwards along either axis, so the two may be cut at once. */
#include "passes/plan/cost.h"
#include "passes/plan/search.h"
#include "passes/plan/strip.h"
#include "passes/plan/summary.h"
#include "passes/plan/tile.h"

#include <math.h>

enum { LEAST_WAVE_STEPS = 32, LEAST_WAVE_HEIGHT = 4 };
enum { FEW_SWEEPS = 6, SLAB_SWEEPS = 16, LEAST_SLAB_HEIGHT = 16 };

/* The strips of all the steps together fill the second cache or, where that would leave too few
   steps to pay, part of the third. */
static void size_wave(const struct planner *planner, struct strip *strip, const struct poly *bytes)
{
    struct arena *arena = planner->arena;
    const struct cpu *cpu = planner->target->cpu;
    int budget = 1024 * knob(planner, KNOB_STRIP_KIB, cache_bytes(cpu, 1) / 2048, 1, 1 << 16);
    const struct poly *per_step = poly_scale(bytes, strip->slope ? strip->slope : 1);
    const struct poly *few = poly_min(positions_in(cache_bytes(cpu, 2) / 3, per_step),
                                      poly_constant(arena, LEAST_WAVE_STEPS));
    strip->steps = poly_max(poly_max(positions_in(budget, per_step), few), poly_constant(arena, 1));
    if (planner->request->knobs.value[KNOB_TIME_STEPS])
        strip->steps = poly_constant(arena, knob(planner, KNOB_TIME_STEPS, 1, 1, 1024));
    strip->budget_bytes = budget;
    set_height(strip, poly_max(positions_in(budget / 2, bytes),
                               poly_min(positions_in(budget, bytes),
                                        poly_constant(arena, LEAST_WAVE_HEIGHT))));
}

/* A slab takes the whole axis unless that leaves only a few steps.  Returns the bytes at one
   position of the strip. */
static const struct poly *add_slab(const struct planner *planner, struct strip *strip,
                                   struct strip *slab, const struct poly *bytes)
{
    struct arena *arena = planner->arena;
    const struct poly *one = poly_constant(arena, 1);
    const struct poly *extent = poly_max(poly_sub(slab->range.upper, slab->range.lower), one);
    const struct poly *row_bytes = poly_max(poly_quotient(bytes, extent), one);
    int64_t sweeps = strip->slope ? strip->slope : 1, steps = (SLAB_SWEEPS + sweeps - 1) / sweeps;
    const struct poly *is_cut =
        poly_is_positive(poly_offset(poly_scale(strip->steps, -sweeps), FEW_SWEEPS));
    if (!planner->request->knobs.value[KNOB_TIME_STEPS])
        strip->steps = poly_max(strip->steps, poly_scale(is_cut, steps));
    const struct poly *fitting = poly_offset(
        positions_in(cache_bytes(planner->target->cpu, 2) / 3 / (SLAB_SWEEPS + LEAST_WAVE_HEIGHT),
                     row_bytes),
        -steps * slab->slope);
    const struct poly *whole = poly_add(extent, poly_scale(strip->steps, slab->slope));
    set_height(slab, planner->request->force
                         ? poly_constant(arena, LEAST_WAVE_HEIGHT + 1)
                         : poly_max(poly_max(fitting, poly_constant(arena, LEAST_SLAB_HEIGHT)),
                                    poly_mul(poly_sub(one, is_cut), whole)));
    slab->time = strip->time;
    slab->first->name = "slab";
    centre_strip(slab);
    strip->slab = slab;
    return poly_mul(row_bytes, poly_min(slab->height, extent));
}

static const struct node *waves_of(const struct fragment *fragment,
                                   const struct alignment *alignment,
                                   const struct alignment *across)
{
    struct arena *arena = fragment->planner->arena;
    const struct loop *time = fragment_outer_loop(fragment);
    struct strip *strip = strip_along(fragment, alignment);
    if (!strip)
        return NULL;
    strip->time =
        (struct axis){time->counter, bounds_range((struct bounds){time->lower, time->upper})};
    const struct poly *bytes = position_bytes(fragment, alignment, 1);
    size_wave(fragment->planner, strip, bytes);
    struct strip *slab = across ? strip_along(fragment, across) : NULL;
    if (slab)
        bytes = add_slab(fragment->planner, strip, slab, bytes);
    centre_strip(strip);
    double rounds = measure_axis(strip->time);
    double steps = fmin(poly_estimate(strip->steps), rounds);

    struct fragment around = strip_body(fragment, alignment, strip, NULL);
    if (slab)
        around = strip_body(&around, across, slab, NULL);
    around.context =
        polys_join(arena, around.context,
                   range_constraints(strip->time.range, poly_symbol(arena, time->counter)));
    struct fragment body = fragment_of(&around, fragment_loop_body(&around));
    double live =
        poly_estimate(bytes) * (poly_estimate(strip->height) + steps * (double)strip->slope);
    for (int level = 0; level < CACHE_LEVELS; level++)
        body.fits[level] |= live <= cache_bytes(fragment->planner->target->cpu, level);
    struct node *node = plan_repeated(fragment, &body, strip);
    if (!node)
        return NULL;
    for (int level = 0; level < CACHE_LEVELS; level++)
        if (body.fits[level])
            node->cost.spent[RESOURCE_L2_BYTES + level] *= rounds / steps;
    node->cycles = cost_cycles(&node->cost, fragment->planner->target->cpu);
    return node;
}

/* Whether each round of the outer loop goes over the same elements. */
static bool repeats_itself(const struct fragment *fragment)
{
    const struct statement *heaviest =
        heaviest_statement(fragment->planner->arena, fragment_statements(fragment));
    return !fragment->in_strip &&
           !moves_through_memory(fragment->planner->arena, heaviest, heaviest->loop[0]->counter);
}

const struct node *plan_waves(const struct fragment *fragment)
{
    struct alignments alignments =
        repeats_itself(fragment) ? find_alignments(fragment, ALIGN_WAVES) : (struct alignments){0};
    const struct node *best = NULL;
    FOR_EACH (alignment, alignments) {
        /* The last axis runs along rows, which are best left whole. */
        bool has_slabs = alignment + 2 < alignments.at + alignments.count;
        best = cheaper(fragment, best,
                       waves_of(fragment, alignment, has_slabs ? alignment + 1 : NULL));
    }
    return best;
}
