#include "plugin/emit.h"

tree type_for(enum scalar type, int lanes)
{
    tree element;
    if (scalar_is_float(type))
        element = type == SCALAR_F32 ? float_type_node : double_type_node;
    else if (type == SCALAR_BOOL && lanes == 1)
        element = boolean_type_node;
    else
        element = build_nonstandard_integer_type(8 * scalar_bytes(type), !scalar_is_signed(type));
    return with_lanes(element, lanes);
}

tree element_of(tree type)
{
    return VECTOR_TYPE_P(type) ? TREE_TYPE(type) : type;
}

tree with_lanes(tree type, int lanes)
{
    return lanes == 1 ? element_of(type) : build_vector_type(element_of(type), lanes);
}

int lanes_of(tree type)
{
    return VECTOR_TYPE_P(type) ? TYPE_VECTOR_SUBPARTS(type).to_constant() : 1;
}

int bytes_of(tree type)
{
    return int_size_in_bytes(type);
}

bool is_native_vector(tree type)
{
    return VECTOR_MODE_P(TYPE_MODE(type)) && bytes_of(type) >= 16;
}

void emit_statement(emitter *e, gimple *statement)
{
    gimple_set_location(statement, e->location);
    silence_warnings(statement);
    gimple_stmt_iterator last = gsi_last_bb(e->block);
    gsi_insert_after(&last, statement, GSI_NEW_STMT);
}

tree emit_value(emitter *e, tree expression)
{
    if (CONSTANT_CLASS_P(expression) || TREE_CODE(expression) == SSA_NAME)
        return expression;
    tree result = make_ssa_name(TYPE_MAIN_VARIANT(TREE_TYPE(expression)));
    emit_statement(e, gimple_build_assign(result, expression));
    return result;
}

tree emit_op(emitter *e, tree_code code, tree type, tree a, tree b, tree c)
{
    tree result = make_ssa_name(type);
    emit_statement(e, gimple_build_assign(result, code, a, b, c));
    return result;
}

tree emit_view(emitter *e, tree type, tree x)
{
    if (useless_type_conversion_p(type, TREE_TYPE(x)))
        return x;
    return emit_value(e, build1(VIEW_CONVERT_EXPR, type, x));
}

tree emit_lanes(emitter *e, tree x, int first, int lanes)
{
    if (lanes == lanes_of(TREE_TYPE(x)))
        return x;
    int bits = 8 * bytes_of(element_of(TREE_TYPE(x)));
    return emit_value(e, fold_build3(BIT_FIELD_REF, with_lanes(TREE_TYPE(x), lanes), x,
                                     bitsize_int(lanes * bits), bitsize_int(first * bits)));
}

tree emit_half(emitter *e, tree x, int half)
{
    if (!x)
        return NULL_TREE;
    int lanes = lanes_of(TREE_TYPE(x)) / 2;
    return emit_lanes(e, x, half * lanes, lanes);
}

tree emit_joined(emitter *e, tree low, tree high)
{
    tree type = with_lanes(TREE_TYPE(low), 2 * lanes_of(TREE_TYPE(low)));
    return emit_value(e, build_constructor_va(type, 2, NULL_TREE, low, NULL_TREE, high));
}

tree emit_shuffle(emitter *e, tree x, tree y, const int *selector)
{
    tree type = TREE_TYPE(x);
    int lanes = lanes_of(type);
    tree index = build_nonstandard_integer_type(8 * bytes_of(element_of(type)), true);
    tree_vector_builder indices(with_lanes(index, lanes), lanes, 1);
    for (int lane = 0; lane < lanes; lane++)
        indices.quick_push(build_int_cst(index, selector[lane]));
    return emit_op(e, VEC_PERM_EXPR, type, x, y, indices.build());
}

tree emit_call(emitter *e, gcall *call, tree type)
{
    tree result = type ? make_ssa_name(type) : NULL_TREE;
    if (result)
        gimple_call_set_lhs(call, result);
    gimple_call_set_nothrow(call, true);
    emit_statement(e, call);
    return result;
}

static tree string_constant(const char *text)
{
    return build_string(strlen(text) + 1, text);
}

static tree constrained(const char *constraint, tree value)
{
    return build_tree_list(build_tree_list(NULL_TREE, string_constant(constraint)), value);
}

gasm *emit_asm(emitter *e, const char *text, asm_operand result,
               std::initializer_list<asm_operand> inputs,
               std::initializer_list<const char *> clobbers)
{
    vec<tree, va_gc> *outs = NULL, *ins = NULL, *clobbered = NULL;
    tree name = result.value ? make_ssa_name(result.value) : NULL_TREE;
    if (name)
        vec_safe_push(outs, constrained(result.constraint, name));
    for (const asm_operand &input : inputs)
        vec_safe_push(ins, constrained(input.constraint, input.value));
    for (const char *clobber : clobbers)
        vec_safe_push(clobbered, build_tree_list(NULL_TREE, string_constant(clobber)));
    gasm *statement = gimple_build_asm_vec(text, ins, outs, clobbered, NULL);
    gimple_asm_set_volatile(statement, clobbers.size() > 0);
    if (name)
        SSA_NAME_DEF_STMT(name) = statement;
    emit_statement(e, statement);
    return statement;
}

tree asm_result(const gasm *statement)
{
    return TREE_VALUE(gimple_asm_output_op(statement, 0));
}

basic_block new_block_after(basic_block before)
{
    basic_block block = create_empty_bb(before);
    block->count = profile_count::zero().guessed_local();
    add_bb_to_loop(block, before->loop_father);
    return block;
}

static void connect(basic_block from, basic_block to, int flags, profile_probability probability)
{
    edge link = make_edge(from, to, flags);
    link->probability = probability;
    to->count = EDGE_COUNT(to->preds) == 1 ? link->count() : to->count + link->count();
}

void emit_jump(emitter *e, basic_block target)
{
    if (e->block)
        connect(e->block, target, EDGE_FALLTHRU, profile_probability::always());
    e->block = NULL;
}

void emit_branch(emitter *e, tree condition, bool when, basic_block target,
                 profile_probability probability)
{
    emit_statement(e, gimple_build_cond(when ? NE_EXPR : EQ_EXPR, condition,
                                        build_zero_cst(TREE_TYPE(condition)), NULL, NULL));
    basic_block next = new_block_after(e->block);
    connect(e->block, target, EDGE_TRUE_VALUE, probability);
    connect(e->block, next, EDGE_FALSE_VALUE, probability.invert());
    e->block = next;
}
