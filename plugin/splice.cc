/* Puts a call to its kernel in front of each region.  The region stays, as the fallback:

       if (gate && the processor has the instructions && kernel(arguments, cells))
           results = cells;
       else
           the region;                                                                          */
#include "plugin/write.h"

#include "plugin/read.h"

/* The test of each feature in a `target` attribute, as __builtin_cpu_supports makes it. */
static tree write_supports(emitter *e, const char *features)
{
    static tree cpu_supports;
    for (unsigned code = 0; !cpu_supports; code++) {
        tree builtin = targetm.builtin_decl(code, true);
        if (builtin && id_equal(DECL_NAME(builtin), "__builtin_cpu_supports"))
            cpu_supports = builtin;
    }
    size_t length = strcspn(features, ",");
    char feature[32];
    snprintf(feature, sizeof feature, "%.*s", (int)length, features);
    tree name = build_string_literal(length + 1, feature);
    tree bit = targetm.fold_builtin(cpu_supports, 1, &name, false);
    gimple_stmt_iterator last = gsi_last_bb(e->block);
    tree supported = force_gimple_operand_gsi(
        &last, fold_build2(NE_EXPR, boolean_type_node, bit, build_zero_cst(TREE_TYPE(bit))), true,
        NULL_TREE, false, GSI_CONTINUE_LINKING);
    if (!features[length])
        return supported;
    return emit_op(e, BIT_AND_EXPR, boolean_type_node, supported,
                   write_supports(e, features + length + 1));
}

static tree write_argument(emitter *e, tree value, enum scalar type)
{
    if (TREE_CODE(value) == ADDR_EXPR)
        mark_addressable(TREE_OPERAND(value, 0));
    tree result = make_ssa_name(TYPE_MAIN_VARIANT(TREE_TYPE(value)));
    emit_statement(e, gimple_build_assign(result, unshare_expr(value)));
    return write_conversion(e, type_for(type, 1), result);
}

/* Tells GCC that the kernel keeps no address, or the fallback would lose what GCC knows of its
   pointers.  One that comes back as a result is kept. */
static tree call_type(tree function, const struct site *site)
{
    tree type = TREE_TYPE(function);
    FOR_EACH (result, site->results)
        if (!scalar_is_float(result->type) && scalar_bytes(result->type) == 8)
            return type;
    auto_vec<char> spec;
    spec.safe_push('.');
    spec.safe_push(' ');
    for (tree p = DECL_ARGUMENTS(function); p; p = DECL_CHAIN(p)) {
        spec.safe_push(POINTER_TYPE_P(TREE_TYPE(p)) || bytes_of(TREE_TYPE(p)) == 8 ? 'w' : '.');
        spec.safe_push(' ');
    }
    tree text = build_tree_list(NULL_TREE, build_string(spec.length(), spec.address()));
    return build_type_attribute_variant(type,
                                        tree_cons(get_identifier("fn spec"), text, NULL_TREE));
}

/* A rewrite, as it goes into the function. */
struct insertion {
    const struct rewrite *rewrite;
    tree functions[MAX_TARGETS], stop;
    basic_block entry, exit;       /* on those edges */
    basic_block fallback, success; /* where the two ways part */
    tree stopwatch;
};

/* The last kernel, unless the processor supports an earlier one. */
static tree write_choice(emitter *e, const insertion *at)
{
    const struct rewrite *rewrite = at->rewrite;
    tree chosen = build_fold_addr_expr(at->functions[rewrite->kernel_count - 1]);
    for (int k = rewrite->kernel_count - 2; k >= 0; k--)
        chosen = emit_op(e, COND_EXPR, TREE_TYPE(chosen),
                         write_supports(e, rewrite->kernel[k]->target->attribute),
                         build_fold_addr_expr(at->functions[k]), chosen);
    return chosen;
}

static tree new_words(int count)
{
    return create_tmp_var(build_array_type_nelts(type_for(SCALAR_I64, 1), count));
}

/* Where this way and that of the name's own definition meet, GCC will put a PHI. */
static void redefine(emitter *e, tree name, tree value)
{
    gassign *definition = gimple_build_assign(make_ssa_name(TREE_TYPE(name)), value);
    tree placeholder = gimple_assign_lhs(definition);
    emit_statement(e, definition);
    create_new_def_for(name, definition, gimple_assign_lhs_ptr(definition));
    SSA_NAME_DEF_STMT(placeholder) = NULL;
    release_ssa_name(placeholder);
}

static void write_results(emitter *e, const struct reading *reading, const struct site *site,
                          tree cells)
{
    tree anything = build_pointer_type_for_mode(char_type_node, ptr_mode, true);
    for (int r = 0; r < site->results.count; r++) {
        tree old_name = reading->values.at[site->results.at[r].value];
        enum scalar type = site->results.at[r].type;
        tree cell =
            build2(MEM_REF, type_for(type == SCALAR_BOOL ? SCALAR_U8 : type, 1),
                   build_fold_addr_expr(cells), build_int_cst(anything, r * RESULT_CELL_BYTES));
        tree value = write_conversion(e, TREE_TYPE(old_name), emit_value(e, cell));
        redefine(e, old_name, value);
    }
}

/* An edge of the reading gets a block on it, where the region before lands and the region after
   departs. */
struct junction {
    struct site_edge place;
    basic_block block;
};

static basic_block junction_at(const struct reading *reading, vec<junction> *junctions,
                               struct site_edge place)
{
    for (const junction &known : *junctions)
        if (known.place.from == place.from && known.place.to == place.to)
            return known.block;
    edge link = find_edge(reading->blocks.at[place.from], reading->blocks.at[place.to]);
    junctions->safe_push({place, split_edge(link)});
    return junctions->last().block;
}

static location_t location_of(const struct rewrite *rewrite)
{
    return (location_t)rewrite->place.handle;
}

static bool is_unused(const struct rewrite *rewrite, int argument)
{
    return rewrite->is_unused && rewrite->is_unused[argument];
}

/* Returns whether the kernel ran. */
static tree write_kernel_call(emitter *e, const insertion *at, vec<tree> *arguments, tree cells)
{
    for (tree extra : {cells, at->stopwatch})
        if (extra)
            arguments->safe_push(write_address(e, extra));
    gcall *call = gimple_build_call_vec(at->functions[0], *arguments);
    gimple_call_set_fn(call, write_choice(e, at));
    if (!at->stopwatch)
        gimple_call_set_fntype(call, call_type(at->functions[0], at->rewrite->site));
    return emit_call(e, call, boolean_type_node);
}

/* The fallback keeps its counts, so GCC compiles it as it would have, and puts the cost of the
   call on the kernel's side. */
static void splice(const struct reading *reading, insertion *at)
{
    const struct rewrite *rewrite = at->rewrite;
    const struct site *site = rewrite->site;
    basic_block fallback = at->fallback = split_edge(single_succ_edge(at->entry));
    profile_count entered = at->entry->count, left = at->exit->count;
    remove_edge(single_succ_edge(at->entry));
    emitter e = {at->entry, location_of(rewrite), fallback};
    profile_probability usually = profile_probability::likely();
    if (at->stopwatch)
        emit_statement(&e, gimple_build_assign(at->stopwatch,
                                               build_constructor(TREE_TYPE(at->stopwatch), NULL)));

    auto_vec<tree> arguments;
    for (int a = 0; a < site->arguments.count; a++) {
        struct site_value argument = site->arguments.at[a];
        arguments.safe_push(
            is_unused(rewrite, a)
                ? build_zero_cst(type_for(argument.type, 1))
                : write_argument(&e, reading->values.at[argument.value], argument.type));
    }
    if (rewrite->gate)
        emit_branch(&e, write_gate(&e, rewrite->gate, arguments), false, fallback, usually);
    if (const char *least = rewrite->kernel[rewrite->kernel_count - 1]->target->attribute)
        emit_branch(&e, write_supports(&e, least), false, fallback, usually.invert());
    tree cells = site->results.count ? new_words(site->results.count) : NULL_TREE;
    emit_branch(&e, write_kernel_call(&e, at, &arguments, cells), false, fallback, usually);
    at->success = e.block;
    write_results(&e, reading, site, cells);
    emit_jump(&e, at->exit);
    fallback->count = entered;
    at->exit->count = left;
}

/* These two are the calls that the languages let a compiler leave out. */
static bool is_allocation(gimple *statement)
{
    if (gimple_call_builtin_p(statement, BUILT_IN_MALLOC) ||
        gimple_call_builtin_p(statement, BUILT_IN_CALLOC) ||
        gimple_call_builtin_p(statement, BUILT_IN_ALIGNED_ALLOC))
        return true;
    gcall *call = dyn_cast<gcall *>(statement);
    return call && gimple_call_from_new_or_delete(call) && gimple_call_fndecl(call) &&
           DECL_IS_REPLACEABLE_OPERATOR_NEW_P(gimple_call_fndecl(call)) && !stmt_ends_bb_p(call);
}

static bool is_release(gimple *statement)
{
    gcall *call = dyn_cast<gcall *>(statement);
    return call && (gimple_call_builtin_p(call, BUILT_IN_FREE) ||
                    (gimple_call_from_new_or_delete(call) && gimple_call_operator_delete_p(call)));
}

/* Memory that only the fallback touches is allocated there; after the kernel, null is freed. */
static void leave_to_fallback(tree pointer, const insertion *at)
{
    if (TREE_CODE(pointer) != SSA_NAME || name_registered_for_update_p(pointer))
        return;
    gimple *allocation = SSA_NAME_DEF_STMT(pointer);
    if (!is_allocation(allocation) || gimple_bb(allocation)->loop_father != at->entry->loop_father)
        return;
    use_operand_p use;
    imm_use_iterator uses;
    FOR_EACH_IMM_USE_FAST (use, uses, pointer) {
        gimple *user = USE_STMT(use);
        basic_block way = is_release(user) ? at->exit : at->fallback;
        if (!is_gimple_debug(user) && !dominated_by_p(CDI_DOMINATORS, gimple_bb(user), way))
            return;
    }
    gimple_stmt_iterator from = gsi_for_stmt(allocation), to = gsi_after_labels(at->fallback);
    gsi_remove(&from, false);
    gsi_insert_before(&to, allocation, GSI_SAME_STMT);
    reset_flow_sensitive_info(pointer); /* it may say that it is never null */
    emitter e = {at->success, location_of(at->rewrite)};
    redefine(&e, pointer, build_zero_cst(TREE_TYPE(pointer)));
}

static void stop_stopwatch(insertion *at)
{
    emitter e = {at->exit, location_of(at->rewrite)};
    at->stopwatch = new_words(STOPWATCH_WORDS);
    emit_call(&e, gimple_build_call(at->stop, 1, write_address(&e, at->stopwatch)), NULL_TREE);
}

static insertion write_kernels(struct arena *arena, const struct reading *reading,
                               const struct rewrite *rewrite)
{
    insertion at = {};
    at.rewrite = rewrite;
    location_t location = LOCATION_LOCUS(location_of(rewrite));
    for (int k = 0; k < rewrite->kernel_count; k++) {
        at.functions[k] = write_kernel(arena, rewrite->kernel[k], reading, location);
        limit_stack(at.functions[k], rewrite->record, rewrite->kernel[k]->target->name);
    }
    if (rewrite->stop) {
        at.stop = write_kernel(arena, rewrite->stop, reading, location);
        write_kernel(arena, rewrite->at_exit, reading, location);
    }
    return at;
}

/* A variable that lived in a region has no value to show after its kernel. */
static void reset_lost_debug_values()
{
    basic_block block;
    FOR_EACH_BB_FN (block, cfun)
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
            gimple *statement = gsi_stmt(at);
            if (!gimple_debug_bind_p(statement))
                continue;
            bool is_lost = false;
            tree name;
            ssa_op_iter uses;
            FOR_EACH_SSA_TREE_OPERAND (name, statement, uses, SSA_OP_USE) {
                basic_block home = gimple_bb(SSA_NAME_DEF_STMT(name));
                is_lost |= home && !dominated_by_p(CDI_DOMINATORS, block, home);
            }
            if (is_lost) {
                gimple_debug_bind_reset_value(statement);
                update_stmt(statement);
            }
        }
}

void splice_rewrites(struct arena *arena, const struct reading *reading, struct rewrites rewrites)
{
    /* Kernels first: GCC can have only one function's SSA form under repair. */
    auto_vec<insertion> insertions;
    FOR_EACH (rewrite, rewrites)
        insertions.safe_push(write_kernels(arena, reading, rewrite));
    free_dominance_info(CDI_DOMINATORS);
    auto_vec<junction> junctions;
    for (insertion &at : insertions) {
        at.exit = junction_at(reading, &junctions, at.rewrite->site->exit);
        at.entry = junction_at(reading, &junctions, at.rewrite->site->entry);
        if (at.stop)
            stop_stopwatch(&at);
    }
    for (insertion &at : insertions)
        splice(reading, &at);
    for (const insertion &at : insertions)
        FOR_EACH (fill, at.rewrite->needless_fills)
            leave_fill_to_fallback(reading, fill, at.fallback, location_of(at.rewrite));
    calculate_dominance_info(CDI_DOMINATORS);
    for (const insertion &at : insertions)
        for (int a = at.rewrite->site->arguments.count - 1; a >= 0; a--)
            if (is_unused(at.rewrite, a))
                leave_to_fallback(reading->values.at[at.rewrite->site->arguments.at[a].value], &at);
    for (const insertion &at : insertions)
        protect_fallback(at.fallback);
    loops_state_set(LOOPS_NEED_FIXUP);
    mark_virtual_operands_for_renaming(cfun);
    update_ssa(TODO_update_ssa);
    reset_lost_debug_values();
}
