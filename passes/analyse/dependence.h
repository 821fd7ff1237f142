/* Which statement instances must keep their order.

   Counters that are not among the statements' own loops are held fixed, so the body of a loop can
   be analysed on its own. */
#ifndef TENSOROPT_DEPENDENCE_H
#define TENSOROPT_DEPENDENCE_H

#include "passes/analyse/system.h"

/* Some instance of `from` runs before one of `to` that touches the same element, and one of them
   writes it.  The accesses are null where the element is errno. */
struct dependence {
    int from, to; /* indices of statements */
    const struct access *from_access, *to_access;
    bool from_writes;
    /* Bit d: the instances may first differ in their shared loop d.  The bit after the last shared
       loop: they may differ in none. */
    unsigned levels;
    struct distances LIST(struct known_distance) distances;
};

struct dependences {
    struct solver *solver;
    struct statements statements;
    struct polys facts;
    struct dependence_list LIST(struct dependence) all;
};

struct distance {
    double least, most; /* infinite where unbounded */
};

struct dependences *find_dependences(struct solver *solver, struct statements statements,
                                     struct polys facts);
/* How far `to`, at the later instance, is past `from` at the earlier, as far as the subscripts and
   the levels show it.  It costs no call of the solver, so a search may ask freely. */
struct distance dependence_glance(const struct dependences *dependences,
                                  const struct dependence *dependence, const struct poly *from,
                                  const struct poly *to);
/* The least such distance, from the solver where a glance does not tell. */
double dependence_least(const struct dependences *dependences, struct dependence *dependence,
                        const struct poly *from, const struct poly *to);

enum { WIDEST_WINDOW = 16 };

/* The values of a constant plus multiples of counters with constant bounds; false for any other. */
bool constant_span(const struct statement *statement, const struct poly *poly, int64_t *least,
                   int64_t *most);
int statement_errno_values(const struct statement *statement); /* that its calls may set */
/* The write, then the reads. */
struct accesses statement_accesses(struct arena *arena, const struct statement *statement);
struct symbols statement_counters(struct arena *arena, const struct statement *statement);

#endif
