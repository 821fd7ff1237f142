#include "archdb/archdb.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const char *skip_punctuation(const char *text)
{
    while (*text && strchr(" -_.", *text))
        text++;
    return text;
}

/* "RX 7900 XTX" is "rx7900xtx". */
static bool is_same_name(const char *a, const char *b)
{
    if (!a || !b)
        return false;
    for (;; a++, b++) {
        a = skip_punctuation(a);
        b = skip_punctuation(b);
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return false;
        if (!*a)
            return true;
    }
}

const struct device **archdb_named(struct devices table, const char *name)
{
    FOR_EACH (device, table)
        if (is_same_name((*device)->name, name))
            return device;
    return NULL;
}

const struct device *archdb_find(struct devices table, const char *name)
{
    const struct device **found = archdb_named(table, name);
    FOR_EACH (device, table)
        if (!found && (is_same_name((*device)->family, name) || is_same_name((*device)->isa, name)))
            found = device;
    if (found && (*found)->die)
        found = archdb_named(table, (*found)->die);
    return found ? *found : NULL;
}

struct strings archdb_names(struct arena *arena, struct devices table)
{
    struct strings names = {0};
    FOR_EACH (device, table) {
        PUSH(arena, names, (*device)->name);
        if ((*device)->family)
            PUSH(arena, names, (*device)->family);
        if ((*device)->isa)
            PUSH(arena, names, (*device)->isa);
    }
    return names;
}

static const char *cpu_name(const struct cpu_traits *traits)
{
    if (!traits->march || strncmp(traits->march, "znver", strlen("znver")) != 0)
        return traits->has_avx512 ? "generic-avx512" : "generic-avx2";
    /* Older GCCs call every later core by the last name that they know. */
    if (traits->has_avx512 && (traits->has_vp2intersect || traits->l1d_kib >= 48))
        return "zen5";
    return traits->has_avx512 && strcmp(traits->march, "znver4") < 0 ? "zen4" : traits->march;
}

const struct device *archdb_cpu_for(struct devices table, const struct cpu_traits *traits)
{
    for (int i = table.count - 1; i >= 0; i--)
        if (table.at[i]->is_host)
            return table.at[i];
    const struct device *device = archdb_find(table, cpu_name(traits));
    return device && device->cpu ? device : *archdb_named(table, "zen5");
}

const char *level_name(const struct device *device, enum level level)
{
    static const char *const of_cpu[] = {"l1", "l2", "l3", "dram"};
    static const char *const of_gpu[] = {"lds", "l2", "llc", "hbm"};
    return (device->cpu ? of_cpu : of_gpu)[level];
}

double level_capacity(const struct device *device, enum level level)
{
    const struct cpu *cpu = device->cpu;
    if (!cpu || level == LEVEL_MEMORY)
        return INFINITY;
    return level == LEVEL_L3 ? cpu->l3_mib * 0x1p20
                             : (level == LEVEL_L2 ? cpu->l2_kib : cpu->l1d_kib) * 0x1p10;
}
