#include "cli/bench.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/data.h"
#include "passes/ir/embed.h"
#include "passes/report/hash.h"
#include "passes/report/replace.h"
#include "passes/tuning.h"

EMBED(prelude, "cli/prelude.h");

enum { MIN_CALLS = 3, STACK_BYTES = 120 << 20 };
static const double timing_seconds = 0.1;
/* A candidate that is this much slower than the untuned plan gets a quarter of that time. */
static const double clear_loss = 1.2;

struct bench {
    struct arena *arena;
    const struct workshop *workshop;
    struct subject subject;
    struct strings flags;
    long *sizes;
    const char *untuned_code; /* null until the first batch is built */
    struct data *data;
    struct timing *timing; /* shared with the child that takes it */
};

typedef void replay_function(const long *size, char *const *base, const long *extent);

static const char *path_of(const struct bench *bench, const char *name)
{
    return arena_format(bench->arena, "%s/%s", bench->workshop->folder, name);
}

static bool succeeds(const struct bench *bench, struct child child)
{
    return child_succeeds(child, &bench->workshop->limits);
}

/* `options` ends with a null. */
static struct child start_compiler(struct bench *bench, const char *library,
                                   const char *const *options)
{
    struct arena *arena = bench->arena;
    struct strings words = {0};
    const char *output = path_of(bench, library);
    const char *const fixed[] = {"-w", "-pipe", "-fPIC", "-shared", path_of(bench, "replay.c"),
                                 "-o", output,  "-lm",   NULL};
    PUSH(arena, words, bench->workshop->compiler);
    FOR_EACH (flag, bench->flags)
        PUSH(arena, words, *flag);
    for (; *options; options++)
        PUSH(arena, words, *options);
    for (int f = 0; f < COUNT_OF(fixed); f++)
        PUSH(arena, words, fixed[f]);
    return child_execute(words.at, arena_format(arena, "%s.log", output), bench->workshop->folder);
}

static const char *report_of(const struct bench *bench, const char *library)
{
    return arena_format(bench->arena, "%s.json", path_of(bench, library));
}

/* By the replay's names.  Negative ones are offsets, which no plan depends on. */
static json_t *named_sizes(struct arena *arena, const json_t *values)
{
    json_t *named = json_object(), *value;
    size_t index;
    json_array_foreach (values, index, value)
        if (json_is_integer(value) && json_integer_value(value) >= 0)
            json_object_set(named, arena_format(arena, "s%zu", index), value);
    return named;
}

static const char *sizes_option(struct arena *arena, json_t *named)
{
    struct strings settings = {0};
    const char *name;
    json_t *value;
    json_object_foreach (named, name, value)
        PUSH(arena, settings, arena_format(arena, "%s=%lld", name, json_integer_value(value)));
    return settings.count ? arena_format(arena, "sizes=%s", strings_join(arena, settings, ","))
                          : NULL;
}

static struct child start_plugin(struct bench *bench, const char *library, struct knobs knobs,
                                 const json_t *sizes, bool are_assumed)
{
    struct arena *arena = bench->arena;
    const char *archdb = bench->workshop->archdb;
    const char *tuning = arena_format(arena, "%s.tuning", path_of(bench, library));
    json_auto_t *named = named_sizes(arena, sizes);
    json_auto_t *plans =
        json_pack("{si s[{ss so sO}]}", "format", TUNING_FORMAT, "plans", "function", "region",
                  "knobs", knobs_json(knobs), "assumed", named);
    fail_on(file_replace(arena, tuning, json_dumped(arena, plans, 0)));
    const char *const settings[] = {"quiet",
                                    archdb ? arena_format(arena, "archdb=%s", archdb) : NULL,
                                    arena_format(arena, "report=%s", report_of(bench, library)),
                                    arena_format(arena, "arch=%s", bench->subject.device),
                                    arena_format(arena, "tuning=%s", tuning),
                                    are_assumed ? NULL : sizes_option(arena, named)};
    const char *options[COUNT_OF(settings) + 2] = {
        arena_format(arena, "-fplugin=%s", bench->workshop->plugin)};
    for (int s = 0, count = 1; s < COUNT_OF(settings); s++)
        if (settings[s])
            options[count++] = arena_format(arena, "-fplugin-arg-tensoropt-%s", settings[s]);
    return start_compiler(bench, library, options);
}

/* Of the sections that are loaded, so not of the report. */
static const char *code_hash(const struct bench *bench, const char *library)
{
    struct strings hashes = {0};
    int descriptor = open(path_of(bench, library), O_RDONLY);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (data && gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
            header.sh_flags & SHF_ALLOC)
            PUSH(bench->arena, hashes, hash_bytes(bench->arena, data->d_buf, data->d_size));
    }
    elf_end(elf);
    close(descriptor);
    return hash_text(bench->arena, strings_join(bench->arena, hashes, ""));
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

static bool run_once(struct bench *bench, const char *library)
{
    struct child child = child_start();
    if (child.id)
        return succeeds(bench, child);
    bool is_survey = !bench->data->block;
    if (is_survey)
        *(void **)symbol_in(bench, library, "touch") = data_surveyor(bench->data);
    call(bench, symbol_in(bench, library, "replay"));
    if (!is_survey)
        data_keep_as_expected(bench->data);
    _Exit(0);
}

static bool promises_same_bits(const char *flags)
{
    return strstr(flags, "-ffp-contract=off") && !strstr(flags, "-fassociative-math") &&
           !strstr(flags, "-freciprocal-math");
}

static struct timing run_in_turns(struct bench *bench, const char *library)
{
    replay_function *candidate = symbol_in(bench, library, "replay");
    replay_function *untuned = symbol_in(bench, "untuned.so", "replay");
    call(bench, candidate);
    if (!data_is_as_expected(bench->data, promises_same_bits(bench->subject.flags)))
        return (struct timing){.outcome = TIMING_WRONG};
    struct timing timing = {TIMING_DONE, INFINITY, INFINITY};
    double start = seconds_now(), wanted = timing_seconds;
    for (int calls = 0; calls < MIN_CALLS || seconds_now() < start + wanted; calls++) {
        timing.untuned_seconds = fmin(timing.untuned_seconds, call(bench, untuned));
        timing.seconds = fmin(timing.seconds, call(bench, candidate));
        wanted = timing_seconds / (timing.seconds > clear_loss * timing.untuned_seconds ? 4 : 1);
    }
    return timing;
}

struct timing bench_time(struct bench *bench, const struct candidate *candidate)
{
    struct child child = child_start();
    if (child.id)
        return succeeds(bench, child) ? *bench->timing : (struct timing){.outcome = TIMING_FAILED};
    *bench->timing = run_in_turns(bench, candidate->library);
    _Exit(0);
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

static const char *build_error(struct bench *bench, const char *library, struct child compiler)
{
    if (succeeds(bench, compiler))
        return NULL;
    struct file_text log;
    const char *path = arena_format(bench->arena, "%s.log", path_of(bench, library));
    if (file_read(bench->arena, path, 1 << 20, &log) || !log.bytes)
        return "it could not be built in time";
    const char *line = strstr(log.text, "error: ");
    line = line ? line : log.text;
    return arena_format(bench->arena, "it could not be built: %.*s", (int)strcspn(line, "\n"),
                        line);
}

static const char *lay_out_data(struct bench *bench)
{
    const char *error =
        build_error(bench, "survey.so",
                    start_compiler(bench, "survey.so", (const char *[]){"-O0", "-DSURVEY", NULL}));
    if (!error && !run_once(bench, "survey.so"))
        return "its arrays could not be laid out";
    return error || data_fill(bench->data) ? error : "its arrays need more than 2 GiB";
}

static const char *run_original(struct bench *bench)
{
    const char *error = build_error(bench, "original.so",
                                    start_compiler(bench, "original.so", (const char *[]){NULL}));
    if (!error && !run_once(bench, "original.so"))
        return "the original loops failed on synthetic data, or outlasted the time";
    return error;
}

static const char *prepare(struct bench *bench)
{
    struct child untuned = start_plugin(bench, "untuned.so", (struct knobs){0},
                                        bench->subject.planned_sizes, bench->subject.are_assumed);
    const char *error = lay_out_data(bench) ?: run_original(bench);
    const char *untuned_error = build_error(bench, "untuned.so", untuned);
    bench->untuned_code = code_hash(bench, "untuned.so");
    return error ?: untuned_error;
}

const char *bench_build(struct bench *bench, struct candidate *batch, int count)
{
    struct child compilers[MAX_BATCH];
    for (int c = 0; c < count; c++) {
        batch[c].library = arena_format(bench->arena, "candidate%d.so", c);
        compilers[c] =
            start_plugin(bench, batch[c].library, batch[c].knobs, bench->subject.sizes, false);
    }
    const char *error = bench->untuned_code ? NULL : prepare(bench);
    for (int c = 0; c < count; c++)
        if (succeeds(bench, compilers[c]) && !error) {
            batch[c].report = json_load_file(report_of(bench, batch[c].library), 0, NULL);
            batch[c].code = code_hash(bench, batch[c].library);
            batch[c].is_untuned = !strcmp(batch[c].code, bench->untuned_code);
        }
    return error;
}

json_t *bench_untuned_report(const struct bench *bench)
{
    return json_load_file(report_of(bench, "untuned.so"), 0, NULL);
}

/* A replay has them on its stack, wherever the program had them. */
static void make_room_for_private_arrays(void)
{
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    if (stack.rlim_cur < STACK_BYTES)
        stack.rlim_cur = stack.rlim_max < STACK_BYTES ? stack.rlim_max : STACK_BYTES;
    setrlimit(RLIMIT_STACK, &stack);
}

struct bench *bench_new(struct arena *arena, const struct workshop *workshop,
                        struct subject subject)
{
    struct bench *bench = NEW(arena, struct bench);
    *bench = (struct bench){.arena = arena,
                            .workshop = workshop,
                            .subject = subject,
                            .flags = usable_flags(arena, subject.flags),
                            .sizes = NEW_ARRAY(arena, long, json_array_size(subject.sizes)),
                            .data = data_new()};
    make_room_for_private_arrays();
    bench->timing = shared_memory(sizeof *bench->timing);
    for (size_t s = 0; s < json_array_size(subject.sizes); s++)
        bench->sizes[s] = json_integer_value(json_array_get(subject.sizes, s));
    fail_on(file_replace(
        arena, path_of(bench, "replay.c"),
        arena_format(arena,
                     "%s__attribute__((noipa, visibility(\"hidden\")))\n%s"
                     "void replay(const long *size, char *const *base, const long *extent)\n"
                     "{\nregion(ARGUMENTS);\n}\n",
                     prelude, subject.code)));
    return bench;
}

void bench_free(struct bench *bench)
{
    munmap(bench->timing, sizeof *bench->timing);
    data_free(bench->data);
}
