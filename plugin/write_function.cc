/* The function around a kernel: its declaration, target and optimisation options. */
#include "plugin/write.h"

#include "plugin/read.h"

/* A kernel arrives vectorised, unrolled and ordered.  From GCC it wants only common
   subexpressions, invariant motion, induction variables and registers, whatever the user's -O.
   Options that are not named here stay as the caller has them. */
static const char *const SWITCHED_ON[] = {
    /* Its meaning */
    "fwrapv", "ftrapping-math", "fsigned-zeros",
    /* On GIMPLE */
    "ftree-ccp", "ftree-forwprop", "ftree-fre", "ftree-copy-prop", "ftree-dce", "ftree-loop-im",
    "ftree-loop-optimize", "ftree-coalesce-vars", "fguess-branch-probability",
    /* On RTL; GCC inserts vzeroupper only with the first */
    "fexpensive-optimizations", "fforward-propagate", "fmove-loop-invariants", "fcaller-saves",
    "flra-remat", "fcprop-registers", "fpeephole2", "freorder-blocks", "fshrink-wrap",
    "falign-loops", "falign-functions"};

static const char *const SWITCHED_OFF[] = {
    /* They would change its meaning */
    "funsafe-math-optimizations", "fassociative-math", "freciprocal-math", "ffinite-math-only",
    "fallow-store-data-races", "fdelete-null-pointer-checks", "fexceptions",
    "fisolate-erroneous-paths-dereference", "fisolate-erroneous-paths-attribute",
    /* They would move work away from where the plan put it, and cause spills */
    "ftree-ter", "ftree-reassoc", "ftree-pre", "ftree-partial-pre", "fcode-hoisting", "ftree-sink",
    "ftree-slsr", "fpredictive-commoning", "fgcse", "fgcse-after-reload", "fschedule-insns",
    "fmove-loop-stores",
    /* They would do again what the plan has done */
    "ftree-vectorize", "ftree-loop-vectorize", "ftree-slp-vectorize", "ftree-loop-if-convert",
    "funroll-loops", "funroll-all-loops", "funroll-completely-grow-size", "fpeel-loops",
    "fsplit-loops", "funswitch-loops", "floop-interchange", "floop-unroll-and-jam",
    "ftree-loop-distribution", "ftree-loop-distribute-patterns", "fversion-loops-for-strides",
    "floop-nest-optimize", "fgraphite-identity", "floop-parallelize-all", "fprefetch-loop-arrays",
    "ftree-ch", "fivopts", "ftree-loop-ivcanon",
    /* They cost time and gain nothing here */
    "ftree-vrp", "ftree-dominator-opts", "fthread-jumps", "fsplit-paths", "ftracer", "ftree-pta",
    "ftree-dse", "fdse", "ftree-sra", "ftree-bit-ccp", "ftree-tail-merge", "fcrossjumping",
    "fstore-merging", "foptimize-strlen", "fssa-backprop", "ftree-phiprop", "ftree-cselim",
    "frerun-cse-after-loop", "fcse-follow-jumps", "fschedule-insns2", "frename-registers", "fweb",
    "fipa-modref", "fipa-pure-const", "freorder-blocks-and-partition", "fvar-tracking",
    "fvar-tracking-assignments", "fbranch-probabilities"};

/* An option that this GCC lacks, or does not keep for each function, is passed over. */
static void set_switch(gcc_options *options, const char *name, int value)
{
    size_t found = find_opt(name, CL_COMMON);
    if (found < cl_options_count && (cl_options[found].flags & CL_OPTIMIZATION))
        set_option(options, NULL, found, value, NULL, {}, UNKNOWN_LOCATION, NULL);
}

static tree kernel_optimization()
{
    gcc_options options = global_options;
    options.x_optimize = 2;
    options.x_optimize_size = options.x_optimize_fast = 0;
    options.x_flag_fp_contract_mode = FP_CONTRACT_OFF;
    options.x_flag_reorder_blocks_algorithm = REORDER_BLOCKS_ALGORITHM_STC;
    options.x_flag_tree_parallelize_loops = 1;
    options.x_str_align_loops = "32";
    /* Both keep the costliest work, which is for each loop, to those that matter: the innermost. */
    options.x_param_ira_max_loops_num = 24;
    options.x_param_iv_max_considered_uses = 48;
    for (const char *name : SWITCHED_ON)
        set_switch(&options, name, true);
    for (const char *name : SWITCHED_OFF)
        set_switch(&options, name, false);
    return build_optimization_node(&options, &global_options_set);
}

static const char KERNEL_MARK[] = "tensoropt kernel";

bool is_kernel(tree function)
{
    return lookup_attribute(KERNEL_MARK, DECL_ATTRIBUTES(function));
}

static void set_options(tree function, const struct kernel_target *target)
{
    tree optimization = kernel_optimization();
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
    set_options(function, kernel->target);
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
    define(function, kernel, caller, used.address());
    written = tree_cons(identity, function, written);
    written_index->put(identity, function);
    return function;
}
