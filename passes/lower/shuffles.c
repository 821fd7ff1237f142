#include "passes/lower/shuffles.h"

/* The low or high halves of each 16 bytes of x and y, element by element in turn. */
static value interleave(struct builder *b, value x, value y, bool high)
{
    int selector[MAX_LANES], span = PIECE_BYTES / scalar_bytes(x->type);
    for (int lane = 0; lane < x->lanes; lane++)
        selector[lane] =
            lane / span * span + high * span / 2 + lane % span / 2 + lane % 2 * x->lanes;
    return shuffle(b, x, y, selector);
}

void transpose(struct builder *b, value *vectors, int count)
{
    value next[4];
    for (int round = 1; round < count; round *= 2) {
        for (int v = 0; v < count; v++)
            next[v] = interleave(b, vectors[v / 2], vectors[v / 2 + count / 2], v % 2);
        for (int v = 0; v < count; v++)
            vectors[v] = next[v];
    }
}

/* AVX2 has no one shuffle for that, and GCC makes it of three slow ones. */
value every_other(struct builder *b, value low, value high, const int *selector)
{
    static const int pairs_in_order[] = {0, 2, 1, 3};
    if (low->lanes * scalar_bytes(low->type) != 2 * PIECE_BYTES)
        return shuffle(b, low, high, selector);
    int paired[MAX_LANES], pair = low->lanes / 4;
    for (int lane = 0; lane < low->lanes; lane++)
        paired[lane] = selector[pairs_in_order[lane / pair] * pair + lane % pair];
    value pairs = bitcast(b, SCALAR_F64, shuffle(b, low, high, paired));
    return bitcast(b, low->type, shuffle(b, pairs, pairs, pairs_in_order));
}

/* Three has no factor in common with the lanes, so one permutation of each vector puts all its
   elements in the lanes that they will end in. */
static struct kernel_values weave_three(struct builder *b, value *vectors)
{
    int lanes = vectors[0]->lanes, selector[MAX_LANES];
    for (int v = 0; v < 3; v++) {
        for (int lane = 0; lane < lanes; lane++)
            selector[(3 * lane + v) % lanes] = lane;
        vectors[v] = shuffle(b, vectors[v], vectors[v], selector);
    }
    struct kernel_values woven = {0};
    for (int part = 0; part < 3; part++) {
        value blended = vectors[0];
        for (int v = 1; v < 3; v++) {
            for (int lane = 0; lane < lanes; lane++)
                selector[lane] = lane + ((part * lanes + lane) % 3 == v ? lanes : 0);
            blended = shuffle(b, blended, vectors[v], selector);
        }
        PUSH(b->arena, woven, blended);
    }
    return woven;
}

struct kernel_values weave(struct builder *b, value *vectors, int count)
{
    if (count == 3)
        return weave_three(b, vectors);
    int span = PIECE_BYTES / scalar_bytes(vectors[0]->type);
    struct kernel_values woven = {0};
    transpose(b, vectors, count);
    for (int first = 0; first < vectors[0]->lanes; first += span)
        for (int v = 0; v < count; v++)
            PUSH(b->arena, woven,
                 span == vectors[v]->lanes ? vectors[v] : extract(b, vectors[v], first, span));
    return woven;
}
