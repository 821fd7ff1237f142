/* The function around a kernel: its declaration, target and optimisation options. */
#include "plugin/write.h"

#include "plugin/read.h"

static const char KERNEL_MARK[] = "tensoropt kernel";

bool is_kernel(tree function)
{
    return lookup_attribute(KERNEL_MARK, DECL_ATTRIBUTES(function));
}

static void set_options(tree function, const struct kernel *kernel)
{
    const struct kernel_target *target = kernel->target;
    tree optimization = kernel_optimization(kernel);
    DECL_FUNCTION_SPECIFIC_TARGET(function) = DECL_FUNCTION_SPECIFIC_TARGET(current_function_decl);
    DECL_FUNCTION_SPECIFIC_OPTIMIZATION(function) = optimization;
    if (!target->attribute)
        return;
    tree text = build_string(strlen(target->attribute) + 1, target->attribute);
    targetm.target_option.valid_attribute_p(function, NULL_TREE, build_tree_list(NULL_TREE, text),
                                            0);
    DECL_FUNCTION_SPECIFIC_OPTIMIZATION(function) = optimization;
}

static void declare_parameters(tree function, struct kernel_values arguments)
{
    auto_vec<tree> types;
    tree *next = &DECL_ARGUMENTS(function);
    FOR_EACH (argument, arguments) {
        tree type = type_for((*argument)->type, 1);
        *next = build_decl(DECL_SOURCE_LOCATION(function), PARM_DECL, NULL_TREE, type);
        DECL_ARG_TYPE(*next) = type;
        DECL_CONTEXT(*next) = function;
        DECL_ARTIFICIAL(*next) = DECL_IGNORED_P(*next) = true;
        next = &DECL_CHAIN(*next);
        types.safe_push(type);
    }
    TREE_TYPE(function) =
        build_function_type_array(boolean_type_node, types.length(), types.address());
}

/* Named after the caller, so that a profiler shows whose work it is. */
static tree declare(const struct kernel *kernel, location_t location)
{
    tree name = clone_function_name_numbered(current_function_decl, "tensoropt");
    tree function = build_decl(location, FUNCTION_DECL, name,
                               build_function_type_list(boolean_type_node, NULL_TREE));
    SET_DECL_ASSEMBLER_NAME(function, name);
    declare_parameters(function, kernel->arguments);
    tree result = build_decl(location, RESULT_DECL, NULL_TREE, boolean_type_node);
    DECL_ARTIFICIAL(result) = DECL_IGNORED_P(result) = true;
    DECL_CONTEXT(result) = function;
    DECL_RESULT(function) = result;
    TREE_STATIC(function) = TREE_USED(function) = TREE_NOTHROW(function) = true;
    DECL_ARTIFICIAL(function) = DECL_UNINLINABLE(function) = true;
    DECL_NO_INSTRUMENT_FUNCTION_ENTRY_EXIT(function) = true;
    DECL_STATIC_DESTRUCTOR(function) = kernel->runs_at_exit;
    for (const char *attribute : {KERNEL_MARK, "noipa", "no_stack_protector"})
        add_attribute(function, attribute);
    set_options(function, kernel);
    return function;
}

/* It is built in SSA form and with its own estimate of how often each block runs, so none of
   GCC's early passes has to run inside ours. */
static void define(tree function, const struct kernel *kernel, const struct reading *caller,
                   const tree *used)
{
    push_cfun(NULL);
    profile_count once = profile_count::from_gcov_type(1 << 24).guessed_local();
    emitter e = {init_lowered_empty_function(function, true, once), DECL_SOURCE_LOCATION(function)};
    cfun->function_start_locus = cfun->function_end_locus = e.location;
    cfun->after_inlining = true;
    remove_edge(single_succ_edge(e.block));
    write_body(&e, kernel, caller, used);
    profile_status_for_fn(cfun) = PROFILE_GUESSED;
    update_max_bb_count();
    loops_state_set(LOOPS_NEED_FIXUP);
    update_ssa(TODO_update_ssa);
    calculate_dominance_info(CDI_DOMINATORS);
    fix_loop_structure(NULL);
    free_dominance_info(CDI_DOMINATORS);
    cgraph_node::add_new_function(function, true);
    pop_cfun();
}

/* An identifier, so that equal texts are one pointer. */
static tree identity_of(struct arena *arena, const struct kernel *kernel)
{
    const char *text = arena_format(
        arena, "%s %u %u\n%s", kernel->target->attribute ?: "",
        cl_target_option_hash(TREE_TARGET_OPTION(
            DECL_FUNCTION_SPECIFIC_TARGET(current_function_decl) ?: target_option_default_node)),
        flag_errno_math, kernel_identity(arena, kernel));
    uint64_t digest[2];
    md5_buffer(text, strlen(text), digest);
    return get_identifier(arena_format(arena, "%" PRIx64 ".%" PRIx64, digest[0], digest[1]));
}

/* A list of identities and their functions, for the garbage collector; and its index. */
static tree written;
static hash_map<tree, tree> *written_index;

tree write_kernel(struct arena *arena, const struct kernel *kernel, const struct reading *caller,
                  location_t location)
{
    static const ggc_root_tab roots[] = {
        {&written, 1, sizeof written, gt_ggc_mx_tree_node, gt_pch_nx_tree_node}, LAST_GGC_ROOT_TAB};
    tree identity = identity_of(arena, kernel);
    if (!written_index) {
        written_index = new hash_map<tree, tree>;
        ggc_register_root_tab(roots);
    }
    if (tree *known = written_index->get(identity))
        return *known;
    auto_vec<tree> used;
    FOR_EACH (other, kernel->uses)
        used.safe_push(write_kernel(arena, *other, caller, location));
    tree function = declare(kernel, location);
    for (tree other : used)
        note_use(function, other);
    define(function, kernel, caller, used.address());
    written = tree_cons(identity, function, written);
    written_index->put(identity, function);
    return function;
}
