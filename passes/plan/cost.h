/* The cost model, at the sizes that the symbols hold. */
#ifndef TENSOROPT_COST_H
#define TENSOROPT_COST_H

#include "passes/plan/fragment.h"

/* How much slower memory is when it is read down columns. */
enum { COLUMN_WALK_PENALTY = 3 };

/* The loops around a statement, outermost first, and their typical trip counts. */
struct measure {
    int depth;
    struct symbol *counter[MAX_DEPTH];
    double trips[MAX_DEPTH];
    double points;
};

/* Sets the `size` of each counter to the middle of its range. */
struct measure measure(struct arena *arena, struct axes axes, const struct statement *statement);
double measure_axis(struct axis axis);

/* What one core can count on keeping in each cache. */
int cache_bytes(const struct cpu *cpu, int level);
bool moves_through_memory(struct arena *arena, const struct statement *statement,
                          const struct symbol *counter);
void size_caches(struct planner *planner,
                 struct statements statements); /* before anything is priced */
bool sizes_are_guessed(const struct region *region);

/* The bytes of one array that some statements touch. */
struct usage {
    const struct tensor *tensor;
    double bytes;
    bool written;
};

struct usages LIST(struct usage);

struct usages usages_of(struct arena *arena, struct statements statements);
void add_usages(struct arena *arena, struct usages *usages, struct usages more);
double footprint(struct arena *arena, struct statements statements, struct tensors but);
/* The traffic of one pass over them.  Both leave out those of `but`. */
double streamed_bytes(struct usages usages, struct tensors but);
/* The time for so many bytes to pass each level, from the nearest on, that the fragment overflows.
 */
double stream_cycles(const struct fragment *fragment, double bytes, enum resource nearest);
/* The least time for the node's work if the levels from `first_free` on cost nothing. */
double cycles_in_cache(const struct planner *planner, const struct node *node,
                       enum resource first_free);
/* Notes the caches that hold all the data of a loop's body. */
void settle_in_caches(struct fragment *body);
/* Adds the bytes that the statements draw from beyond each cache that the fragment overflows. */
void charge_traffic(const struct fragment *fragment, const struct tile *tile, struct cost *cost);

/* These fill in a node's cost and cycles. */
void price_tile(const struct fragment *fragment, struct node *node);
void price_sequence(const struct fragment *fragment, struct node *node);
void price_repetition(const struct fragment *fragment, const struct fragment *body,
                      struct node *node);
/* As GCC would compile the source. */
struct node price_as_written(const struct fragment *fragment);

/* The tuned value, held within its limits, or else the model's own. */
int knob(const struct planner *planner, enum knob knob, int usual, int least, int most);

#endif
