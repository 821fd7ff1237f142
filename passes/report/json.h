/* Jansson, for text that may be null or may not be UTF-8, and for members that may be absent. */
#ifndef TENSOROPT_REPORT_JSON_H
#define TENSOROPT_REPORT_JSON_H

#include <jansson.h>

#include "passes/ir/arena.h"

/* New references.  Null gives JSON's null; text that is not UTF-8 loses its high bytes. */
json_t *json_text(const char *text);
json_t *json_texts(struct strings texts);

/* In ASCII, with no blanks unless `flags` asks for them. */
const char *json_dumped(struct arena *arena, const json_t *value, size_t flags);
const char *json_quoted(struct arena *arena, const char *text);

/* The member at a path such as "flops.value", or null. */
json_t *json_at(const json_t *value, const char *path);
const char *json_text_at(const json_t *value, const char *path); /* "" if it is no string */
const char *json_copy_at(struct arena *arena, const json_t *value, const char *path);
double json_number_at(const json_t *value, const char *path); /* NAN if it is no number */
int json_int_at(const json_t *value, const char *path);       /* 0 if it is no `int` */

/* Why the document, which should be a `kind` of file, is not in the given format; or null. */
const char *json_format_error(struct arena *arena, const json_t *document, const char *kind,
                              int format);

#endif
