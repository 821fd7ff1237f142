/* The work that a region does and the traffic that it cannot avoid, as formulas. */
#ifndef TENSOROPT_COUNT_H
#define TENSOROPT_COUNT_H

#include "archdb/figure.h"
#include "passes/estimate/formula.h"
#include "passes/ir/expr.h"

struct statement;

enum accuracy {
    COUNT_UNKNOWN, /* over budget, or not declared: there is no formula */
    COUNT_EXACT,
    COUNT_AT_MOST, /* it depends on the data */
    COUNT_DECLARED,
};

struct count {
    enum accuracy accuracy;
    const struct formula *formula;
    struct formula_value value;
};

struct counts {
    struct sizes sizes;   /* every name in the formulas, each once */
    enum element element; /* of most of the arithmetic */
    struct count flops;
    double additions;           /* the share of those that add or subtract; 0 if it is unknown */
    struct count special_calls; /* of sqrt, exp and the like */
    struct count bytes;         /* the sum of the next two */
    struct count bytes_in, bytes_out;
    /* A count has cases.  These formulas are the case that `sizes` fall in, and hold wherever
       this one is true.  Null if they hold everywhere. */
    const struct formula *holds_when;
    const struct formula *flops_hold_when; /* the part of that which the flops need */
};

struct counts counts_unknown(void);
bool region_is_within(const struct region *region, int most_statements, int most_expression_size);
/* Whichever arm each select takes. */
bool always_reads(const struct expr *expr, const struct access *access);

/* What one run of a statement does, at most. */
struct operations {
    int flops, special_calls, others;
    int additions; /* among the flops */
    bool depends_on_data;
};

/* `seen` holds the values that have been worked out already, and gains the statement's. */
struct operations statement_operations(struct arena *arena, const struct statement *statement,
                                       struct exprs *seen);

/* At the sizes that `assume_sizes` gave the region. */
struct counts count_region(struct arena *arena, const struct region *region);

#endif
