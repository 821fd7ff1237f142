#include "cli/bench.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/data.h"
#include "passes/ir/embed.h"
#include "passes/report/replace.h"
#include "passes/tuning.h"

EMBED(prelude, "cli/prelude.h");

enum { MIN_CALLS = 3 };
static const double timing_seconds = 0.1;

struct bench {
    struct arena *arena;
    const struct workshop *workshop;
    struct strings flags;
    bool is_exact;
    long *sizes;
    const char *sizes_option;
    struct data *data;
};

typedef void replay_function(const long *size, char *const *base, const long *extent);

static const char *path_of(const struct bench *bench, const char *name)
{
    return arena_format(bench->arena, "%s/%s", bench->workshop->folder, name);
}

/* Does the job in a process group of its own, which ends at the deadline or on an interrupt.
   Returns whether it was done; then `timing` is what it left there. */
static bool in_child(struct bench *bench,
                     void (*job)(struct bench *, const void *, struct timing *),
                     const void *argument, struct timing *timing)
{
    const struct workshop *workshop = bench->workshop;
    struct timing result = {0};
    int ends[2], status = 1;
    pid_t child = pipe(ends) ? -1 : fork();
    if (child < 0)
        fail("cannot start a process");
    setpgid(child, 0);
    if (!child) {
        job(bench, argument, &result);
        _Exit(write(ends[1], &result, sizeof result) != sizeof result);
    }
    close(ends[1]);
    struct pollfd end = {.fd = ends[0], .events = POLLIN};
    while (poll(&end, 1, 20) <= 0)
        if (*workshop->interrupted || seconds_now() > workshop->deadline)
            kill(-child, SIGKILL);
    if (timing && read(ends[0], &result, sizeof result) == sizeof result)
        *timing = result;
    waitpid(child, &status, 0);
    close(ends[0]);
    return status == 0;
}

static void execute(struct bench *bench, const void *argument, struct timing *unused)
{
    (void)unused;
    char *const *words = argument;
    int log = open(path_of(bench, "log"), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    dup2(log, STDERR_FILENO);
    setenv("TMPDIR", bench->workshop->folder, 1);
    execvp(words[0], words);
    dprintf(log, "cannot run '%s'; name the compiler with --cc", words[0]);
    _Exit(1);
}

/* `options` ends with a null. */
static bool compile(struct bench *bench, const char *output, const char *const *options)
{
    struct arena *arena = bench->arena;
    struct strings words = {0};
    const char *const fixed[] = {
        "-w",  "-fPIC", "-shared", path_of(bench, "replay.c"), "-o", path_of(bench, output),
        "-lm", NULL};
    PUSH(arena, words, bench->workshop->compiler);
    FOR_EACH (flag, bench->flags)
        PUSH(arena, words, *flag);
    for (; *options; options++)
        PUSH(arena, words, *options);
    for (int f = 0; f < COUNT_OF(fixed); f++)
        PUSH(arena, words, fixed[f]);
    return in_child(bench, execute, words.at, NULL);
}

static bool compile_with_plugin(struct bench *bench, const char *output, bool is_told)
{
    struct arena *arena = bench->arena;
    const char *archdb = bench->workshop->archdb;
    const char *const settings[] = {
        arena_format(arena, "report=%s", path_of(bench, "report.json")), "quiet",
        archdb ? arena_format(arena, "archdb=%s", archdb) : NULL,
        is_told ? arena_format(arena, "tuning=%s", path_of(bench, "tuning.json")) : NULL,
        is_told ? bench->sizes_option : NULL};
    const char *options[COUNT_OF(settings) + 2] = {
        arena_format(arena, "-fplugin=%s", bench->workshop->plugin)};
    for (int s = 0, count = 1; s < COUNT_OF(settings); s++)
        if (settings[s])
            options[count++] = arena_format(arena, "-fplugin-arg-tensoropt-%s", settings[s]);
    return compile(bench, output, options);
}

static void *symbol_in(const struct bench *bench, const char *library, const char *name)
{
    void *handle = dlopen(path_of(bench, library), RTLD_NOW);
    void *symbol = handle ? dlsym(handle, name) : NULL;
    if (!symbol)
        _Exit(1);
    return symbol;
}

/* The thread's own clock leaves out other processes' turns, but is slow to read. */
static double call(struct bench *bench, replay_function *replay)
{
    data_restore(bench->data);
    double own_start = seconds_on(CLOCK_THREAD_CPUTIME_ID), start = seconds_now();
    replay(bench->sizes, bench->data->base, bench->data->extent);
    double seconds = seconds_now() - start;
    return fmin(seconds, seconds_on(CLOCK_THREAD_CPUTIME_ID) - own_start);
}

static void run_once(struct bench *bench, const void *library, struct timing *unused)
{
    (void)unused;
    bool is_survey = !bench->data->block;
    if (is_survey)
        *(void **)symbol_in(bench, library, "touch") = data_surveyor(bench->data);
    call(bench, symbol_in(bench, library, "replay"));
    if (!is_survey)
        data_keep_as_expected(bench->data);
}

static void run_in_turns(struct bench *bench, const void *unused, struct timing *timing)
{
    (void)unused;
    replay_function *candidate = symbol_in(bench, "candidate.so", "replay");
    replay_function *untuned = symbol_in(bench, "untuned.so", "replay");
    call(bench, candidate);
    *timing = (struct timing){TIMING_WRONG, INFINITY, INFINITY};
    if (!data_is_as_expected(bench->data, bench->is_exact))
        return;
    double end = seconds_now() + timing_seconds;
    for (int calls = 0; calls < MIN_CALLS || seconds_now() < end; calls++) {
        timing->untuned_seconds = fmin(timing->untuned_seconds, call(bench, untuned));
        timing->seconds = fmin(timing->seconds, call(bench, candidate));
    }
    timing->outcome = TIMING_DONE;
}

/* Only options that shape the code, whatever the report says. */
static struct strings usable_flags(struct arena *arena, const char *flags)
{
    struct strings usable = {0};
    char *rest = arena_format(arena, "%s", flags), *flag;
    while ((flag = strsep(&rest, " ")))
        if (!strchr(flag, '/') && (!strncmp(flag, "-O", 2) || !strncmp(flag, "-m", 2) ||
                                   !strncmp(flag, "-ffp-contract=", 14) ||
                                   (!strncmp(flag, "-f", 2) && !strchr(flag, '=') &&
                                    (strstr(flag, "math") || strstr(flag, "signed-zeros")))))
            PUSH(arena, usable, flag);
    return usable;
}

static const char *compile_error(struct bench *bench)
{
    struct file_text log;
    if (file_read(bench->arena, path_of(bench, "log"), 1 << 20, &log) || !log.bytes)
        return "it could not be built in time";
    const char *line = strstr(log.text, "error: ");
    line = line ? line : log.text;
    return arena_format(bench->arena, "it could not be built: %.*s", (int)strcspn(line, "\n"),
                        line);
}

static const char *prepare(struct bench *bench, const char *code)
{
    fail_on(file_replace(
        bench->arena, path_of(bench, "replay.c"),
        arena_format(bench->arena,
                     "%s__attribute__((noipa, visibility(\"hidden\")))\n%s"
                     "void replay(const long *size, char *const *base, const long *extent)\n"
                     "{\nregion(ARGUMENTS);\n}\n",
                     prelude, code)));
    if (!compile(bench, "survey.so", (const char *[]){"-O0", "-DSURVEY", NULL}) ||
        !compile(bench, "original.so", (const char *[]){NULL}) ||
        !compile_with_plugin(bench, "untuned.so", false))
        return compile_error(bench);
    if (!in_child(bench, run_once, "survey.so", NULL))
        return "its arrays could not be laid out";
    if (!data_fill(bench->data))
        return "its arrays need more than 2 GiB";
    if (!in_child(bench, run_once, "original.so", NULL))
        return "the original loops failed on synthetic data, or outlasted the time";
    return NULL;
}

struct bench *bench_open(struct arena *arena, const struct workshop *workshop, const char *code,
                         const char *flags, const json_t *sizes, const char **error)
{
    struct bench *bench = NEW(arena, struct bench);
    *bench = (struct bench){.arena = arena,
                            .workshop = workshop,
                            .flags = usable_flags(arena, flags),
                            .is_exact = strstr(flags, "-ffp-contract=off") &&
                                        !strstr(flags, "-fassociative-math") &&
                                        !strstr(flags, "-freciprocal-math"),
                            .sizes = NEW_ARRAY(arena, long, json_array_size(sizes)),
                            .data = data_new()};
    struct strings settings = {0};
    for (size_t s = 0; s < json_array_size(sizes); s++) {
        bench->sizes[s] = json_integer_value(json_array_get(sizes, s));
        if (bench->sizes[s] >= 0) /* the others are offsets, which no plan depends on */
            PUSH(arena, settings, arena_format(arena, "s%zu=%ld", s, bench->sizes[s]));
    }
    if (settings.count)
        bench->sizes_option = arena_format(arena, "sizes=%s", strings_join(arena, settings, ","));
    *error = prepare(bench, code);
    if (*error)
        bench_close(bench);
    return *error ? NULL : bench;
}

void bench_close(struct bench *bench)
{
    data_free(bench->data);
}

json_t *bench_build(struct bench *bench, struct knobs knobs)
{
    json_auto_t *tuning = json_pack("{si s[{ss so}]}", "format", TUNING_FORMAT, "plans", "function",
                                    "region", "knobs", knobs_json(knobs));
    fail_on(file_replace(bench->arena, path_of(bench, "tuning.json"),
                         json_dumped(bench->arena, tuning, 0)));
    if (!compile_with_plugin(bench, "candidate.so", true))
        return NULL;
    return json_load_file(path_of(bench, "report.json"), 0, NULL);
}

struct timing bench_time(struct bench *bench)
{
    struct timing timing = {0};
    in_child(bench, run_in_turns, NULL, &timing);
    return timing;
}
