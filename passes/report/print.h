/* What the command prints of a collection.  Entries come from `collection_merged`. */
#ifndef TENSOROPT_PRINT_H
#define TENSOROPT_PRINT_H

#include <stdio.h>

#include "passes/report/collection.h"

enum ink { INK_PLAIN, INK_BOLD, INK_RED, INK_GREEN };

struct output {
    FILE *stream;
    bool has_colour;
};

/* Control characters, which only a user's text can hold, come out as `?`; but for a newline
   at the end. */
void print_text(struct output out, enum ink ink, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* At most `top` entries in each section. */
void print_summary(struct output out, struct entries entries, int top);
/* As one report, whose records each have a "summary".  It holds no `<`. */
void print_json(FILE *stream, struct entries entries);
void print_html(FILE *stream, struct entries entries);

enum diff_style { DIFF_TEXT, DIFF_MARKDOWN, DIFF_JSON };

/* Returns how many nests stopped being rewritten, or got slower by more than `tolerance`. */
int print_diff(struct output out, struct entries old, struct entries now, double tolerance,
               enum diff_style style);

#endif
