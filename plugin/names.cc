/* GCC soon drops `t = _3` from `_3 = operator new[] (n); t = _3`, and the user's name with it.  So
   while the copy is there, the name moves to what is copied.  No code changes. */
#include "plugin/plugin.h"

static void lend_name(tree to, tree owner)
{
    tree old = SSA_NAME_IDENTIFIER(to);
    bool is_unnamed = !SSA_NAME_VAR(to) && (!old || !strncmp(IDENTIFIER_POINTER(old), "iftmp.", 6));
    if (is_unnamed && owner && !DECL_ARTIFICIAL(owner) && DECL_NAME(owner))
        SET_SSA_NAME_VAR_OR_IDENTIFIER(to, DECL_NAME(owner));
}

/* Fortran's `allocate (t (n))` is `_3 = malloc (n); t.data = _3`. */
static void name_allocation(tree pointer)
{
    imm_use_iterator uses;
    use_operand_p use;
    FOR_EACH_IMM_USE_FAST (use, uses, pointer) {
        tree member = gimple_store_p(USE_STMT(use)) ? gimple_get_lhs(USE_STMT(use)) : NULL_TREE;
        tree array =
            member && TREE_CODE(member) == COMPONENT_REF ? TREE_OPERAND(member, 0) : NULL_TREE;
        if (array && VAR_P(array))
            lend_name(pointer, array);
    }
}

void keep_names(function *fun)
{
    unsigned version;
    tree name;
    FOR_EACH_SSA_NAME (version, name, fun) {
        gimple *definition = SSA_NAME_DEF_STMT(name);
        if (gimple_assign_ssa_name_copy_p(definition))
            lend_name(gimple_assign_rhs1(definition), SSA_NAME_VAR(name));
        else if (gimple_call_builtin_p(definition, BUILT_IN_MALLOC) && lang_GNU_Fortran() &&
                 !virtual_operand_p(name))
            name_allocation(name);
    }
}
