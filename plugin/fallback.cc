/* A region stays as its kernel's fallback, and must give the kernel's bits.  These keep GCC from
   taking liberties with it. */
#include "plugin/write.h"

static const char HAS_FALLBACK[] = "tensoropt fallback";

/* Of two zeros, fmax and fmin return the second.  GCC swaps their operands at will, as a kernel
   does not, so the fallback gets calls that it does not know. */
static void keep_operand_order(gimple *statement)
{
    combined_fn called = gimple_call_combined_fn(statement);
    if (called != CFN_BUILT_IN_FMAX && called != CFN_BUILT_IN_FMAXF &&
        called != CFN_BUILT_IN_FMIN && called != CFN_BUILT_IN_FMINF)
        return;
    tree builtin = gimple_call_fndecl(statement);
    tree function =
        library_function(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(builtin)), TREE_TYPE(builtin));
    TREE_READONLY(function) = true;
    gimple_call_set_fndecl(statement, function);
}

static void keep_operand_orders(basic_block block)
{
    for (gimple_stmt_iterator each = gsi_start_bb(block); !gsi_end_p(each); gsi_next(&each))
        if (is_gimple_call(gsi_stmt(each)))
            keep_operand_order(gsi_stmt(each));
    for (basic_block next = first_dom_son(CDI_DOMINATORS, block); next;
         next = next_dom_son(CDI_DOMINATORS, next))
        keep_operand_orders(next);
}

void protect_fallback(basic_block first)
{
    if (!lookup_attribute(HAS_FALLBACK, DECL_ATTRIBUTES(current_function_decl)))
        add_attribute(current_function_decl, HAS_FALLBACK);
    keep_operand_orders(first);
}

/* The sign that a fused multiply-add with alternating signs gives its first addend; otherwise 0.
   By name, as GCC 11 has none. */
static int alternating_sign(gimple *statement)
{
    if (!is_gimple_call(statement) || !gimple_call_internal_p(statement) ||
        !gimple_call_lhs(statement))
        return 0;
    const char *name = internal_fn_name(gimple_call_internal_fn(statement));
    return !strcmp(name, "VEC_FMSUBADD") - !strcmp(name, "VEC_FMADDSUB");
}

/* a * b -+ c is a * b + c * {-1, 1, ...}, and the second product is exact. */
static void split_alternating(gimple_stmt_iterator *at, int first_sign)
{
    gimple *call = gsi_stmt(*at);
    tree type = TREE_TYPE(gimple_call_lhs(call));
    tree_vector_builder signs(type, 2, 1);
    for (int sign : {first_sign, -first_sign})
        signs.quick_push(build_real(TREE_TYPE(type), sign > 0 ? dconst1 : dconstm1));
    tree product = make_ssa_name(type), addend = make_ssa_name(type);
    gsi_insert_before(
        at,
        gimple_build_assign(product, MULT_EXPR, gimple_call_arg(call, 0), gimple_call_arg(call, 1)),
        GSI_SAME_STMT);
    gsi_insert_before(
        at, gimple_build_assign(addend, MULT_EXPR, gimple_call_arg(call, 2), signs.build()),
        GSI_SAME_STMT);
    gsi_replace(at, gimple_build_assign(gimple_call_lhs(call), PLUS_EXPR, product, addend), true);
}

/* GCC 12's vectoriser fuses complex products even under -ffp-contract=off. */
void undo_contractions(function *fun)
{
    if (flag_fp_contract_mode == FP_CONTRACT_FAST ||
        !lookup_attribute(HAS_FALLBACK, DECL_ATTRIBUTES(fun->decl)))
        return;
    basic_block block;
    FOR_EACH_BB_FN (block, fun)
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
            if (int sign = alternating_sign(gsi_stmt(at)))
                split_alternating(&at, sign);
}
