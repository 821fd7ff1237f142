/* What the parts of the plugin share. */
#ifndef TENSOROPT_PLUGIN_H
#define TENSOROPT_PLUGIN_H

#include "plugin/gcc.h"

extern "C" {
#include "passes/optimize.h"
}

/* plugin.cc */
struct unit *current_unit(); /* null after an error */
void print_messages(struct messages messages);

/* pass.cc */
void register_passes(const char *plugin_name);

/* helpers.cc */
void note_loop_helpers(function *fun);
void mark_helpers_for_inlining();

/* names.cc */
void keep_names(function *fun);

/* attribute.cc */
void register_tensoropt_attribute(void *, void *);
bool has_tensoropt_attribute(tree function);
const char *attribute_settings(struct arena *arena, tree function); /* or null */

/* declared.cc */
void register_declaration_checks(const char *plugin_name);
void estimate_declared_uses(function *fun);
struct declared_use describe_definition(struct arena *arena, tree function);
void note_target_constructs(function *fun);
const struct offload *describe_offload(struct arena *arena, tree function); /* or null */

/* request.cc */
struct owner describe_owner(struct arena *arena, tree function);
struct unit_request describe_unit(struct arena *arena, const plugin_name_args *plugin);
/* Keeps with the function what the link, under -flto, would not know of it. */
void note_environment(tree function);
bool may_be_rewritten(function *fun); /* the current one */
/* All but the function's body and name. */
struct function_request describe_function(struct arena *arena, function *fun);

#endif
