/* __attribute__((tensoropt("..."))) */
#include "plugin/plugin.h"

static const char NAME[] = "tensoropt";

static const char *misuse(struct arena *arena, tree declaration, tree arguments)
{
    if (TREE_CODE(declaration) != FUNCTION_DECL)
        return "the attribute applies only to functions";
    tree text = TREE_VALUE(arguments);
    if (TREE_CODE(text) != STRING_CST || TYPE_PRECISION(TREE_TYPE(TREE_TYPE(text))) != 8)
        return "the attribute takes a string, such as \"off\"";
    return settings_error(arena, TREE_STRING_POINTER(text));
}

static tree handle_attribute(tree *node, tree, tree arguments, int, bool *is_dropped)
{
    struct arena arena = {};
    TREE_VALUE(arguments) = tree_strip_any_location_wrapper(TREE_VALUE(arguments));
    if (const char *cause = misuse(&arena, *node, arguments)) {
        error("tensoropt: %s", cause);
        *is_dropped = true;
    }
    arena_free(&arena);
    return NULL_TREE;
}

void register_tensoropt_attribute(void *, void *)
{
    static const attribute_spec attribute = {
        NAME, 1, 1, true, false, false, false, handle_attribute, NULL};
    register_attribute(&attribute);
}

bool has_tensoropt_attribute(tree function)
{
    return lookup_attribute(NAME, DECL_ATTRIBUTES(function));
}

const char *attribute_settings(struct arena *arena, tree function)
{
    struct strings parts = {};
    for (tree a = DECL_ATTRIBUTES(function); (a = lookup_attribute(NAME, a)); a = TREE_CHAIN(a))
        if (TREE_VALUE(a) && TREE_CODE(TREE_VALUE(TREE_VALUE(a))) == STRING_CST)
            PUSH(arena, parts, TREE_STRING_POINTER(TREE_VALUE(TREE_VALUE(a))));
    return parts.count ? strings_join(arena, parts, "\n") : NULL;
}
