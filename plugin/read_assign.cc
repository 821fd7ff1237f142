/* Assignments and comparisons. */
#include "plugin/reader.h"

static bool find_op(tree_code code, enum op *op)
{
    static const struct {
        tree_code code;
        enum op op = OP_ADD;
    } table[] = {
        {PLUS_EXPR, OP_ADD},      {POINTER_PLUS_EXPR, OP_ADD},
        {MINUS_EXPR, OP_SUB},     {POINTER_DIFF_EXPR, OP_SUB},
        {MULT_EXPR, OP_MUL},      {RDIV_EXPR, OP_DIV},
        {TRUNC_DIV_EXPR, OP_DIV}, {EXACT_DIV_EXPR, OP_DIV},
        {TRUNC_MOD_EXPR, OP_REM}, {MIN_EXPR, OP_MIN},
        {MAX_EXPR, OP_MAX},       {BIT_AND_EXPR, OP_AND},
        {BIT_IOR_EXPR, OP_OR},    {BIT_XOR_EXPR, OP_XOR},
        {LSHIFT_EXPR, OP_SHL},    {RSHIFT_EXPR, OP_SHR},
        {NEGATE_EXPR, OP_NEG},    {ABS_EXPR, OP_ABS},
        {BIT_NOT_EXPR, OP_NOT},   {LT_EXPR, OP_LT},
        {LE_EXPR, OP_LE},         {GT_EXPR, OP_GT},
        {GE_EXPR, OP_GE},         {EQ_EXPR, OP_EQ},
        {NE_EXPR, OP_NE},         {UNORDERED_EXPR, OP_UNORDERED},
        {UNLT_EXPR, OP_UNLT},     {UNLE_EXPR, OP_UNLE},
        {UNGT_EXPR, OP_UNGT},     {UNGE_EXPR, OP_UNGE},
    };
    for (const auto &row : table)
        if (row.code == code) {
            *op = row.op;
            return true;
        }
    return false;
}

ssa_value *read_comparison(reader *r, tree_code code, tree left, tree right)
{
    parts a = read_parts(r, left), b = read_parts(r, right);
    enum op op = OP_ADD;
    if (!a.real || !b.real)
        return nullptr;
    if (code == ORDERED_EXPR)
        return append_op(r, OP_NOT, SCALAR_BOOL, read_comparison(r, UNORDERED_EXPR, left, right));
    if (!find_op(code, &op))
        return nullptr;
    if ((op == OP_EQ || op == OP_NE) && integer_zerop(right) && widened_truth(a.real))
        a.real = widened_truth(a.real);
    if (a.real->type == SCALAR_BOOL && (op == OP_EQ || op == OP_NE)) {
        bool is_constant = b.real->kind == SSA_CONSTANT;
        ssa_value *test = is_constant ? a.real : append_op(r, OP_XOR, SCALAR_BOOL, a.real, b.real);
        bool inverts = (op == OP_EQ) != (is_constant && b.real->constant.integer);
        return inverts ? append_op(r, OP_NOT, SCALAR_BOOL, test) : test;
    }
    enum scalar type = a.real->type == SCALAR_BOOL ? SCALAR_U8 : a.real->type;
    ssa_value *first = append_convert(r, type, a.real);
    ssa_value *test = append_op(r, op, SCALAR_BOOL, first, append_convert(r, type, b.real));
    if (!a.imaginary)
        return test;
    return append_op(r, op == OP_EQ ? OP_AND : OP_OR, SCALAR_BOOL, test,
                     append_op(r, op, SCALAR_BOOL, a.imaginary, b.imaginary));
}

static ssa_value *read_condition(reader *r, tree condition)
{
    if (COMPARISON_CLASS_P(condition))
        return read_comparison(r, TREE_CODE(condition), TREE_OPERAND(condition, 0),
                               TREE_OPERAND(condition, 1));
    ssa_value *test = read_operand(r, condition);
    return test && test->type == SCALAR_BOOL ? test : nullptr;
}

static ssa_value *read_arithmetic(reader *r, gassign *assign, enum scalar type)
{
    tree_code code = gimple_assign_rhs_code(assign);
    tree result_type = TREE_TYPE(gimple_assign_lhs(assign));
    enum op op = OP_ADD;
    if (!find_op(code, &op))
        return nullptr;
    if (type == SCALAR_BOOL && (op == OP_MIN || op == OP_MAX))
        op = op == OP_MIN ? OP_AND : OP_OR;
    if (type == SCALAR_BOOL && op != OP_AND && op != OP_OR && op != OP_XOR && op != OP_NOT)
        return nullptr;
    ssa_value *a = read_operand(r, gimple_assign_rhs1(assign)), *b = nullptr;
    if (op_arity(op) > 1)
        b = append_convert(r, type, read_operand(r, gimple_assign_rhs2(assign)));
    ssa_value *value = append_op(r, op, type, a, b);
    if (value) {
        value->is_exact = code == EXACT_DIV_EXPR;
        value->cannot_wrap = INTEGRAL_TYPE_P(result_type) && TYPE_OVERFLOW_UNDEFINED(result_type);
    }
    return value;
}

static ssa_value *read_rotation(reader *r, gassign *assign, enum scalar type)
{
    bool left = gimple_assign_rhs_code(assign) == LROTATE_EXPR;
    enum scalar bits = scalar_integer(scalar_bytes(type), false);
    ssa_value *x = append_convert(r, bits, read_operand(r, gimple_assign_rhs1(assign)));
    ssa_value *count = append_convert(r, bits, read_operand(r, gimple_assign_rhs2(assign)));
    ssa_value *last_bit = make_integer(r, bits, 8 * scalar_bytes(type) - 1);
    ssa_value *back = append_op(r, OP_AND, bits, append_op(r, OP_NEG, bits, count), last_bit);
    ssa_value *kept = append_op(r, left ? OP_SHL : OP_SHR, bits, x, count);
    ssa_value *carried = append_op(r, left ? OP_SHR : OP_SHL, bits, x, back);
    return append_convert(r, type, append_op(r, OP_OR, bits, kept, carried));
}

static ssa_value *read_modulo(reader *r, gassign *assign, enum scalar type)
{
    ssa_value *divisor = read_operand(r, gimple_assign_rhs2(assign)),
              *zero = make_integer(r, type, 0);
    ssa_value *rest =
        append_op(r, OP_REM, type, read_operand(r, gimple_assign_rhs1(assign)), divisor);
    if (!rest || !scalar_is_signed(type))
        return rest;
    ssa_value *differs =
        append_op(r, OP_LT, SCALAR_BOOL, append_op(r, OP_XOR, type, rest, divisor), zero);
    ssa_value *wraps =
        append_op(r, OP_AND, SCALAR_BOOL, differs, append_op(r, OP_NE, SCALAR_BOOL, rest, zero));
    ssa_value *modulo =
        append_op(r, OP_SELECT, type, wraps, append_op(r, OP_ADD, type, rest, divisor), rest);
    modulo->is_modulo = true;
    return modulo;
}

static ssa_value *read_scalar(reader *r, gassign *assign, enum scalar type)
{
    tree_code code = gimple_assign_rhs_code(assign);
    tree first = gimple_assign_rhs1(assign);
    if (TREE_CODE_CLASS(code) == tcc_comparison)
        return append_convert(r, type, read_comparison(r, code, first, gimple_assign_rhs2(assign)));
    switch (code) {
    case NOP_EXPR:
    case CONVERT_EXPR:
    case FLOAT_EXPR:
    case FIX_TRUNC_EXPR: return append_convert(r, type, read_operand(r, first));
    case REALPART_EXPR: return read_parts(r, TREE_OPERAND(first, 0)).real;
    case IMAGPART_EXPR: return read_parts(r, TREE_OPERAND(first, 0)).imaginary;
    case FLOOR_MOD_EXPR: return type == SCALAR_BOOL ? nullptr : read_modulo(r, assign, type);
    case LROTATE_EXPR:
    case RROTATE_EXPR: return type == SCALAR_BOOL ? nullptr : read_rotation(r, assign, type);
    case ABSU_EXPR: {
        ssa_value *x = read_operand(r, first);
        return x ? append_convert(r, type, append_op(r, OP_ABS, x->type, x)) : nullptr;
    }
    case VIEW_CONVERT_EXPR: {
        ssa_value *x = read_operand(r, TREE_OPERAND(first, 0));
        bool fits = x && x->type != SCALAR_BOOL && type != SCALAR_BOOL &&
                    scalar_bytes(x->type) == scalar_bytes(type);
        return fits ? append_op(r, OP_BITCAST, type, x) : nullptr;
    }
    case COND_EXPR: {
        ssa_value *test = read_condition(r, first);
        ssa_value *chosen = read_operand(r, gimple_assign_rhs2(assign));
        return append_op(r, OP_SELECT, type, test, chosen,
                         read_operand(r, gimple_assign_rhs3(assign)));
    }
    default:
        return gimple_assign_single_p(assign) ? read_operand(r, first)
                                              : read_arithmetic(r, assign, type);
    }
}

static parts multiply_complex(reader *r, enum scalar type, parts a, parts b)
{

    ssa_value *rr = append_op(r, OP_MUL, type, a.real, b.real);
    ssa_value *ii = append_op(r, OP_MUL, type, a.imaginary, b.imaginary);
    ssa_value *ri = append_op(r, OP_MUL, type, a.real, b.imaginary);
    ssa_value *ir = append_op(r, OP_MUL, type, a.imaginary, b.real);
    if (rr && ii && flag_complex_method == 2 && scalar_is_float(type) && !flag_finite_math_only)
        rr->needs_finite = ii->needs_finite = true;
    return {append_op(r, OP_SUB, type, rr, ii), append_op(r, OP_ADD, type, ri, ir)};
}

static parts read_complex(reader *r, gassign *assign, enum scalar type)
{
    tree_code code = gimple_assign_rhs_code(assign);
    parts a = read_parts(r, gimple_assign_rhs1(assign));
    parts b = gimple_num_ops(assign) > 2 ? read_parts(r, gimple_assign_rhs2(assign)) : parts{};
    enum op op = OP_ADD;
    switch (code) {
    case SSA_NAME:
    case COMPLEX_CST: return a;
    case COMPLEX_EXPR: return {a.real, b.real};
    case CONJ_EXPR: return {a.real, append_op(r, OP_NEG, type, a.imaginary)};
    case MULT_EXPR: return multiply_complex(r, type, a, b);
    case PLUS_EXPR:
    case MINUS_EXPR:
    case NEGATE_EXPR:
        find_op(code, &op);
        return {append_op(r, op, type, a.real, b.real),
                append_op(r, op, type, a.imaginary, b.imaginary)};
    default: return {};
    }
}

static ssa_value *append_barrier(reader *r, ssa_value *value)
{
    if (!value)
        return nullptr;
    ssa_value *copy = append(r, SSA_COPY, value->type, value);
    copy->is_barrier = true;
    return copy;
}

static parts read_right_side(reader *r, gassign *assign)
{
    tree type = TREE_TYPE(gimple_assign_lhs(assign)), first = gimple_assign_rhs1(assign);
    bool is_complex = TREE_CODE(type) == COMPLEX_TYPE;
    enum scalar scalar;
    if (!read_type(is_complex ? TREE_TYPE(type) : type, &scalar))
        return {};
    if (gimple_assign_load_p(assign))
        return read_load(r, first);
    if (gimple_assign_rhs_code(assign) == PAREN_EXPR) {
        parts inside = read_parts(r, first);
        return {append_barrier(r, inside.real), append_barrier(r, inside.imaginary)};
    }
    if (!is_complex)
        return {read_scalar(r, assign, scalar), nullptr};
    parts both = read_complex(r, assign, scalar);
    return both.imaginary ? both : parts{};
}

static bool read_aggregate_store(reader *r, tree to, tree from)
{
    int64_t bytes = int_size_in_bytes(TREE_TYPE(to));
    bool clears = TREE_CODE(from) == CONSTRUCTOR && !CONSTRUCTOR_NELTS(from);
    ssa_value *address = read_address(r, to);
    ssa_value *source = clears ? make_integer(r, SCALAR_U8, 0) : read_address(r, from);
    /* A base class's padding may hold other members, and a string may be shorter than its type. */
    bool is_plain =
        TREE_CODE(from) != STRING_CST && (DECL_P(to) || TREE_CODE(TREE_TYPE(to)) == ARRAY_TYPE);
    if (!address || !source || bytes <= 0 || !is_plain)
        return false;
    append(r, clears ? SSA_FILL : SSA_MOVE, SCALAR_U8, address, source,
           make_integer(r, SCALAR_U64, bytes));
    return true;
}

bool read_assign(reader *r, gassign *assign)
{
    tree result = gimple_assign_lhs(assign), first = gimple_assign_rhs1(assign);
    if (gimple_clobber_p(assign)) {
        if (ssa_value *object = VAR_P(result) ? read_object(r, result) : nullptr)
            append(r, SSA_DEATH, SCALAR_I64, object);
        return true;
    }
    if (gimple_has_volatile_ops(assign) || gimple_assign_nontemporal_move_p(assign))
        return false;
    if (TREE_CODE(result) != SSA_NAME)
        return AGGREGATE_TYPE_P(TREE_TYPE(result)) ? read_aggregate_store(r, result, first)
                                                   : read_store(r, result, first);
    parts value = read_right_side(r, assign);
    if (value.real)
        define_name(r, result, value);
    return value.real;
}
