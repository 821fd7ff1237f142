/* The language of declared costs: definitions `name = formula`, ended by `;` or a newline. */
#ifndef TENSOROPT_PARSE_H
#define TENSOROPT_PARSE_H

#include "passes/estimate/declared.h"

struct definition {
    const char *name;
    const char *start, *value; /* in the text */
    const struct formula *formula;
    bool is_open; /* it is being worked out, so to meet it again is a cycle */
};

struct definitions LIST(struct definition);

/* After an error it goes on to the end, and what it makes is void. */
struct parser {
    struct arena *arena;
    const char *text, *at;
    const char *error; /* "3:14: unknown name 'm'" */
    struct definitions definitions;
    struct strings parameters;
    bool allows_any_name;
    int nesting, steps;
};

void parse_fail(struct parser *parser, const char *at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* These skip blanks first, but not newlines. */
bool parse_accept(struct parser *parser, const char *token);
void parse_expect(struct parser *parser, const char *token);
const char *parse_name(struct parser *parser);

/* Notes where each definition up to `end` stands. */
struct definitions parse_definitions(struct parser *parser, const char *end);
struct definition *find_definition(struct definitions definitions, const char *name);
/* The name that a definition such as `type = f32` gives. */
const char *parse_word(struct parser *parser, const struct definition *definition);
/* Checks all the parser's definitions, and writes out the named values in the costs. */
struct declaration parse_declaration(struct parser *parser);

#endif
