/* What GCC's options say of the file and of the function in hand. */
#include "plugin/plugin.h"

static const char *code_generation_flags(struct arena *arena)
{
    struct strings flags = {};
    for (unsigned o = 1; o < save_decoded_options_count; o++) {
        const char *text = save_decoded_options[o].orig_option_with_args_text;
        if (text && text[0] == '-' && (text[1] == 'O' || text[1] == 'm'))
            PUSH(arena, flags, text);
    }
    return strings_join(arena, flags, " ");
}

struct unit_request describe_unit(struct arena *arena, const plugin_name_args *plugin)
{
    struct unit_request request = {};
    /* Not from plugin->argv, where GCC drops a value's last character for each `=` in it. */
    const char *prefix = arena_format(arena, "-fplugin-arg-%s-", plugin->base_name);
    for (unsigned o = 1; o < save_decoded_options_count; o++) {
        const char *text = save_decoded_options[o].orig_option_with_args_text;
        if (!text || strncmp(text, prefix, strlen(prefix)) != 0)
            continue;
        char *value = arena_format(arena, "%s", text + strlen(prefix));
        const char *key = strsep(&value, "=");
        PUSH(arena, request.options, (plugin_option{key, value}));
    }
    /* At link time the input is a temporary file. */
    request.source = in_lto_p ? lbasename(aux_base_name) : main_input_filename;
    request.stem = aux_base_name;
    request.flags = code_generation_flags(arena);
    return request;
}

/* Only the C family has it. */
extern int flag_hosted __attribute__((weak));

static const char FREESTANDING[] = "tensoropt freestanding";

void note_environment(tree function)
{
    if (&flag_hosted && !flag_hosted)
        add_attribute(function, FREESTANDING);
}

static struct processor describe_processor()
{
    struct processor processor = {};
    HOST_WIDE_INT forbidden = ix86_isa_flags_explicit & ~ix86_isa_flags;
    processor.arch = ix86_arch_string ?: "";
    processor.tune = ix86_tune_string ?: "";
    processor.has_avx = TARGET_AVX;
    processor.has_avx2 = TARGET_AVX2;
    processor.has_fma = TARGET_FMA;
    processor.has_avx512 = TARGET_AVX512VL && TARGET_AVX512BW && TARGET_AVX512DQ;
    processor.has_vnni = processor.has_avx512 ? TARGET_AVX512VNNI : TARGET_AVXVNNI;
    processor.has_vp2intersect = TARGET_AVX512VP2INTERSECT;
    processor.forbids_avx2 = forbidden & OPTION_MASK_ISA_AVX2;
    processor.forbids_avx512 = forbidden & (OPTION_MASK_ISA_AVX512VL | OPTION_MASK_ISA_AVX512BW |
                                            OPTION_MASK_ISA_AVX512DQ | OPTION_MASK_ISA_AVX512VNNI);
    processor.l1d_kib = param_l1_cache_size;
    processor.preferred_vector_bytes = TARGET_PREFER_AVX128 ? 16 : TARGET_PREFER_AVX256 ? 32 : 64;
    processor.is_preference_typed = global_options_set.x_prefer_vector_width_type;
    processor.is_freestanding = lookup_attribute(FREESTANDING, DECL_ATTRIBUTES(cfun->decl));
    return processor;
}

/* The modes that a rewrite would defeat. */
static const char *hindrance(function *fun)
{
    if (!optimize || optimize_debug)
        return "rewriting needs -O1 or more";
    if (!TARGET_LP64)
        return "only x86-64 code with 64-bit pointers is rewritten";
    if (!TARGET_SSE2)
        return "the target may not use vector registers";
    if (ix86_fpmath != FPMATH_SSE)
        return "x87 arithmetic rounds differently from vector arithmetic";
    if (sanitize_flags_p(~SANITIZE_LEAK, fun->decl) || flag_sanitize_coverage)
        return "a sanitizer must see each access";
    if (profile_arc_flag || flag_test_coverage)
        return "coverage must count each iteration";
    if (flag_trapv)
        return "-ftrapv must see each overflow";
    if (fun->can_throw_non_call_exceptions)
        return "-fnon-call-exceptions fixes the order of accesses";
    if (flag_rounding_math)
        return "-frounding-math is set";
    if (flag_signaling_nans)
        return "-fsignaling-nans is set";
    if (flag_tm)
        return "-fgnu-tm must see each access";
    if (fun->calls_setjmp || fun->has_nonlocal_label)
        return "the function can be entered again by 'longjmp' or a non-local 'goto'";
    return NULL;
}

static bool is_in_system_header(struct place place)
{
    return in_system_header_at((location_t)place.handle);
}

/* Clones go by the name of the function that they came from. */
struct owner describe_owner(struct arena *arena, tree function)
{
    const char *name = DECL_NAME(function) ? lang_hooks.dwarf_name(function, 1) : "";
    return {arena_format(arena, "%.*s", (int)strcspn(name, "."), name),
            attribute_settings(arena, function)};
}

static struct owners inlined_at(struct arena *arena, struct place place)
{
    struct owners owners = {};
    for (tree block = LOCATION_BLOCK((location_t)place.handle); block && TREE_CODE(block) == BLOCK;
         block = BLOCK_SUPERCONTEXT(block)) {
        tree origin =
            inlined_function_outer_scope_p(block) ? block_ultimate_origin(block) : NULL_TREE;
        if (origin && TREE_CODE(origin) == FUNCTION_DECL)
            PUSH(arena, owners, describe_owner(arena, origin));
    }
    return owners;
}

bool may_be_rewritten(function *fun)
{
    struct arena arena = {};
    bool may = current_unit() && !hindrance(fun) &&
               unit_may_rewrite(current_unit(), &arena, describe_owner(&arena, fun->decl));
    arena_free(&arena);
    return may;
}

struct function_request describe_function(struct arena *arena, function *fun)
{
    struct function_request request = {};
    request.place.handle = DECL_SOURCE_LOCATION(fun->decl);
    request.settings = attribute_settings(arena, fun->decl);
    request.definition = describe_definition(arena, fun->decl);
    request.offload = describe_offload(arena, fun->decl);
    request.processor = describe_processor();
    request.has_openmp = flag_openmp;
    request.is_in_system_header = is_in_system_header;
    request.inlined_at = inlined_at;
    request.has_vectorizer = flag_tree_loop_vectorize && !optimize_size &&
                             flag_vect_cost_model != VECT_COST_MODEL_VERY_CHEAP;
    request.left_alone = hindrance(fun);
    return request;
}
