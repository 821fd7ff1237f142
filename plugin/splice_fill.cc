/* Moves the zeroing of an array to the fallback of the one region that uses it. */
#include "plugin/write.h"

#include "plugin/read.h"

static void remove_store(gimple *store)
{
    if (!gimple_bb(store))
        return;
    gimple_stmt_iterator at = gsi_for_stmt(store);
    unlink_stmt_vdef(store);
    if (is_gimple_call(store) && gimple_call_lhs(store))
        gsi_replace(&at, gimple_build_assign(gimple_call_lhs(store), gimple_call_arg(store, 0)),
                    false);
    else {
        gsi_remove(&at, true);
        release_defs(store);
    }
}

static gimple_seq assign_both(tree pointer, tree address, tree size, tree bytes)
{
    gimple_seq both = NULL;
    gimple_seq_add_stmt(&both, gimple_build_assign(pointer, NOP_EXPR, address));
    gimple_seq_add_stmt(&both, gimple_build_assign(size, NOP_EXPR, bytes));
    return both;
}

/* An empty container skips its allocation, so the pointer starts as null where the ways part. */
static void record_allocation(const struct reading *reading, const struct site_fill *fill,
                              basic_block fallback, tree pointer, tree size)
{
    gimple *call = reading->statements.at[fill->allocation];
    const ssa_value *bytes = reading->function->values.at[fill->allocation]->operands.at[0];
    calculate_dominance_info(CDI_DOMINATORS);
    gimple_stmt_iterator at =
        gsi_after_labels(nearest_common_dominator(CDI_DOMINATORS, gimple_bb(call), fallback));
    free_dominance_info(CDI_DOMINATORS);
    gsi_insert_seq_before(&at, assign_both(pointer, null_pointer_node, size, size_zero_node),
                          GSI_SAME_STMT);
    gimple_seq made = assign_both(pointer, gimple_call_lhs(call), size,
                                  bytes->kind == SSA_CONSTANT ? size_int(bytes->constant.integer)
                                                              : reading->values.at[bytes->id]);
    at = gsi_for_stmt(call);
    if (stmt_ends_bb_p(call))
        gsi_insert_seq_on_edge_immediate(find_fallthru_edge(gimple_bb(call)->succs), made);
    else
        gsi_insert_seq_after(&at, made, GSI_SAME_STMT);
}

void leave_fill_to_fallback(const struct reading *reading, const struct site_fill *fill,
                            basic_block fallback, location_t location)
{
    tree pointer = create_tmp_reg(ptr_type_node), size = create_tmp_reg(size_type_node);
    FOR_EACH (store, fill->stores)
        remove_store(reading->statements.at[store->value]);
    record_allocation(reading, fill, fallback, pointer, size);
    basic_block before = split_edge(single_succ_edge(fallback));
    basic_block after = split_edge(single_succ_edge(before));
    profile_count entered = after->count;
    remove_edge(single_succ_edge(before));
    emitter e = {before, location};
    emit_branch(&e, emit_op(&e, EQ_EXPR, boolean_type_node, pointer, null_pointer_node), true,
                after, profile_probability::very_unlikely());
    emit_call(&e,
              gimple_build_call(builtin_decl_explicit(BUILT_IN_MEMSET), 3, pointer,
                                integer_zero_node, size),
              NULL_TREE);
    emit_jump(&e, after);
    after->count = entered;
}
