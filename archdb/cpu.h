/* A CPU core, as the cost model sees it.  Zero marks a figure that is unknown. */
#ifndef TENSOROPT_CPU_H
#define TENSOROPT_CPU_H

#include "archdb/figure.h"

struct cpu {
    const char *name;
    int vector_registers, vector_register_bits, datapath_bits;
    int fma_pipes, fma_latency_cycles;
    int add_pipes; /* that only add, beside those */
    int vector_loads_per_cycle, vector_stores_per_cycle;
    int scalar_loads_per_cycle, scalar_stores_per_cycle;
    int l1d_kib, l1d_ways, l2_kib, l2_ways, l3_mib, cache_line_bytes;
    /* What one core draws from each level: the device's bandwidth over its clock.  Never zero. */
    double bytes_per_cycle[LEVEL_COUNT];
    /* Cycles for one unit of each `enum resource`, when fitted to measurements. */
    double weights[8];
};

#endif
