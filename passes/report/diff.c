/* What a change has gained and lost. */
#include "passes/report/print.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "passes/report/words.h"

enum verdict { LOST, SLOWER, GAINED, FASTER, ADDED, REMOVED, VERDICT_COUNT };

struct change {
    const struct entry *entry;
    const char *text;
};

struct changes LIST(struct change);

struct side {
    const struct entry *entry, *partner;
};

struct comparison {
    struct arena *arena;
    double tolerance;
    struct sides LIST(struct side) old, now;
    struct changes changes[VERDICT_COUNT];
};

/* Two checkouts of one project differ in their folders. */
static int by_function(const struct entry *a, const struct entry *b)
{
    int order = strcmp(basename(a->file), basename(b->file));
    return order ? order : strcmp(a->function, b->function);
}

static int by_place(const void *left, const void *right)
{
    const struct entry *a = ((const struct side *)left)->entry;
    const struct entry *b = ((const struct side *)right)->entry;
    int order = by_function(a, b);
    order = order ? order : (a->line > b->line) - (a->line < b->line);
    return order ? order : strcmp(a->identity, b->identity);
}

static struct sides sides_of(struct arena *arena, struct entries entries)
{
    struct sides sides = {0};
    FOR_EACH (entry, entries)
        PUSH(arena, sides, ((struct side){*entry, NULL}));
    if (sides.count)
        qsort(sides.at, (size_t)sides.count, sizeof *sides.at, by_place);
    return sides;
}

/* From the surest evidence that two entries are one nest to the weakest. */
enum likeness { SAME_STRUCTURE, MOVED_STRUCTURE, SAME_KIND, SAME_FUNCTION, LIKENESS_COUNT };

static const char *match_key(struct arena *arena, const struct entry *entry, enum likeness likeness)
{
    const char *file = basename(entry->file);
    switch (likeness) {
    case SAME_STRUCTURE:
        return arena_format(arena, "%s\n%s\n%s %d %a", file, entry->function, entry->key,
                            entry->rewritten, *entry->key ? 0 : entry->stake);
    case MOVED_STRUCTURE: return *entry->key ? entry->key : NULL;
    case SAME_KIND:
        return arena_format(arena, "%s\n%s\n%s %d", file, entry->function, entry->kind,
                            entry->trivial);
    default: return arena_format(arena, "%s\n%s", file, entry->function);
    }
}

/* Lines move but their order stays, so entries that are alike pair off in order. */
static void match(struct comparison *c, enum likeness likeness)
{
    json_auto_t *waiting = json_object();
    for (int n = c->now.count; n-- > 0;) {
        const char *key = match_key(c->arena, c->now.at[n].entry, likeness);
        if (!key || c->now.at[n].partner)
            continue;
        if (!json_object_get(waiting, key))
            json_object_set_new(waiting, key, json_array());
        json_array_append_new(json_object_get(waiting, key), json_integer(n));
    }
    FOR_EACH (old, c->old) {
        const char *key = match_key(c->arena, old->entry, likeness);
        json_t *stack = key && !old->partner ? json_object_get(waiting, key) : NULL;
        size_t count = json_array_size(stack);
        if (!count || !c->now.at)
            continue;
        struct side *now = &c->now.at[json_integer_value(json_array_get(stack, count - 1))];
        old->partner = now->entry;
        now->partner = old->entry;
        json_array_remove(stack, count - 1);
    }
}

static void add_change(struct comparison *c, enum verdict verdict, const struct entry *entry,
                       const char *text)
{
    PUSH(c->arena, c->changes[verdict], ((struct change){entry, text}));
}

static void add_outcome(struct comparison *c, enum verdict verdict, const struct entry *entry)
{
    json_auto_t *record = entry_record(entry);
    add_change(c, verdict, entry,
               arena_format(c->arena, "%s; %s", operations_text(c->arena, record),
                            entry->rewritten ? rewrite_text(c->arena, record)
                                             : reason_text(c->arena, record)));
}

static double estimated_seconds(const json_t *record, const json_t *estimate)
{
    static const char *const paths[] = {"as_planned.seconds", "as_written.seconds", "seconds"};
    for (int p = 0; p < COUNT_OF(paths); p++)
        if (!isnan(json_number_at(estimate, paths[p])))
            return json_number_at(estimate, paths[p]);
    return 1e-9 * json_number_at(record, "flops.value") /
           json_number_at(estimate, "attainable_gflops");
}

static bool is_assumed(const json_t *record, const char *size)
{
    const char *origin = json_string_value(json_object_get(json_at(record, "size_origins"), size));
    return origin && !strcmp(origin, "assumed");
}

/* A change may move the sizes that are assumed; then more work may take more time.  NAN where the
   user gave other sizes, which says nothing of the code. */
static double work_ratio(const json_t *old, const json_t *now)
{
    double ratio = 1;
    const char *name;
    json_t *size;
    json_object_foreach (json_at(old, "sizes"), name, size) {
        const json_t *other = json_object_get(json_at(now, "sizes"), name);
        if (!other || json_equal(size, other))
            continue;
        if (!is_assumed(old, name) || !is_assumed(now, name))
            return NAN;
        ratio = json_number_at(now, "flops.value") / json_number_at(old, "flops.value");
    }
    return ratio;
}

/* Reports the device that fared worst or, if none lost, the first that gained. */
static void compare_estimates(struct comparison *c, const struct entry *from,
                              const struct entry *to)
{
    json_auto_t *old = entry_record(from), *now = entry_record(to);
    double work = work_ratio(old, now), worst = 1 + c->tolerance;
    const char *slower = NULL, *faster = NULL;
    size_t o, n;
    json_t *before, *after;
    json_array_foreach (json_at(old, "estimates"), o, before)
        json_array_foreach (json_at(now, "estimates"), n, after) {
            if (!json_equal(json_at(before, "device"), json_at(after, "device")))
                continue;
            double was = estimated_seconds(old, before), is = estimated_seconds(now, after);
            double ratio = is / was / work;
            const char *text =
                arena_format(c->arena, "%s to %s on %s%s", seconds_text(c->arena, was),
                             seconds_text(c->arena, is), json_text_at(after, "device"),
                             work == 1 ? "" : ", at other sizes");
            if (ratio > worst) {
                worst = ratio;
                slower = text;
            } else if (ratio * (1 + c->tolerance) < 1 && !faster)
                faster = text;
        }
    if (slower || faster)
        add_change(c, slower ? SLOWER : FASTER, to, slower ? slower : faster);
}

/* Whether a rewritten region of the same function has lost some of its nests. */
static bool fell_out_of_a_region(const struct comparison *c, const struct side *side)
{
    for (int step = -1; step <= 1; step += 2)
        for (const struct side *other = side;
             other >= c->now.at && other < c->now.at + c->now.count &&
             !by_function(other->entry, side->entry);
             other += step)
            if (other->partner && other->partner->rewritten &&
                other->partner->nests > other->entry->nests)
                return true;
    return false;
}

static void judge(struct comparison *c, const struct side *side)
{
    const struct entry *now = side->entry, *old = side->partner;
    if (!old && now->rewritten)
        add_outcome(c, GAINED, now);
    else if (!old && !now->trivial)
        add_outcome(c, fell_out_of_a_region(c, side) ? LOST : ADDED, now);
    else if (old && old->rewritten != now->rewritten)
        add_outcome(c, now->rewritten ? GAINED : LOST, now);
    else if (old && !now->trivial && now->nests <= old->nests)
        compare_estimates(c, old, now);
}

static const char *markdown_text(struct arena *arena, const char *text)
{
    char *escaped = arena_alloc(arena, 2 * strlen(text) + 1), *end = escaped;
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|&~#!$@", *text))
            *end++ = '\\';
        *end++ = *text;
    }
    return escaped;
}

static void print_changes(struct output out, struct comparison *c, enum verdict verdict,
                          bool as_markdown)
{
    static const char *const titles[VERDICT_COUNT] = {
        "No longer rewritten", "Estimate worsened",        "Newly rewritten",
        "Estimate improved",   "New, and left as written", "Removed"};
    if (!c->changes[verdict].count)
        return;
    fputc('\n', out.stream);
    if (as_markdown)
        fprintf(out.stream, "### %s\n\n| Place | Function | Change |\n| --- | --- | --- |\n",
                titles[verdict]);
    else
        print_text(out,
                   verdict <= SLOWER   ? INK_RED
                   : verdict <= FASTER ? INK_GREEN
                                       : INK_BOLD,
                   "%s\n", titles[verdict]);
    FOR_EACH (change, c->changes[verdict]) {
        const struct entry *entry = change->entry;
        if (as_markdown)
            print_text(out, INK_PLAIN, "| %s:%d | %s | %s |\n",
                       markdown_text(c->arena, entry->file), entry->line,
                       markdown_text(c->arena, entry->function),
                       markdown_text(c->arena, change->text));
        else
            print_text(out, INK_PLAIN, "  %s:%d  %s: %s\n", entry->file, entry->line,
                       entry->function, change->text);
    }
}

static void print_changes_as_json(FILE *stream, const struct comparison *c)
{
    static const char *const names[VERDICT_COUNT] = {"lost",   "slower", "gained",
                                                     "faster", "added",  "removed"};
    json_auto_t *document = json_pack("{si}", "format", 1);
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        json_t *list = json_array();
        FOR_EACH (change, c->changes[verdict])
            json_array_append_new(list, json_pack("{ss si ss ss}", "file", change->entry->file,
                                                  "line", change->entry->line, "function",
                                                  change->entry->function, "change", change->text));
        json_object_set_new(document, names[verdict], list);
    }
    fprintf(stream, "%s\n", json_dumped(c->arena, document, JSON_INDENT(1)));
}

int print_diff(struct output out, struct entries old, struct entries now, double tolerance,
               enum diff_style style)
{
    struct arena arena = {0};
    struct comparison c = {&arena, tolerance, sides_of(&arena, old), sides_of(&arena, now), {{0}}};
    for (int likeness = 0; likeness < LIKENESS_COUNT; likeness++)
        match(&c, likeness);
    FOR_EACH (side, c.now)
        judge(&c, side);
    FOR_EACH (side, c.old)
        if (!side->partner && !side->entry->trivial)
            add_outcome(&c, REMOVED, side->entry);
    int lost = c.changes[LOST].count + c.changes[SLOWER].count;
    if (style == DIFF_JSON)
        print_changes_as_json(out.stream, &c);
    else
        fprintf(out.stream, "%d lost, %d gained, among %d region%s\n", lost,
                c.changes[GAINED].count + c.changes[FASTER].count, now.count,
                now.count == 1 ? "" : "s");
    for (int verdict = 0; style != DIFF_JSON && verdict < VERDICT_COUNT; verdict++)
        print_changes(out, &c, verdict, style == DIFF_MARKDOWN);
    arena_free(&arena);
    return lost;
}
