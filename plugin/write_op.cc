/* Operations on scalars and vectors.  What the target lacks is done on each half in turn. */
#include "plugin/write.h"

bool is_gcc_mask(tree x)
{
    return VECTOR_BOOLEAN_TYPE_P(TREE_TYPE(x));
}

bool is_mask_register(tree type)
{
    return VECTOR_BOOLEAN_TYPE_P(type) && SCALAR_INT_MODE_P(TYPE_MODE(type));
}

tree as_plain(emitter *e, tree x, tree type)
{
    if (!is_mask_register(TREE_TYPE(x)))
        return emit_view(e, type, x);
    return emit_op(e, VEC_COND_EXPR, type, x, build_all_ones_cst(type), build_zero_cst(type));
}

tree as_gcc_mask(emitter *e, tree x, tree data_type)
{
    tree type = truth_type_for(data_type);
    if (is_gcc_mask(x) || !is_mask_register(type))
        return emit_view(e, type, x);
    return emit_op(e, NE_EXPR, type, x, build_zero_cst(TREE_TYPE(x)));
}

static tree by_halves(emitter *e, enum op op, tree type, tree a, tree b, tree c)
{
    tree half_type = with_lanes(type, lanes_of(type) / 2), half[2];
    for (int h = 0; h < 2; h++) {
        tree x = emit_half(e, a, h), y = emit_half(e, b, h), z = emit_half(e, c, h);
        half[h] = as_plain(e, write_op(e, op, half_type, x, y, z), half_type);
    }
    return emit_joined(e, half[0], half[1]);
}

static tree_code code_of(enum op op, tree type)
{
    switch (op) {
    case OP_ADD: return PLUS_EXPR;
    case OP_SUB: return MINUS_EXPR;
    case OP_MUL: return MULT_EXPR;
    case OP_DIV: return FLOAT_TYPE_P(type) ? RDIV_EXPR : TRUNC_DIV_EXPR;
    case OP_REM: return TRUNC_MOD_EXPR;
    case OP_MIN: return MIN_EXPR;
    case OP_MAX: return MAX_EXPR;
    case OP_AND: return BIT_AND_EXPR;
    case OP_OR: return BIT_IOR_EXPR;
    case OP_XOR: return BIT_XOR_EXPR;
    case OP_SHL: return LSHIFT_EXPR;
    case OP_SHR: return RSHIFT_EXPR;
    case OP_LT: return LT_EXPR;
    case OP_LE: return LE_EXPR;
    case OP_GT: return GT_EXPR;
    case OP_GE: return GE_EXPR;
    case OP_EQ: return EQ_EXPR;
    case OP_NE: return NE_EXPR;
    case OP_UNORDERED: return UNORDERED_EXPR;
    case OP_UNLT: return UNLT_EXPR;
    case OP_UNLE: return UNLE_EXPR;
    case OP_UNGT: return UNGT_EXPR;
    case OP_UNGE: return UNGE_EXPR;
    case OP_NEG: return NEGATE_EXPR;
    case OP_ABS: return ABS_EXPR;
    case OP_NOT: return BIT_NOT_EXPR;
    default: gcc_unreachable();
    }
}

/* GCC's vector forms of these signal on a NaN, as isless and fmax must not.  Returns null for a
   comparison that needs no care. */
static tree write_quiet_comparison(emitter *e, enum op op, tree type, tree a, tree b)
{
    const char *quiet = op == OP_UNLT   ? "nge_uq"
                        : op == OP_UNLE ? "ngt_uq"
                        : op == OP_UNGT ? "nle_uq"
                        : op == OP_UNGE ? "nlt_uq"
                                        : nullptr;
    if (!quiet)
        return NULL_TREE;
    if (!TARGET_AVX || !is_native_vector(TREE_TYPE(a)))
        return by_halves(e, op, type, a, b, NULL_TREE);
    char text[80];
    snprintf(text, sizeof text, "vcmp%s%s\t{%%2, %%1, %%0|%%0, %%1, %%2}", quiet,
             element_of(TREE_TYPE(a)) == double_type_node ? "pd" : "ps");
    tree mask = truth_type_for(TREE_TYPE(a));
    if (is_mask_register(mask))
        return asm_result(emit_asm(e, text, {"=k", mask}, {{"v", a}, {"vm", b}}));
    return asm_result(emit_asm(e, text, {"=x", type}, {{"x", a}, {"xm", b}}));
}

static tree write_comparison(emitter *e, enum op op, tree type, tree a, tree b)
{
    tree data = TREE_TYPE(a);
    tree_code code = code_of(op, data);
    if (!VECTOR_TYPE_P(data)) {
        tree holds = emit_op(e, code, boolean_type_node, a, b);
        if (type == boolean_type_node)
            return holds;
        return emit_op(e, COND_EXPR, type, holds, build_all_ones_cst(type), build_zero_cst(type));
    }
    if (tree quiet = write_quiet_comparison(e, op, type, a, b))
        return quiet;
    if (is_native_vector(data) && expand_vec_cmp_expr_p(data, truth_type_for(data), code))
        return emit_op(e, code, truth_type_for(data), a, b);
    return by_halves(e, op, type, a, b, NULL_TREE);
}

/* An instruction that GIMPLE has no word for. */
static tree write_instruction(emitter *e, const char *name, tree type, tree a, tree b)
{
    char text[80];
    if (!TARGET_AVX) {
        snprintf(text, sizeof text, "%s\t{%%2, %%0|%%0, %%2}", name + 1);
        return asm_result(emit_asm(e, text, {"=x", type}, {{"0", a}, {"x", b}}));
    }
    snprintf(text, sizeof text, "%s\t{%%2, %%1, %%0|%%0, %%1, %%2}", name);
    if (TARGET_AVX512VL)
        return asm_result(emit_asm(e, text, {"=v", type}, {{"v", a}, {"vm", b}}));
    return asm_result(emit_asm(e, text, {"=x", type}, {{"x", a}, {"xm", b}}));
}

/* vmaxps is exactly `a > b ? a : b`, and vminps `a < b ? a : b`.  MAX_EXPR is not: GCC may swap
   its operands.  Returns null for any other select. */
static tree write_extremum(emitter *e, tree type, tree condition, tree a, tree b)
{
    if (!FLOAT_TYPE_P(type) || TREE_CODE(condition) != SSA_NAME)
        return NULL_TREE;
    gassign *test = dyn_cast<gassign *>(SSA_NAME_DEF_STMT(condition));
    tree_code code = test ? gimple_assign_rhs_code(test) : ERROR_MARK;
    if (code != LT_EXPR && code != GT_EXPR)
        return NULL_TREE;
    tree greater = gimple_assign_rhs1(test), lesser = gimple_assign_rhs2(test);
    if (code == LT_EXPR)
        std::swap(greater, lesser);
    bool is_double = element_of(type) == double_type_node;
    if (operand_equal_p(a, greater) && operand_equal_p(b, lesser))
        return write_instruction(e, is_double ? "vmaxpd" : "vmaxps", type, a, b);
    if (operand_equal_p(a, lesser) && operand_equal_p(b, greater))
        return write_instruction(e, is_double ? "vminpd" : "vminps", type, a, b);
    return NULL_TREE;
}

/* The bits of `a` where the mask is set, and those of `b` elsewhere. */
static tree write_blend(emitter *e, tree type, tree mask, tree a, tree b)
{
    tree bits = TREE_TYPE(mask);
    a = emit_view(e, bits, a);
    b = emit_view(e, bits, b);
    tree change = emit_op(e, BIT_AND_EXPR, bits, emit_op(e, BIT_XOR_EXPR, bits, a, b), mask);
    return emit_view(e, type, emit_op(e, BIT_XOR_EXPR, bits, b, change));
}

static tree_code code_behind(tree x)
{
    gassign *definition =
        TREE_CODE(x) == SSA_NAME ? dyn_cast<gassign *>(SSA_NAME_DEF_STMT(x)) : nullptr;
    return definition ? gimple_assign_rhs_code(definition) : ERROR_MARK;
}

/* To choose between floats, GCC makes a quiet comparison with an instruction that signals.  So it
   gets a flag of which it knows nothing; and bits to choose from, where it would not have branched.
 */
static tree write_scalar_select(emitter *e, tree type, tree condition, tree a, tree b)
{
    tree_code code = code_behind(condition);
    bool is_quiet =
        code == UNLT_EXPR || code == UNLE_EXPR || code == UNGT_EXPR || code == UNGE_EXPR;
    if (!FLOAT_TYPE_P(type) || (TREE_CODE_CLASS(code) == tcc_comparison && !is_quiet))
        return emit_op(e, COND_EXPR, type, condition, a, b);
    tree flag = asm_result(emit_asm(e, "", {"=r", TREE_TYPE(condition)}, {{"0", condition}}));
    tree chosen = is_quiet ? type_for(scalar_integer(bytes_of(type), false), 1) : type;
    a = emit_view(e, chosen, a);
    b = emit_view(e, chosen, b);
    return emit_view(e, type, emit_op(e, COND_EXPR, chosen, flag, a, b));
}

static tree write_select(emitter *e, tree type, tree condition, tree a, tree b)
{
    if (!VECTOR_TYPE_P(TREE_TYPE(condition)))
        return write_scalar_select(e, type, condition, a, b);
    if (!is_native_vector(type))
        return write_blend(e, type, condition, a, b);
    if (tree extremum = write_extremum(e, type, condition, a, b))
        return extremum;
    return emit_op(e, VEC_COND_EXPR, type, as_gcc_mask(e, condition, type), a, b);
}

static tree write_scalar_dot2(emitter *e, tree type, tree a, tree b, tree sum)
{
    tree sixteen = build_int_cst(type, 16);
    for (int shift = 0; shift <= 16; shift += 16) {
        tree count = build_int_cst(type, shift);
        tree x = emit_op(e, RSHIFT_EXPR, type, emit_op(e, LSHIFT_EXPR, type, a, count), sixteen);
        tree y = emit_op(e, RSHIFT_EXPR, type, emit_op(e, LSHIFT_EXPR, type, b, count), sixteen);
        sum = emit_op(e, PLUS_EXPR, type, sum, emit_op(e, MULT_EXPR, type, x, y));
    }
    return sum;
}

static tree write_dot2(emitter *e, tree type, tree a, tree b, tree sum)
{
    if (!VECTOR_TYPE_P(type))
        return write_scalar_dot2(e, type, a, b, sum);
    int widest = TARGET_AVX512BW ? 64 : TARGET_AVX2 ? 32 : 16;
    if (!is_native_vector(type) || bytes_of(type) > widest)
        return by_halves(e, OP_DOT2, type, a, b, sum);
    /* GIMPLE does not say which lanes are added, but on x86 this is vpmaddwd or vpdpwssd. */
    tree halves = type_for(SCALAR_I16, 2 * lanes_of(type));
    a = emit_view(e, halves, a);
    return emit_op(e, DOT_PROD_EXPR, type, a, emit_view(e, halves, b), sum);
}

static tree write_internal(emitter *e, enum op op, tree type, tree a, tree b, tree c)
{
    internal_fn function = op == OP_FMA ? IFN_FMA : op == OP_SQRT ? IFN_SQRT : IFN_COPYSIGN;
    if (direct_internal_fn_supported_p(function, type, OPTIMIZE_FOR_BOTH))
        return emit_call(e, gimple_build_call_internal(function, op_arity(op), a, b, c), type);
    if (op == OP_FMA) /* only ever a contraction, which may be left undone */
        return emit_op(e, PLUS_EXPR, type, emit_op(e, MULT_EXPR, type, a, b), c);
    return by_halves(e, op, type, a, b, c);
}

/* In a gate, under the caller's flags. */
static tree write_wrapping(emitter *e, tree_code code, tree type, tree a, tree b)
{
    tree modular = unsigned_type_for(type);
    a = emit_op(e, NOP_EXPR, modular, a);
    b = b ? emit_op(e, NOP_EXPR, modular, b) : NULL_TREE;
    return emit_op(e, NOP_EXPR, type, emit_op(e, code, modular, a, b));
}

static tree write_arithmetic(emitter *e, enum op op, tree type, tree a, tree b)
{
    tree_code code = code_of(op, type);
    bool is_bitwise = op == OP_AND || op == OP_OR || op == OP_XOR || op == OP_NOT;
    if (is_bitwise && FLOAT_TYPE_P(type)) {
        tree element = build_nonstandard_integer_type(8 * bytes_of(element_of(type)), true);
        tree bits = with_lanes(element, lanes_of(type));
        a = emit_view(e, bits, a);
        return emit_view(e, type, emit_op(e, code, bits, a, b ? emit_view(e, bits, b) : b));
    }
    if (op == OP_ABS && TYPE_UNSIGNED(type))
        return a;
    if (INTEGRAL_TYPE_P(type) && !TYPE_OVERFLOW_WRAPS(type) && (op <= OP_MUL || op == OP_NEG))
        return write_wrapping(e, code, type, a, b);
    return emit_op(e, code, type, a, b);
}

tree write_op(emitter *e, enum op op, tree type, tree a, tree b, tree c)
{
    if (op_is_comparison(op))
        return write_comparison(e, op, type, a, b);
    switch (op) {
    case OP_CONVERT: return write_conversion(e, type, a);
    case OP_BITCAST: return emit_view(e, type, a);
    case OP_SELECT: return write_select(e, type, a, b, c);
    case OP_DOT2: return write_dot2(e, type, a, b, c);
    default: break;
    }
    /* GCC would compute on the rest of the register too, and might raise exceptions there. */
    if (VECTOR_FLOAT_TYPE_P(type) && !is_native_vector(type))
        return by_halves(e, op, type, a, b, c);
    if (op == OP_FMA || op == OP_SQRT || op == OP_COPYSIGN)
        return write_internal(e, op, type, a, b, c);
    return write_arithmetic(e, op, type, a, b);
}

tree write_any(emitter *e, tree mask)
{
    tree type = TREE_TYPE(mask), bits;
    if (is_mask_register(type) || bytes_of(type) <= 8) {
        bits = emit_view(e, build_nonstandard_integer_type(8 * bytes_of(type), true), mask);
        if (is_mask_register(type) && lanes_of(type) < 8)
            bits = emit_op(e, BIT_AND_EXPR, TREE_TYPE(bits), bits,
                           build_int_cst(TREE_TYPE(bits), (1 << lanes_of(type)) - 1));
    } else if (bytes_of(type) <= (TARGET_AVX2 ? 32 : 16)) {
        const char *text = TARGET_AVX ? "vpmovmskb\t{%1, %0|%0, %1}" : "pmovmskb\t{%1, %0|%0, %1}";
        bits = asm_result(emit_asm(e, text, {"=r", unsigned_type_node}, {{"x", mask}}));
    } else {
        mask = emit_view(e, type_for(SCALAR_I64, bytes_of(type) / 8), mask);
        tree low = emit_half(e, mask, 0), high = emit_half(e, mask, 1);
        return write_any(e, emit_op(e, BIT_IOR_EXPR, TREE_TYPE(low), low, high));
    }
    return emit_op(e, NE_EXPR, boolean_type_node, bits, build_zero_cst(TREE_TYPE(bits)));
}
