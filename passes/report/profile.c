/* Reading the JSON Lines that a program built with `profile` appends. */
#include "passes/report/collection.h"

#include <math.h>
#include <string.h>

#include "passes/estimate/formula.h"

static json_t *member(json_t *object, const char *name)
{
    if (!json_object_get(object, name))
        json_object_set_new(object, name, json_object());
    return json_object_get(object, name);
}

static void add_to(json_t *object, const char *name, double amount)
{
    double sum = json_number_value(json_object_get(object, name)) + amount;
    json_object_set_new(object, name, json_real(sum));
}

static bool is_count(const json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static bool is_timing(json_t *line)
{
    const char *name;
    json_t *size;
    json_object_foreach (json_at(line, "sizes"), name, size)
        if (!json_is_integer(size))
            return false;
    return json_is_string(json_at(line, "key")) && json_is_object(json_at(line, "sizes")) &&
           is_count(json_at(line, "calls")) && is_count(json_at(line, "nanoseconds"));
}

/* runs[key and file][line][sizes] */
static void add_timing(struct collection *collection, json_t *line)
{
    struct arena scratch = {0};
    json_t *sizes = json_at(line, "sizes"), *count;
    json_t *region =
        member(collection->runs, arena_format(&scratch, "%s %s", json_text_at(line, "key"),
                                              json_text_at(line, "file")));
    json_t *place = member(region, arena_format(&scratch, "%d", json_int_at(line, "line")));
    json_t *run = member(place, json_dumped(&scratch, sizes, JSON_SORT_KEYS));
    json_object_set(run, "sizes", sizes);
    add_to(run, "calls", json_number_at(line, "calls"));
    add_to(run, "seconds", 1e-9 * json_number_at(line, "nanoseconds"));
    const char *reason;
    json_object_foreach (json_at(line, "fallbacks"), reason, count)
        if (json_number_value(count) > 0)
            add_to(member(run, "fallbacks"), reason, json_number_value(count));
    arena_free(&scratch);
}

const char *collection_add_profile(struct collection *collection, const char *path,
                                   struct file_text file)
{
    struct arena *arena = collection->arena;
    int number = 0, damaged = 0, first_damaged = 0;
    for (const char *at = file.text, *end = at + file.bytes, *next; at < end; at = next) {
        next = memchr(at, '\n', (size_t)(end - at));
        next = next ? next + 1 : end;
        number++;
        if (next - at > PROFILE_MAX_LINE)
            return arena_format(arena, "%s:%d: the line is longer than the limit of %d KiB", path,
                                number, PROFILE_MAX_LINE >> 10);
        while (at < next && strchr(" \t\r\n", *at))
            at++;
        json_auto_t *line = json_loadb(at, (size_t)(next - at), 0, NULL);
        if (!line && (at == next || *at == '{')) { /* blank, or cut off by a crash */
            first_damaged = damaged ? first_damaged : number;
            damaged += at < next;
            continue;
        }
        const char *error = json_format_error(arena, line, "profile", PROFILE_FORMAT);
        if (error || !is_timing(line))
            return arena_format(
                arena, "%s:%d: %s", path, number,
                error ? error : "it needs \"key\", \"sizes\", \"calls\" and \"nanoseconds\"");
        add_timing(collection, line);
    }
    if (damaged)
        PUSH(arena, collection->warnings,
             arena_format(arena, "%s:%d: skipped %d line%s cut off or damaged", path, first_damaged,
                          damaged, damaged == 1 ? " that is" : "s that are"));
    return NULL;
}

/* Moves the runs at one line of the region to the entry. */
static void claim(struct entry *entry, json_t *region, const char *line)
{
    json_auto_t *runs = json_array();
    const char *sizes;
    json_t *run;
    json_object_foreach (json_object_get(region, line), sizes, run)
        if (json_number_at(run, "calls") > 0 || json_at(run, "fallbacks"))
            json_array_append(runs, run);
    entry_add_runs(entry, runs);
    json_object_del(region, line);
}

void collection_attach_profiles(struct collection *collection)
{
    struct arena *arena = collection->arena;
    if (!json_object_size(collection->runs))
        return;
    collection_rank(collection); /* so that the order of reading decides nothing */
    /* First at the same line; then anywhere in the file, for loops that have since moved. */
    for (int moved = 0; moved < 2; moved++)
        FOR_EACH (each, collection->entries) {
            struct entry *entry = *each;
            json_t *region = json_object_get(collection->runs,
                                             arena_format(arena, "%s %s", entry->key, entry->file));
            if (!moved)
                claim(entry, region, arena_format(arena, "%d", entry->line));
            else if (!entry->runs && json_object_size(region))
                claim(entry, region, json_object_iter_key(json_object_iter(region)));
        }
    size_t unclaimed = 0;
    const char *name;
    json_t *region;
    json_object_foreach (collection->runs, name, region)
        unclaimed += json_object_size(region);
    if (unclaimed)
        PUSH(arena, collection->warnings,
             arena_format(arena, "ignored the timings of %zu region%s that no report holds",
                          unclaimed, unclaimed == 1 ? "" : "s"));
}

double record_flops_at(struct arena *arena, const json_t *record, json_t *sizes)
{
    struct sizes seen = {0};
    const char *name;
    json_t *size;
    json_object_foreach (sizes, name, size)
        PUSH(arena, seen, ((struct size){name, json_integer_value(size), SIZE_MEASURED}));
    const struct formula *flops = formula_parse(arena, json_text_at(record, "flops.formula"));
    const struct formula *range = formula_parse(arena, json_text_at(record, "flops_hold_when"));
    return !flops || (range && formula_evaluate(arena, range, seen).real == 0)
               ? NAN
               : formula_evaluate(arena, flops, seen).real;
}
