/* Covers the row and lane axes of a tile with frames of a few sizes. */
#ifndef TENSOROPT_SWEEP_H
#define TENSOROPT_SWEEP_H

#include "passes/lower/frame.h"

/* Where a walk over the shared axes and the rows has got to. */
struct odometer {
    int count;
    const struct axis *axis[MAX_DEPTH];
    value at[MAX_DEPTH];
    value done;
};

struct sweep {
    struct lowering *lowering;
    const struct tile *tile;
    value first_row, live_rows; /* null without rows */
    value first_lane, end_lane;
    bool is_filling; /* the frames fill panels, and do not run the tile's statements */
    /* Emits one frame's work.  `number` counts the full-width frames from 0.  Where one goes a
       vector at a time, `vector` counts those; otherwise it is 0. */
    void (*lower_frame)(struct frame *frame, value number, value vector, void *context);
    void *context;
};

struct odometer odometer_new(struct builder *b, const struct tile *tile);
void odometer_assign(struct builder *b, const struct odometer *to, const struct odometer *from);
/* Binds the shared axes, and sets the sweep's rows. */
void odometer_read(struct builder *b, const struct odometer *odometer, struct sweep *sweep);
void odometer_advance(struct builder *b, const struct odometer *odometer,
                      const struct sweep *sweep);

/* A frame of all the tile's rows, with no lanes yet. */
struct frame row_frame(const struct sweep *sweep, int rows);
void sweep_lanes(const struct sweep *sweep);

#endif
