#include "passes/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum value_kind { VALUE_NONE, VALUE_FILE, VALUE_FILES, VALUE_NAMES, VALUE_SIZES };
enum { FOR_COMMAND = 1, FOR_FUNCTION = 2, FOR_BOTH = 3 };

struct key {
    const char *name, *syntax;
    enum value_kind kind;
    int scope;
    size_t field;
    const char *by_default; /* where the value may be left out */
    const char *meaning;
};

#define FIELD(name) offsetof(struct options, name)

static const struct key keys[] = {
    {"arch", "=A,B", VALUE_NAMES, FOR_BOTH, FIELD(archs), NULL,
     "devices to estimate for; by default the CPU compiled for, and mi300x"},
    {"sizes", "=m=900,n=1000", VALUE_SIZES, FOR_BOTH, FIELD(sizes), NULL,
     "values of run-time sizes, by source name"},
    {"report", "[=FILE]", VALUE_FILE, FOR_COMMAND, FIELD(report), "",
     "write the JSON report; by default beside the object"},
    {"quiet", "", VALUE_NONE, FOR_COMMAND, FIELD(quiet), NULL, "print no notes"},
    {"verbose", "", VALUE_NONE, FOR_COMMAND, FIELD(verbose), NULL,
     "also print the refusals, guards and plans"},
    {"analyze-only", "", VALUE_NONE, FOR_BOTH, FIELD(analyze_only), NULL,
     "estimate and report, but change no code"},
    {"manifest", "=FILE", VALUE_FILES, FOR_COMMAND, FIELD(manifests), NULL,
     "declared costs and settings for functions"},
    {"archdb", "=FILE", VALUE_FILES, FOR_COMMAND, FIELD(archdbs), NULL, "more devices"},
    {"tuning", "=FILE", VALUE_FILE, FOR_COMMAND, FIELD(tuning), NULL,
     "plans from 'tensoropt tune'"},
    {"profile", "[=FILE]", VALUE_FILE, FOR_COMMAND, FIELD(profile), "tensoropt-profile.jsonl",
     "the program appends its timings there"},
    {"parallel", "", VALUE_NONE, FOR_BOTH, FIELD(parallel), NULL,
     "with -fopenmp, spread large serial regions over threads"},
    {"gpu-kernels", "=DIR", VALUE_FILE, FOR_COMMAND, FIELD(gpu_kernels), NULL,
     "write the kernel behind each GPU estimate"},
    {"force", "", VALUE_NONE, FOR_BOTH, FIELD(force), NULL,
     "rewrite whatever is legal, at any size: for tests"},
    {"force-versions", "", VALUE_NONE, FOR_COMMAND, FIELD(force_versions), NULL,
     "with force, take every other version of a region that is legal: for tests"},
    {"help", "", VALUE_NONE, FOR_COMMAND, FIELD(help), NULL, "list these"},
    {"off", "", VALUE_NONE, FOR_FUNCTION, FIELD(off), NULL, "leave the function alone"},
};

static int edit_distance(struct arena *arena, const char *a, const char *b)
{
    int length = (int)strlen(b);
    int *row = NEW_ARRAY(arena, int, length + 1);
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int changed =
                diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            int skipped = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = changed < skipped ? changed : skipped;
        }
    }
    return row[length];
}

const char *nearest_word(struct arena *arena, const char *word, struct strings candidates)
{
    const char *start = arena_format(arena, "%.64s", word), *nearest = NULL;
    int least = 0;
    FOR_EACH (candidate, candidates) {
        bool is_abbreviated = !strncasecmp(start, *candidate, strlen(start));
        int distance = 2 * edit_distance(arena, start, *candidate);
        if (is_abbreviated && distance > 1)
            distance = 1;
        if (!nearest || distance < least) {
            nearest = *candidate;
            least = distance;
        }
    }
    return nearest;
}

static const struct key *find_key(const char *name)
{
    for (int k = 0; k < COUNT_OF(keys); k++)
        if (!strcasecmp(name, keys[k].name))
            return &keys[k];
    return NULL;
}

static const char *unknown_key(struct arena *arena, const char *name, int scope)
{
    struct strings names = {0};
    for (int k = 0; k < COUNT_OF(keys); k++)
        if (keys[k].scope & scope)
            PUSH(arena, names, keys[k].name);
    return arena_format(arena, "unknown %s '%.64s'; did you mean '%s'?",
                        scope == FOR_COMMAND ? "option" : "setting", name,
                        nearest_word(arena, name, names));
}

static char *trimmed(struct arena *arena, const char *text, size_t length)
{
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return arena_format(arena, "%.*s", (int)length, text);
}

static struct strings split_at_commas(struct arena *arena, const char *text)
{
    struct strings parts = {0};
    while (*text) {
        size_t length = 0;
        /* Fortran has names such as size(a,2). */
        for (int open = 0; text[length] && (open > 0 || text[length] != ','); length++)
            open += (text[length] == '(') - (text[length] == ')');
        const char *part = trimmed(arena, text, length);
        if (*part)
            PUSH(arena, parts, part);
        text += length + (text[length] == ',');
    }
    return parts;
}

static const char *add_sizes(struct arena *arena, struct sizes *sizes, const char *text)
{
    struct strings items = split_at_commas(arena, text);
    FOR_EACH (item, items) {
        const char *equals = strchr(*item, '=');
        if (!equals || equals == *item)
            return arena_format(arena, "in 'sizes', '%.64s' should read NAME=NUMBER", *item);
        char *end;
        errno = 0;
        long long number = strtoll(equals + 1, &end, 10);
        const char *name = trimmed(arena, *item, (size_t)(equals - *item));
        if (end == equals + 1 || *end || errno || number < 0)
            return arena_format(arena,
                                "in 'sizes', '%.64s' needs a whole number from 0 to 2^63-1, "
                                "not '%.64s'",
                                name, equals + 1);
        PUSH(arena, *sizes, ((struct size){name, number, SIZE_DECLARED}));
    }
    return NULL;
}

static const char *set_key(struct arena *arena, struct options *options, const struct key *key,
                           const char *value)
{
    void *field = (char *)options + key->field;
    if (key->kind == VALUE_NONE && value)
        return arena_format(arena, "'%s' takes no value", key->name);
    if (key->kind == VALUE_NONE) {
        *(bool *)field = true;
        return NULL;
    }
    if (value ? !*value : !key->by_default)
        return arena_format(arena, "'%s' needs a value, as in %s%s", key->name, key->name,
                            key->syntax);
    value = value ?: key->by_default;
    if (strlen(value) > OPTION_MAX_BYTES)
        return arena_format(arena, "the value of '%s' is longer than the limit of %d bytes",
                            key->name, OPTION_MAX_BYTES);
    switch (key->kind) {
    case VALUE_NONE:
    case VALUE_FILE: *(const char **)field = value; break;
    case VALUE_FILES: PUSH(arena, *(struct strings *)field, value); break;
    case VALUE_NAMES: *(struct strings *)field = split_at_commas(arena, value); break;
    case VALUE_SIZES: return add_sizes(arena, field, value);
    }
    return NULL;
}

const char *options_set(struct arena *arena, struct options *options, const char *key,
                        const char *value)
{
    const struct key *known = find_key(key);
    if (!known)
        return unknown_key(arena, key, FOR_COMMAND);
    if (!(known->scope & FOR_COMMAND))
        return arena_format(arena,
                            "'%s' belongs in a function's attribute; did you mean "
                            "'analyze-only'?",
                            known->name);
    return set_key(arena, options, known, value);
}

/* A setting is blanked out; a declared cost or named value stays. */
static const char *take_item(struct arena *arena, struct options *options, char *item,
                             size_t length)
{
    const char *text = trimmed(arena, item, length), *equals = strchr(text, '=');
    const char *name = trimmed(arena, text, strcspn(text, "="));
    const struct key *key = find_key(name);
    if (!*text || (equals && !(key && key->scope & FOR_FUNCTION)))
        return NULL;
    if (!key)
        return unknown_key(arena, name, FOR_FUNCTION);
    if (!(key->scope & FOR_FUNCTION))
        return arena_format(arena, "'%s' is for a whole file: use -fplugin-arg-tensoropt-%s",
                            key->name, key->name);
    memset(item, ' ', length);
    return set_key(arena, options, key,
                   equals ? trimmed(arena, equals + 1, strlen(equals + 1)) : NULL);
}

const char *options_set_for_function(struct arena *arena, struct options *options,
                                     const char *settings)
{
    if (strlen(settings) > SETTINGS_MAX_BYTES)
        return arena_format(arena, "the settings are longer than the limit of %d bytes",
                            SETTINGS_MAX_BYTES);
    options->sizes.capacity = options->sizes.count; /* so that a push leaves the original alone */
    char *rest = arena_format(arena, "%s", settings);
    for (char *item = rest; *item; item += *item != 0) {
        size_t length = strcspn(item, ";\n");
        const char *error = take_item(arena, options, item, length);
        if (error)
            return error;
        item += length;
    }
    options->declared = rest[strspn(rest, "; \t\r\n")] ? rest : NULL;
    return NULL;
}

char *options_help(struct arena *arena)
{
    struct strings lines = {0};
    PUSH(arena, lines, "options, each as -fplugin-arg-tensoropt-OPTION:");
    for (int k = 0; k < COUNT_OF(keys); k++)
        if (keys[k].scope & FOR_COMMAND)
            PUSH(arena, lines,
                 arena_format(arena, "  %-20s %s",
                              arena_format(arena, "%s%s", keys[k].name, keys[k].syntax),
                              keys[k].meaning));
    return strings_join(arena, lines, "\n");
}
