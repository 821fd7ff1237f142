#include "passes/estimate/parse.h"

#include "passes/options.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_DIGITS = 40, MAX_STEPS = 2000000 };

static const char *const keywords[] = {"flops", "bytes", "type", "use", "format"};

void parse_fail(struct parser *parser, const char *at, const char *format, ...)
{
    if (parser->error)
        return;
    int line = 1;
    const char *line_start = parser->text;
    for (const char *c = parser->text; c < at; c++)
        if (*c == '\n') {
            line++;
            line_start = c + 1;
        }
    char message[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    parser->error =
        arena_format(parser->arena, "%d:%d: %s", line, (int)(at - line_start) + 1, message);
}

static const char *skip_blanks(struct parser *parser)
{
    const char *from = parser->at;
    parser->at += strspn(parser->at, " \t\r");
    parser->steps += 1 + (int)(parser->at - from) / 16;
    if (parser->steps > MAX_STEPS)
        parse_fail(parser, parser->at, "the formulas are too many, once written out");
    return parser->at;
}

bool parse_accept(struct parser *parser, const char *token)
{
    if (parser->error || strncmp(skip_blanks(parser), token, strlen(token)) != 0)
        return false;
    parser->at += strlen(token);
    return true;
}

static void fail_expecting(struct parser *parser, const char *expected)
{
    const char *at = skip_blanks(parser);
    int length = (int)strcspn(at, " \t\r\n;");
    int shown = length < 20 ? length : 20;
    while (shown < 23 && (at[shown] & 0xc0) == 0x80) /* the rest of a UTF-8 character */
        shown++;
    if (length)
        parse_fail(parser, at, "expected %s, not '%.*s'", expected, shown, at);
    else
        parse_fail(parser, at, "expected %s before the end", expected);
}

void parse_expect(struct parser *parser, const char *token)
{
    if (!parse_accept(parser, token))
        fail_expecting(parser, arena_format(parser->arena, "'%s'", token));
}

const char *parse_name(struct parser *parser)
{
    const char *start = skip_blanks(parser);
    bool is_quoted = *start == '`';
    size_t length = is_quoted ? strcspn(++start, "`\n") : formula_name_length(start);
    if (!length)
        fail_expecting(parser, "a name");
    if (length > NAME_MAX_BYTES)
        parse_fail(parser, start, "the name is longer than the limit of %d", NAME_MAX_BYTES);
    if (parser->error)
        return "";
    parser->at = start + length;
    if (is_quoted)
        parse_expect(parser, "`");
    return arena_format(parser->arena, "%.*s", (int)length, start);
}

static const struct formula *nothing(struct parser *parser)
{
    return formula_integer(parser->arena, 0);
}

/* "2.5e3" is the exact ratio that it names. */
static const struct formula *parse_number(struct parser *parser)
{
    const char *start = parser->at, *digit_set = "0123456789";
    int whole = (int)strspn(start, digit_set);
    const char *fraction = start + whole + (start[whole] == '.');
    int decimals = (int)strspn(fraction, digit_set);
    char *end = (char *)fraction + decimals;
    bool has_exponent = tolower((unsigned char)*end) == 'e' &&
                        isdigit((unsigned char)end[1 + (end[1] == '-' || end[1] == '+')]);
    long exponent = has_exponent ? strtol(end + 1, &end, 10) : 0;
    parser->at = end;
    if (whole + decimals > MAX_DIGITS || exponent > MAX_DIGITS || exponent < -MAX_DIGITS) {
        parse_fail(parser, start, "a number is limited to %d digits", MAX_DIGITS);
        return nothing(parser);
    }
    exponent -= decimals;
    mpq_t value;
    mpq_init(value);
    mpq_set_str(value,
                arena_format(parser->arena, "%.*s%.*s%.*d/1%.*d", whole, start, decimals, fraction,
                             exponent > 0 ? (int)exponent : 0, 0, exponent < 0 ? (int)-exponent : 0,
                             0),
                10);
    mpq_canonicalize(value);
    const char *text = formula_digits(parser->arena, value);
    mpq_clear(value);
    return formula_leaf(parser->arena, FORMULA_NUMBER, text);
}

static const struct formula *combine(struct parser *parser, enum formula_kind kind,
                                     const struct formula *a, const struct formula *b,
                                     const struct formula *c)
{
    const struct formula *formula = formula_new(parser->arena, kind, a, b, c);
    if (formula->size > FORMULA_MAX_SIZE)
        parse_fail(parser, parser->at, "the formula has more than %d parts, once written out",
                   FORMULA_MAX_SIZE);
    return parser->error ? nothing(parser) : formula;
}

static const struct formula *parse_formula(struct parser *parser, int least_precedence);

static void expect_end(struct parser *parser)
{
    if (!strchr(";\n", *skip_blanks(parser)))
        fail_expecting(parser, "an operator or the end of the definition");
}

static const struct formula *value_of(struct parser *parser, struct definition *definition,
                                      const char *use)
{
    if (definition->is_open)
        parse_fail(parser, use, "'%s' is defined in terms of itself: a cycle", definition->name);
    if (parser->error)
        return nothing(parser);
    if (!definition->formula) {
        const char *resume = parser->at;
        parser->at = definition->value;
        definition->is_open = true;
        definition->formula = parse_formula(parser, 0);
        definition->is_open = false;
        expect_end(parser);
        parser->at = resume;
    }
    return definition->formula;
}

static bool holds_word(const struct definition *definition)
{
    return !strcmp(definition->name, "type") || !strcmp(definition->name, "use");
}

static const struct formula *parameter_named(struct parser *parser, const char *name,
                                             const char *at)
{
    if (!parser->allows_any_name && !strings_hold(parser->parameters, name) && !parser->error) {
        struct strings known = {0};
        FOR_EACH (parameter, parser->parameters)
            PUSH(parser->arena, known, *parameter);
        FOR_EACH (definition, parser->definitions)
            if (!definition->is_open && !holds_word(definition))
                PUSH(parser->arena, known, definition->name);
        if (known.count)
            parse_fail(parser, at, "unknown name '%s'; did you mean '%s'?", name,
                       nearest_word(parser->arena, name, known));
        parse_fail(parser, at, "unknown name '%s': the function has no named parameters", name);
    }
    return formula_leaf(parser->arena, FORMULA_NAME, name);
}

static const struct formula *parse_call(struct parser *parser, const char *name, const char *at)
{
    enum formula_kind kind = FORMULA_MIN;
    while (kind < FORMULA_KIND_COUNT && strcasecmp(name, formula_syntax(kind)->spelling) != 0)
        kind++;
    if (kind == FORMULA_KIND_COUNT) {
        parse_fail(parser, at,
                   "unknown function '%s'; there are min, max, abs, ceil, floor, "
                   "log2 and elem_bytes",
                   name);
        return nothing(parser);
    }
    at = skip_blanks(parser);
    const struct formula *result = kind == FORMULA_ELEM_BYTES
                                       ? parameter_named(parser, parse_name(parser), at)
                                       : parse_formula(parser, 0);
    if (formula_syntax(kind)->arity == 1) {
        result = combine(parser, kind, result, NULL, NULL);
    } else {
        parse_expect(parser, ",");
        do
            result = combine(parser, kind, result, parse_formula(parser, 0), NULL);
        while (parse_accept(parser, ","));
    }
    parse_expect(parser, ")");
    return result;
}

static const struct formula *parse_operand(struct parser *parser)
{
    int tightest = formula_syntax(FORMULA_NEG)->precedence;
    const char *at = skip_blanks(parser);
    if (parse_accept(parser, "-"))
        return combine(parser, FORMULA_NEG, parse_formula(parser, tightest), NULL, NULL);
    if (parse_accept(parser, "!"))
        return combine(parser, FORMULA_EQ, parse_formula(parser, tightest), nothing(parser), NULL);
    if (parse_accept(parser, "(")) {
        const struct formula *inside = parse_formula(parser, 0);
        parse_expect(parser, ")");
        return inside;
    }
    if (isdigit((unsigned char)at[*at == '.']))
        return parse_number(parser);
    if (*at != '`' && !formula_name_length(at))
        fail_expecting(parser, "a number, a name or '('");
    const char *name = parse_name(parser);
    if (parse_accept(parser, "("))
        return parse_call(parser, name, at);
    struct definition *definition = find_definition(parser->definitions, name);
    return definition && !holds_word(definition) && !strings_hold(parser->parameters, name)
               ? value_of(parser, definition, at)
               : parameter_named(parser, name, at);
}

static enum formula_kind accept_operator(struct parser *parser, int least_precedence)
{
    const char *at = skip_blanks(parser);
    for (enum formula_kind kind = FORMULA_IF; kind <= FORMULA_DIV; kind++) {
        const struct formula_syntax *syntax = formula_syntax(kind);
        if (*at == *syntax->spelling && syntax->precedence >= least_precedence &&
            parse_accept(parser, syntax->spelling))
            return kind;
    }
    return FORMULA_KIND_COUNT;
}

static const struct formula *parse_formula(struct parser *parser, int least_precedence)
{
    if (parser->nesting >= FORMULA_MAX_NESTING)
        parse_fail(parser, parser->at, "the formula is nested more than %d deep",
                   FORMULA_MAX_NESTING);
    if (parser->error)
        return nothing(parser);
    parser->nesting++;
    const struct formula *left = parse_operand(parser);
    for (enum formula_kind kind;
         (kind = accept_operator(parser, least_precedence)) < FORMULA_KIND_COUNT;) {
        int precedence = formula_syntax(kind)->precedence;
        const struct formula *right =
            parse_formula(parser, kind == FORMULA_IF ? 0 : precedence + 1);
        if (kind == FORMULA_IF)
            parse_expect(parser, ":");
        left = combine(parser, kind, left, right,
                       kind == FORMULA_IF ? parse_formula(parser, precedence) : NULL);
    }
    parser->nesting--;
    return left;
}

const struct formula *formula_parse(struct arena *arena, const char *text)
{
    struct parser parser = {.arena = arena, .text = text, .at = text, .allows_any_name = true};
    const struct formula *formula = parse_formula(&parser, 0);
    return *skip_blanks(&parser) || parser.error ? NULL : formula;
}

struct definition *find_definition(struct definitions definitions, const char *name)
{
    FOR_EACH (definition, definitions)
        if (!strcmp(definition->name, name))
            return definition;
    return NULL;
}

struct definitions parse_definitions(struct parser *parser, const char *end)
{
    struct definitions definitions = {0};
    while (!parser->error && (parser->at += strspn(parser->at, " \t\r\n;")) < end) {
        struct definition definition = {.start = parser->at};
        definition.name = parse_name(parser);
        for (int k = 0; k < COUNT_OF(keywords); k++)
            if (!strcasecmp(definition.name, keywords[k]))
                definition.name = keywords[k];
        parse_expect(parser, "=");
        definition.value = skip_blanks(parser);
        parser->at += strcspn(parser->at, ";\n");
        if (find_definition(definitions, definition.name))
            parse_fail(parser, definition.start, "'%s' is defined twice", definition.name);
        if (definitions.count == MAX_DEFINITIONS)
            parse_fail(parser, definition.start, "definitions are limited to %d", MAX_DEFINITIONS);
        PUSH(parser->arena, definitions, definition);
    }
    return definitions;
}

const char *parse_word(struct parser *parser, const struct definition *definition)
{
    const char *resume = parser->at;
    parser->at = definition->value;
    const char *word = parse_name(parser);
    expect_end(parser);
    parser->at = resume;
    return word;
}

struct declaration parse_declaration(struct parser *parser)
{
    struct declaration declaration = {.parameters = parser->parameters};
    FOR_EACH (definition, parser->definitions) {
        const char *name = definition->name;
        if (!strcmp(name, "flops")) {
            declaration.flops = value_of(parser, definition, definition->start);
        } else if (!strcmp(name, "bytes")) {
            declaration.bytes = value_of(parser, definition, definition->start);
        } else if (!strcmp(name, "type")) {
            declaration.has_element = true;
            if (!element_find(parse_word(parser, definition), &declaration.element))
                parse_fail(parser, definition->value, "the types are " ELEMENT_NAMES);
        } else if (strings_hold(parser->parameters, name)) {
            parse_fail(parser, definition->start,
                       "'%s' is a parameter; to give it a value, write sizes = %s=...", name, name);
        } else if (!holds_word(definition)) {
            value_of(parser, definition, definition->start);
        }
    }
    if (parser->definitions.count && !declaration.flops && !declaration.bytes &&
        !parser->allows_any_name)
        parse_fail(parser, parser->definitions.at->start,
                   "'%s' is defined, but neither 'flops' nor 'bytes' is",
                   parser->definitions.at->name);
    return declaration;
}

const char *declaration_parse(struct arena *arena, const char *text, struct strings parameters,
                              struct declaration *declaration)
{
    struct parser parser = {.arena = arena, .text = text, .at = text, .parameters = parameters};
    parser.definitions = parse_definitions(&parser, text + strlen(text));
    const struct definition *use = find_definition(parser.definitions, "use");
    if (use)
        parse_fail(&parser, use->start, "shared formulas can be used only in a manifest");
    *declaration = parse_declaration(&parser);
    return parser.error;
}
