/* A small `switch` in a loop, as a chain of blocks that each test for one of its successors. */
#include "plugin/reader.h"

enum { MAX_SUCCESSORS = 16, MAX_LABELS = 32 };

gswitch *chained_switch(basic_block bb)
{
    gimple_stmt_iterator last = gsi_last_bb(bb);
    gswitch *choice = gsi_end_p(last) ? nullptr : dyn_cast<gswitch *>(gsi_stmt(last));
    enum scalar type;
    if (!choice || !loop_depth(bb->loop_father) || EDGE_COUNT(bb->succs) < 2 ||
        EDGE_COUNT(bb->succs) > MAX_SUCCESSORS || gimple_switch_num_labels(choice) > MAX_LABELS ||
        !read_type(TREE_TYPE(gimple_switch_index(choice)), &type))
        return nullptr;
    return choice;
}

/* The default comes last. */
edge switch_edge(gswitch *choice, int place)
{
    edge fallback = gimple_switch_default_edge(cfun, choice), e;
    edge_iterator iterator;
    FOR_EACH_EDGE (e, iterator, gimple_bb(choice)->succs)
        if (e != fallback && !place--)
            return e;
    return fallback;
}

static ssa_value *read_case(reader *r, tree index, tree label)
{
    tree low = fold_convert(TREE_TYPE(index), CASE_LOW(label));
    if (!CASE_HIGH(label))
        return read_comparison(r, EQ_EXPR, index, low);
    ssa_value *above = read_comparison(r, GE_EXPR, index, low);
    return append_op(
        r, OP_AND, SCALAR_BOOL, above,
        read_comparison(r, LE_EXPR, index, fold_convert(TREE_TYPE(index), CASE_HIGH(label))));
}

void read_switch(reader *r, gswitch *choice)
{
    ssa_block *first = r->block;
    for (int place = 0; place + 1 < (int)EDGE_COUNT(gimple_bb(choice)->succs); place++) {
        ssa_value *test = nullptr;
        r->block = r->reading->function->blocks.at[first->id + place];
        for (unsigned l = 1; l < gimple_switch_num_labels(choice); l++) {
            if (gimple_switch_edge(cfun, choice, l) != switch_edge(choice, place))
                continue;
            ssa_value *is_case =
                read_case(r, gimple_switch_index(choice), gimple_switch_label(choice, l));
            test = test ? append_op(r, OP_OR, SCALAR_BOOL, test, is_case) : is_case;
        }
        r->block->condition = append(r, SSA_COPY, SCALAR_BOOL, test);
        r->block->place = read_place(r->location);
    }
    r->block = first;
}
