/* One helper for each operator is how people write tensor code, and GCC does not inline a loop
   that is called twice:

       matmul(t, x, w);  add_bias(t, b);  relu(y, t);

   So while bodies are at hand, each function is labelled with whether it is such a helper, and
   with the neighbouring calls in it that work on the same memory.  When the whole call graph is
   known, which under -flto is at link time, the helpers among those are marked for inlining. */
#include "plugin/plugin.h"

static const char HELPER[] = "tensoropt helper", NEIGHBOURS[] = "tensoropt neighbours";

enum { MAX_STATEMENTS = 250, MAX_FRAME_BYTES = 256, MAX_CALLERS = 16, MAX_SOURCES = 32 };

/* The call that matters here, unlike mathematics, allocation and a failed assert; or null. */
static gcall *as_opaque_call(gimple *statement)
{
    gcall *call = dyn_cast<gcall *>(statement);
    if (!call || gimple_call_internal_p(call) || gimple_call_builtin_p(call) ||
        gimple_call_flags(call) & (ECF_CONST | ECF_NORETURN))
        return NULL;
    tree callee = gimple_call_fndecl(call);
    return callee && (DECL_IS_OPERATOR_NEW_P(callee) || DECL_IS_OPERATOR_DELETE_P(callee)) ? NULL
                                                                                           : call;
}

static bool is_loop_helper(function *fun)
{
    int statements = 0;
    bool stores_in_loop = false;
    basic_block block;
    FOR_EACH_BB_FN (block, fun)
        for (auto at = gsi_start_nondebug_bb(block); !gsi_end_p(at); gsi_next_nondebug(&at)) {
            gimple *statement = gsi_stmt(at);
            if (++statements > MAX_STATEMENTS || as_opaque_call(statement) ||
                gimple_code(statement) == GIMPLE_ASM)
                return false;
            stores_in_loop |= bb_loop_depth(block) && gimple_store_p(statement);
        }
    return stores_in_loop && !fun->calls_alloca &&
           estimated_stack_frame_size(cgraph_node::get(fun->decl)) <= MAX_FRAME_BYTES;
}

/* The variable or parameter that memory is reached through, past offsets and members. */
static tree source_of(tree x)
{
    for (int step = 0; step < 8; step++) {
        x = get_base_address(TREE_CODE(x) == ADDR_EXPR ? TREE_OPERAND(x, 0) : x);
        if (TREE_CODE(x) == MEM_REF)
            x = TREE_OPERAND(x, 0);
        gassign *definition =
            TREE_CODE(x) == SSA_NAME ? dyn_cast<gassign *>(SSA_NAME_DEF_STMT(x)) : NULL;
        if (!definition || !(gimple_assign_single_p(definition) ||
                             gimple_assign_rhs_code(definition) == POINTER_PLUS_EXPR))
            break;
        x = gimple_assign_rhs1(definition);
    }
    return x;
}

/* A call, or the caller's own loops between two calls. */
struct piece {
    tree callee; /* null for loops */
    class loop *context;
    auto_vec<tree, MAX_SOURCES> sources;
};

static void add_source(piece *to, tree x)
{
    x = source_of(x);
    if (!CONSTANT_CLASS_P(x) && to->sources.length() < MAX_SOURCES && !to->sources.contains(x))
        to->sources.safe_push(x);
}

static bool share_memory(const piece &a, const piece &b)
{
    for (tree source : a.sources)
        if (b.sources.contains(source))
            return true;
    return false;
}

/* Clones, and functions renamed by the link, add a suffix after a dot. */
static tree name_of(tree function)
{
    const char *name = IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(function));
    return get_identifier_with_length(name, strcspn(name, "."));
}

static void note_neighbours(tree first, tree second)
{
    add_attribute(
        current_function_decl, NEIGHBOURS,
        tree_cons(NULL_TREE, name_of(first), build_tree_list(NULL_TREE, name_of(second))));
}

struct walk {
    piece last_call, loops;
};

static void end_loops(walk *w)
{
    if (w->last_call.callee && share_memory(w->last_call, w->loops))
        note_neighbours(w->last_call.callee, w->last_call.callee);
    w->loops.sources.truncate(0);
}

static void visit_call(walk *w, gcall *call)
{
    piece next;
    next.callee = gimple_call_fndecl(call);
    next.context = gimple_bb(call)->loop_father;
    for (unsigned a = 0; a < gimple_call_num_args(call); a++)
        if (POINTER_TYPE_P(TREE_TYPE(gimple_call_arg(call, a))) ||
            AGGREGATE_TYPE_P(TREE_TYPE(gimple_call_arg(call, a))))
            add_source(&next, gimple_call_arg(call, a));
    if (next.callee && w->last_call.callee && next.context == w->last_call.context &&
        share_memory(next, w->last_call))
        note_neighbours(w->last_call.callee, next.callee);
    if (next.callee && w->loops.context && flow_loop_nested_p(next.context, w->loops.context) &&
        share_memory(next, w->loops))
        note_neighbours(next.callee, next.callee);
    end_loops(w);
    w->last_call.callee = next.callee;
    w->last_call.context = next.context;
    w->last_call.sources.truncate(0);
    w->last_call.sources.safe_splice(next.sources);
}

static void visit(walk *w, gimple *statement)
{
    class loop *context = gimple_bb(statement)->loop_father;
    if (gcall *call = as_opaque_call(statement)) {
        visit_call(w, call);
    } else if (loop_outer(context) && context != w->last_call.context &&
               gimple_assign_single_p(statement) && gimple_vuse(statement)) {
        w->loops.context = context;
        add_source(&w->loops, gimple_store_p(statement) ? gimple_assign_lhs(statement)
                                                        : gimple_assign_rhs1(statement));
    }
}

void note_loop_helpers(function *fun)
{
    if (is_loop_helper(fun)) {
        add_attribute(fun->decl, HELPER);
        return;
    }
    walk w = {};
    basic_block block;
    FOR_EACH_BB_FN (block, fun)
        for (auto at = gsi_start_nondebug_bb(block); !gsi_end_p(at); gsi_next_nondebug(&at))
            visit(&w, gsi_stmt(at));
    end_loops(&w);
}

static bool has_few_callers(const cgraph_node *node)
{
    int callers = 0;
    for (cgraph_edge *call = node->callers; call && callers <= MAX_CALLERS;
         call = call->next_caller)
        callers++;
    return callers <= MAX_CALLERS;
}

static void mark_helpers_of(const cgraph_node *caller)
{
    hash_map<tree, tree> helpers;
    for (cgraph_edge *call = caller->callees; call; call = call->next_callee) {
        cgraph_node *callee = call->callee->ultimate_alias_target();
        if (lookup_attribute(HELPER, DECL_ATTRIBUTES(callee->decl)) &&
            !DECL_UNINLINABLE(callee->decl) && has_few_callers(callee))
            helpers.put(name_of(call->callee->decl), callee->decl);
    }
    for (tree a = DECL_ATTRIBUTES(caller->decl); (a = lookup_attribute(NEIGHBOURS, a));
         a = TREE_CHAIN(a)) {
        tree *first = helpers.get(TREE_VALUE(TREE_VALUE(a)));
        tree *second = helpers.get(TREE_VALUE(TREE_CHAIN(TREE_VALUE(a))));
        if (first && second)
            DECL_DISREGARD_INLINE_LIMITS(*first) = DECL_DISREGARD_INLINE_LIMITS(*second) = true;
    }
}

void mark_helpers_for_inlining()
{
    cgraph_node *node;
    FOR_EACH_DEFINED_FUNCTION (node)
        if (lookup_attribute(NEIGHBOURS, DECL_ATTRIBUTES(node->decl)))
            mark_helpers_of(node);
}
