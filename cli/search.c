/* Hill climbing from the cost model's own choice, in a seeded order, until no neighbour of the best
   is left.  The model, refitted to all that has been measured, rules out the candidates that are
   not worth running. */
#include "cli/search.h"

#include <math.h>
#include <string.h>

#include "cli/cli.h"
#include "passes/report/collection.h"
#include "passes/report/hash.h"
#include "passes/tuning.h"

enum { SMALL_KNOB = 16, REACHES = 3, MOVES = 2 * KNOB_COUNT };
static const double hopeless = 1.5, no_slower = 0.99;
/* GCC allocates registers anew for the program, so a plan that gains less in the copy may lose
 * there.
 */
static const double sure_gain = 1.1;
static const double unlike = 1.25; /* a ratio of cycles that no two copies of one plan have */
/* A knob goes further only where its first step kept this share of the best speed. */
static const double promising = 0.93;

struct search {
    struct tuner *tuner;
    struct arena *arena;
    const json_t *record;
    struct subject subject;
    const char *identity; /* all that a timing depends on, but the knobs */
    struct bench *bench;  /* made when something must be run */
    json_t *tried;        /* samples by the knobs asked for; null where there is none */
    json_t *timed;        /* samples by their code */
    const json_t *first;  /* with no knob set */
    double weights[RESOURCE_COUNT];
    int moves[MOVES]; /* a knob and a direction each, in the seed's order */
    struct search_result result;
};

static struct cost cost_of(const json_t *resources)
{
    struct cost cost;
    for (int r = 0; r < RESOURCE_COUNT; r++)
        cost.spent[r] = fmax(0, json_number_value(json_array_get(resources, (size_t)r)));
    return cost;
}

struct fit fit_samples(const struct tuner *tuner, const struct device *device, int *count)
{
    double prior[RESOURCE_COUNT];
    for (int r = 0; r < RESOURCE_COUNT; r++) {
        struct cost unit = {0};
        unit.spent[r] = 1;
        prior[r] = fmax(cost_cycles(&unit, device->cpu), 1e-6);
    }
    struct observations all = {0};
    json_auto_t *groups = json_object();
    const char *id;
    json_t *sample;
    json_object_foreach (tuner->samples, id, sample) {
        struct observation seen = {cost_of(json_at(sample, "resources")),
                                   json_number_at(sample, "seconds") * device->clock_ghz.value *
                                       1e9,
                                   (int)json_object_size(groups)};
        if (strcmp(json_text_at(sample, "device"), device->name) != 0 || !(seen.cycles > 0) ||
            !isnormal(predicted_cycles(&seen.cost, prior) / seen.cycles))
            continue;
        const char *key = json_text_at(sample, "key");
        if (!json_object_get(groups, key))
            json_object_set_new(groups, key, json_integer(seen.group));
        seen.group = (int)json_integer_value(json_object_get(groups, key));
        PUSH(tuner->arena, all, seen);
    }
    *count = all.count;
    return fit_weights(tuner->arena, all, prior);
}

/* Where an outer loop is left as written, the regions in a report are one round of it. */
static double rounds_of(const struct search *s, const json_t *report)
{
    json_auto_t *sizes = json_object();
    size_t index;
    json_t *member;
    json_array_foreach (json_at(s->record, "replay.names"), index, member)
        json_object_set(sizes, json_string_value(member), json_array_get(s->subject.sizes, index));
    double flops = 0;
    json_array_foreach (json_at(report, "regions"), index, member)
        flops += json_number_value(json_at(member, "flops.value"));
    double rounds = record_flops_at(s->arena, s->record, sizes) / flops;
    return isfinite(rounds) && rounds > 1.5 && !json_is_true(json_at(s->record, "all_threads"))
               ? rounds
               : 1;
}

/* What the plugin made of the replay, which it may have split into several regions. */
static json_t *sample_of(const struct search *s, const struct candidate *candidate)
{
    struct cost cost = {0};
    struct knobs chosen = {0}, own;
    const json_t *plan = NULL;
    double ceiling = 0, predicted = 0, rounds = rounds_of(s, candidate->report);
    size_t index;
    json_t *record;
    json_array_foreach (json_at(candidate->report, "regions"), index, record) {
        plan = json_at(record, "plan") ? json_at(record, "plan") : plan;
        struct cost part = cost_of(json_at(record, "plan.resources"));
        for (int r = 0; r < RESOURCE_COUNT; r++)
            cost.spent[r] += rounds * part.spent[r];
        const json_t *cpu = json_array_get(json_at(record, "estimates"), 0);
        const json_t *seconds = json_at(cpu, "as_planned.seconds");
        ceiling += rounds * json_number_value(json_at(cpu, "seconds"));
        predicted +=
            rounds * json_number_value(seconds ? seconds : json_at(cpu, "as_written.seconds"));
        knobs_from_json(json_at(record, "plan.knobs"), &own);
        for (int k = 0; k < KNOB_COUNT; k++)
            chosen.value[k] = chosen.value[k] ? chosen.value[k] : own.value[k];
    }
    return json_pack("{ss ss ss ss sO so so so sf sf ss}", "key", json_text_at(s->record, "key"),
                     "function", json_text_at(s->record, "function"), "target",
                     json_text_at(plan, "target"), "device", json_text_at(plan, "device"), "sizes",
                     s->subject.sizes, "knobs", knobs_json(candidate->knobs), "chosen",
                     knobs_json(chosen), "resources", cost_json(&cost), "predicted", predicted,
                     "ceiling", ceiling, "code", candidate->code);
}

static double speedup_of(const json_t *sample)
{
    return json_number_value(json_at(sample, "speedup"));
}

static double refitted_cycles(const struct search *s, const json_t *sample)
{
    struct cost cost = cost_of(json_at(sample, "resources"));
    return predicted_cycles(&cost, s->weights);
}

static bool beats_the_best(const struct search *s, double speedup)
{
    return speedup > least_gain * (s->result.best ? fmax(speedup_of(s->result.best), 1) : 1);
}

/* False if it was stopped.  A would-be winner must win twice. */
static bool time_sample(struct search *s, const struct candidate *candidate, json_t *sample)
{
    struct timing timing = bench_time(s->bench, candidate);
    double speedup = candidate->is_untuned ? 1 : timing.untuned_seconds / timing.seconds;
    if (timing.outcome == TIMING_DONE && beats_the_best(s, speedup)) {
        double seconds = timing.seconds;
        timing = bench_time(s->bench, candidate);
        speedup = fmin(speedup, timing.untuned_seconds / timing.seconds);
        timing.seconds = fmin(timing.seconds, seconds);
    }
    if (timing.outcome == TIMING_FAILED)
        return false;
    s->result.measured++;
    if (timing.outcome == TIMING_WRONG)
        json_object_set_new(sample, "wrong", json_true());
    else
        json_object_update_new(sample,
                               json_pack("{sf sf}", "seconds", timing.seconds, "speedup", speedup));
    return true;
}

static const char *knobs_name(const struct search *s, struct knobs knobs)
{
    json_auto_t *object = knobs_json(knobs);
    return arena_format(s->arena, "knobs %s", json_dumped(s->arena, object, 0));
}

static const char *sample_id(const struct search *s, struct knobs knobs)
{
    return hash_text(s->arena, arena_format(s->arena, "%s %s", s->identity, knobs_name(s, knobs)));
}

static void weigh(struct search *s, struct knobs knobs, json_t *sample)
{
    json_object_set(s->tried, knobs_name(s, knobs), sample);
    if (json_at(sample, "code") && (json_at(sample, "seconds") || json_at(sample, "wrong")))
        json_object_set(s->timed, json_text_at(sample, "code"), sample);
    s->result.wrong += json_at(sample, "wrong") != NULL;
    /* The model's own choice for the true sizes need only be no slower. */
    if (s->first ? beats_the_best(s, speedup_of(sample)) : speedup_of(sample) >= no_slower)
        s->result.best = sample;
    s->first = s->first ?: sample;
}

/* What is learnt from the replay holds for the program only if the two are planned alike. */
static bool is_faithful(const struct search *s)
{
    json_auto_t *report = bench_untuned_report(s->bench);
    double own = cost_of(json_at(s->record, "plan.resources")).spent[RESOURCE_ISSUE], copied = 0;
    size_t index;
    json_t *part;
    json_array_foreach (json_at(report, "regions"), index, part)
        copied += cost_of(json_at(part, "plan.resources")).spent[RESOURCE_ISSUE];
    return copied <= unlike * own && own <= unlike * copied;
}

static const char *loops_in(const struct search *s, const json_t *report)
{
    struct strings loops = {0};
    size_t index;
    json_t *part;
    json_array_foreach (json_at(report, "regions"), index, part)
        PUSH(s->arena, loops, json_text_at(part, "loops_after"));
    return strings_join(s->arena, loops, "");
}

static bool has_other_loops(const struct search *s, const struct candidate *candidate)
{
    json_auto_t *untuned = bench_untuned_report(s->bench);
    return strcmp(loops_in(s, untuned), loops_in(s, candidate->report)) != 0;
}

static void measure(struct search *s, const struct candidate *candidate)
{
    json_auto_t *sample = sample_of(s, candidate);
    bool is_known = json_object_get(s->timed, candidate->code);
    bool is_hopeless =
        s->first && refitted_cycles(s, sample) > hopeless * refitted_cycles(s, s->first);
    if (!sample || !(is_known || is_hopeless || time_sample(s, candidate, sample)))
        return;
    if (!s->first && !is_faithful(s))
        json_object_set_new(sample, "unfaithful", json_true());
    if (!s->first && has_other_loops(s, candidate))
        json_object_set_new(sample, "replanned", json_true());
    json_object_set(s->tuner->samples, sample_id(s, candidate->knobs), sample);
    weigh(s, candidate->knobs, sample);
}

/* Those that the file has are recalled.  The others are built together, then timed one by one. */
static void try_batch(struct search *s, const struct candidate *batch, int count)
{
    json_t *recalled[MAX_BATCH];
    struct candidate fresh[MAX_BATCH];
    int fresh_count = 0;
    for (int c = 0; c < count; c++)
        if (!(recalled[c] = json_object_get(s->tuner->samples, sample_id(s, batch[c].knobs))))
            fresh[fresh_count++] = batch[c];
    if (fresh_count) {
        s->bench = s->bench ?: bench_new(s->arena, &s->tuner->workshop, s->subject);
        s->result.error = bench_build(s->bench, fresh, fresh_count);
    }
    for (int c = 0, f = 0; c < count; c++) {
        json_auto_t *report = recalled[c] ? NULL : fresh[f++].report;
        s->result.recalled += json_at(recalled[c], "seconds") != NULL;
        if (recalled[c])
            weigh(s, batch[c].knobs, recalled[c]);
        else if (report)
            measure(s, &fresh[f - 1]);
    }
}

static struct knobs moved(struct knobs knobs, int move, int reach)
{
    static const double factors[REACHES][2] = {{0.5, 2}, {0.25, 4}, {0.75, 1.5}};
    int knob = move / 2, way = move % 2, value = knobs.value[knob];
    double target = value >= SMALL_KNOB ? value * factors[reach][way]
                    : reach < 2         ? value + (way ? reach + 1 : -reach - 1)
                                        : value * factors[0][way];
    knobs.value[knob] = (int)fmin(fmax(target, 1), KNOB_MAX);
    /* A tile of another width fills the registers with another height. */
    if (knob == KNOB_TILE_VECTORS && knobs.value[KNOB_TILE_ROWS])
        knobs.value[KNOB_TILE_ROWS] =
            (int)fmax(floor((double)knobs.value[KNOB_TILE_ROWS] * value / knobs.value[knob]), 1);
    return knobs;
}

/* Whether the planner took the first step of this move, and it cost little. */
static bool leads_on(const struct search *s, const json_t *from, struct knobs knobs, int move)
{
    const json_t *step = json_object_get(s->tried, knobs_name(s, moved(knobs, move, 0)));
    const json_t *timed = json_object_get(s->timed, json_text_at(step, "code"));
    return speedup_of(timed ?: step) > promising * speedup_of(from) &&
           !json_equal(json_at(step, "chosen"), json_at(from, "chosen"));
}

/* Neighbours of the best so far that have not been tried, nearest first.  Returns how many. */
static int next_batch(struct search *s, struct candidate *batch, int room)
{
    const json_t *from = s->result.best ?: s->first;
    struct knobs knobs;
    knobs_from_json(json_at(from, "chosen"), &knobs);
    json_object_set(s->tried, knobs_name(s, knobs), (json_t *)from);
    int count = 0;
    for (int turn = 0; turn < REACHES * MOVES && count < room; turn++) {
        int move = s->moves[turn % MOVES], reach = turn / MOVES;
        if (!knobs.value[move / 2] || (reach && !leads_on(s, from, knobs, move)))
            continue;
        batch[count] = (struct candidate){.knobs = moved(knobs, move, reach)};
        const char *name = knobs_name(s, batch[count].knobs);
        if (!json_object_get(s->tried, name) && !json_object_set(s->tried, name, json_null()))
            count++;
    }
    return count;
}

static void refit(struct search *s)
{
    const struct device *device = archdb_find(s->tuner->devices, json_text_at(s->first, "device"));
    int count;
    if (device && device->cpu)
        memcpy(s->weights, fit_samples(s->tuner, device, &count).weights, sizeof s->weights);
}

static void shuffle_moves(struct search *s)
{
    uint64_t random = s->tuner->seed;
    for (int m = 0; m < MOVES; m++) {
        int other = (int)(next_random(&random) % (uint64_t)(m + 1));
        s->moves[m] = s->moves[other];
        s->moves[other] = m;
    }
}

static void climb(struct search *s, double end)
{
    shuffle_moves(s);
    int width = (int)fmin(usable_cores(), MAX_BATCH), fitted = -1;
    double each = 0; /* seconds for the last batch */
    for (int left = s->tuner->max_candidates - 1; left > 0;) {
        struct candidate batch[MAX_BATCH];
        int count = next_batch(s, batch, left < width ? left : width);
        double start = seconds_now();
        s->result.is_exhausted = !count;
        if (!count || *s->tuner->workshop.limits.interrupted || start + each > end)
            return;
        if (fitted < s->result.measured)
            refit(s);
        fitted = s->result.measured;
        try_batch(s, batch, count);
        each = seconds_now() - start;
        left -= count;
    }
}

/* Of the kernels that are picked at run time, only the one that this machine picks. */
static const char *flags_of(struct arena *arena, const json_t *record)
{
    const char *picked = host_has_avx512() && __builtin_cpu_supports("avx512vnni")
                             ? "-mavx512f -mavx512vl -mavx512bw -mavx512dq -mavx512vnni"
                             : "-mavx2";
    return arena_format(arena, "%s %s", json_text_at(record, "replay.flags"),
                        json_array_size(json_at(record, "code.targets")) > 1 ? picked : "");
}

static bool has_assumed_sizes(const json_t *record)
{
    const char *name;
    json_t *origin;
    json_object_foreach (json_at(record, "size_origins"), name, origin)
        if (!strcmp(json_string_value(origin) ?: "", size_origin_name(SIZE_ASSUMED)))
            return true;
    return false;
}

struct search_result search_region(struct tuner *tuner, const json_t *record, json_t *sizes,
                                   double end)
{
    struct arena *arena = tuner->arena;
    json_auto_t *tried = json_object(), *timed = json_object();
    struct subject subject = {json_text_at(record, "replay.code"), flags_of(arena, record),
                              json_text_at(record, "plan.device"), sizes,
                              json_at(record, "replay.sizes"),     has_assumed_sizes(record)};
    struct search s = {tuner, arena, record, subject, .tried = tried, .timed = timed};
    s.identity =
        arena_format(arena, "%s %s %s %s %s", TENSOROPT_VERSION, json_text_at(record, "key"),
                     subject.flags, subject.device, json_dumped(arena, sizes, 0));
    try_batch(&s, &(struct candidate){0}, 1);
    if (!s.first && !s.result.error)
        s.result.error = "its first candidate failed, or outlasted the time";
    if (json_at(s.first, "unfaithful"))
        s.result.error = "a copy of its loops is planned in another way";
    if (!s.result.error)
        climb(&s, end);
    if (speedup_of(s.result.best) < sure_gain)
        s.result.best =
            speedup_of(s.first) >= no_slower && !json_at(s.first, "replanned") ? s.first : NULL;
    if (s.bench)
        bench_free(s.bench);
    return s.result;
}
