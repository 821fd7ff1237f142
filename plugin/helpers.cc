/* While bodies are at hand, each function is labelled with whether it is a helper (see
   passes/helpers.h), or else with the calls in it that might fuse.  When the whole call graph is
   known, which under -flto is at link time, the helpers among those are marked for inlining. */
#include "plugin/plugin.h"

extern "C" {
#include "passes/helpers.h"
}

static const char HELPER[] = "tensoropt helper", NEIGHBOURS[] = "tensoropt neighbours";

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

/* Clones, and functions renamed by the link, add a suffix after a dot. */
static tree name_of(tree function)
{
    const char *name = IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(function));
    return get_identifier_with_length(name, strcspn(name, "."));
}

static tree describe_call(gcall *call)
{
    return build_tree_list(size_int(LOCATION_LOCUS(gimple_location(call))),
                           name_of(gimple_call_fndecl(call)));
}

static void note_neighbours(gcall *first, gcall *second)
{
    add_attribute(current_function_decl, NEIGHBOURS,
                  tree_cons(NULL_TREE, describe_call(first),
                            build_tree_list(NULL_TREE, describe_call(second))));
}

struct sketcher {
    struct arena *arena;
    struct sketch sketch;
    ssa_loop *loops; /* by number */
};

static const ssa_loop *sketch_loop(const sketcher *s, const class loop *loop)
{
    ssa_loop *own = &s->loops[loop->num];
    if (loop_outer(loop) && !own->parent) {
        own->parent = const_cast<ssa_loop *>(sketch_loop(s, loop_outer(loop)));
        own->depth = (int)loop_depth(loop);
    }
    return own;
}

static void add_source(const sketcher *s, sketch_step *step, tree x)
{
    x = source_of(x);
    if (!CONSTANT_CLASS_P(x))
        PUSH(s->arena, step->sources, x);
}

static void sketch_statement(sketcher *s, gimple *statement)
{
    gcall *call = as_opaque_call(statement);
    bool is_in_loop = bb_loop_depth(gimple_bb(statement));
    s->sketch.statements++;
    s->sketch.has_asm |= gimple_code(statement) == GIMPLE_ASM;
    s->sketch.stores_in_loop |= is_in_loop && gimple_store_p(statement);
    if (!call && !(is_in_loop && gimple_assign_single_p(statement) && gimple_vuse(statement)))
        return;
    sketch_step step = {call != nullptr,
                        call && gimple_call_fndecl(call) ? call : nullptr,
                        sketch_loop(s, gimple_bb(statement)->loop_father),
                        {}};
    if (!call)
        add_source(s, &step,
                   gimple_store_p(statement) ? gimple_assign_lhs(statement)
                                             : gimple_assign_rhs1(statement));
    for (unsigned a = 0; call && a < gimple_call_num_args(call); a++)
        if (POINTER_TYPE_P(TREE_TYPE(gimple_call_arg(call, a))) ||
            AGGREGATE_TYPE_P(TREE_TYPE(gimple_call_arg(call, a))))
            add_source(s, &step, gimple_call_arg(call, a));
    PUSH(s->arena, s->sketch.steps, step);
}

void note_loop_helpers(function *fun)
{
    struct arena arena = {};
    sketcher s = {&arena, {}, NEW_ARRAY(&arena, ssa_loop, number_of_loops(fun))};
    s.sketch.has_alloca = fun->calls_alloca;
    basic_block block;
    FOR_EACH_BB_FN (block, fun)
        for (auto at = gsi_start_nondebug_bb(block); !gsi_end_p(at); gsi_next_nondebug(&at))
            sketch_statement(&s, gsi_stmt(at));
    if (is_loop_helper(&s.sketch) &&
        helper_frame_fits(estimated_stack_frame_size(cgraph_node::get(fun->decl))))
        add_attribute(fun->decl, HELPER);
    neighbours_list found = find_neighbours(&arena, &s.sketch);
    FOR_EACH (pair, found)
        note_neighbours(static_cast<gcall *>(pair->first), static_cast<gcall *>(pair->second));
    arena_free(&arena);
}

static bool has_few_callers(const cgraph_node *node)
{
    int callers = 0;
    for (cgraph_edge *call = node->callers; call && helper_allows_callers(callers);
         call = call->next_caller)
        callers++;
    return helper_allows_callers(callers);
}

static bool is_helper(const cgraph_edge *call)
{
    cgraph_node *callee = call->callee->ultimate_alias_target();
    return lookup_attribute(HELPER, DECL_ATTRIBUTES(callee->decl)) &&
           !DECL_UNINLINABLE(callee->decl) && has_few_callers(callee);
}

/* At link time there are no statements, and the callee's name must do. */
static void find_calls(const vec<cgraph_edge *> &helpers, tree description,
                       vec<cgraph_edge *> *found)
{
    for (cgraph_edge *call : helpers)
        if (name_of(call->callee->decl) == TREE_VALUE(description) &&
            (in_lto_p || !call->call_stmt ||
             LOCATION_LOCUS(gimple_location(call->call_stmt)) ==
                 tree_to_uhwi(TREE_PURPOSE(description))))
            found->safe_push(call);
}

static void find_fusible_calls(const cgraph_node *caller, hash_set<cgraph_edge *> *fusible)
{
    auto_vec<cgraph_edge *> helpers;
    for (cgraph_edge *call = caller->callees; call; call = call->next_callee)
        if (is_helper(call))
            helpers.safe_push(call);
    for (tree a = DECL_ATTRIBUTES(caller->decl);
         !helpers.is_empty() && (a = lookup_attribute(NEIGHBOURS, a)); a = TREE_CHAIN(a)) {
        auto_vec<cgraph_edge *> pair;
        find_calls(helpers, TREE_VALUE(TREE_VALUE(a)), &pair);
        unsigned firsts = pair.length();
        find_calls(helpers, TREE_VALUE(TREE_CHAIN(TREE_VALUE(a))), &pair);
        for (unsigned c = 0; firsts && pair.length() > firsts && c < pair.length(); c++)
            fusible->add(pair[c]);
    }
}

/* The mark is on a function, so where it has other calls too, the fusible ones get a clone. */
static void mark_calls_of(cgraph_node *helper, hash_set<cgraph_edge *> *fusible)
{
    auto_vec<cgraph_edge *> calls;
    bool has_others = false;
    for (cgraph_edge *call = helper->callers; call; call = call->next_caller)
        if (fusible->contains(call))
            calls.safe_push(call);
        else
            has_others = true;
    if (calls.is_empty())
        return;
    cgraph_node *marked = helper->ultimate_alias_target();
    if (has_others && marked == helper && helper->versionable &&
        helper->get_availability() >= AVAIL_AVAILABLE)
        marked =
            helper->create_virtual_clone(calls, nullptr, nullptr, "fusible", helper->get_uid());
    DECL_DISREGARD_INLINE_LIMITS(marked->decl) = true;
}

void mark_helpers_for_inlining()
{
    hash_set<cgraph_edge *> fusible;
    auto_vec<cgraph_node *> functions;
    cgraph_node *node;
    FOR_EACH_DEFINED_FUNCTION (node) {
        functions.safe_push(node);
        if (lookup_attribute(NEIGHBOURS, DECL_ATTRIBUTES(node->decl)))
            find_fusible_calls(node, &fusible);
    }
    for (cgraph_node *function : functions)
        mark_calls_of(function, &fusible);
}
