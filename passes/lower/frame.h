/* What the parts of the lowering share.  A frame is one copy of a tile's code: so many rows by so
   many vectors.

   Where a tile overhangs its axes, spare rows repeat the last one, the last vectors slide back over
   their neighbours, and spare lanes repeat the first.  So nothing is computed that the source would
   not compute, and a statement loads all of a row before it stores any of it. */
#ifndef TENSOROPT_FRAME_H
#define TENSOROPT_FRAME_H

#include "passes/lower/builder.h"
#include "passes/plan/node.h"

/* The slack, after the panels, takes what aligning them adds, and the staging area. */
enum { STAGING_BYTES = 1536, SLACK_BYTES = 4096 };

struct placement {
    const struct buffer *buffer;
    const struct poly *base, *stride[MAX_RANK];
};

struct lowering {
    struct builder *b;
    const struct plan *plan;
    struct placements LIST(struct placement) placements;
    const struct team *team; /* the threads that share the next node, or null */
    value tile_scratch;      /* panels, then carried sums */
    value staging;           /* for work that goes a lane at a time */
    /* Where only square roots set errno, one call after the tile does for all that fail. */
    value has_failed_root;
    const struct expr *root;
};

struct stand_in {
    const struct symbol *counter;
    const struct poly *value;
};

struct held {
    const struct tensor *tensor;
    value at[MAX_TILE_ROWS][MAX_TILE_VECTORS];
};

/* A value already computed: a load of `address`, an operation, or a call of the handle `address`.
 */
struct memo {
    const struct poly *address;
    enum op op;
    enum scalar type;
    value operand[3], mask, result;
};

struct memos LIST(struct memo);

/* Consecutive values of a counter that one stretch of straight code covers. */
struct run {
    struct symbol *counter;
    int length, position, open_blocks;
    struct memos transposed;
};

struct frame {
    struct lowering *lowering;
    struct builder *b;
    const struct tile *tile;
    struct symbol *row_counter, *lane_counter;
    int rows, vectors, lanes;
    enum scalar mask_type;
    const struct poly *row_at[MAX_TILE_ROWS], *vector_at[MAX_TILE_VECTORS], *last_lane;
    value live_rows;  /* null if none is spare */
    value live_lanes; /* null if none is spare */
    const struct poly *lane_offset[MAX_LANES];
    struct stand_ins LIST(struct stand_in) stand_ins;
    struct helds LIST(struct held *) registers;
    struct polys proven; /* the constraints that hold all over the frame here */
    bool is_ragged;      /* some others may hold in part of it only */
    bool masks_spare;    /* spare lanes are masked off like those, and so need repeat nothing */
    struct memos memos;
    struct run *run;
    const struct access *uncached;     /* an aligned write that goes past the caches, or null */
    const struct statement *statement; /* whose value is being computed, or null */
    int first_inner_symbol;            /* those made since change inside the frame */
    int steps_ahead; /* of the blocked loop, at which to prefetch; 0 for not at all */
};

/* One vector of one row.  With a mask, only its lanes may have any effect. */
struct spot {
    int row, vector;
    value mask;
};

/* frame.c */
/* With one row and one lane. */
struct frame frame_new(struct lowering *lowering, const struct tile *tile);
/* `count` rows from `first`, of which `live` (or all, if it is null) are distinct. */
void frame_set_rows(struct frame *frame, value first, int count, value live);
/* `length` lanes from `first`: more than `certain` vectors of them, and at least one.  With
   `certain` negative there is less than one vector. */
void frame_set_lanes(struct frame *frame, struct symbol *counter, int lanes,
                     const struct poly *first, value length, int vectors, int certain);
/* The first or second half of the vectors of a frame that has one row, with the same registers. */
struct frame frame_half(const struct frame *frame, bool second);
void frame_make_registers(struct frame *frame);
struct held *frame_register(const struct frame *frame, const struct tensor *tensor);
/* With the loops' present values, but the axes left as they are. */
const struct poly *in_loops(const struct frame *frame, const struct poly *poly);
const struct poly *at_lane(const struct frame *frame, const struct poly *poly, int row,
                           const struct poly *lane);
const struct poly *at_spot(const struct frame *frame, const struct poly *poly, struct spot spot,
                           int lane);
/* The least or the greatest value anywhere in the frame. */
const struct poly *at_corner(const struct frame *frame, const struct poly *poly, bool greatest);
bool varies_by_lane(const struct frame *frame, const struct poly *poly);
bool varies_in_frame(const struct frame *frame, const struct poly *poly);
value lane_numbers(const struct frame *frame, enum scalar type); /* spare lanes have 0 */
value mask_for(const struct frame *frame, value mask, enum scalar data);
value live_mask(const struct frame *frame);      /* null if all lanes are */
value both(struct builder *b, value x, value y); /* either may be null */
value recall_memo(struct memos memos, struct memo wanted);
value keep_memo(struct builder *b, struct memos *memos, struct memo memo, value result);

/* lower.c */
void lower_node(struct lowering *lowering, const struct node *node, value free_space);
const struct poly *address_of(const struct lowering *lowering, const struct access *access);

/* moves.c */
value load_element(struct frame *frame, const struct access *access, struct spot spot);
/* The values of a polynomial that is not linear in the lanes. */
value gather_index(struct frame *frame, enum scalar type, const struct poly *index,
                   struct spot spot);
void store_row(struct frame *frame, const struct access *access, int row, const value *values,
               const value *masks);
/* The statements that stored_fields counts, over a frame that is whole. */
void store_record(struct frame *frame, struct statements fields);
/* A strided access of a large frame goes through the staging area, in one loop for all its rows. */
bool moves_in_one_loop(const struct frame *frame, const struct access *access);
void gather_frame(struct frame *frame, const struct access *access); /* into the memos */
void scatter_frame(struct frame *frame, const struct access *access, const struct held *values);
/* How many consecutive values of the counter a transposing load of the access covers, or 0. */
int transposed_span(const struct frame *frame, const struct access *access,
                    const struct symbol *counter);
/* Runs what follows once for each of `count` lanes whose staged mask, if any, is set. */
value begin_lanes(struct frame *frame, value count, value staged_mask);
void end_lanes(struct frame *frame, value staged_mask);

/* compute.c */
/* A scalar where it is the same in every lane.  Booleans in lanes are masks. */
value compute(struct frame *frame, const struct expr *expr, struct spot spot);
value widen(const struct frame *frame, value x); /* to the frame's lanes */
/* A 32-bit value that fits the type, as that type.  What would widen it again uses the word. */
value narrow_word(struct frame *frame, enum scalar type, value word);
/* The element of that type at a bit of each word, as a word. */
value extend_within_word(struct builder *b, enum scalar type, value word, int low_bit);
bool is_uniform(const struct frame *frame, const struct expr *expr, bool across_rows);
/* Whether it does work that masks cannot hold back, and so must wait for one live lane.  What the
   test has done, if there is one, does not count. */
bool needs_a_live_lane(const struct frame *frame, const struct expr *expr, const struct expr *test);

/* Around a tile. */
void begin_roots(struct lowering *lowering, const struct tile *tile);
void end_roots(struct lowering *lowering);

/* statement.c */
void lower_statement(struct frame *frame, const struct statement *statement);

/* body.c */
/* The statements in their loops from `depth` in; the blocked loop is confined to `block`. */
void lower_body(struct frame *frame, struct statements statements, int depth,
                const struct range *block);
/* The conditions on rows and lanes that all the tile's statements have. */
struct polys frame_outline(const struct frame *frame);
/* Whether they all hold everywhere in the frame or, with `somewhere`, each holds somewhere. */
value constraints_hold(struct frame *frame, struct polys constraints, bool somewhere);

/* sums.c */
/* Runs the body across lanes for as long as whole vectors remain; returns where it stopped. */
value lower_reordered(struct frame *frame, struct statements body, value first, value end);

/* tiling.c */
void lower_tile(struct lowering *lowering, const struct tile *tile);

#endif
