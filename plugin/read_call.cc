/* The calls that a region can hold: mathematics, memset and its kin, and allocation. */
#include "plugin/reader.h"

/* The name under which the C library knows a built-in function. */
static const char *plain_name(tree decl)
{
    static const char prefix[] = "__builtin_";
    const char *name = DECL_NAME(decl) ? IDENTIFIER_POINTER(DECL_NAME(decl)) : "";
    return strncmp(name, prefix, sizeof prefix - 1) ? name : name + sizeof prefix - 1;
}

/* glibc's headers declare these under -ffast-math, and only those that it has. */
static void name_vector_variants(reader *r, gcall *call, enum scalar type, callee *function)
{
    tree decl = gimple_call_fndecl(call);
    if (!fndecl_built_in_p(decl, BUILT_IN_NORMAL) || !flag_unsafe_math_optimizations ||
        function->errno_values || !lookup_attribute("omp declare simd", DECL_ATTRIBUTES(decl)))
        return;
    for (int wide = 0; wide < 2; wide++)
        function->vector_name[wide] = library_vector_name(
            r->arena, function->name, (int)gimple_call_num_args(call), type, wide);
}

static const callee *read_callee(reader *r, gcall *call, enum scalar type)
{
    tree decl = gimple_call_fndecl(call);
    int flags = gimple_call_flags(call);
    bool is_library = gimple_call_builtin_p(call, BUILT_IN_NORMAL);
    bool is_const = (flags & ECF_CONST) && (flags & ECF_NOTHROW) &&
                    !(flags & (ECF_LOOPING_CONST_OR_PURE | ECF_NORETURN));
    int values = is_const ? 0 : is_library ? library_errno_values(plain_name(decl)) : -1;
    /* The built-in functions of the target, and those that ask about the caller, stay put. */
    if (values < 0 || gimple_call_chain(call) || fndecl_built_in_p(decl, BUILT_IN_MD) ||
        stdarg_p(TREE_TYPE(decl)) || !prototype_p(TREE_TYPE(decl)) ||
        (!is_library && gimple_call_fntype(call) != TREE_TYPE(decl)))
        return nullptr;
    const callee *&known = r->callees.get_or_insert(decl);
    if (known)
        return known;
    callee *function = NEW(r->arena, callee);
    function->name = plain_name(decl);
    function->handle = r->reading->callees.count;
    function->uid = DECL_UID(decl);
    function->errno_values = values;
    function->is_sqrt =
        is_library && (!strcmp(function->name, "sqrt") || !strcmp(function->name, "sqrtf"));
    name_vector_variants(r, call, type, function);
    PUSH(r->arena, r->reading->callees, decl);
    return known = function;
}

static ssa_value *argument(reader *r, gcall *call, unsigned position)
{
    if (position >= gimple_call_num_args(call))
        return nullptr;
    return read_operand(r, gimple_call_arg(call, position));
}

static ssa_value *read_function_call(reader *r, gcall *call)
{
    enum { MAX_ARGUMENTS = 4 };
    enum scalar type;
    unsigned count = gimple_call_num_args(call);
    if (!gimple_call_fndecl(call) || !count || count > MAX_ARGUMENTS ||
        !read_type(gimple_call_return_type(call), &type))
        return nullptr;
    const callee *function = read_callee(r, call, type);
    ssa_value *arguments[MAX_ARGUMENTS];
    for (unsigned a = 0; function && a < count; a++)
        if (!(arguments[a] = argument(r, call, a)) || arguments[a]->is_pointer)
            return nullptr;
    if (!function)
        return nullptr;
    if (function->is_sqrt && !function->errno_values)
        return append_op(r, OP_SQRT, type, arguments[0]);
    ssa_value *value = append(r, SSA_CALL, type);
    value->callee = function;
    for (unsigned a = 0; a < count; a++)
        ssa_add_operand(r->arena, value, arguments[a]);
    return value;
}

/* As glibc has them: the second operand on a tie, and the other one for a NaN. */
static ssa_value *read_extremum(reader *r, gcall *call, enum op second_wins)
{
    ssa_value *x = argument(r, call, 0), *y = argument(r, call, 1);
    if (!x || !y)
        return nullptr;
    ssa_value *test = append_op(r, second_wins, SCALAR_BOOL, x, y);
    if (y->kind != SSA_CONSTANT || y->constant.real != y->constant.real)
        test = append_op(r, OP_AND, SCALAR_BOOL, test, append_op(r, OP_EQ, SCALAR_BOOL, y, y));
    return append_op(r, OP_SELECT, x->type, test, y, x);
}

static ssa_value *read_as_op(reader *r, gcall *call, enum op op)
{
    ssa_value *x = argument(r, call, 0), *y = argument(r, call, 1), *z = argument(r, call, 2);
    return x ? append_op(r, op, x->type, x, y, z) : nullptr;
}

/* GCC itself makes a product of pow(x, 2), with no regard to errno. */
static ssa_value *read_power(reader *r, gcall *call)
{
    tree exponent = gimple_call_arg(call, 1);
    if (TREE_CODE(exponent) != REAL_CST || !real_equal(TREE_REAL_CST_PTR(exponent), &dconst2))
        return read_function_call(r, call);
    ssa_value *x = argument(r, call, 0);
    return x ? append_op(r, OP_MUL, x->type, x, x) : nullptr;
}

/* For these powers GCC's own products and libgcc's loop are the same operations. */
static ssa_value *read_integer_power(reader *r, gcall *call)
{
    tree exponent = gimple_call_arg(call, 1);
    int64_t power = tree_fits_shwi_p(exponent) ? tree_to_shwi(exponent) : 0;
    ssa_value *x = argument(r, call, 0);
    if (!x || (power != 3 && power != 4))
        return read_function_call(r, call);
    ssa_value *square = append_op(r, OP_MUL, x->type, x, x);
    return append_op(r, OP_MUL, x->type, square, power == 3 ? x : square);
}

static ssa_value *read_allocation(reader *r, ssa_value *size, bool is_local)
{
    if (!size)
        return nullptr;
    ssa_value *memory = append(r, SSA_ALLOCATE, SCALAR_I64, size);
    memory->is_local = is_local;
    memory->place = read_user_place(memory->place);
    return memory;
}

static ssa_value *read_calloc(reader *r, gcall *call)
{
    ssa_value *count = argument(r, call, 0), *each = argument(r, call, 1);
    ssa_value *memory = read_allocation(r, append_op(r, OP_MUL, SCALAR_U64, count, each), false);
    if (memory)
        memory->is_zeroed = true;
    return memory;
}

/* Gives the destination, as memset and memcpy do. */
static ssa_value *read_block_operation(reader *r, gcall *call, ssa_kind kind)
{
    ssa_value *to = argument(r, call, 0), *from = argument(r, call, 1);
    ssa_value *size = argument(r, call, 2);
    if (!to || !from || !size)
        return nullptr;
    append(r, kind, SCALAR_U8, to, from, size)->may_overlap =
        gimple_call_builtin_p(call, BUILT_IN_MEMMOVE);
    return to;
}

static ssa_value *read_with_operand(reader *r, gcall *call, ssa_kind kind)
{
    ssa_value *operand = argument(r, call, 0);
    return operand ? append(r, kind, SCALAR_I64, operand) : nullptr;
}

static ssa_value *read_builtin(reader *r, gcall *call)
{
    switch (DECL_FUNCTION_CODE(gimple_call_fndecl(call))) {
    case BUILT_IN_COPYSIGN:
    case BUILT_IN_COPYSIGNF: return read_as_op(r, call, OP_COPYSIGN);
    case BUILT_IN_FMAX:
    case BUILT_IN_FMAXF: return read_extremum(r, call, OP_UNLE);
    case BUILT_IN_FMIN:
    case BUILT_IN_FMINF: return read_extremum(r, call, OP_UNGE);
    case BUILT_IN_POW:
    case BUILT_IN_POWF: return read_power(r, call);
    case BUILT_IN_POWI:
    case BUILT_IN_POWIF: return read_integer_power(r, call);
    case BUILT_IN_FMA:
    case BUILT_IN_FMAF:
        return TARGET_FMA ? read_as_op(r, call, OP_FMA) : read_function_call(r, call);
    case BUILT_IN_EXPECT:
    case BUILT_IN_EXPECT_WITH_PROBABILITY:
    case BUILT_IN_ASSUME_ALIGNED: return argument(r, call, 0);
    case BUILT_IN_PREFETCH: return make_integer(r, SCALAR_I32, 0);
    case BUILT_IN_MEMSET: return read_block_operation(r, call, SSA_FILL);
    case BUILT_IN_MEMCPY:
    case BUILT_IN_MEMMOVE: return read_block_operation(r, call, SSA_MOVE);
    case BUILT_IN_MALLOC: return read_allocation(r, argument(r, call, 0), false);
    case BUILT_IN_ALIGNED_ALLOC: return read_allocation(r, argument(r, call, 1), false);
    case BUILT_IN_CALLOC: return read_calloc(r, call);
    case BUILT_IN_ALLOCA:
    case BUILT_IN_ALLOCA_WITH_ALIGN:
    case BUILT_IN_ALLOCA_WITH_ALIGN_AND_MAX: return read_allocation(r, argument(r, call, 0), true);
    case BUILT_IN_FREE: return read_with_operand(r, call, SSA_FREE);
    case BUILT_IN_STACK_SAVE: return append(r, SSA_MARK, SCALAR_I64);
    case BUILT_IN_STACK_RESTORE: return read_with_operand(r, call, SSA_MARK);
    default: return read_function_call(r, call);
    }
}

/* A loop that GCC does not vectorise has one lane. */
static ssa_value *read_lane(reader *r, gcall *call, int number)
{
    enum scalar type;
    if (!gimple_call_lhs(call) || !read_type(TREE_TYPE(gimple_call_lhs(call)), &type))
        return make_integer(r, SCALAR_I32, 0);
    ssa_value *lane = append(r, SSA_COPY, type, make_integer(r, type, number));
    lane->is_simd_lane = true;
    return lane;
}

static ssa_value *read_internal(reader *r, gcall *call)
{
    switch (gimple_call_internal_fn(call)) {
    case IFN_SQRT: return read_as_op(r, call, OP_SQRT);
    case IFN_FMA: return read_as_op(r, call, OP_FMA);
    case IFN_COPYSIGN: return read_as_op(r, call, OP_COPYSIGN);
    case IFN_BUILTIN_EXPECT: return argument(r, call, 0);
    case IFN_GOMP_SIMD_LANE: return read_lane(r, call, 0);
    case IFN_GOMP_SIMD_VF: return read_lane(r, call, 1);
    default: return nullptr;
    }
}

static ssa_value *read_effect(reader *r, gcall *call)
{
    if (gimple_call_internal_p(call))
        return read_internal(r, call);
    if (gimple_call_builtin_p(call, BUILT_IN_NORMAL))
        return read_builtin(r, call);
    tree decl = gimple_call_fndecl(call);
    if (decl && DECL_IS_REPLACEABLE_OPERATOR(decl) && DECL_IS_OPERATOR_NEW_P(decl))
        return read_allocation(r, argument(r, call, 0), false);
    if (decl && DECL_IS_REPLACEABLE_OPERATOR(decl) && DECL_IS_OPERATOR_DELETE_P(decl))
        return read_with_operand(r, call, SSA_FREE);
    return read_function_call(r, call);
}

bool read_call(reader *r, gcall *call)
{
    tree result = gimple_call_lhs(call);
    if (result && TREE_CODE(result) != SSA_NAME)
        return false;
    ssa_value *value = read_effect(r, call);
    if (value && result)
        define_name(r, result, {value, nullptr});
    return value;
}
