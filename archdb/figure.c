#include "archdb/figure.h"

#include <strings.h>

const char *origin_name(enum origin origin)
{
    static const char *const names[] = {"unknown", "assumed", "datasheet", "measured"};
    return names[origin];
}

const char *element_name(enum element element)
{
    static const char *const names[] = {"f64", "f32", "f16", "bf16", "fp8",
                                        "i64", "i32", "i16", "i8"};
    return names[element];
}

bool element_find(const char *name, enum element *element)
{
    for (*element = 0; *element < ELEMENT_COUNT; ++*element)
        if (!strcasecmp(name, element_name(*element)))
            return true;
    return false;
}

enum element element_of_width(int bytes, bool is_float)
{
    if (is_float)
        return bytes >= 8 ? ELEMENT_F64 : bytes == 4 ? ELEMENT_F32 : ELEMENT_F16;
    return bytes >= 8   ? ELEMENT_I64
           : bytes == 4 ? ELEMENT_I32
           : bytes == 2 ? ELEMENT_I16
                        : ELEMENT_I8;
}
