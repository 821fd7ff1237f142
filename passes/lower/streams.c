#include "passes/lower/streams.h"

#include "passes/plan/cost.h"
#include "passes/plan/tile.h"

/* The one that a long row is aligned for, or null. */
static const struct access *aligned_write(struct arena *arena, const struct tile *tile)
{
    for (int s = tile->statements.count - 1; s >= 0; s--) {
        const struct statement *statement = tile->statements.at[s];
        if (!tensors_hold(tile->registers, statement->write->tensor) &&
            !statement->conditions.count && !statement->predicate &&
            is_contiguous(arena, statement->write, tile->lane.counter))
            return statement->write;
    }
    return NULL;
}

static value address_at(const struct frame *rows, const struct access *access, value lane)
{
    const struct poly *address =
        poly_substitute(address_of(rows->lowering, access), rows->tile->lane.counter,
                        poly_of(rows->b, lane, "first"));
    return evaluate(rows->b, in_loops(rows, address));
}

value unaligned_head(const struct frame *rows, value first, value end)
{
    enum { LONG_ROW = 24 };
    struct builder *b = rows->b;
    const struct tile *tile = rows->tile;
    const struct access *write = aligned_write(b->arena, tile);
    if (!write)
        return integer(b, 0);
    value element = binary(b, OP_SHR, address_at(rows, write, first),
                           integer(b, __builtin_ctz((unsigned)scalar_bytes(write->tensor->type))));
    value short_of = binary(b, OP_AND, unary(b, OP_NEG, element), integer(b, tile->lanes - 1));
    value pays = both(b, binary(b, OP_GT, short_of, integer(b, 0)),
                      binary(b, OP_GE, binary(b, OP_SUB, end, first),
                             integer(b, (int64_t)LONG_ROW * tile->lanes)));
    return ternary(b, OP_SELECT, pays, binary(b, OP_ADD, short_of, integer(b, tile->lanes)),
                   integer(b, 0));
}

/* A store to the cache first reads the line, which is wasted on an output too large to stay there.
 */
static int64_t least_uncached(const struct frame *rows, const struct access *output)
{
    return cache_bytes(rows->lowering->plan->target->cpu, 2) / scalar_bytes(output->tensor->type);
}

/* The tile must be one long row that only stores it, in whole AVX vectors. */
const struct access *uncached_output(const struct frame *rows)
{
    struct arena *arena = rows->b->arena;
    const struct tile *tile = rows->tile;
    const struct access *write = aligned_write(arena, tile);
    if (!write || tile->outer.count || poly_varies(tile->lane.range.upper) ||
        write->tensor->storage != STORAGE_VISIBLE ||
        tile->lanes * scalar_bytes(write->tensor->type) < 32)
        return NULL;
    int64_t length;
    if (poly_is_constant(poly_sub(tile->lane.range.upper, tile->lane.range.lower), &length) &&
        length < least_uncached(rows, write))
        return NULL;
    int uses = 0;
    FOR_EACH (statement, tile->statements) {
        struct accesses accesses = statement_accesses(arena, *statement);
        FOR_EACH (access, accesses)
            uses += access_array(*access) == write->tensor;
    }
    return uses == 1 ? write : NULL;
}

value overflows_caches(const struct frame *rows, const struct access *output, value first,
                       value end)
{
    struct builder *b = rows->b;
    int64_t vector_bytes = (int64_t)scalar_bytes(output->tensor->type) * rows->tile->lanes;
    value excess = binary(b, OP_AND, address_at(rows, output, first), integer(b, vector_bytes - 1));
    return both(
        b, binary(b, OP_LE, excess, integer(b, 0)),
        binary(b, OP_GE, binary(b, OP_SUB, end, first), integer(b, least_uncached(rows, output))));
}

value find_next_rows(const struct frame *frame, const struct access *access,
                     const struct symbol *counter, value first)
{
    enum { LONGEST_ROW = 2048 };
    struct builder *b = frame->b;
    const struct poly *address =
        poly_substitute(address_of(frame->lowering, access), counter, poly_of(b, first, "first"));
    const struct poly *pitch = poly_coefficient(address, frame->lane_counter);
    if (!pitch || poly_varies(pitch))
        return NULL;
    const struct poly *ahead =
        poly_mul(pitch, poly_is_positive(poly_offset(poly_scale(pitch, -1), LONGEST_ROW)));
    return copy_of(
        b, evaluate(b, poly_add(at_spot(frame, address, (struct spot){0}, 0),
                                poly_scale(ahead, (int64_t)frame->lanes * frame->vectors))));
}

void prefetch_onwards(struct builder *b, value at, int bytes)
{
    for (int offset = 0; offset < bytes; offset += CACHE_LINE_BYTES)
        emit(b, STEP_PREFETCH, NULL, (value[]){at, NULL})->immediate = offset;
    assign(b, at, binary(b, OP_ADD, at, integer(b, bytes)));
}
