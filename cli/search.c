/* Hill climbing from the cost model's own choice, in a seeded order.  The model, refitted to all
   that has been measured, rules out the candidates that are not worth running. */
#include "cli/search.h"

#include <math.h>
#include <string.h>

#include "cli/cli.h"
#include "passes/report/hash.h"
#include "passes/tuning.h"

enum { MAX_REPEATS = 200, SMALL_KNOB = 16 };
static const double hopeless = 1.5;

struct search {
    struct tuner *tuner;
    struct arena *arena;
    const json_t *record;
    json_t *sizes;
    const char *flags, *subject; /* `subject` hashes all that a timing depends on, but the knobs */
    struct bench *bench;         /* opened when something must be run */
    json_t *tried;               /* samples, by the knobs asked for and by those chosen */
    const json_t *first;         /* with no knob set */
    double weights[RESOURCE_COUNT];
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

/* What the plugin made of the replay, which it may have split into several regions. */
static json_t *sample_of_report(const struct search *s, const json_t *report, struct knobs knobs)
{
    struct cost cost = {0};
    struct knobs chosen = {0}, own;
    const json_t *plan = NULL;
    double ceiling = 0, predicted = 0;
    size_t index;
    json_t *record;
    json_array_foreach (json_at(report, "regions"), index, record) {
        plan = json_at(record, "plan") ? json_at(record, "plan") : plan;
        struct cost part = cost_of(json_at(record, "plan.resources"));
        for (int r = 0; r < RESOURCE_COUNT; r++)
            cost.spent[r] += part.spent[r];
        const json_t *cpu = json_array_get(json_at(record, "estimates"), 0);
        const json_t *seconds = json_at(cpu, "as_planned.seconds");
        ceiling += json_number_value(json_at(cpu, "seconds"));
        predicted += json_number_value(seconds ? seconds : json_at(cpu, "as_written.seconds"));
        knobs_from_json(json_at(record, "plan.knobs"), &own);
        for (int k = 0; k < KNOB_COUNT; k++)
            chosen.value[k] = chosen.value[k] ? chosen.value[k] : own.value[k];
    }
    return json_pack("{ss ss ss ss sO so so so sf sf}", "key", json_text_at(s->record, "key"),
                     "function", json_text_at(s->record, "function"), "target",
                     json_text_at(plan, "target"), "device", json_text_at(plan, "device"), "sizes",
                     s->sizes, "knobs", knobs_json(knobs), "chosen", knobs_json(chosen),
                     "resources", cost_json(&cost), "predicted", predicted, "ceiling", ceiling);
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
static bool time_sample(struct search *s, json_t *sample)
{
    struct timing timing = bench_time(s->bench);
    double speedup = timing.untuned_seconds / timing.seconds;
    if (timing.outcome == TIMING_DONE && beats_the_best(s, speedup)) {
        double seconds = timing.seconds;
        timing = bench_time(s->bench);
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

static const char *knobs_text(const struct search *s, const json_t *sample, const char *which)
{
    return arena_format(s->arena, "%s %s", which, json_dumped(s->arena, json_at(sample, which), 0));
}

/* A new reference, or null if it could not be built or run. */
static json_t *take_sample(struct search *s, struct knobs knobs)
{
    if (!s->bench)
        s->bench = bench_open(s->arena, &s->tuner->workshop, json_text_at(s->record, "replay.code"),
                              s->flags, s->sizes, &s->result.error);
    json_auto_t *report = s->bench ? bench_build(s->bench, knobs) : NULL;
    json_auto_t *sample = report ? sample_of_report(s, report, knobs) : NULL;
    if (!sample)
        return NULL;
    bool is_known = json_object_get(s->tried, knobs_text(s, sample, "chosen"));
    bool is_hopeless =
        s->first && refitted_cycles(s, sample) > hopeless * refitted_cycles(s, s->first);
    return is_known || is_hopeless || time_sample(s, sample) ? json_incref(sample) : NULL;
}

/* Returns the sample, or null if there is none or these knobs were tried before. */
static const json_t *try_knobs(struct search *s, struct knobs knobs)
{
    json_auto_t *asked = json_pack("{so}", "knobs", knobs_json(knobs));
    const char *name = knobs_text(s, asked, "knobs");
    if (json_object_get(s->tried, name))
        return NULL;
    json_object_set(s->tried, name, json_true());
    const char *id = hash_text(s->arena, arena_format(s->arena, "%s %s", s->subject, name));
    json_t *sample = json_object_get(s->tuner->samples, id);
    if (sample)
        s->result.recalled += json_at(sample, "seconds") != NULL;
    else if (json_object_set_new(s->tuner->samples, id, sample = take_sample(s, knobs)))
        return NULL;
    json_object_set(s->tried, knobs_text(s, sample, "chosen"), json_true());
    s->result.wrong += json_at(sample, "wrong") != NULL;
    /* The model's own choice for the true sizes need only be no slower. */
    if (s->first ? beats_the_best(s, speedup_of(sample)) : speedup_of(sample) * least_gain >= 1)
        s->result.best = sample;
    return sample;
}

static int nudged(int value, uint64_t *random)
{
    static const double factors[] = {0.5, 2, 0.75, 1.5, 0.25, 4};
    static const int steps[] = {-1, 1, -2, 2};
    uint64_t choice = next_random(random);
    double moved = value >= SMALL_KNOB ? value * factors[choice % COUNT_OF(factors)]
                   : choice % 3        ? value + steps[choice / 3 % COUNT_OF(steps)]
                                       : value * factors[choice / 3 % 2];
    return (int)fmin(fmax(moved, 1), KNOB_MAX);
}

/* The best so far, with one knob moved and at times a second.  False if none has a bearing. */
static bool neighbour(const struct search *s, uint64_t *random, struct knobs *knobs)
{
    knobs_from_json(json_at(s->result.best ? s->result.best : s->first, "chosen"), knobs);
    int live[KNOB_COUNT], count = 0;
    for (int k = 0; k < KNOB_COUNT; k++)
        if (knobs->value[k])
            live[count++] = k;
    for (int moves = next_random(random) % 4 ? 1 : 2; count && moves > 0; moves--) {
        int k = live[next_random(random) % (uint64_t)count];
        knobs->value[k] = nudged(knobs->value[k], random);
        /* A tile of another width fills the registers with another height. */
        if (k == KNOB_TILE_VECTORS)
            knobs->value[KNOB_TILE_ROWS] = 0;
    }
    return count > 0;
}

static void refit(struct search *s)
{
    const struct device *device = archdb_find(s->tuner->devices, json_text_at(s->first, "device"));
    int count;
    if (device && device->cpu)
        memcpy(s->weights, fit_samples(s->tuner, device, &count).weights, sizeof s->weights);
}

static void climb(struct search *s, double end)
{
    uint64_t random = s->tuner->seed;
    struct knobs knobs;
    double each = 0; /* seconds for the last candidate */
    int candidates = 1, repeats = 0, fitted = -1;
    while (candidates < s->tuner->max_candidates && repeats < MAX_REPEATS &&
           !*s->tuner->workshop.interrupted && seconds_now() + each < end &&
           neighbour(s, &random, &knobs)) {
        if (fitted < s->result.measured)
            refit(s);
        fitted = s->result.measured;
        double start = seconds_now();
        bool is_new = try_knobs(s, knobs);
        candidates += is_new;
        repeats = is_new ? 0 : repeats + 1;
        each = is_new ? seconds_now() - start : each;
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

struct search_result search_region(struct tuner *tuner, const json_t *record, json_t *sizes,
                                   double end)
{
    struct arena *arena = tuner->arena;
    json_auto_t *tried = json_object();
    struct search s = {tuner, arena, record, sizes, flags_of(arena, record), .tried = tried};
    s.subject =
        arena_format(arena, "%s %s %s %s %s", TENSOROPT_VERSION, json_text_at(record, "key"),
                     s.flags, json_text_at(record, "plan.device"), json_dumped(arena, sizes, 0));
    s.first = try_knobs(&s, (struct knobs){0});
    if (!s.first && !s.result.error)
        s.result.error = "its first candidate failed, or outlasted the time";
    if (s.first)
        climb(&s, end);
    if (s.bench)
        bench_close(s.bench);
    return s.result;
}
