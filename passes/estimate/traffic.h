/* Compulsory traffic: the elements whose incoming values a region reads, and those whose new
   values outlive it. */
#ifndef TENSOROPT_TRAFFIC_H
#define TENSOROPT_TRAFFIC_H

#include "passes/estimate/census.h"
#include "passes/estimate/count.h"

/* A statement, with the set of its instances. */
struct instances {
    const struct statement *statement;
    isl_set *set;
    bool is_exact; /* data decide nothing about which of them run */
    bool is_part;  /* of what its loops and conditions allow */
};

struct instances_list LIST(struct instances);

/* A set is null where it is past the budget.  The caller frees them. */
struct instances_list find_instances(struct census *census, struct statements statements);

struct touch {
    const struct instances *by;
    const struct access *access; /* null for an entry of a table of rows or indices */
    const struct poly *address;
    int bytes;
    bool is_write, is_certain;
    struct polys subscripts; /* equal just where two touches of one array meet */
};

struct touches LIST(struct touch);

struct traffic {
    struct tally bytes;
    enum accuracy accuracy;
};

void count_traffic(struct census *census, const struct site *site, struct instances_list statements,
                   struct traffic *in, struct traffic *out);

/* Splits the addresses of the reads of one array into subscripts.  Returns whether they are equal
   wherever the addresses are; if not, that depends on the data. */
bool split_addresses(struct census *census, struct touches reads);
/* The symbols in it, at any depth but that of their own addresses, that are loaded anew as the
   counters move. */
void collect_table_entries(const struct poly *poly, struct symbols *entries);

#endif
