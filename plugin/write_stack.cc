/* Measures each kernel's stack (passes/stack.h).  One that is over becomes one that always
 * declines. */
#include "plugin/write.h"

#include "plugin/plugin.h"

extern "C" {
#include "passes/stack.h"
}

/* Attributes of kernels: a kernel that one uses, its depth in bytes, and the record and target of
   a rewrite that calls it. */
static const char USES[] = "tensoropt uses", DEPTH[] = "tensoropt depth";
static const char SERVES[] = "tensoropt serves";

void note_use(tree function, tree used)
{
    add_attribute(function, USES, build_tree_list(NULL_TREE, used));
}

void limit_stack(tree function, int record, const char *target)
{
    add_attribute(function, SERVES, build_tree_list(ssize_int(record), get_identifier(target)));
}

/* Kernels are compiled in the order of writing, which puts those that are used first. */
static int64_t depth_of_callees(tree function)
{
    int64_t deepest = 0;
    for (tree use = DECL_ATTRIBUTES(function); (use = lookup_attribute(USES, use));
         use = TREE_CHAIN(use)) {
        tree depth = lookup_attribute(DEPTH, DECL_ATTRIBUTES(TREE_VALUE(TREE_VALUE(use))));
        deepest = MAX(deepest, tree_to_shwi(TREE_VALUE(TREE_VALUE(depth))));
    }
    return deepest;
}

static void decline_always()
{
    basic_block only = split_edge(single_succ_edge(ENTRY_BLOCK_PTR_FOR_FN(cfun)));
    remove_edge(single_succ_edge(only));
    delete_unreachable_blocks();
    make_single_succ_edge(only, EXIT_BLOCK_PTR_FOR_FN(cfun), EDGE_FALLTHRU);
    rtx ran = crtl->return_rtx;
    emit_insn_after(gen_rtx_SET(ran, const0_rtx), BB_END(only));
    emit_insn_after(gen_rtx_USE(VOIDmode, ran), BB_END(only));
    frame_offset = 0;
}

void check_stack(tree function)
{
    int64_t depth = stack_depth({get_frame_size().to_constant() + crtl->args.size.to_constant(),
                                 depth_of_callees(function), !crtl->is_leaf});
    add_attribute(function, DEPTH, build_tree_list(NULL_TREE, size_int(depth)));
    tree served = lookup_attribute(SERVES, DECL_ATTRIBUTES(function));
    if (stack_allows(depth) || !served)
        return;
    decline_always();
    const char *note = nullptr;
    for (; served; served = lookup_attribute(SERVES, TREE_CHAIN(served)))
        note = unit_drop_kernel(current_unit(), (int)tree_to_shwi(TREE_PURPOSE(TREE_VALUE(served))),
                                IDENTIFIER_POINTER(TREE_VALUE(TREE_VALUE(served))));
    if (note)
        inform(DECL_SOURCE_LOCATION(function), "tensoropt: %s", note);
}
