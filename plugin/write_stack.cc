/* Holds kernels to the promised 4 KiB of stack.  Only GCC's register allocator knows what a kernel
   spills, so the check comes after it: a kernel that is over becomes one that always declines. */
#include "plugin/write.h"

#include "plugin/plugin.h"

enum {
    PROMISED_BYTES = 4096,
    CALLER_BYTES = 256, /* its own registers, saved around the call */
    FIXED_BYTES = 128,  /* the return address, saved registers and alignment */
    LIBRARY_BYTES = 256 /* that a vector variant takes beyond the source's scalar call */
};

/* Attributes of kernels, with a list of the kernels that one uses, and with its depth in bytes. */
static const char USES[] = "tensoropt uses", DEPTH[] = "tensoropt depth";
static const char MAY_DECLINE[] = "tensoropt may decline";

void note_use(tree function, tree used)
{
    add_attribute(function, USES, build_tree_list(NULL_TREE, used));
}

void limit_stack(tree function)
{
    add_attribute(function, MAY_DECLINE);
}

/* Kernels are compiled in the order of writing, which puts those that are used first. */
static int64_t depth_of_callees(tree function)
{
    int64_t deepest = crtl->is_leaf ? 0 : LIBRARY_BYTES;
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
    int64_t depth = FIXED_BYTES + get_frame_size().to_constant() + crtl->args.size.to_constant() +
                    depth_of_callees(function);
    add_attribute(function, DEPTH, build_tree_list(NULL_TREE, size_int(depth)));
    if (CALLER_BYTES + depth <= PROMISED_BYTES ||
        !lookup_attribute(MAY_DECLINE, DECL_ATTRIBUTES(function)))
        return;
    decline_always();
    if (current_unit() && !unit_is_quiet(current_unit()))
        inform(DECL_SOURCE_LOCATION(function),
               "tensoropt: dropped the %s kernel, which needs over 4 KiB of stack; the loops run "
               "as written in its place",
               TARGET_AVX512F ? "AVX-512"
               : TARGET_AVX2  ? "AVX2"
               : TARGET_AVX   ? "AVX"
                              : "SSE2");
}
