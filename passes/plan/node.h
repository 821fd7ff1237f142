/* The tree of a plan.  Its leaves are register tiles; its inner nodes say what they share. */
#ifndef TENSOROPT_NODE_H
#define TENSOROPT_NODE_H

#include "passes/analyse/bounds.h"
#include "passes/plan/plan.h"

enum { MAX_TILE_ROWS = 16, MAX_TILE_VECTORS = 8, ROW_PANELS_AT_ONCE = 8 };

/* How a block of the scratch pool is shared out. */
enum {
    BUFFER_BYTES = 3 << 20, /* for temporaries */
    PANEL_BYTES = 1 << 20,  /* for packed operands */
    CARRY_BYTES = 2 << 20,  /* for sums that wait for their next cache block */
};

/* Buffers take whole lines.  Without the pool there is only a little stack for them. */
enum { CACHE_LINE_BYTES = 64, STACK_BUFFER_BYTES = 512 };

struct axis {
    struct symbol *counter; /* null where there is no such axis */
    struct range range;     /* it holds no counter of the tile */
};

struct axes LIST(struct axis);

/* An operand that many tiles share, computed once and laid out in the order of use. */
struct panel {
    const struct statement *fill;
    struct symbol *base;           /* the address of one tile's share */
    const struct poly *step_bytes; /* of that share, for each step of the blocked loop */
    /* Where the operand could be read in place: it, and the symbol for the bytes between steps. */
    const struct access *original;
    struct symbol *pitch;
};

struct panels LIST(struct panel);

/* Statements whose instances are independent along every axis:

       for (outer axes)
         for (blocks of the lane axis)  for (blocks of the blocked loop)
           fill the lane panels
           for (shared axes)  for (row axis, by `rows`)
             fill the row panels
             for (lane axis, by `vectors` vectors)
               the statements, in their own loops and order, on rows x vectors at once

   Each output is computed by one lane, so every sum keeps its order. */
struct tile {
    struct statements statements; /* the axes are not among their loops */
    struct axes outer, shared;
    struct axis row, lane;
    int rows, vectors, lanes;
    int lane_bytes; /* of the widest type in lanes: 4 or 8 */
    bool is_source; /* it is no tile, but the nests as written, to be priced as one */
    bool is_cold; /* it has so small a share of the work that less code is worth more than speed */
    bool whole_rows;          /* loads are transposed across rows, so none may repeat another */
    struct tensors registers; /* each has one value for each point of the axes */
    struct accesses unstable; /* the reads and writes that other statements of the tile affect */

    const struct loop *blocked; /* the outermost loop that is cut into cache blocks, or null */
    struct range blocked_range;
    const struct poly *steps_per_block; /* at most */
    int block_depth, panel_block_bytes;
    struct panels lane_panels, row_panels;
    /* What the addresses of panels are written in. */
    struct symbol *block_first, *lane_first, *row_slot;

    struct loops LIST(const struct loop *) reordered; /* sums that run across lanes */
    int reordered_lanes;
    struct polys required; /* invariants that the kernel must test first */
};

/* for (first = range.lower; first < range.upper; first += height) body

   With a time axis, `steps` rounds of it run on each strip, each `slope` positions behind the one
   before. */
struct strip {
    struct symbol *first;
    const struct poly *height; /* a constant, or a symbol for `height_value` */
    struct range range;
    const struct poly *height_value; /* invariant */
    struct axis time;
    const struct poly *steps;
    int64_t slope;
    const struct strip *slab; /* a second axis that moves with time, outside this one; or null */
    int budget_bytes;         /* that the height is chosen for */
};

/* The part of a tensor that is alive at one time, kept in scratch memory. */
struct buffer {
    struct tensor *tensor;
    const struct poly *origin[MAX_RANK], *extent[MAX_RANK]; /* extents are invariant */
    int halo;    /* slices that each strip hands on to the next, */
    int sliding; /* and their dimension */
};

struct buffers LIST(const struct buffer *);

enum node_kind {
    NODE_SEQUENCE,
    NODE_LOOP,
    NODE_STRIP,
    NODE_CHOICE, /* the first child where every condition is >= 0, otherwise the second */
    NODE_TILE,
};

struct node {
    enum node_kind kind;
    struct nodes LIST(const struct node *) children;
    struct axis loop;
    const struct strip *strip;
    struct polys conditions;
    bool is_parallel; /* the rounds of the loop or strip may run at once, each with its own scratch
                       */
    const struct tile *tile;
    struct buffers buffers;
    struct tensors housed; /* those given registers or buffers, here or below */
    bool borrows_memory;   /* one of them, expanded over a loop, shares the program's one array */
    struct cost cost;      /* of one run */
    double cycles;
    double l1_bytes, flops;
    double scratch_bytes;         /* of its buffers and those below, at once */
    int first_nest, last_nest;    /* of the region, that it has statements from */
    const struct node *runner_up; /* of a tile: its next best shape, */
    const struct cost *in_cache;  /* and the cost of the shape that does least work */
    const struct tile_origin *origin;
};

struct tiles LIST(const struct tile *);

/* Of a choice only the general case is listed. */
void collect_tiles(struct arena *arena, const struct node *node, struct tiles *tiles);
char *node_text(struct arena *arena, const struct node *node);

#endif
