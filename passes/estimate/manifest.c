/* Manifests: the settings and costs of functions, in sections.

       format = 1
       [formula dot]
       flops = 2*n
       [function cblas_sdot, cblas_ddot (n, x, incx, y, incy)]
       use = dot */
#include "passes/estimate/parse.h"
#include "passes/ir/embed.h"
#include "passes/ir/file.h"
#include "passes/options.h"

#include <string.h>
#include <strings.h>

EMBED(cblas_manifest, "passes/estimate/cblas.manifest");

struct shared_formula {
    const char *name;
    struct definitions definitions;
};

struct reader {
    struct parser parser;
    char *text; /* the parser's, in which comments and settings get blanked out */
    struct manifest *manifest;
    struct shared_formulas LIST(struct shared_formula) formulas;
};

static void blank_comments(char *text)
{
    for (char *end = strchr(text, '\r'); end; end = strchr(end, '\r'))
        *end = end[1] == '\n' ? ' ' : '\n';
    for (char *hash = strchr(text, '#'); hash; hash = strchr(hash, '#'))
        memset(hash, ' ', strcspn(hash, "\n"));
}

static const char *section_end(const char *at)
{
    return at + strcspn(at, "[");
}

static void read_format(struct parser *parser)
{
    struct definitions head = parse_definitions(parser, section_end(parser->at));
    const struct definition *format = find_definition(head, "format");
    if (!format) {
        parser->error = NULL;
        parse_fail(parser, parser->text, "not a manifest: it must begin with 'format = 1'");
    } else if (*format->value != '1' || strcspn(format->value, " \t\r\n;") != 1) {
        parse_fail(parser, format->value, "this version reads only format 1, as 'format = 1'");
    } else if (head.count > 1) {
        parse_fail(parser, head.at[format == head.at].start,
                   "this belongs in a section, such as [function NAME (PARAMETERS)]");
    }
}

static const struct shared_formula *find_formula(const struct reader *reader, const char *name)
{
    FOR_EACH (formula, reader->formulas)
        if (!strcmp(formula->name, name))
            return formula;
    return NULL;
}

/* A section's own definitions take the place of those that it uses. */
static void read_body(struct reader *reader, const char *end)
{
    struct parser *parser = &reader->parser;
    parser->definitions = parse_definitions(parser, end);
    const struct definition *use = find_definition(parser->definitions, "use");
    if (!use)
        return;
    const char *name = parse_word(parser, use);
    const struct shared_formula *shared = find_formula(reader, name);
    if (!shared) {
        parse_fail(parser, use->value, "no [formula %s] comes before this", name);
        return;
    }
    FOR_EACH (definition, shared->definitions)
        if (!find_definition(parser->definitions, definition->name))
            PUSH(parser->arena, parser->definitions,
                 ((struct definition){definition->name, definition->start, definition->value, NULL,
                                      false}));
    if (parser->definitions.count > MAX_DEFINITIONS)
        parse_fail(parser, parser->at, "definitions are limited to %d", MAX_DEFINITIONS);
}

static void read_formula(struct reader *reader)
{
    struct parser *parser = &reader->parser;
    const char *at = parser->at, *name = parse_name(parser);
    if (find_formula(reader, name))
        parse_fail(parser, at, "the formula '%s' is defined twice", name);
    if (reader->formulas.count == MANIFEST_MAX_ENTRIES)
        parse_fail(parser, at, "formulas are limited to %d", MANIFEST_MAX_ENTRIES);
    parse_expect(parser, "]");
    read_body(reader, section_end(parser->at));
    parser->parameters = (struct strings){0};
    parser->allows_any_name = true;
    parse_declaration(parser);
    PUSH(parser->arena, reader->formulas, ((struct shared_formula){name, parser->definitions}));
}

static struct strings parse_names(struct parser *parser)
{
    struct strings names = {0};
    do {
        PUSH(parser->arena, names, parse_name(parser));
        if (names.count > MAX_DEFINITIONS)
            parse_fail(parser, parser->at, "a list is limited to %d names", MAX_DEFINITIONS);
    } while (parse_accept(parser, ","));
    return names;
}

/* Checks the settings a line at a time, for the sake of the position, and leaves the costs. */
static void blank_settings(struct reader *reader, const char *end)
{
    struct parser *parser = &reader->parser;
    for (char *line = reader->text + (parser->at - parser->text); line < end && !parser->error;) {
        size_t length = strcspn(line, "\n[");
        struct options options = {0};
        const char *error = options_set_for_function(
            parser->arena, &options, arena_format(parser->arena, "%.*s", (int)length, line));
        if (error)
            parse_fail(parser, line + strspn(line, " \t"), "%s", error);
        else if (options.declared)
            memcpy(line, options.declared, length);
        else
            memset(line, ' ', length);
        line += length + 1;
    }
}

static void read_function(struct reader *reader)
{
    struct parser *parser = &reader->parser;
    struct strings functions = parse_names(parser);
    parser->parameters = (struct strings){0};
    if (parse_accept(parser, "(") && !parse_accept(parser, ")")) {
        parser->parameters = parse_names(parser);
        parse_expect(parser, ")");
    }
    parse_expect(parser, "]");
    const char *end = section_end(parser->at);
    if (end - parser->at > SETTINGS_MAX_BYTES)
        parse_fail(parser, parser->at, "a section is limited to %d bytes", SETTINGS_MAX_BYTES);
    if (reader->manifest->count + functions.count > MANIFEST_MAX_ENTRIES)
        parse_fail(parser, parser->at, "functions are limited to %d", MANIFEST_MAX_ENTRIES);
    const char *settings = arena_format(parser->arena, "%.*s", (int)(end - parser->at), parser->at);
    blank_settings(reader, end);
    read_body(reader, end);
    parser->allows_any_name = false;
    struct declaration declaration = parse_declaration(parser);
    const struct declaration *costs =
        parser->definitions.count ? CLONE(parser->arena, struct declaration, &declaration) : NULL;
    FOR_EACH (function, functions)
        if (!parser->error)
            PUSH(parser->arena, *reader->manifest,
                 ((struct manifest_entry){*function, settings, costs}));
}

const char *manifest_parse(struct arena *arena, struct manifest *manifest, const char *path,
                           const char *text, size_t bytes)
{
    struct reader reader = {.text = arena_format(arena, "%.*s", (int)bytes, text),
                            .manifest = manifest};
    struct parser *parser = &reader.parser;
    *parser = (struct parser){.arena = arena, .text = reader.text, .at = reader.text};
    blank_comments(reader.text);
    read_format(parser);
    while (!parser->error && *parser->at) {
        parse_expect(parser, "[");
        const char *at = parser->at, *kind = parse_name(parser);
        if (!strcasecmp(kind, "formula"))
            read_formula(&reader);
        else if (!strcasecmp(kind, "function"))
            read_function(&reader);
        else
            parse_fail(parser, at, "a section is [function NAME (PARAMETERS)] or [formula NAME]");
    }
    return parser->error ? arena_format(arena, "%s:%s", path, parser->error) : NULL;
}

const char *manifest_read(struct arena *arena, struct manifest *manifest, const char *path)
{
    struct file_text file = {cblas_manifest, strlen(cblas_manifest)};
    const char *error =
        strcasecmp(path, "cblas") ? file_read(arena, path, MANIFEST_MAX_BYTES, &file) : NULL;
    return error ? error : manifest_parse(arena, manifest, path, file.text, file.bytes);
}

const struct manifest_entry *manifest_find(struct manifest manifest, const char *function)
{
    for (int i = manifest.count - 1; i >= 0; i--)
        if (!strcmp(manifest.at[i].function, function))
            return &manifest.at[i];
    return NULL;
}
