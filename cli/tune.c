/* `tensoropt tune`: picks the hot regions, searches each, and keeps the tuning file. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/gather.h"
#include "cli/search.h"
#include "passes/report/print.h"
#include "passes/report/replace.h"
#include "passes/report/words.h"
#include "passes/tuning.h"

/* A region is hot if it has this share of the time. */
static const double hot_share = 0.01;

struct job {
    struct tuner tuner;
    const char *path;
    double seconds;
    bool as_json, every_region;
    json_t *document;
};

static volatile sig_atomic_t interrupted;
static char folder[4096];

static void interrupt(int signal)
{
    interrupted = signal;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static const char *make_folder(void)
{
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/tensoropt-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        fail("cannot make '%s': %s", folder, strerror(errno));
    return folder;
}

static const char *plugin_beside_command(struct arena *arena)
{
    char self[4096] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return "tensoropt.so";
    const char *path = arena_format(arena, "%.*stensoropt.so", (int)(basename(self) - self), self);
    return file_is_regular(path) ? path : "tensoropt.so";
}

/* Two runs on one file would lose each other's plans, and spoil each other's timings.  The file is
   replaced at each save, so the lock is on its folder. */
static void wait_for_turn(struct arena *arena, const char *path)
{
    int lock = open(arena_format(arena, "%.*s.", (int)(basename(path) - path), path),
                    O_RDONLY | O_CLOEXEC);
    if (lock < 0 || !flock(lock, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
        return;
    fprintf(stderr, "tensoropt: waiting for another 'tune' in the folder of '%s'\n", path);
    flock(lock, LOCK_EX);
}

static bool is_sound(json_t *sample)
{
    struct knobs knobs;
    size_t index;
    json_t *size;
    json_array_foreach (json_at(sample, "sizes"), index, size)
        if (!json_is_integer(size))
            return false;
    double speedup = json_number_at(sample, "speedup");
    return knobs_from_json(json_at(sample, "knobs"), &knobs) &&
           knobs_from_json(json_at(sample, "chosen"), &knobs) &&
           (!json_at(sample, "seconds") ||
            (json_number_at(sample, "seconds") > 0 && speedup > 0 && speedup < 1e6));
}

/* They are measured again. */
static void drop_damaged_samples(json_t *samples, const char *path)
{
    size_t before = json_object_size(samples);
    const char *id;
    json_t *sample;
    void *next;
    json_object_foreach_safe (samples, next, id, sample)
        if (!is_sound(sample))
            json_object_del(samples, id);
    if (json_object_size(samples) < before)
        fprintf(stderr, "tensoropt: %s: dropped %zu of its samples as damaged\n", path,
                before - json_object_size(samples));
}

static json_t *open_tuning(struct arena *arena, const char *path)
{
    struct file_text file;
    const char *error = NULL;
    if (!file_is_regular(path) || (!file_read(arena, path, TUNING_MAX_BYTES, &file) && !file.bytes))
        return json_pack("{si s[] s{} s{}}", "format", TUNING_FORMAT, "plans", "fits", "samples");
    if (!tuning_read(arena, path, &error))
        fail("%s; it is left as it is", error);
    json_t *document = json_loadb(file.text, file.bytes, 0, NULL);
    for (const char *const *name = (const char *[]){"fits", "samples", NULL}; *name; name++)
        if (!json_is_object(json_at(document, *name)))
            json_object_set_new(document, *name, json_object());
    drop_damaged_samples(json_at(document, "samples"), path);
    return document;
}

/* One line for each plan and sample. */
static void save(const struct job *job)
{
    struct arena arena = {0};
    struct strings plans = {0}, samples = {0};
    size_t index;
    const char *id;
    json_t *member;
    json_array_foreach (json_at(job->document, "plans"), index, member)
        PUSH(&arena, plans, json_dumped(&arena, member, 0));
    json_object_foreach (job->tuner.samples, id, member)
        PUSH(
            &arena, samples,
            arena_format(&arena, "%s:%s", json_quoted(&arena, id), json_dumped(&arena, member, 0)));
    fail_on(file_replace(
        &arena, job->path,
        arena_format(&arena,
                     "{\"format\":%d,\n\"plans\":[\n%s\n],\n\"fits\":%s,\n\"samples\":{\n%s\n}}\n",
                     TUNING_FORMAT, strings_join(&arena, plans, ",\n"),
                     json_dumped(&arena, json_at(job->document, "fits"), 0),
                     strings_join(&arena, samples, ",\n"))));
    arena_free(&arena);
}

/* Those of the run that took the most time or, without a profile, those of the report. */
static json_t *sizes_to_tune(const struct entry *entry, const json_t *record)
{
    const json_t *longest = NULL;
    size_t index;
    json_t *member, *sizes = json_array();
    json_array_foreach (entry->runs, index, member)
        if (json_object_size(json_at(member, "sizes")) &&
            !(json_number_at(member, "seconds") <= json_number_at(longest, "seconds")))
            longest = member;
    json_array_foreach (json_at(record, "replay.sizes"), index, member) {
        const char *name =
            json_string_value(json_array_get(json_at(record, "replay.names"), index));
        const json_t *seen = json_object_get(json_at(longest, "sizes"), name);
        json_array_append_new(sizes, json_integer(json_integer_value(seen ? seen : member)));
    }
    return sizes;
}

static bool is_in_reports(struct entries entries, const json_t *plan)
{
    bool has_function = false;
    FOR_EACH (entry, entries)
        if (!strcmp((*entry)->function, json_text_at(plan, "function")) &&
            !strcmp((*entry)->file, json_text_at(plan, "file"))) {
            if (!strcmp((*entry)->key, json_text_at(plan, "key")))
                return true;
            has_function = true;
        }
    return !has_function;
}

static void drop_stale_plans(json_t *plans, struct entries entries)
{
    for (size_t p = json_array_size(plans); p-- > 0;)
        if (!is_in_reports(entries, json_array_get(plans, p)))
            json_array_remove(plans, p);
}

static bool is_same_place(const json_t *a, const json_t *b)
{
    static const char *const same[] = {"key", "function", "file", "line", "target", "device"};
    for (int s = 0; s < COUNT_OF(same); s++)
        if (!json_equal(json_at(a, same[s]), json_at(b, same[s])))
            return false;
    return true;
}

/* Where nothing beat it, the untuned plan is kept too: without sizes, which would change it, and
   safe from the fitted weights.  A search that failed leaves an earlier plan as it is. */
static void keep_plan(json_t *plans, const struct entry *entry, const json_t *record,
                      struct search_result result)
{
    const json_t *best = result.error ? NULL : result.best;
    const json_t *where = best ? best : json_at(record, "plan");
    json_auto_t *plan =
        json_pack("{ss ss ss si ss ss}", "key", entry->key, "function", entry->function, "file",
                  entry->file, "line", entry->line, "target", json_text_at(where, "target"),
                  "device", json_text_at(where, "device"));
    json_object_set_new(plan, "knobs", best ? json_copy(json_at(best, "knobs")) : json_object());
    if (best && entry->runs)
        json_object_set(plan, "sizes", json_at(best, "sizes"));
    for (size_t p = json_array_size(plans); p-- > 0;)
        if (is_same_place(plan, json_array_get(plans, p))) {
            if (result.error)
                return;
            json_array_remove(plans, p);
        }
    json_array_append(plans, plan);
}

static const char *result_text(struct arena *arena, struct search_result result)
{
    if (result.error)
        return arena_format(arena, "not tuned: %s", result.error);
    double speedup = json_number_at(result.best, "speedup");
    const char *time = seconds_text(arena, json_number_at(result.best, "seconds"));
    const char *how = json_object_size(json_at(result.best, "knobs"))
                          ? sizes_text(arena, json_at(result.best, "knobs"), NULL)
                          : "the model's plan for these sizes";
    const char *outcome =
        speedup > least_gain
            ? arena_format(arena, "%s, %.2f times as fast, with %s", time, speedup, how)
            : "the untuned plan stays";
    return arena_format(
        arena, "%s (%d measured, %d recalled%s%s)", outcome, result.measured, result.recalled,
        result.wrong ? arena_format(arena, ", %d dropped for a different result", result.wrong)
                     : "",
        result.is_exhausted ? "" : "; cut short");
}

static bool tune_entry(struct job *job, const struct entry *entry, double end)
{
    struct arena *arena = job->tuner.arena;
    json_auto_t *record = entry_record(entry), *sizes = sizes_to_tune(entry, record);
    const char *device = json_text_at(record, "plan.device");
    struct search_result result = {.error = "it cannot run on synthetic data"};
    if (json_at(record, "replay") && !archdb_find(job->tuner.devices, device))
        fail("%s:%d was planned for '%s'; name its device file with --archdb", entry->file,
             entry->line, device);
    if (interrupted || seconds_now() > job->tuner.workshop.limits.deadline)
        result.error = "no time was left for it";
    else if (json_at(record, "replay"))
        result = search_region(&job->tuner, record, sizes, end);
    if (json_at(record, "plan"))
        keep_plan(json_at(job->document, "plans"), entry, record, result);
    if (result.error && interrupted)
        return false;
    FILE *log = job->as_json ? stderr : stdout;
    print_text((struct output){log, false}, INK_PLAIN, "%s:%d  %s: %s\n", entry->file, entry->line,
               entry->function, result_text(arena, result));
    fflush(log);
    return !result.error;
}

static double heat(const struct entry *entry, bool has_profile)
{
    if (has_profile)
        return entry->measured_seconds;
    return entry->rewritten && entry->now > 0 ? entry->now : 0;
}

/* Each gets a part of the time that is left: half by its heat, half evenly. */
static int tune_hot_regions(struct job *job, struct entries entries)
{
    bool has_profile = entries.count && entries.at[0]->runs;
    double total = 0, hot_total = 0, deadline = job->tuner.workshop.limits.deadline;
    struct entries hot = {0};
    FOR_EACH (entry, entries)
        total += heat(*entry, has_profile);
    FOR_EACH (entry, entries)
        if (heat(*entry, has_profile) > (job->every_region ? 0 : hot_share * total)) {
            PUSH(job->tuner.arena, hot, *entry);
            hot_total += heat(*entry, has_profile);
        }
    if (!hot.count)
        fail("there is nothing to tune: no region was %s", has_profile ? "timed" : "rewritten");
    int tuned = 0;
    for (int h = 0; h < hot.count; h++) {
        double own = heat(hot.at[h], has_profile), now = seconds_now();
        double share = (own / hot_total + 1.0 / (hot.count - h)) / 2;
        tuned += tune_entry(job, hot.at[h], now + share * (deadline - now));
        hot_total -= own;
        save(job);
    }
    return tuned;
}

static void refit(struct job *job, const struct device *device)
{
    int count;
    struct fit fit = fit_samples(&job->tuner, device, &count);
    if (!count)
        return;
    struct cost weights;
    memcpy(weights.spent, fit.weights, sizeof fit.weights);
    json_object_set_new(json_at(job->document, "fits"), device->name,
                        json_pack("{so si so? so? so?}", "weights", cost_json(&weights), "samples",
                                  count, "r_squared", json_real(fit.r_squared), "median_error",
                                  json_real(fit.median_error), "p90_error",
                                  json_real(fit.p90_error)));
    if (!job->as_json && count > 1)
        printf("Weights for %s fitted to %d samples. On those held out: R^2 %.3f; error %.0f%% at "
               "the median, %.0f%% at the 90th percentile.\n",
               device->name, count, fit.r_squared, 100 * fit.median_error, 100 * fit.p90_error);
}

static void read_options(struct job *job, int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"seconds", required_argument, NULL, 's'},
        {"seed", required_argument, NULL, 'r'},   {"candidates", required_argument, NULL, 'n'},
        {"archdb", required_argument, NULL, 'd'}, {"cc", required_argument, NULL, 'c'},
        {"plugin", required_argument, NULL, 'p'}, {"all", no_argument, NULL, 'a'},
        {"json", no_argument, NULL, 'j'},         {0}};
    struct tuner *tuner = &job->tuner;
    for (int option; (option = next_option(argc, argv, "o:", options)) != -1;)
        switch (option) {
        case 'o': job->path = optarg; break;
        case 's': job->seconds = option_number("--seconds", optarg, 0.1, 1e6); break;
        case 'r': tuner->seed = (uint64_t)option_number("--seed", optarg, 0, 1e15); break;
        case 'n': tuner->max_candidates = (int)option_number("--candidates", optarg, 1, 1e4); break;
        case 'd': tuner->workshop.archdb = optarg; break;
        case 'c': tuner->workshop.compiler = optarg; break;
        case 'p': tuner->workshop.plugin = optarg; break;
        case 'a': job->every_region = true; break;
        default: job->as_json = true;
        }
    if (!job->path || (optind == argc && !file_is_regular(job->path)))
        fail("tune needs -o FILE and a PATH; see 'tensoropt tune --help'");
}

static int run_tune(struct arena *arena, int argc, char **argv)
{
    struct job job = {.tuner = {.arena = arena,
                                .workshop = {"gcc", plugin_beside_command(arena),
                                             .limits.interrupted = &interrupted},
                                .devices = archdb_builtin(arena),
                                .seed = 1,
                                .max_candidates = 40},
                      .seconds = 30};
    read_options(&job, argc, argv);
    struct workshop *workshop = &job.tuner.workshop;
    wait_for_turn(arena, job.path);
    workshop->limits.deadline = seconds_now() + job.seconds;
    if (workshop->archdb)
        fail_on(archdb_read(arena, &job.tuner.devices, workshop->archdb));
    struct collection collection =
        optind < argc ? gather(arena, argv + optind, argc - optind) : collection_new(arena);
    json_auto_t *document = job.document = open_tuning(arena, job.path);
    job.tuner.samples = json_at(document, "samples");
    save(&job); /* so that an unwritable path costs no measuring */
    for (const int *each = (const int[]){SIGINT, SIGTERM, SIGHUP, SIGPIPE, 0}; *each; each++)
        signal(*each, interrupt);
    workshop->folder = make_folder();
    atexit(remove_folder);
    drop_stale_plans(json_at(document, "plans"), collection.entries);
    collection_rank(&collection);
    bool is_done = optind == argc || tune_hot_regions(&job, collection.entries);
    FOR_EACH (device, job.tuner.devices)
        if ((*device)->cpu)
            refit(&job, *device);
    save(&job);
    if (job.as_json)
        puts(json_dumped(arena, document, JSON_INDENT(1)));
    if (interrupted)
        fprintf(stderr, "tensoropt: interrupted; '%s' holds the best so far\n", job.path);
    collection_free(&collection);
    return is_done || interrupted ? 0 : EXIT_TROUBLE;
}

const struct command tune_command = {
    "tune", "search the plans of hot regions by running them, for tuning=",
    "Usage: tensoropt tune -o FILE [OPTION]... [PATH]...\n"
    "\n"
    "Builds and runs candidate plans for the hot regions of the reports at PATH, at\n"
    "the sizes that a profile among them saw. It runs code from those reports, so\n"
    "name only your own. What FILE already holds is kept, and not measured again.\n"
    "Without a PATH, only the weights are refitted to the samples in FILE.\n"
    "\n"
    "  -o, --output FILE  the tuning file\n"
    "  --seconds N        the time to spend (default 30); Ctrl-C keeps the best so far\n"
    "  --candidates N     the most plans to try for a region (default 40)\n"
    "  --seed N           for the order of the search (default 1)\n"
    "  --all              also take regions with under 1% of the time\n"
    "  --archdb FILE      the device file that the program was built with\n"
    "  --cc GCC           the compiler (default gcc)\n"
    "  --plugin FILE      the plugin, if it is not installed or beside this command\n"
    "  --json             print the tuning file\n"
    "\n"
    "Example:\n"
    "  tensoropt tune -o tuning.json ./program tensoropt-profile.jsonl\n"
    "  gcc -O2 -fplugin=tensoropt.so -fplugin-arg-tensoropt-tuning=tuning.json -c gemm.c\n",
    run_tune};
