/* A project's records as text. */
#include "passes/report/print.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "passes/report/words.h"

enum section { SECTION_MEASURED, SECTION_LEFT, SECTION_REWRITTEN, SECTION_TRIVIAL };
enum { MAX_RUNS_SHOWN = 8 };

void print_text(struct output out, enum ink ink, const char *format, ...)
{
    static const char *const escapes[] = {"", "\033[1m", "\033[31m", "\033[32m"};
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    for (char *c = text; *c; c++)
        if (((unsigned char)*c < ' ' && (*c != '\n' || c[1])) || *c == 0x7f)
            *c = '?';
    bool is_inked = out.has_colour && ink != INK_PLAIN;
    fprintf(out.stream, "%s%s%s", is_inked ? escapes[ink] : "", text, is_inked ? "\033[0m" : "");
    free(text);
}

static void print_below(struct output out, enum ink ink, const char *text)
{
    if (*text)
        print_text(out, ink, "%11s%s\n", "", text);
}

static double flops_in_run(struct arena *arena, const json_t *record, const json_t *run)
{
    /* A call is one thread's share, and the formula is of them all. */
    if (json_is_true(json_at(record, "all_threads")))
        return NAN;
    const json_t *first = json_array_get(json_at(record, "estimates"), 0);
    double share = 1 - json_number_value(json_at(first, "flops_saved"));
    return share * record_flops_at(arena, record, json_at(run, "sizes"));
}

static void print_run(struct output out, struct arena *arena, const json_t *record, json_t *run)
{
    double calls = json_number_at(run, "calls"), each = json_number_at(run, "seconds") / calls;
    double gflops = 1e-9 * flops_in_run(arena, record, run) / each;
    const char *sizes = sizes_text(arena, json_at(run, "sizes"), NULL), *reason;
    sizes = arena_format(arena, "%s%s", *sizes ? " at " : "", sizes);
    if (calls > 0)
        print_below(
            out, INK_PLAIN,
            arena_format(
                arena, "%.0f x %s%s%s", calls, seconds_text(arena, each), sizes,
                gflops > 0 ? arena_format(arena, ", %s GFLOP/s", figure_text(arena, gflops)) : ""));
    json_t *count;
    json_object_foreach (json_at(run, "fallbacks"), reason, count)
        print_below(out, INK_RED,
                    arena_format(arena, "%.0f x the original loops%s: %s", json_number_value(count),
                                 sizes, reason));
}

static const char *times_text(struct arena *arena, const struct entry *entry, const json_t *record)
{
    struct strings parts = {0};
    if (!isnan(entry->before))
        PUSH(arena, parts,
             arena_format(arena, "%s as written", seconds_text(arena, entry->before)));
    if (entry->rewritten && !isnan(entry->now))
        PUSH(arena, parts, arena_format(arena, "%s rewritten", seconds_text(arena, entry->now)));
    if (!isnan(entry->best))
        PUSH(arena, parts, arena_format(arena, "%s at best", seconds_text(arena, entry->best)));
    const char *sizes =
        sizes_text(arena, json_at(record, "sizes"), json_at(record, "size_origins"));
    return arena_format(arena, "%s%s%s", strings_join(arena, parts, ", "),
                        parts.count && *sizes ? "; " : "", sizes);
}

static void print_entry(struct output out, const struct entry *entry)
{
    struct arena arena = {0};
    json_auto_t *record = entry_record(entry);
    bool is_rough = json_at(record, "loop") && !entry->runs;
    const char *time = seconds_text(&arena, entry->runs ? entry->measured_seconds : entry->stake);
    print_text(out, INK_PLAIN, "%9s  ", arena_format(&arena, "%s%s", is_rough ? "~" : "", time));
    print_text(out, INK_BOLD, "%s:%d", entry->file, entry->line);
    print_text(out, INK_PLAIN, "  %s: %s%s\n", entry->function, operations_text(&arena, record),
               entry->copies > 1 ? arena_format(&arena, " (%d copies)", entry->copies) : "");
    if (entry->rewritten)
        print_below(out, INK_GREEN, rewrite_text(&arena, record));
    else
        print_below(out, INK_RED, json_text_at(record, "reason"));
    if (*json_text_at(record, "remedy"))
        print_below(out, INK_PLAIN,
                    arena_format(&arena, "remedy: %s", json_text_at(record, "remedy")));
    if (!entry->runs)
        print_below(out, INK_PLAIN, times_text(&arena, entry, record));
    size_t runs = json_array_size(entry->runs);
    for (size_t r = 0; r < runs && r < MAX_RUNS_SHOWN; r++)
        print_run(out, &arena, record, json_array_get(entry->runs, r));
    if (runs > MAX_RUNS_SHOWN)
        print_below(out, INK_PLAIN,
                    arena_format(&arena, "and %zu more sets of sizes", runs - MAX_RUNS_SHOWN));
    arena_free(&arena);
}

static enum section section_of(const struct entry *entry)
{
    return entry->runs        ? SECTION_MEASURED
           : entry->rewritten ? SECTION_REWRITTEN
           : entry->trivial   ? SECTION_TRIVIAL
                              : SECTION_LEFT;
}

void print_summary(struct output out, struct entries entries, int top)
{
    static const char *const titles[] = {"Measured, by total time",
                                         "Left as written, by time at stake",
                                         "Rewritten, by time at stake", "Trivial loops"};
    int counts[COUNT_OF(titles)] = {0}, rewritten = 0;
    FOR_EACH (entry, entries) {
        counts[section_of(*entry)]++;
        rewritten += (*entry)->rewritten;
    }
    int trivial = counts[SECTION_TRIVIAL];
    print_text(out, INK_PLAIN, "%d region%s: %d rewritten, %d left as written, %d trivial\n",
               entries.count, entries.count == 1 ? "" : "s", rewritten,
               entries.count - rewritten - trivial, trivial);
    for (int section = 0; section < COUNT_OF(titles); section++) {
        if (!counts[section] || (section == SECTION_TRIVIAL && top != INT32_MAX))
            continue;
        fputc('\n', out.stream);
        print_text(out, INK_BOLD, "%s\n", titles[section]);
        int shown = 0;
        FOR_EACH (entry, entries)
            if ((int)section_of(*entry) == section && shown++ < top)
                print_entry(out, *entry);
        if (shown > top)
            print_text(out, INK_PLAIN, "%11sand %d more; --all lists them\n", "", shown - top);
    }
    if (counts[SECTION_LEFT] || counts[SECTION_REWRITTEN])
        fputs("\nAt stake: the predicted time of one call as written, less its ceiling.\n"
              "A ~ marks a guess from the shape of a loop that could not be counted.\n",
              out.stream);
}
