/* Figures that know where they come from, and what indexes them. */
#ifndef TENSOROPT_FIGURE_H
#define TENSOROPT_FIGURE_H

#include <stdbool.h>

/* From weakest to strongest: a result is as good as the weakest figure behind it. */
enum origin { ORIGIN_UNKNOWN, ORIGIN_ASSUMED, ORIGIN_DATASHEET, ORIGIN_MEASURED };

struct figure {
    double value; /* 0 where it is unknown, or where there is no such unit */
    enum origin origin;
};

enum element {
    ELEMENT_F64,
    ELEMENT_F32,
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_FP8,
    ELEMENT_I64,
    ELEMENT_I32,
    ELEMENT_I16,
    ELEMENT_I8,
    ELEMENT_COUNT,
};

#define ELEMENT_NAMES "f64, f32, f16, bf16, fp8, i64, i32, i16, i8"

/* On a GPU these are the LDS, the L2, the last level and the device's memory. */
enum level { LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_MEMORY, LEVEL_COUNT };

const char *origin_name(enum origin origin);    /* "datasheet" */
const char *element_name(enum element element); /* "f32" */
enum element element_of_width(int bytes, bool is_float);
bool element_find(const char *name, enum element *element);

#endif
