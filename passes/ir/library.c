#include "passes/ir/library.h"

#include <ctype.h>
#include <string.h>

enum { ANY_ERRNO = SETS_EDOM | SETS_ERANGE };

/* What follows the prefix, or null. */
static const char *after(const char *prefix, const char *text)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

int library_errno_values(const char *name)
{
    static const struct {
        const char *name;
        int values;
    } table[] = {
        {"sqrt", SETS_EDOM},
        {"sin", SETS_EDOM},
        {"cos", SETS_EDOM},
        {"tan", SETS_EDOM},
        {"asin", SETS_EDOM},
        {"acos", SETS_EDOM},
        {"acosh", SETS_EDOM},
        {"fmod", SETS_EDOM},
        {"remainder", SETS_EDOM},
        {"exp", SETS_ERANGE},
        {"exp2", SETS_ERANGE},
        {"exp10", SETS_ERANGE},
        {"expm1", SETS_ERANGE},
        {"sinh", SETS_ERANGE},
        {"cosh", SETS_ERANGE},
        {"erfc", SETS_ERANGE},
        {"hypot", SETS_ERANGE},
        {"atan2", SETS_ERANGE},
        {"ldexp", SETS_ERANGE},
        {"scalbn", SETS_ERANGE},
        {"fdim", SETS_ERANGE},
        {"log", ANY_ERRNO},
        {"log2", ANY_ERRNO},
        {"log10", ANY_ERRNO},
        {"log1p", ANY_ERRNO},
        {"pow", ANY_ERRNO},
        {"atanh", ANY_ERRNO},
        {"tgamma", ANY_ERRNO},
        {"lrint", 0},
        {"lround", 0},
        {"llrint", 0},
        {"llround", 0},
    };
    for (int row = 0; row < COUNT_OF(table); row++) {
        const char *suffix = after(table[row].name, name);
        if (suffix && (!*suffix || !strcmp(suffix, "f")))
            return table[row].values;
    }
    return -1;
}

const char *library_vector_name(struct arena *arena, const char *name, int arguments,
                                enum scalar type, bool is_wide)
{
    return arena_format(arena, "_ZGV%cN%d%s_%s", is_wide ? 'e' : 'd',
                        (32 << is_wide) / scalar_bytes(type), arguments == 2 ? "vv" : "v", name);
}

bool library_only_releases(const char *mangled)
{
    const char *element = after("_ZNSt6vectorI", mangled) ?: after("_ZNSt12_Vector_baseI", mangled);
    return element && islower((unsigned char)*element) && after("SaI", element + 1);
}

const char *library_member_name(const char *name)
{
    if (!strcmp(name, "_M_finish"))
        return "end()";
    if (!strcmp(name, "_M_end_of_storage"))
        return "limit";
    if (!strcmp(name, "_M_start"))
        return "data()";
    return after("_M_", name) ? "" : name;
}

const char *library_share_label(const char *name)
{
    static const char *const labels[][2] = {{"q.", "share_size"},
                                            {"tt.", "share_surplus"},
                                            {"istart0.", "chunk_start"},
                                            {"iend0.", "chunk_end"}};
    for (int row = 0; row < COUNT_OF(labels); row++)
        if (after(labels[row][0], name + strspn(name, "._")))
            return labels[row][1];
    return NULL;
}
