/* Types, constants, SSA names and variables. */
#include "plugin/reader.h"

struct place read_place(location_t location)
{
    expanded_location where = expand_location(location);
    return {where.file, where.line, where.column, location};
}

bool read_type(tree type, enum scalar *scalar)
{
    if (SCALAR_FLOAT_TYPE_P(type)) {
        *scalar = TYPE_MODE(type) == SFmode ? SCALAR_F32 : SCALAR_F64;
        return TYPE_MODE(type) == SFmode || TYPE_MODE(type) == DFmode;
    }
    if (!INTEGRAL_TYPE_P(type) && !POINTER_TYPE_P(type))
        return false;
    int bits = TYPE_PRECISION(type);
    if (POINTER_TYPE_P(type)) {
        *scalar = SCALAR_I64;
        return bits == 64;
    }
    if (bits == 1) {
        *scalar = SCALAR_BOOL;
        return TYPE_UNSIGNED(type);
    }
    if (bits != 8 && bits != 16 && bits != 32 && bits != 64)
        return false;
    *scalar = scalar_integer(bits / 8, !TYPE_UNSIGNED(type));
    return true;
}

static ssa_value *make_value(reader *r, ssa_kind kind, enum scalar type, tree source)
{
    PUSH(r->arena, r->reading->values, source);
    PUSH(r->arena, r->reading->statements, r->statement);
    ssa_value *value = ssa_value_new(r->arena, r->reading->function, kind, type);
    value->can_pass = source != NULL_TREE;
    return value;
}

ssa_value *append(reader *r, ssa_kind kind, enum scalar type, ssa_value *a, ssa_value *b,
                  ssa_value *c)
{
    ssa_value *value = make_value(r, kind, type, NULL_TREE);
    ssa_value *operands[] = {a, b, c};
    for (ssa_value *operand : operands)
        if (operand)
            ssa_add_operand(r->arena, value, operand);
    value->block = r->block;
    if (kind != SSA_OP && kind != SSA_COPY && kind != SSA_PHI)
        value->place = read_place(r->location);
    PUSH(r->arena, r->block->values, value);
    return value;
}

ssa_value *append_op(reader *r, enum op op, enum scalar type, ssa_value *a, ssa_value *b,
                     ssa_value *c)
{
    int arity = op_arity(op);
    if (!a || (arity > 1 && !b) || (arity > 2 && !c))
        return nullptr;
    ssa_value *value = append(r, SSA_OP, type, a, b, c);
    value->op = op;
    return value;
}

ssa_value *make_integer(reader *r, enum scalar type, int64_t number)
{
    ssa_value *value = make_value(r, SSA_CONSTANT, type, NULL_TREE);
    value->constant.integer = number;
    return value;
}

ssa_value *widened_truth(ssa_value *value)
{
    while (value->type != SCALAR_BOOL &&
           (value->kind == SSA_COPY ||
            (ssa_is_op(value, OP_CONVERT) && !scalar_is_float(value->type))))
        value = value->operands.at[0];
    return value->type == SCALAR_BOOL ? value : nullptr;
}

ssa_value *append_convert(reader *r, enum scalar type, ssa_value *a)
{
    if (!a || a->type == type)
        return a;
    if (type == SCALAR_I64 && a->kind == SSA_CONSTANT && !scalar_is_float(a->type))
        return make_integer(r, type, a->constant.integer);
    if (type != SCALAR_BOOL)
        return append_op(r, OP_CONVERT, type, a);
    if (scalar_is_float(a->type))
        return nullptr;
    if (ssa_value *truth = widened_truth(a))
        return truth;
    /* GIMPLE's conversion to one bit truncates. */
    ssa_value *low_bit = append_op(r, OP_AND, a->type, a, make_integer(r, a->type, 1));
    return append_op(r, OP_NE, type, low_bit, make_integer(r, a->type, 0));
}

static ssa_value *read_real(reader *r, tree constant, enum scalar type)
{
    const REAL_VALUE_TYPE *real = TREE_REAL_CST_PTR(constant);
    if (REAL_VALUE_ISSIGNALING_NAN(*real))
        return nullptr;
    long words[2];
    real_to_target(words, real, DFmode);
    uint64_t bits = (uint64_t)(uint32_t)words[1] << 32 | (uint32_t)words[0];
    ssa_value *value = make_value(r, SSA_CONSTANT, type, NULL_TREE);
    memcpy(&value->constant.real, &bits, sizeof bits);
    return value;
}

/* GCC's own variables have a dot in their names, the library's two underscores, and the members of
 * a split struct a dollar. */
static const char *user_name(reader *r, tree identifier)
{
    if (!identifier || strchr(IDENTIFIER_POINTER(identifier), '.') ||
        !strncmp(IDENTIFIER_POINTER(identifier), "__", 2))
        return nullptr;
    char *name = arena_format(r->arena, "%s", IDENTIFIER_POINTER(identifier));
    for (char *dollar = name; (dollar = strchr(dollar, '$'));)
        *dollar = '.';
    return name;
}

ssa_value *read_object(reader *r, tree object)
{
    bool is_variable = VAR_P(object) || TREE_CODE(object) == PARM_DECL ||
                       TREE_CODE(object) == RESULT_DECL || TREE_CODE(object) == CONST_DECL;
    if ((!is_variable && TREE_CODE(object) != STRING_CST) ||
        (VAR_P(object) && DECL_HARD_REGISTER(object)))
        return nullptr;
    ssa_value *&value = r->objects.get_or_insert(object);
    if (value)
        return value;
    value = make_value(r, SSA_OBJECT, SCALAR_I64, build1(ADDR_EXPR, ptr_type_node, object));
    TREE_TYPE(r->reading->values.at[value->id]) = build_pointer_type(TREE_TYPE(object));
    value->is_pointer = true;
    if (is_variable) {
        value->name = user_name(r, DECL_NAME(object));
        value->is_local = auto_var_p(object) && TREE_CODE(object) != RESULT_DECL;
        value->is_parameter = TREE_CODE(object) == PARM_DECL;
        value->is_simd_lane = lookup_attribute("omp simd array", DECL_ATTRIBUTES(object));
        value->is_scalar = !TREE_THIS_VOLATILE(object) &&
                           read_type(TREE_TYPE(object), &value->held_type) &&
                           int_size_in_bytes(TREE_TYPE(object)) == scalar_bytes(value->held_type);
    }
    return value;
}

static const char *stem(reader *r, const char *name)
{
    return arena_format(r->arena, "%.*s", (int)strcspn(name, "."), name);
}

static void name_part(reader *r, ssa_value *value, tree name, tree_code part)
{
    tree type = TREE_TYPE(name);
    bool is_whole = part == SSA_NAME;
    r->reading->values.at[value->id] = is_whole ? name : build1(part, TREE_TYPE(type), name);
    value->can_pass = !SSA_NAME_OCCURS_IN_ABNORMAL_PHI(name);
    value->can_return = value->can_pass && is_whole;
    value->is_pointer = POINTER_TYPE_P(type);
    if (value->kind == SSA_OPAQUE) {
        value->label = user_name(r, SSA_NAME_IDENTIFIER(name)) ?: value->label;
        return;
    }
    if (flag_openmp && SSA_NAME_IDENTIFIER(name))
        value->label = library_share_label(IDENTIFIER_POINTER(SSA_NAME_IDENTIFIER(name)));
    value->name = user_name(r, SSA_NAME_IDENTIFIER(name));
    /* The pointer to a variable-length array `row` is `row.7`. */
    if (!value->name && value->kind == SSA_ALLOCATE && value->is_local && SSA_NAME_IDENTIFIER(name))
        value->name = stem(r, IDENTIFIER_POINTER(SSA_NAME_IDENTIFIER(name)));
    if (value->name && !is_whole)
        value->name =
            arena_format(r->arena, "%s.%s", value->name, part == REALPART_EXPR ? "re" : "im");
}

static void name_parts(reader *r, tree name, parts value)
{
    r->by_version[SSA_NAME_VERSION(name)] = value;
    name_part(r, value.real, name, value.imaginary ? REALPART_EXPR : SSA_NAME);
    if (value.imaginary)
        name_part(r, value.imaginary, name, IMAGPART_EXPR);
}

/* A value stands for one name only, so one that is older than this statement is copied. */
static ssa_value *own(reader *r, ssa_value *value)
{
    if (!value || (value->id >= r->first_of_statement && value->block && !value->can_pass))
        return value;
    return append(r, SSA_COPY, value->type, value);
}

void define_name(reader *r, tree name, parts value)
{
    ssa_value *real = own(r, value.real);
    real->can_pass = true;
    name_parts(r, name, {real, own(r, value.imaginary)});
}

static tree nth_parameter(tree function, unsigned position)
{
    tree parameter = DECL_ARGUMENTS(function);
    while (parameter && position--)
        parameter = DECL_CHAIN(parameter);
    return parameter;
}

/* A clone may be passed the members that it needs in place of the pointer to them. */
static void trace_parameter(reader *r, ssa_value *value, tree parameter)
{
    clone_info *clone = clone_info::get(cgraph_node::get(current_function_decl));
    ipa_param_adjustments *changes = clone ? clone->param_adjustments : nullptr;
    for (unsigned p = 0; changes && p < vec_safe_length(changes->m_adj_params); p++) {
        const ipa_adjusted_param &change = (*changes->m_adj_params)[p];
        tree whole = nth_parameter(DECL_ORIGIN(current_function_decl), change.base_index);
        if (change.op != IPA_PARAM_OP_SPLIT || !whole ||
            nth_parameter(current_function_decl, p) != parameter)
            continue;
        tree type = TREE_TYPE(whole);
        bool is_pointer = POINTER_TYPE_P(type);
        ssa_value *&source = r->objects.get_or_insert(whole);
        if (!source) {
            source = make_value(r, is_pointer ? SSA_INPUT : SSA_OBJECT, SCALAR_I64, NULL_TREE);
            source->name = user_name(r, DECL_NAME(whole));
        }
        ssa_add_operand(r->arena, value, source);
        value->field = read_member_name(r, is_pointer ? TREE_TYPE(type) : type, change.unit_offset);
    }
}

static parts read_name(reader *r, tree name)
{
    parts &known = r->by_version[SSA_NAME_VERSION(name)];
    bool is_complex = TREE_CODE(TREE_TYPE(name)) == COMPLEX_TYPE;
    enum scalar type;
    if (!read_type(is_complex ? TREE_TYPE(TREE_TYPE(name)) : TREE_TYPE(name), &type))
        return {};
    if (known.real || !SSA_NAME_IS_DEFAULT_DEF(name))
        return known;
    tree variable = SSA_NAME_VAR(name);
    ssa_kind kind = variable && !VAR_P(variable) ? SSA_INPUT : SSA_UNDEFINED;
    ssa_value *real = make_value(r, kind, type, NULL_TREE);
    name_parts(r, name, {real, is_complex ? make_value(r, kind, type, NULL_TREE) : nullptr});
    if (kind == SSA_INPUT && !real->name)
        trace_parameter(r, real, variable);
    return known;
}

parts read_parts(reader *r, tree operand)
{
    if (TREE_CODE(operand) == SSA_NAME)
        return read_name(r, operand);
    if (TREE_CODE(operand) != COMPLEX_CST)
        return {read_operand(r, operand), nullptr};
    parts both = {read_operand(r, TREE_REALPART(operand)), read_operand(r, TREE_IMAGPART(operand))};
    return both.imaginary ? both : parts{};
}

ssa_value *read_operand(reader *r, tree operand)
{
    enum scalar type;
    if (!read_type(TREE_TYPE(operand), &type))
        return nullptr;
    switch (TREE_CODE(operand)) {
    case SSA_NAME: return read_name(r, operand).real;
    case REAL_CST: return read_real(r, operand, type);
    case INTEGER_CST:
        return make_integer(r, type,
                            TYPE_UNSIGNED(TREE_TYPE(operand)) ? wi::to_wide(operand).to_uhwi()
                                                              : wi::to_wide(operand).to_shwi());
    case ADDR_EXPR:
        if (TREE_CODE(TREE_OPERAND(operand, 0)) == FUNCTION_DECL)
            return make_value(r, SSA_INPUT, type, operand);
        return read_address(r, TREE_OPERAND(operand, 0));
    /* The sizes and offsets in variable-length types come as small trees. */
    case NOP_EXPR: return append_convert(r, type, read_operand(r, TREE_OPERAND(operand, 0)));
    case MULT_EXPR: {
        ssa_value *left = read_operand(r, TREE_OPERAND(operand, 0));
        return append_op(r, OP_MUL, type, left, read_operand(r, TREE_OPERAND(operand, 1)));
    }
    default: return nullptr;
    }
}
