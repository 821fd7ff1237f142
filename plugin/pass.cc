/* Where the plugin runs. */
#include "plugin/plugin.h"

#include "plugin/read.h"
#include "plugin/write.h"

/* Thunks and lowered exceptions can come with stale loops, and with no dominators. */
static void repair_loops()
{
    bool had_dominators = dom_info_available_p(CDI_DOMINATORS);
    calculate_dominance_info(CDI_DOMINATORS);
    fix_loop_structure(NULL);
    if (!had_dominators)
        free_dominance_info(CDI_DOMINATORS);
}

static unsigned optimize_loops(function *fun)
{
    struct arena arena = {};
    struct outcome outcome = {};
    if (loops_state_satisfies_p(LOOPS_NEED_FIXUP))
        repair_loops();
    if (struct reading *reading = read_function(&arena, fun)) {
        if (dump_file)
            fprintf(dump_file, "%s\n", raising_text(&arena, reading->function));
        struct function_request request = describe_function(&arena, fun);
        request.function = reading->function;
        request.name = reading->function->name;
        outcome = optimize_function(&arena, current_unit(), &request);
        print_messages(outcome.messages);
        if (outcome.rewrites.count)
            splice_rewrites(&arena, reading, outcome.rewrites);
    }
    unit_take_arena(current_unit(), &arena);
    return outcome.rewrites.count ? TODO_cleanup_cfg : 0;
}

namespace
{

const pass_data tensoropt_pass_data = {
    GIMPLE_PASS, "tensoropt", OPTGROUP_LOOP, TV_PLUGIN_RUN, PROP_cfg | PROP_ssa, 0, 0, 0, 0};

struct tensoropt_pass : gimple_opt_pass {
    bool is_for_optimized;

    explicit tensoropt_pass(bool is_for_optimized)
        : gimple_opt_pass(tensoropt_pass_data, g), is_for_optimized(is_for_optimized)
    {
    }

    bool gate(function *fun) override
    {
        return is_for_optimized == (optimize && !optimize_debug) && current_unit() &&
               loops_for_fn(fun) && !is_kernel(fun->decl);
    }

    unsigned execute(function *fun) override
    {
        return optimize_loops(fun);
    }
};

const pass_data helpers_pass_data = {GIMPLE_PASS,
                                     "*tensoropt_helpers",
                                     OPTGROUP_NONE,
                                     TV_PLUGIN_RUN,
                                     PROP_cfg | PROP_ssa,
                                     0,
                                     0,
                                     0,
                                     0};

struct helpers_pass : gimple_opt_pass {
    helpers_pass() : gimple_opt_pass(helpers_pass_data, g)
    {
    }

    bool gate(function *fun) override
    {
        return !optimize_size && loops_for_fn(fun) && may_be_rewritten(fun);
    }

    unsigned execute(function *fun) override
    {
        note_loop_helpers(fun);
        return 0;
    }
};

/* One function, on kernels alone or on all else. */
struct plain_pass : gimple_opt_pass {
    void (*run)(function *);
    bool is_for_kernels;

    plain_pass(const char *name, void (*run)(function *), bool is_for_kernels = false)
        : gimple_opt_pass({GIMPLE_PASS, name, OPTGROUP_NONE, TV_PLUGIN_RUN, 0, 0, 0, 0, 0}, g),
          run(run), is_for_kernels(is_for_kernels)
    {
    }

    unsigned execute(function *fun) override
    {
        if (current_unit() && !seen_error() && is_kernel(fun->decl) == is_for_kernels)
            run(fun);
        return 0;
    }
};

struct stack_pass : rtl_opt_pass {
    stack_pass()
        : rtl_opt_pass({RTL_PASS, "*tensoropt_stack", OPTGROUP_NONE, TV_PLUGIN_RUN, 0, 0, 0, 0, 0},
                       g)
    {
    }

    unsigned execute(function *fun) override
    {
        if (is_kernel(fun->decl))
            check_stack(fun->decl);
        return 0;
    }
};

} // namespace

static void before_each_pass(void *pass, void *)
{
    if (((opt_pass *)pass)->type == IPA_PASS && !strcmp(((opt_pass *)pass)->name, "inline") &&
        !flag_ltrans)
        mark_helpers_for_inlining();
}

/* GCC would warn of a kernel's stack frame under -Wstack-usage, and the user did not write it. */
static bool were_warnings_inhibited, is_in_kernel;

static void begin_function(void *, void *)
{
    were_warnings_inhibited = warnings_inhibited();
    is_in_kernel = is_kernel(current_function_decl);
    warnings_inhibited() |= is_in_kernel;
    begin_kernel_passes();
}

static void override_gate(void *gate, void *)
{
    if (is_in_kernel)
        *(bool *)gate = kernel_takes_pass(current_pass->name, *(bool *)gate);
}

static void end_function(void *, void *)
{
    warnings_inhibited() = were_warnings_inhibited;
    is_in_kernel = false;
}

static void place_pass(const char *plugin_name, opt_pass *pass, pass_positioning_ops position,
                       const char *neighbour)
{
    register_pass_info placement = {pass, neighbour, 1, position};
    register_callback(plugin_name, PLUGIN_PASS_MANAGER_SETUP, NULL, &placement);
}

/* Just before `cunrolli`, inlining is over and loops are still whole and tested at the top: that
   pass unrolls small ones, and later passes copy their headers and hide their subscripts.
   -O0 and -Og never get there, so their estimates come from an earlier place. */
void register_passes(const char *plugin_name)
{
    place_pass(plugin_name, new tensoropt_pass(true), PASS_POS_INSERT_BEFORE, "cunrolli");
    place_pass(plugin_name, new tensoropt_pass(false), PASS_POS_INSERT_AFTER, "adjust_alignment");
    place_pass(plugin_name, new helpers_pass, PASS_POS_INSERT_BEFORE, "release_ssa");
    place_pass(plugin_name, new plain_pass("*tensoropt_targets", note_target_constructs),
               PASS_POS_INSERT_BEFORE, "omplower");
    place_pass(plugin_name, new plain_pass("*tensoropt_calls", estimate_declared_uses),
               PASS_POS_INSERT_AFTER, "ssa");
    place_pass(plugin_name, new plain_pass("*tensoropt_contractions", undo_contractions),
               PASS_POS_INSERT_BEFORE, "veclower2");
    place_pass(plugin_name, new plain_pass("*tensoropt_asms", pin_invariant_asms, true),
               PASS_POS_INSERT_BEFORE, "veclower2");
    place_pass(plugin_name, new stack_pass, PASS_POS_INSERT_AFTER, "reload");
    place_pass(plugin_name, new plain_pass("*tensoropt_names", keep_names), PASS_POS_INSERT_AFTER,
               "ssa");
    register_callback(plugin_name, PLUGIN_PASS_EXECUTION, before_each_pass, NULL);
    register_callback(plugin_name, PLUGIN_ALL_PASSES_START, begin_function, NULL);
    register_callback(plugin_name, PLUGIN_OVERRIDE_GATE, override_gate, NULL);
    register_callback(plugin_name, PLUGIN_ALL_PASSES_END, end_function, NULL);
}
