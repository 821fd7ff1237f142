/* The ceiling that a device sets on a piece of work.  NAN marks what the table cannot tell. */
#ifndef TENSOROPT_ROOFLINE_H
#define TENSOROPT_ROOFLINE_H

#include "archdb/archdb.h"

/* UNIT_USUAL is the matrix unit for the types that only it has a figure for. */
enum arithmetic_unit { UNIT_USUAL, UNIT_VECTOR, UNIT_MATRIX };

struct work {
    enum element element;
    enum arithmetic_unit unit;
    double flops, bytes;
    enum level level; /* that the bytes come from */
    double additions; /* the share of the flops that add or subtract; 0 if it is unknown */
};

struct roofline {
    const struct device *device;
    struct work work;        /* with the unit that was used */
    double intensity, ridge; /* flop/byte */
    double peak_gflops, gb_per_s;
    const char *bound; /* "compute", "memory" or "unknown" */
    double attainable_gflops;
    double seconds; /* at best */
    enum origin origin;
};

double figure_rate(struct figure figure); /* NAN unless it is known and positive */
struct roofline roofline_of(const struct device *device, struct work work);

#endif
