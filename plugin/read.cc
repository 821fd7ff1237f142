/* The function as a whole: its blocks, loops and PHIs, and the statements that stay opaque. */
#include "plugin/reader.h"

/* Clones and the bodies of OpenMP constructs go by the name of the function that they came from. */
static const char *read_function_name(struct arena *arena, tree decl)
{
    decl = DECL_ORIGIN(decl);
    while (DECL_ARTIFICIAL(decl) && DECL_CONTEXT(decl) &&
           TREE_CODE(DECL_CONTEXT(decl)) == FUNCTION_DECL)
        decl = DECL_ORIGIN(DECL_CONTEXT(decl));
    const char *name = lang_hooks.dwarf_name(decl, 1);
    for (const char *prefix : {"__builtin_", "_gfortran_"})
        if (name && !strncmp(name, prefix, strlen(prefix)))
            name += strlen(prefix);
    return name ? arena_format(arena, "%.*s", (int)strcspn(name, "."), name) : "";
}

static const char *describe_call(reader *r, gcall *call)
{
    tree decl = gimple_call_fndecl(call);
    if (gimple_call_internal_p(call))
        return arena_format(r->arena, "the operation '%s'",
                            internal_fn_name(gimple_call_internal_fn(call)));
    if (decl && DECL_NAME(decl))
        return arena_format(r->arena, "the call to '%s'", read_function_name(r->arena, decl));
    return "the call through a pointer";
}

static const char *describe(reader *r, gimple *statement)
{
    if (gcall *call = dyn_cast<gcall *>(statement))
        return describe_call(r, call);
    if (gimple_code(statement) == GIMPLE_ASM)
        return "the 'asm' statement";
    if (gimple_code(statement) == GIMPLE_SWITCH)
        return "the 'switch'";
    if (gimple_has_volatile_ops(statement))
        return "the volatile access";
    tree operand = gimple_num_ops(statement) ? gimple_op(statement, 0) : NULL_TREE;
    if (!operand)
        return "the jump";
    const char *type = print_generic_expr_to_str(TREE_TYPE(operand));
    const char *text = arena_format(r->arena, "the operation on '%s'", type);
    free(const_cast<char *>(type));
    return text;
}

struct mentions {
    reader *r;
    ssa_value *opaque;
};

static void mention(const mentions *m, ssa_value *value)
{
    if (value)
        ssa_add_operand(m->r->arena, m->opaque, value);
}

static tree collect_mention(tree *node, int *walk_subtrees, void *data)
{
    const mentions *m = static_cast<const mentions *>(data);
    *walk_subtrees = !TYPE_P(*node) && !DECL_P(*node);
    if (TREE_CODE(*node) == SSA_NAME) {
        parts used = m->r->by_version[SSA_NAME_VERSION(*node)];
        mention(m, used.real);
        mention(m, used.imaginary);
    } else if (DECL_P(*node))
        mention(m, read_object(m->r, *node));
    return NULL_TREE;
}

/* A name whose type has no transcription still has a value, so that its uses are known. */
static void define_unknown(reader *r, tree name, ssa_kind kind, ssa_value *first)
{
    bool is_complex = TREE_CODE(TREE_TYPE(name)) == COMPLEX_TYPE;
    enum scalar type = SCALAR_I64;
    bool has_type = read_type(is_complex ? TREE_TYPE(TREE_TYPE(name)) : TREE_TYPE(name), &type);
    if (!first)
        first = append(r, kind, type);
    first->type = type;
    ssa_value *second = is_complex && has_type ? append(r, kind, type) : nullptr;
    if (second)
        second->name = first->name;
    define_name(r, name, {first, second});
    if (!has_type)
        first->can_pass = first->can_return = false;
}

static bool only_releases(gimple *statement)
{
    tree decl = is_gimple_call(statement) ? gimple_call_fndecl(statement) : NULL_TREE;
    return decl && DECL_CXX_DESTRUCTOR_P(DECL_ORIGIN(decl)) &&
           gimple_call_num_args(statement) == 1 && DECL_ASSEMBLER_NAME_SET_P(decl) &&
           library_only_releases(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(decl)));
}

static void read_opaque(reader *r, gimple *statement)
{
    mentions m = {r, append(r, SSA_OPAQUE, SCALAR_I64)};
    m.opaque->name = loop_depth(gimple_bb(statement)->loop_father) ? describe(r, statement) : "it";
    m.opaque->is_thread_count = gimple_call_builtin_p(statement, BUILT_IN_OMP_GET_NUM_THREADS) ||
                                gimple_call_builtin_p(statement, BUILT_IN_OMP_GET_NUM_TEAMS);
    m.opaque->is_thread_number = gimple_call_builtin_p(statement, BUILT_IN_OMP_GET_THREAD_NUM) ||
                                 gimple_call_builtin_p(statement, BUILT_IN_OMP_GET_TEAM_NUM);
    tree callee = is_gimple_call(statement) ? gimple_call_fndecl(statement) : NULL_TREE;
    m.opaque->is_call = callee && DECL_NAME(callee) && !fndecl_built_in_p(callee);
    if (callee && DECL_NAME(callee) && gimple_call_lhs(statement))
        m.opaque->label = arena_format(r->arena, "%s()", read_function_name(r->arena, callee));
    m.opaque->is_unreachable = gimple_call_builtin_p(statement, BUILT_IN_UNREACHABLE);
    m.opaque->only_releases = only_releases(statement);
    for (unsigned o = 0; o < gimple_num_ops(statement); o++)
        walk_tree(gimple_op_ptr(statement, o), collect_mention, &m, nullptr);
    ssa_op_iter iterator;
    tree name;
    ssa_value *first = m.opaque;
    FOR_EACH_SSA_TREE_OPERAND (name, statement, iterator, SSA_OP_DEF) {
        ssa_value *result = first ? first : append(r, SSA_OPAQUE, SCALAR_I64);
        result->name = m.opaque->name;
        define_unknown(r, name, SSA_OPAQUE, result);
        first = nullptr;
    }
}

static bool read_branch(reader *r, gcond *branch)
{
    r->block->place = read_place(r->location);
    r->block->is_in_library = in_system_header_at(r->location);
    ssa_value *test = read_comparison(r, gimple_cond_code(branch), gimple_cond_lhs(branch),
                                      gimple_cond_rhs(branch));
    /* A branch is nobody's user, so a test made elsewhere is copied here. */
    if (test && test->id < r->first_of_statement)
        test = append(r, SSA_COPY, SCALAR_BOOL, test);
    r->block->condition = test;
    return test;
}

static bool read_statement(reader *r, gimple *statement)
{
    switch (gimple_code(statement)) {
    case GIMPLE_ASSIGN: return read_assign(r, as_a<gassign *>(statement));
    case GIMPLE_CALL: return read_call(r, as_a<gcall *>(statement));
    case GIMPLE_COND: return read_branch(r, as_a<gcond *>(statement));
    case GIMPLE_LABEL: return !FORCED_LABEL(gimple_label_label(as_a<glabel *>(statement)));
    case GIMPLE_SWITCH:
        if (chained_switch(gimple_bb(statement)))
            read_switch(r, as_a<gswitch *>(statement));
        return chained_switch(gimple_bb(statement));
    case GIMPLE_NOP:
    case GIMPLE_PREDICT: return true;
    default: return false;
    }
}

static void begin_statement(reader *r, location_t location)
{
    r->first_of_statement = r->reading->function->values.count;
    if (LOCATION_LOCUS(location) != UNKNOWN_LOCATION)
        r->location = location;
}

static void read_block(reader *r, basic_block bb)
{
    if (bb->index == ENTRY_BLOCK)
        return;
    for (gphi_iterator at = gsi_start_nonvirtual_phis(bb); !gsi_end_p(at);
         gsi_next_nonvirtual_phi(&at)) {
        begin_statement(r, UNKNOWN_LOCATION);
        define_unknown(r, gimple_phi_result(at.phi()), SSA_PHI, nullptr);
    }
    for (gimple_stmt_iterator at = gsi_start_bb(bb); !gsi_end_p(at); gsi_next(&at)) {
        if (is_gimple_debug(gsi_stmt(at)))
            continue;
        r->statement = gsi_stmt(at);
        begin_statement(r, gimple_location(gsi_stmt(at)));
        if (!read_statement(r, gsi_stmt(at)))
            read_opaque(r, gsi_stmt(at));
    }
}

/* The block that an edge leaves from, which for a switch is one of its chain; or null. */
static ssa_block *source_of(reader *r, edge e, ssa_block **by_index)
{
    ssa_block *first = by_index[e->src->index];
    gswitch *choice = first ? chained_switch(e->src) : nullptr;
    int place = 0;
    while (choice && place + 2 < (int)EDGE_COUNT(e->src->succs) && switch_edge(choice, place) != e)
        place++;
    return first ? r->reading->function->blocks.at[first->id + place] : nullptr;
}

static void link_chain(reader *r, gswitch *choice, ssa_block **by_index)
{
    int last = (int)EDGE_COUNT(gimple_bb(choice)->succs) - 2;
    ssa_block **chain = r->reading->function->blocks.at + r->block->id;
    for (int place = 0; place <= last; place++) {
        PUSH(r->arena, chain[place]->successors, by_index[switch_edge(choice, place)->dest->index]);
        PUSH(r->arena, chain[place]->successors,
             place < last ? chain[place + 1]
                          : by_index[switch_edge(choice, place + 1)->dest->index]);
        if (place)
            PUSH(r->arena, chain[place]->predecessors, chain[place - 1]);
    }
}

/* Whether its only other way out is by an exception from `new`, which nothing catches. */
static bool is_failed_allocation(reader *r, basic_block bb)
{
    ssa_values values = r->block->values;
    int landing_pad = values.count && !gsi_end_p(gsi_last_bb(bb))
                          ? lookup_stmt_eh_lp(gsi_stmt(gsi_last_bb(bb)))
                          : 0;
    if (landing_pad <= 0 || values.at[values.count - 1]->kind != SSA_ALLOCATE ||
        EDGE_COUNT(bb->succs) != 2)
        return false;
    for (eh_region region = get_eh_region_from_lp_number(landing_pad); region;
         region = region->outer)
        if (region->type != ERT_CLEANUP)
            return false;
    return true;
}

static void link_block(reader *r, basic_block bb, ssa_block **by_index)
{
    edge e;
    edge_iterator iterator;
    FOR_EACH_EDGE (e, iterator, bb->preds)
        if (ssa_block *source = source_of(r, e, by_index))
            PUSH(r->arena, r->block->predecessors, source);
    if (gswitch *choice = chained_switch(bb))
        return link_chain(r, choice, by_index);
    bool is_plain = r->block->condition || EDGE_COUNT(bb->succs) <= 1;
    FOR_EACH_EDGE (e, iterator, bb->succs) {
        is_plain &= !(e->flags & EDGE_COMPLEX);
        if (e->dest->index == EXIT_BLOCK)
            r->block->returns = true;
        else
            PUSH(r->arena, r->block->successors, by_index[e->dest->index]);
    }
    if (r->block->condition && (EDGE_SUCC(bb, 0)->flags & EDGE_FALSE_VALUE))
        std::swap(r->block->successors.at[0], r->block->successors.at[1]);
    if (!is_plain && !is_failed_allocation(r, bb))
        append(r, SSA_OPAQUE, SCALAR_I64)->name = "the call that may throw";
}

/* What an argument needs, such as the address of an element, is computed where it comes from. */
static void read_phi_argument(reader *r, parts phi, tree argument)
{
    parts value = read_parts(r, argument);
    if (!value.real && TREE_CODE(argument) == SSA_NAME)
        value = r->by_version[SSA_NAME_VERSION(argument)];
    if (!value.real) {
        mentions m = {r, append(r, SSA_OPAQUE, phi.real->type)};
        m.opaque->name = "a value of this type";
        walk_tree(&argument, collect_mention, &m, nullptr);
        value = {m.opaque, m.opaque};
    }
    ssa_add_operand(r->arena, phi.real, value.real);
    if (phi.imaginary)
        ssa_add_operand(r->arena, phi.imaginary, value.imaginary);
}

static void read_phi_arguments(reader *r, basic_block bb, ssa_block **by_index)
{
    if (bb->index == ENTRY_BLOCK)
        return;
    for (gphi_iterator at = gsi_start_nonvirtual_phis(bb); !gsi_end_p(at);
         gsi_next_nonvirtual_phi(&at))
        for (unsigned p = 0; p < EDGE_COUNT(bb->preds); p++)
            if ((r->block = source_of(r, EDGE_PRED(bb, p), by_index)))
                read_phi_argument(r, r->by_version[SSA_NAME_VERSION(gimple_phi_result(at.phi()))],
                                  gimple_phi_arg_def(at.phi(), p));
}

static ssa_loop *read_loop(reader *r, class loop *loop, ssa_loop **by_number)
{
    if (by_number[loop->num])
        return by_number[loop->num];
    ssa_loop *read = by_number[loop->num] = NEW(r->arena, ssa_loop);
    read->parent = loop_outer(loop) ? read_loop(r, loop_outer(loop), by_number) : nullptr;
    read->depth = (int)loop_depth(loop);
    read->id = r->reading->function->loops.count;
    read->may_reassociate = loop->simduid != NULL_TREE;
    PUSH(r->arena, r->reading->function->loops, read);
    return read;
}

/* Where the user called the library function that this was inlined from. */
struct place read_user_place(struct place place)
{
    location_t location = (location_t)place.handle;
    tree block = LOCATION_BLOCK(location);
    for (; in_system_header_at(location) && block && TREE_CODE(block) == BLOCK;
         block = BLOCK_SUPERCONTEXT(block))
        if (inlined_function_outer_scope_p(block))
            location = BLOCK_SOURCE_LOCATION(block);
    if (location == place.handle || in_system_header_at(location))
        return place;
    return read_place(block && TREE_CODE(block) == BLOCK ? set_block(location, block) : location);
}

/* The place of the test, or of the `for` if the jump into the loop has kept that. */
static void place_loop(ssa_block *block, basic_block bb)
{
    ssa_loop *loop = block->loop;
    bool leaves = false;
    FOR_EACH (successor, block->successors)
        leaves |= !ssa_loop_holds(loop, (*successor)->loop);
    if (!loop->header || loop->place.line || !leaves)
        return;
    loop->place = block->place;
    edge e;
    edge_iterator iterator;
    FOR_EACH_EDGE (e, iterator, bb->loop_father->header->preds) {
        struct place jump = read_place(e->goto_locus);
        if (jump.line == loop->place.line && jump.column < loop->place.column)
            loop->place = jump;
    }
    loop->user_place = read_user_place(loop->place);
}

static ssa_block **make_blocks(reader *r, function *fun)
{
    int *order = NEW_ARRAY(r->arena, int, n_basic_blocks_for_fn(fun));
    int count = pre_and_rev_post_order_compute_fn(fun, nullptr, order, true);
    ssa_block **by_index = NEW_ARRAY(r->arena, ssa_block *, last_basic_block_for_fn(fun));
    ssa_loop **by_number = NEW_ARRAY(r->arena, ssa_loop *, number_of_loops(fun));
    for (int b = 0; b < count; b++) {
        if (order[b] == EXIT_BLOCK)
            continue;
        basic_block bb = BASIC_BLOCK_FOR_FN(fun, order[b]);
        ssa_block *block = by_index[bb->index] = NEW(r->arena, ssa_block);
        block->loop = read_loop(r, bb->loop_father, by_number);
        if (block->loop->parent && bb == bb->loop_father->header)
            block->loop->header = block;
        for (int links = chained_switch(bb) ? (int)EDGE_COUNT(bb->succs) - 1 : 1; links > 0;
             links--) {
            block->id = r->reading->blocks.count;
            PUSH(r->arena, r->reading->blocks, bb);
            PUSH(r->arena, r->reading->function->blocks, block);
            block = links > 1 ? CLONE(r->arena, ssa_block, block) : block;
            block->is_link = block != by_index[bb->index];
        }
    }
    return by_index;
}

static bool is_fortran(tree decl)
{
    const_tree unit = get_ultimate_context(decl);
    const char *language = unit && TREE_CODE(unit) == TRANSLATION_UNIT_DECL
                               ? TRANSLATION_UNIT_LANGUAGE(unit)
                               : lang_hooks.name;
    return language && strstr(language, "Fortran");
}

static struct permissions read_permissions()
{
    struct permissions allowed = {};
    allowed.contract = flag_fp_contract_mode == FP_CONTRACT_FAST && TARGET_FMA;
    allowed.reassociate = flag_associative_math;
    allowed.reciprocal = flag_reciprocal_math;
    allowed.finite = flag_finite_math_only && !flag_signed_zeros;
    allowed.speculate = !flag_trapping_math;
    return allowed;
}

static tree member_address(tree whole, const ssa_value *member)
{
    enum scalar held = member->held_type;
    tree type = held == SCALAR_I64 && member->holds_pointer ? ptr_type_node
                : scalar_is_float(held) ? (held == SCALAR_F32 ? float_type_node : double_type_node)
                                        : build_nonstandard_integer_type(8 * scalar_bytes(held),
                                                                         !scalar_is_signed(held));
    tree anything = build_pointer_type_for_mode(char_type_node, ptr_mode, true);
    tree place = build2(MEM_REF, build_aligned_type(type, BITS_PER_UNIT), whole,
                        build_int_cst(anything, member->constant.integer));
    return build1(ADDR_EXPR, build_pointer_type(type), place);
}

static void promote_locals(reader *r)
{
    ssa_function *read = r->reading->function;
    ssa_restore_steps(r->arena, read);
    ssa_promote_locals(r->arena, read);
    ssa_prune_branches(r->arena, read);
    while (r->reading->values.count < read->values.count)
        PUSH(r->arena, r->reading->values, NULL_TREE);
    tree *trees = r->reading->values.at;
    FOR_EACH (value, read->values)
        if ((*value)->whole)
            trees[(*value)->id] = member_address(trees[(*value)->whole->id], *value);
    FOR_EACH (value, read->values)
        if ((*value)->home)
            trees[(*value)->id] = TREE_OPERAND(trees[(*value)->home->id], 0);
    while (r->reading->blocks.count < read->blocks.count)
        PUSH(r->arena, r->reading->blocks, nullptr);
}

struct reading *read_function(struct arena *arena, function *fun)
{
    if (number_of_loops(fun) < 2)
        return nullptr;
    reader r;
    r.arena = arena;
    r.statement = nullptr;
    r.reading = NEW(arena, reading);
    r.location = DECL_SOURCE_LOCATION(fun->decl);
    r.by_version = NEW_ARRAY(arena, parts, vec_safe_length(SSANAMES(fun)));
    ssa_function *read = r.reading->function = NEW(arena, ssa_function);
    read->name = read_function_name(arena, fun->decl);
    read->is_fortran = is_fortran(fun->decl);
    read->permissions = read_permissions();
    ssa_block **by_index = make_blocks(&r, fun);
    FOR_EACH (block, read->blocks) {
        basic_block bb = r.reading->blocks.at[(*block)->id];
        r.block = *block;
        if (!r.block->is_link) {
            read_block(&r, bb);
            link_block(&r, bb, by_index);
        }
        place_loop(*block, bb);
    }
    FOR_EACH (block, read->blocks)
        if (!(*block)->is_link)
            read_phi_arguments(&r, r.reading->blocks.at[(*block)->id], by_index);
    promote_locals(&r);
    return r.reading;
}
