/* Makes a register tile of a fragment, in three steps: gather, promote and shape. */
#ifndef TENSOROPT_TILE_H
#define TENSOROPT_TILE_H

#include "passes/plan/fragment.h"

/* Puts the members on their common parallel axes, which it lists as `outer`. */
struct tile gather_tile(const struct fragment *fragment, struct links *links);
/* Keeps in registers each element that a loop uses over and over.  The links are gather_tile's. */
void promote_to_registers(const struct fragment *fragment, struct links links, struct tile *tile);
void coalesce_axes(const struct fragment *fragment, struct tile *tile);
void pair_products(struct arena *arena, struct tile *tile);
/* With these of its axes, by index, as lanes and rows; -1 for none.  Null if they cannot be. */
const struct node *shape_tile(const struct fragment *fragment, const struct tile *gathered,
                              int lane, int row);
void hoist_invariants(const struct fragment *fragment, struct tile *tile);
/* Gives the tile its blocked loop and its panels, once it has a shape. */
void pack_operands(const struct fragment *fragment, struct tile *tile);
/* Lists the loops of a tile without lanes whose sums may run across lanes. */
void reorder_sums(const struct fragment *fragment, struct tile *tile);

/* Whether it keeps the greatest or least of some floating-point values, and passes over NaNs. */
bool is_exact_extreme(const struct statement *statement, enum op *op);

/* The cheapest tile of the whole fragment; null if its members have nothing in common. */
const struct node *plan_tile(const struct fragment *fragment);

/* The finished plan, with versions of its hot tiles for sizes that only the run can tell, unless
   its gain is modest. */
const struct node *add_variants(struct arena *arena, const struct node *node, bool is_modest);

/* What a tile was shaped from. */
struct tile_origin {
    struct fragment fragment;
    struct tile gathered;
};

struct axes tile_axes(struct arena *arena, const struct tile *tile); /* outermost first */
struct polys axes_constraints(struct arena *arena, struct axes axes);
struct polys loop_constraints(struct arena *arena, const struct loop *loop);
/* Moves into the bounds of each loop the conditions that all its statements share, and drops
   those that follow from the facts. */
struct statements tighten_loops(struct arena *arena, struct statements statements,
                                struct polys facts);
/* Where the statements from `first` on stop sharing their loop at `depth`. */
int loop_end(struct statements statements, int first, int depth);
/* The first of the statements that share the loop at `depth` with this one. */
int loop_start(struct statements statements, int statement, int depth);
/* The body of the innermost loop around a statement, if that statement opens it; else empty. */
struct statements innermost_body(struct statements statements, int first);
/* In its loops' bounds too. */
struct statements statements_substitute(struct statements statements, const struct symbol *symbol,
                                        const struct poly *value);
struct tile tile_substitute(struct tile tile, const struct symbol *symbol,
                            const struct poly *value);
const struct access *new_register(struct arena *arena, struct tile *tile, const char *name,
                                  enum scalar type);
/* How many of its operands are evaluated whenever it is. */
int sure_operands(const struct expr *expr);
/* One after another.  Only one of them gets cache blocks, and each frame has the code of all. */
bool has_many_loops(const struct tile *tile);
/* Whether a loop's body may be written out for all the steps that 16 bytes serve.  Pairs of
   integer products do better along the loop. */
bool allows_long_runs(const struct tile *tile, struct statements body);
bool is_streaming(const struct tile *tile); /* it has lanes, but no rows and no loops */
bool is_panel(const struct access *access);
bool accesses_hold(struct accesses accesses, const struct access *access);
/* Whether no statement of the tile can change the expression's value. */
bool is_stable(const struct tile *tile, const struct expr *expr);
/* Whether no statement of the tile writes the element before it is read. */
bool may_read_ahead(const struct tile *tile, const struct access *access);
/* In bytes; null where it is not the same at each step. */
const struct poly *access_stride(struct arena *arena, const struct access *access,
                                 const struct symbol *counter);
bool is_contiguous(struct arena *arena, const struct access *access, const struct symbol *counter);
bool is_backwards(struct arena *arena, const struct access *access, const struct symbol *counter);
/* Appends the reads that are made whenever the expression is evaluated. */
void collect_sure_reads(struct arena *arena, const struct expr *expr, struct accesses *reads);
/* Whether one step of the counter takes the access several cache lines on. */
bool is_far(struct arena *arena, const struct access *access, const struct symbol *counter);
/* Whether its innermost loop jumps far in something that it reads. */
bool takes_long_steps(struct arena *arena, const struct statement *statement);
bool walks_down_columns(struct arena *arena, const struct tile *tile,
                        const struct statement *statement);
/* The `term` and `op` of a statement `x = x op term`; null for any other. */
const struct expr *accumulated_term(const struct statement *statement, enum op *op);

#endif
