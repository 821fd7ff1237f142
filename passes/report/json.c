#include "passes/report/json.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *json_text(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    if (value || !text)
        return value;
    char *ascii = strdup(text);
    for (char *c = ascii; *c; c++)
        if (*c & 0x80)
            *c = '?';
    value = json_string(ascii);
    free(ascii);
    return value;
}

json_t *json_texts(struct strings texts)
{
    json_t *array = json_array();
    FOR_EACH (text, texts)
        json_array_append_new(array, json_text(*text));
    return array;
}

const char *json_dumped(struct arena *arena, const json_t *value, size_t flags)
{
    flags |= JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(8);
    char *text = json_dumps(value, flags & JSON_MAX_INDENT ? flags : flags | JSON_COMPACT);
    const char *kept = arena_format(arena, "%s", text ? text : "null");
    free(text);
    return kept;
}

const char *json_quoted(struct arena *arena, const char *text)
{
    json_auto_t *value = json_text(text);
    return json_dumped(arena, value, 0);
}

json_t *json_at(const json_t *value, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *member = json_object_getn(value, path, length);
    return path[length] ? json_at(member, path + length + 1) : member;
}

const char *json_text_at(const json_t *value, const char *path)
{
    const char *text = json_string_value(json_at(value, path));
    return text ? text : "";
}

const char *json_copy_at(struct arena *arena, const json_t *value, const char *path)
{
    const char *text = json_text_at(value, path);
    return arena_copy(arena, text, strlen(text) + 1);
}

double json_number_at(const json_t *value, const char *path)
{
    const json_t *number = json_at(value, path);
    return json_is_number(number) ? json_number_value(number) : NAN;
}

int json_int_at(const json_t *value, const char *path)
{
    json_int_t number = json_integer_value(json_at(value, path));
    return number >= -INT_MAX && number <= INT_MAX ? (int)number : 0;
}

const char *json_format_error(struct arena *arena, const json_t *document, const char *kind,
                              int format)
{
    double found = json_number_at(document, "format");
    if (found == format)
        return NULL;
    if (found > format)
        return arena_format(arena, "it is in format %g, and this tensoropt reads only format %d",
                            found, format);
    if (json_at(document, "format"))
        return arena_format(arena, "its \"format\" must be the number %d", format);
    return arena_format(arena, "it is not a tensoropt %s: it lacks \"format\": %d", kind, format);
}
