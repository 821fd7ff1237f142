#include "passes/unit.h"

#include "passes/tuning.h"

const char *unit_find_devices(const struct unit *unit, struct arena *arena, struct strings names,
                              struct devices *devices)
{
    FOR_EACH (name, names) {
        const struct device *device = archdb_find(unit->table, *name);
        if (!device)
            return arena_format(arena, "unknown device '%.64s' in 'arch'; did you mean '%s'?",
                                *name,
                                nearest_word(arena, *name, archdb_names(arena, unit->table)));
        PUSH(arena, *devices, device);
    }
    return NULL;
}

const char *unit_apply_settings(const struct unit *unit, struct arena *arena, struct owner function,
                                struct options *options)
{
    const struct manifest_entry *entry = manifest_find(unit->manifest, function.name);
    const char *error = entry ? options_set_for_function(arena, options, entry->settings) : NULL;
    options->declared = NULL;
    if (error || !function.settings)
        return error;
    return options_set_for_function(arena, options, function.settings);
}

const char *settings_error(struct arena *arena, const char *settings)
{
    return options_set_for_function(arena, &(struct options){0}, settings);
}

static const char *declared_part(struct arena *arena, const char *settings)
{
    struct options options = {0};
    return settings && !options_set_for_function(arena, &options, settings) ? options.declared
                                                                            : NULL;
}

bool settings_declare_costs(struct arena *arena, const char *settings)
{
    return declared_part(arena, settings);
}

static const char *parse_costs(struct arena *arena, const char *settings, struct strings parameters,
                               struct declaration *declaration)
{
    const char *error =
        declaration_parse(arena, declared_part(arena, settings), parameters, declaration);
    return error ? arena_format(arena, "in the attribute, at %s", error) : NULL;
}

const char *costs_error(struct arena *arena, const char *settings, struct strings parameters)
{
    return parse_costs(arena, settings, parameters, &(struct declaration){0});
}

const struct declaration *unit_find_costs(const struct unit *unit, struct arena *arena,
                                          const struct declared_use *use, const char **error)
{
    if (settings_declare_costs(arena, use->function.settings)) {
        struct declaration *declaration = NEW(arena, struct declaration);
        *error = parse_costs(arena, use->function.settings, use->parameters, declaration);
        return *error ? NULL : declaration;
    }
    const struct manifest_entry *entry = manifest_find(unit->manifest, use->function.name);
    return entry ? entry->declaration : NULL;
}

bool unit_has_manifest(const struct unit *unit)
{
    return unit->manifest.count;
}

/* Returns the first error, or null. */
static const char *read_inputs(struct unit *unit)
{
    struct arena *arena = unit->arena;
    const struct options *options = &unit->options;
    const char *error = NULL;
    FOR_EACH (option, unit->request.options)
        error = error ?: options_set(arena, &unit->options, option->key, option->value);
    unit->table = archdb_builtin(arena);
    FOR_EACH (path, options->archdbs)
        error = error ?: archdb_read(arena, &unit->table, *path);
    FOR_EACH (path, options->manifests)
        error = error ?: manifest_read(arena, &unit->manifest, *path);
    if (!error && options->tuning)
        unit->tuning = tuning_read(arena, options->tuning, &error);
    return error ?: unit_find_devices(unit, arena, options->archs, &(struct devices){0});
}

static void say(struct unit *unit, struct messages *messages, enum message_kind kind,
                const char *text)
{
    PUSH(unit->arena, *messages, ((struct message){.kind = kind, .text = text}));
}

struct unit *unit_open(struct arena *arena, const struct unit_request *request,
                       struct messages *messages)
{
    struct unit *unit = NEW(arena, struct unit);
    unit->arena = arena;
    unit->request = *request;
    const char *error = read_inputs(unit);
    if (error) {
        say(unit, messages, MESSAGE_ERROR, error);
        return NULL;
    }
    const struct options *options = &unit->options;
    if (options->help)
        say(unit, messages, MESSAGE_NOTE, options_help(arena));
    enum verbosity verbosity = options->quiet     ? VERBOSITY_QUIET
                               : options->verbose ? VERBOSITY_VERBOSE
                                                  : VERBOSITY_NORMAL;
    unit->report = report_new(verbosity, options->report, request->source, request->flags);
    return unit;
}

bool unit_is_quiet(const struct unit *unit)
{
    return unit->options.quiet;
}

bool unit_may_rewrite(const struct unit *unit, struct arena *arena, struct owner function)
{
    struct options options = unit->options;
    return !unit_apply_settings(unit, arena, function, &options) && !options.off &&
           !options.analyze_only;
}

void unit_take_arena(struct unit *unit, struct arena *arena)
{
    precedents_take_arena(&unit->precedents, arena);
}

/* The section is not loaded, so it costs the program nothing. */
static const char *section_assembly(struct arena *arena, const char *text)
{
    char *assembly;
    size_t bytes;
    FILE *out = open_memstream(&assembly, &bytes);
    fputs("\t.pushsection " REPORT_SECTION ",\"\",@progbits\n\t.ascii \"", out);
    for (; *text; text++) {
        if (*text == '\n')
            fputs("\\n\"\n\t.ascii \"", out);
        else
            fprintf(out, *text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
    }
    fputs("\"\n\t.popsection\n", out);
    fclose(out);
    const char *kept = arena_copy(arena, assembly, bytes + 1);
    free(assembly);
    return kept;
}

const char *unit_close(struct unit *unit, struct messages *messages)
{
    struct arena *arena = unit->arena;
    if (unit->tuning && !unit->options.quiet) {
        struct strings stale = tuning_stale(unit->tuning, arena);
        FOR_EACH (note, stale)
            say(unit, messages, MESSAGE_NOTE, *note);
    }
    const char *path = unit->options.report, *assembly = NULL;
    if (path) {
        if (!*path)
            path = arena_format(arena, "%s.tensoropt.json", unit->request.stem);
        const char *error = report_write(unit->report, arena, path);
        if (error)
            say(unit, messages, MESSAGE_ERROR, error);
        assembly = section_assembly(arena, report_text(unit->report, arena));
    }
    report_free(unit->report);
    precedents_free(&unit->precedents);
    return assembly;
}
