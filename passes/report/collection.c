#include "passes/report/collection.h"

#include <ctype.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "passes/report/hash.h"
#include "passes/report/record.h"
#include "passes/report/replace.h"

struct collection collection_new(struct arena *arena)
{
    return (struct collection){
        .arena = arena, .seen = json_object(), .paths = json_object(), .runs = json_object()};
}

void collection_free(struct collection *collection)
{
    FOR_EACH (entry, collection->entries)
        json_decref((*entry)->runs);
    json_decref(collection->seen);
    json_decref(collection->paths);
    json_decref(collection->runs);
}

json_t *entry_record(const struct entry *entry)
{
    return json_loadb(entry->record.text, entry->record.bytes, 0, NULL);
}

void entry_add_runs(struct entry *entry, json_t *from)
{
    size_t index;
    json_t *run;
    json_array_foreach (from, index, run) {
        if (!entry->runs)
            entry->runs = json_array();
        json_array_append(entry->runs, run);
        entry->measured_seconds += json_number_value(json_at(run, "seconds"));
    }
}

/* A report holds no working directory, so that its bytes are the same wherever it is built.
   Sources are looked for from its own folder upwards, and then from here. */
static const char *find_source(struct collection *collection, const char *report, const char *file)
{
    struct arena *arena = collection->arena;
    char *folder = arena_format(arena, "%.*s", (int)(basename(report) - report), report);
    const char *name = arena_format(arena, "%s\n%s", folder, file);
    json_t *known = json_object_get(collection->paths, name);
    if (!known) {
        const char *path = *file == '/' ? file : arena_format(arena, "%s%s", folder, file);
        for (int up = 0; *file != '/' && up < 4 && !file_is_regular(path); up++) {
            folder = arena_format(arena, "%s../", folder);
            path = up == 3 ? file : arena_format(arena, "%s%s", folder, file);
        }
        char *real = file_is_regular(path) ? realpath(path, NULL) : NULL;
        known = real ? json_string_nocheck(real) : json_null();
        json_object_set_new_nocheck(collection->paths, name, known);
        free(real);
    }
    return json_string_value(known);
}

/* A loop that could not be counted is taken to be about as large as those that could, and to do
   one operation a nanosecond. */
static double rough_seconds(const json_t *record)
{
    enum { MAX_FLOPS = 8 };
    double most_rounds = json_is_true(json_at(record, "loop.sums_products")) ? 0x1p30 : 0x1p22;
    return 1e-9 * fmin(json_int_at(record, "loop.flops"), MAX_FLOPS) *
           fmin(pow(1024, json_int_at(record, "loop.depth")), most_rounds);
}

static void set_times(struct entry *entry, const json_t *record)
{
    const json_t *estimates = json_at(record, "estimates"), *cpu = json_array_get(estimates, 0);
    for (size_t e = json_array_size(estimates); e-- > 0;)
        if (!strcmp(json_text_at(json_array_get(estimates, e), "kind"), "cpu"))
            cpu = json_array_get(estimates, e);
    entry->before = json_number_at(cpu, "as_written.seconds");
    entry->now = entry->rewritten ? json_number_at(cpu, "as_planned.seconds") : entry->before;
    entry->best = json_number_at(cpu, "seconds");
    if (isnan(entry->best))
        entry->best =
            1e-9 * json_number_at(record, "flops.value") / json_number_at(cpu, "attainable_gflops");
    entry->stake = !isnan(entry->before)   ? entry->before - fmax(entry->best, 0)
                   : isfinite(entry->best) ? entry->best
                                           : rough_seconds(record);
    /* Without a ceiling, nothing shows that the time could be won. */
    if (isnan(entry->best) && !isnan(entry->before))
        entry->stake = entry->before - entry->now;
    entry->stake = isfinite(entry->stake) ? fmax(entry->stake, 0) : 0;
}

static struct entry *entry_new(struct collection *collection, const char *path, json_t *record,
                               struct file_text text)
{
    struct arena *arena = collection->arena;
    struct entry *entry = NEW(arena, struct entry);
    const json_t *nests = json_at(record, "nests");
    *entry = (struct entry){
        .file = json_copy_at(arena, record, "file"),
        .function = json_copy_at(arena, record, "function"),
        .kind = json_copy_at(arena, record, "kind"),
        .key = json_copy_at(arena, record, "key"),
        .line = json_int_at(record, "line"),
        .last_line = json_int_at(json_array_get(nests, json_array_size(nests) - 1), "last_line"),
        .nests = (int)json_array_size(nests),
        .copies = 1,
        .rewritten = json_is_true(json_at(record, "rewritten")),
        .trivial = json_is_true(json_at(record, "trivial"))};
    entry->path = find_source(collection, path, entry->file);
    entry->identity = record_identity(arena, record, entry->path ? entry->path : entry->file);
    set_times(entry, record);
    if (json_at(record, "summary")) { /* it was merged before, and will get a new one */
        entry->copies = json_int_at(record, "summary.copies");
        entry_add_runs(entry, json_at(record, "summary.runs"));
        json_object_del(record, "summary");
        text.text = json_dumped(arena, record, 0);
        text.bytes = strlen(text.text);
    }
    entry->record = (struct file_text){arena_copy(arena, text.text, text.bytes), text.bytes};
    return entry;
}

static bool is_new(struct collection *collection, struct file_text text)
{
    const char *hash = hash_bytes(collection->arena, text.text, text.bytes);
    return !json_object_get(collection->seen, hash) &&
           !json_object_set_new(collection->seen, hash, json_true());
}

/* Steps through a document's two outer levels, so that Jansson holds few records at a time. */
struct cursor {
    struct arena *arena;
    const char *at, *end;
    const char *error;
};

static char peek(struct cursor *cursor)
{
    while (cursor->at < cursor->end && (isspace((unsigned char)*cursor->at) || !*cursor->at))
        cursor->at++;
    return cursor->at < cursor->end ? *cursor->at : '\0';
}

static bool take(struct cursor *cursor, char mark)
{
    bool found = !cursor->error && peek(cursor) == mark;
    cursor->at += found;
    return found;
}

static void expect(struct cursor *cursor, char mark)
{
    if (!take(cursor, mark) && !cursor->error)
        cursor->error = peek(cursor) ? "it is not a tensoropt report: it is not a JSON object"
                                     : "it is cut off";
}

/* The text of the next value, which Jansson has yet to check. */
static struct file_text take_text(struct cursor *cursor)
{
    if (cursor->error)
        return (struct file_text){"", 0};
    peek(cursor);
    const char *start = cursor->at, *at = start;
    for (int depth = 0; at < cursor->end && (depth || !strchr(",:]}", *at)); at++) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (*at == '"')
            while (++at < cursor->end && *at != '"')
                at += *at == '\\' && at + 1 < cursor->end;
        if (at == cursor->end)
            break;
    }
    cursor->at = at;
    if (at - start > RECORD_MAX_BYTES)
        cursor->error = "a record is larger than the limit of 16 MiB";
    else if (at == cursor->end)
        cursor->error = "it is cut off";
    while (at > start && isspace((unsigned char)at[-1]))
        at--;
    return (struct file_text){start, (size_t)(at - start)};
}

static void refuse_syntax(struct cursor *cursor, const json_error_t *syntax)
{
    if (!cursor->error)
        cursor->error = arena_format(cursor->arena, "it is not valid JSON: %s", syntax->text);
}

static json_t *take_value(struct cursor *cursor)
{
    struct file_text text = take_text(cursor);
    json_error_t syntax;
    json_t *value =
        cursor->error ? NULL : json_loadb(text.text, text.bytes, JSON_DECODE_ANY, &syntax);
    if (!value)
        refuse_syntax(cursor, &syntax);
    return value;
}

/* The records of one report, which threads parse side by side.  All else is under the lock. */
struct batch {
    struct collection *collection;
    struct cursor *cursor;
    const char *path;
    struct file_texts LIST(struct file_text) texts;
    int next;
    pthread_mutex_t lock;
};

static void *parse_records(void *argument)
{
    struct batch *batch = argument;
    struct collection *collection = batch->collection;
    for (int r; (r = __atomic_fetch_add(&batch->next, 1, __ATOMIC_RELAXED)) < batch->texts.count;) {
        struct file_text text = batch->texts.at[r];
        json_error_t syntax;
        json_auto_t *record = json_loadb(text.text, text.bytes, 0, &syntax);
        pthread_mutex_lock(&batch->lock);
        if (!record)
            refuse_syntax(batch->cursor, &syntax);
        else if (!json_is_string(json_at(record, "file")) ||
                 !json_is_integer(json_at(record, "line")) ||
                 !json_is_boolean(json_at(record, "rewritten")))
            batch->cursor->error = "a region lacks its \"file\", \"line\" or \"rewritten\"";
        else
            PUSH(collection->arena, collection->entries,
                 entry_new(collection, batch->path, record, text));
        pthread_mutex_unlock(&batch->lock);
    }
    return NULL;
}

static void take_records(struct collection *collection, const char *path, struct cursor *cursor)
{
    enum { MAX_HELPERS = 3, RECORDS_FOR_EACH = 4 };
    struct batch batch = {collection, cursor, path, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (take(cursor, ']'))
        return;
    do {
        struct file_text text = take_text(cursor);
        if (!cursor->error && is_new(collection, text))
            PUSH(collection->arena, batch.texts, text);
    } while (take(cursor, ','));
    expect(cursor, ']');
    if (cursor->error)
        return;
    pthread_t helpers[MAX_HELPERS];
    int count = 0;
    while (count < MAX_HELPERS && (count + 1) * RECORDS_FOR_EACH < batch.texts.count &&
           !pthread_create(&helpers[count], NULL, parse_records, &batch))
        count++;
    parse_records(&batch);
    while (count)
        pthread_join(helpers[--count], NULL);
}

static void take_report(struct collection *collection, const char *path, struct cursor *cursor)
{
    json_auto_t *head = json_object();
    bool has_regions = false;
    expect(cursor, '{');
    while (!cursor->error && peek(cursor) != '}') {
        json_auto_t *key = take_value(cursor);
        const char *name = json_is_string(key) ? json_string_value(key) : "";
        expect(cursor, ':');
        if (!strcmp(name, "regions") && take(cursor, '[')) {
            has_regions = true;
            take_records(collection, path, cursor);
        } else
            json_object_set_new(head, name, take_value(cursor));
        if (!take(cursor, ','))
            break;
    }
    expect(cursor, '}');
    const char *wrong_format = json_format_error(cursor->arena, head, "report", REPORT_FORMAT);
    if (wrong_format && (!cursor->error || json_at(head, "format")))
        cursor->error = wrong_format;
    if (!cursor->error && !has_regions)
        cursor->error = "it is not a tensoropt report: it has no \"regions\"";
    collection->reports++;
}

const char *collection_add_reports(struct collection *collection, const char *path,
                                   struct file_text file)
{
    struct cursor cursor = {collection->arena, file.text, file.text + file.bytes, NULL};
    if (file.bytes > REPORT_MAX_BYTES)
        cursor.error = "it is larger than the limit of 1 GiB";
    else if (!peek(&cursor))
        cursor.error = "it is empty";
    else
        while (!cursor.error && peek(&cursor))
            take_report(collection, path, &cursor);
    return cursor.error ? arena_format(collection->arena, "%s: %s", path, cursor.error) : NULL;
}

static int compare_numbers(double a, double b)
{
    return (a > b) - (a < b);
}

/* A total order, so that the result does not depend on the order of the files. */
static int by_rank(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    int order = compare_numbers(b->measured_seconds, a->measured_seconds);
    order = order ? order : !a->runs - !b->runs;
    order = order ? order : a->trivial - b->trivial;
    order = order ? order : compare_numbers(b->stake, a->stake);
    order = order ? order : strcmp(a->file, b->file);
    order = order ? order : compare_numbers(a->line, b->line);
    order = order ? order : compare_numbers((double)a->record.bytes, (double)b->record.bytes);
    return order ? order : memcmp(a->record.text, b->record.text, a->record.bytes);
}

static void rank(struct entries entries)
{
    if (entries.count)
        qsort(entries.at, (size_t)entries.count, sizeof *entries.at, by_rank);
}

void collection_rank(struct collection *collection)
{
    rank(collection->entries);
}

struct entries collection_merged(struct collection *collection)
{
    struct entries merged = {0};
    json_auto_t *positions = json_object();
    rank(collection->entries);
    FOR_EACH (each, collection->entries) {
        struct entry *entry = *each;
        const json_t *position = json_object_get(positions, entry->identity);
        if (position && merged.at) {
            struct entry *first = merged.at[json_integer_value(position)];
            first->copies = (int)fmin((double)first->copies + entry->copies, 1e9);
            entry_add_runs(first, entry->runs);
        } else {
            json_object_set_new_nocheck(positions, entry->identity, json_integer(merged.count));
            PUSH(collection->arena, merged, entry);
        }
    }
    rank(merged);
    return merged;
}
