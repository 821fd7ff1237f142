/* Conversions between any two types with the same number of lanes. */
#include "plugin/write.h"

static tree_code conversion_code(tree to, tree from)
{
    if (FLOAT_TYPE_P(to) == FLOAT_TYPE_P(from))
        return NOP_EXPR;
    return FLOAT_TYPE_P(to) ? FLOAT_EXPR : FIX_TRUNC_EXPR;
}

static tree integers(int element_bytes, bool is_unsigned, int lanes)
{
    return with_lanes(build_nonstandard_integer_type(8 * element_bytes, is_unsigned), lanes);
}

static bool is_one_instruction(tree to, tree from)
{
    /* Where neither side fills a register, GCC may convert what lies in the rest of it. */
    tree_code code;
    return VECTOR_MODE_P(TYPE_MODE(to)) && VECTOR_MODE_P(TYPE_MODE(from)) &&
           (is_native_vector(to) || is_native_vector(from)) &&
           supportable_convert_operation(conversion_code(to, from), to, from, &code);
}

static tree by_halves(emitter *e, tree type, tree x)
{
    tree half = with_lanes(type, lanes_of(type) / 2);
    tree low = write_conversion(e, half, emit_half(e, x, 0));
    return emit_joined(e, low, write_conversion(e, half, emit_half(e, x, 1)));
}

/* Fills a vector out to 16 bytes with zeros. */
static tree padded(emitter *e, tree x)
{
    tree type = TREE_TYPE(x), word = type_for(SCALAR_U64, 1);
    if (bytes_of(type) >= 16)
        return x;
    tree bits = emit_op(e, NOP_EXPR, word, emit_view(e, integers(bytes_of(type), true, 1), x));
    return emit_view(e, with_lanes(type, 16 / bytes_of(element_of(type))),
                     emit_joined(e, bits, build_zero_cst(word)));
}

static tree doubled(emitter *e, tree type, tree x)
{
    if (bytes_of(type) > 16)
        return by_halves(e, type, x);
    int bytes = bytes_of(element_of(type));
    tree whole = integers(bytes, TYPE_UNSIGNED(TREE_TYPE(x)), 16 / bytes);
    tree wide = emit_op(e, VEC_UNPACK_LO_EXPR, whole, padded(e, x));
    return emit_view(e, type, emit_lanes(e, wide, 0, lanes_of(type)));
}

static tree halved(emitter *e, tree type, tree x)
{
    if (bytes_of(type) > 16)
        return by_halves(e, type, x);
    bool is_split = bytes_of(type) == 16;
    tree low = is_split ? emit_half(e, x, 0) : padded(e, x);
    tree high = is_split ? emit_half(e, x, 1) : low;
    tree whole = with_lanes(type, 16 / bytes_of(element_of(type)));
    return emit_lanes(e, emit_op(e, VEC_PACK_TRUNC_EXPR, whole, low, high), 0, lanes_of(type));
}

static tree resize_integers(emitter *e, tree type, tree x)
{
    int to = bytes_of(element_of(type)), from = bytes_of(element_of(TREE_TYPE(x)));
    if (to == 2 * from)
        return doubled(e, type, x);
    if (from == 2 * to)
        return halved(e, type, x);
    tree between =
        integers(to > from ? 2 * from : from / 2, TYPE_UNSIGNED(TREE_TYPE(x)), lanes_of(type));
    return write_conversion(e, type, write_conversion(e, between, x));
}

static tree hidden(emitter *e, tree x)
{
    return asm_result(emit_asm(e, "", {"=v", TREE_TYPE(x)}, {{"0", x}}));
}

/* GCC overlooks that truncation can raise an exception, and would hoist it out of its condition. */
static tree convert_directly(emitter *e, tree_code code, tree type, tree x)
{
    return emit_op(e, code, type, code == FIX_TRUNC_EXPR ? hidden(e, x) : x);
}

tree write_conversion(emitter *e, tree type, tree x)
{
    tree from = TREE_TYPE(x);
    tree_code code = conversion_code(type, from);
    tree integer = element_of(code == FLOAT_EXPR ? from : type);
    if (code != NOP_EXPR && TYPE_PRECISION(integer) < 32)
        return write_conversion(e, type,
                                write_conversion(e, type_for(SCALAR_I32, lanes_of(type)), x));
    if (!VECTOR_TYPE_P(type))
        return convert_directly(e, code, type, x);
    if (code == NOP_EXPR && bytes_of(type) == bytes_of(from))
        return emit_view(e, type, x);
    if (is_one_instruction(type, from)) {
        /* GCC takes a vector's length for its precision, and so folds (double)(float)x to x.  It
           would take a PAREN_EXPR apart lane by lane. */
        tree converted = convert_directly(e, code, type, x);
        bool is_rounded = code == NOP_EXPR && FLOAT_TYPE_P(type) && bytes_of(type) < bytes_of(from);
        return is_rounded ? hidden(e, converted) : converted;
    }
    if (code == NOP_EXPR && !FLOAT_TYPE_P(type))
        return resize_integers(e, type, x);
    return by_halves(e, type, x);
}
