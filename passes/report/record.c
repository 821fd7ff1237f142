#include "passes/report/record.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "passes/report/describe.h"
#include "passes/report/replace.h"
#include "passes/report/words.h"

struct report {
    struct arena arena;
    enum verbosity verbosity;
    bool kept;
    const char *source, *flags;
    struct strings records; /* as JSON */
    json_t *announced;      /* the set of nests that have had their notes */
};

/* -march=native stands for a hundred options, of which few bear on a kernel. */
static const char *kernel_flags(struct arena *arena, const char *flags)
{
    static const char *const wanted[] = {"-O*",      "-march=*",  "-mtune=*",    "-mprefer-*",
                                         "-mavx*",   "-mfma",     "-msse4.?",    "-mno-fma",
                                         "-mno-avx", "-mno-avx2", "-mno-avx512f"};
    struct strings kept = {0};
    char *rest = arena_format(arena, "%s", flags), *flag;
    while ((flag = strsep(&rest, " ")))
        for (int w = 0; w < COUNT_OF(wanted); w++)
            if (!fnmatch(wanted[w], flag, 0))
                PUSH(arena, kept, flag);
    return strings_join(arena, kept, " ");
}

struct report *report_new(enum verbosity verbosity, bool kept, const char *source,
                          const char *flags)
{
    struct report *report = calloc(1, sizeof *report);
    report->verbosity = verbosity;
    report->kept = kept;
    report->source = arena_format(&report->arena, "%s", source ? source : "");
    report->flags = kernel_flags(&report->arena, flags ? flags : "");
    report->announced = json_object();
    return report;
}

void report_free(struct report *report)
{
    json_decref(report->announced);
    arena_free(&report->arena);
    free(report);
}

const char *record_identity(struct arena *arena, const json_t *record, const char *file)
{
    return arena_format(arena, "%s:%d:%d %s %s %s %d", file, json_int_at(record, "line"),
                        json_int_at(record, "column"), json_text_at(record, "nest"),
                        json_text_at(record, "kind"), json_text_at(record, "element"),
                        json_is_true(json_at(record, "rewritten")));
}

static bool is_first_copy(struct report *report, struct arena *arena, const json_t *record)
{
    const char *identity = record_identity(arena, record, json_text_at(record, "file"));
    if (json_object_get(report->announced, identity))
        return false;
    json_object_set_new_nocheck(report->announced, identity, json_true());
    return true;
}

static void add_notes(struct arena *arena, struct messages *messages, struct place place,
                      struct strings lines)
{
    FOR_EACH (line, lines)
        PUSH(arena, *messages, ((struct message){MESSAGE_NOTE, place, *line}));
}

static struct messages messages_of(struct report *report, struct arena *arena,
                                   const struct finding *finding, const json_t *record)
{
    struct messages messages = {0};
    struct place place = finding_place(finding);
    const char *outcome = outcome_text(arena, record);
    bool is_verbose = report->verbosity == VERBOSITY_VERBOSE;
    bool is_declared = !finding->region && finding->estimate;
    if (!is_declared)
        PUSH(arena, messages,
             ((struct message){finding->kernels.count ? MESSAGE_OPTIMIZED : MESSAGE_MISSED, place,
                               outcome}));
    if (report->verbosity == VERBOSITY_QUIET || (finding_is_trivial(finding) && !is_verbose) ||
        !is_first_copy(report, arena, record))
        return messages;
    if (is_declared)
        outcome = arena_format(arena, "in '%s': %s", json_text_at(record, "function"),
                               json_text_at(record, "reason"));
    if (finding->region || is_declared || is_verbose)
        PUSH(arena, messages, ((struct message){MESSAGE_NOTE, place, outcome}));
    add_notes(arena, &messages, place, estimate_lines(arena, record));
    add_notes(arena, &messages, place, finding->remarks);
    if (is_verbose)
        add_notes(arena, &messages, place, detail_lines(arena, record));
    return messages;
}

struct messages report_add(struct report *report, struct arena *arena,
                           const struct finding *finding)
{
    if (finding->silent)
        return (struct messages){0};
    json_auto_t *record = describe_finding(arena, finding);
    json_object_set_new(record, "source", json_text(report->source));
    if (finding->region && (report->kept || report->verbosity == VERBOSITY_VERBOSE))
        describe_region_in_full(arena, record, finding, report->flags);
    if (report->kept)
        PUSH(&report->arena, report->records, json_dumped(&report->arena, record, 0));
    return messages_of(report, arena, finding, record);
}

int report_next_record(const struct report *report)
{
    return report->records.count;
}

void report_drop_kernel(struct report *report, int number, const char *target, const char *cause)
{
    if (!report->kept || number < 0)
        return;
    json_auto_t *record = json_loads(report->records.at[number], 0, NULL);
    describe_dropped_kernel(record, target, cause);
    report->records.at[number] = json_dumped(&report->arena, record, 0);
}

static const char *document_text(struct arena *arena, struct strings records)
{
    return arena_format(arena, "{\"format\":%d,\"regions\":[\n%s\n]}\n", REPORT_FORMAT,
                        strings_join(arena, records, ",\n"));
}

const char *report_text(const struct report *report, struct arena *arena)
{
    return document_text(arena, report->records);
}

/* `gcc a.c b.c` starts one compiler for each source, and only the driver's own command line
   tells them of each other.  Returns the set of its words that come before this source. */
static json_t *earlier_sources(struct arena *arena, const char *source)
{
    json_t *words = json_object();
    FILE *command = fopen(arena_format(arena, "/proc/%d/cmdline", (int)getppid()), "re");
    char *word = NULL;
    size_t room = 0;
    while (command && getdelim(&word, &room, 0, command) > 0 && strcmp(word, source) != 0)
        json_object_set_new(words, word, json_true());
    free(word);
    if (command)
        fclose(command);
    return words;
}

const char *report_write(const struct report *report, struct arena *arena, const char *path)
{
    struct strings records = {0};
    json_auto_t *earlier = earlier_sources(arena, report->source);
    json_auto_t *old = file_is_regular(path) ? json_load_file(path, 0, NULL) : NULL;
    size_t index;
    json_t *record;
    json_array_foreach (json_at(old, "regions"), index, record)
        if (json_object_get(earlier, json_text_at(record, "source")))
            PUSH(arena, records, json_dumped(arena, record, 0));
    FOR_EACH (own, report->records)
        PUSH(arena, records, *own);
    return file_replace(arena, path, document_text(arena, records));
}
