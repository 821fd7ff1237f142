/* Which of GCC's passes a kernel goes through.  Compiling kernels is most of what the plugin adds
   to a build, so it is as few as give the same inner loops. */
#include "plugin/write.h"

/* A kernel arrives vectorised, unrolled and ordered.  From GCC it wants only common
   subexpressions, invariant motion and registers, whatever the user's -O.
   Options that are not named here stay as the caller has them. */
static const char *const SWITCHED_ON[] = {
    /* Its meaning */
    "fwrapv", "ftrapping-math", "fsigned-zeros",
    /* On GIMPLE */
    "ftree-forwprop", "ftree-fre", "ftree-dce", "ftree-loop-im", "ftree-loop-optimize",
    "ftree-coalesce-vars", "fguess-branch-probability",
    /* On RTL */
    "fforward-propagate", "fmove-loop-invariants", "fcaller-saves", "flra-remat", "fpeephole2",
    "freorder-blocks", "fshrink-wrap", "falign-loops", "falign-functions"};

static const char *const SWITCHED_OFF[] = {
    /* They would change its meaning */
    "funsafe-math-optimizations", "fassociative-math", "freciprocal-math", "ffinite-math-only",
    "fallow-store-data-races", "fdelete-null-pointer-checks", "fexceptions",
    "fisolate-erroneous-paths-dereference", "fisolate-erroneous-paths-attribute",
    /* They would move work away from where the plan put it, and cause spills */
    "ftree-ter", "ftree-reassoc", "ftree-pre", "ftree-partial-pre", "fcode-hoisting", "ftree-sink",
    "ftree-slsr", "fpredictive-commoning", "fgcse", "fgcse-after-reload", "fschedule-insns",
    "fmove-loop-stores",
    /* A call through the PLT makes expf a seventh slower, and the first one takes much stack */
    "fplt",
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
    "fvar-tracking-assignments", "fbranch-probabilities", "fexpensive-optimizations", "ftree-ccp",
    "ftree-copy-prop", "fssa-phiopt", "ftree-scev-cprop", "ftree-builtin-call-dce",
    "foptimize-sibling-calls", "fif-conversion", "fif-conversion2", "free", "fcprop-registers",
    "fcompare-elim"};

/* An option that this GCC lacks, or does not keep for each function, is passed over. */
static void set_switch(gcc_options *options, const char *name, int value)
{
    size_t found = find_opt(name, CL_COMMON);
    if (found < cl_options_count && (cl_options[found].flags & CL_OPTIMIZATION))
        set_option(options, NULL, found, value, NULL, {}, UNKNOWN_LOCATION, NULL);
}

int count_innermost_loops(struct kernel_block block)
{
    int count = 0;
    FOR_EACH (at, block) {
        int inside = count_innermost_loops((*at)->body) + count_innermost_loops((*at)->otherwise);
        count += inside ?: (*at)->step == STEP_LOOP;
    }
    return count;
}

tree kernel_optimization(const struct kernel *kernel)
{
    gcc_options options = global_options;
    options.x_optimize = 2;
    options.x_optimize_size = options.x_optimize_fast = 0;
    options.x_flag_fp_contract_mode = FP_CONTRACT_OFF;
    options.x_flag_reorder_blocks_algorithm = REORDER_BLOCKS_ALGORITHM_STC;
    options.x_flag_tree_parallelize_loops = 1;
    options.x_str_align_loops = "32";
    /* GCC allocates registers afresh for this many of the most frequent loops.  The innermost need
       it; with the outer ones too, it would take twice as long. */
    options.x_param_ira_max_loops_num = MIN(count_innermost_loops(kernel->body), 24);
    options.x_param_max_combine_insns = 2;
    for (const char *name : SWITCHED_ON)
        set_switch(&options, name, true);
    for (const char *name : SWITCHED_OFF)
        set_switch(&options, name, false);
    return build_optimization_node(&options, &global_options_set);
}

/* These have no switch. */
static const char *const SKIPPED[] = {
    "cunrolli", "cunroll", "ifcombine", "sincos",     "strlen",  "waccess",         "wrestrict",
    "stv",      "fwprop1", "ud_dce",    "postreload", "ext_dce", "fold_mem_offsets"};

/* These run several times, and one run is enough: the first, or the first after vectors
   are lowered.  There "fre" merges what "lim" has hoisted. */
static struct {
    const char *name;
    bool is_late, has_run;
} repeated[] = {{"forwprop", false, false},
                {"dce", false, false},
                {"lim", false, false},
                {"fre", true, false},
                {"cddce", true, false}};

void begin_kernel_passes()
{
    for (auto &pass : repeated)
        pass.has_run = false;
}

bool kernel_takes_pass(const char *name, bool would)
{
    /* GCC counts it among the expensive optimisations, in a different place in each version. */
    flag_expensive_optimizations = !strcmp(name, "vzeroupper");
    if (flag_expensive_optimizations)
        return TARGET_AVX &&
               (TARGET_VZEROUPPER || !(global_options_set.x_target_flags & MASK_VZEROUPPER));
    for (const char *skipped : SKIPPED)
        would = would && strcmp(name, skipped) != 0;
    for (auto &pass : repeated)
        if (would && !strcmp(name, pass.name)) {
            would = !pass.has_run && (!pass.is_late || cfun->curr_properties & PROP_gimple_lvec);
            pass.has_run |= would;
        }
    return would;
}

static bool is_invariant(gasm *statement)
{
    tree operand;
    ssa_op_iter uses;
    FOR_EACH_SSA_TREE_OPERAND (operand, statement, uses, SSA_OP_USE) {
        basic_block home = gimple_bb(SSA_NAME_DEF_STMT(operand));
        if (home && flow_bb_inside_loop_p(gimple_bb(statement)->loop_father, home))
            return false;
    }
    return true;
}

/* On RTL, GCC takes an asm to raise no exception, and would hoist it out of its condition. */
void pin_invariant_asms(function *fun)
{
    basic_block block;
    FOR_EACH_BB_FN (block, fun)
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
            gasm *statement = dyn_cast<gasm *>(gsi_stmt(at));
            if (statement && gimple_asm_noutputs(statement) &&
                FLOAT_TYPE_P(TREE_TYPE(asm_result(statement))) && is_invariant(statement))
                gimple_asm_set_volatile(statement, true);
        }
}
