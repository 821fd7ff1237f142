/* Loads, stores, atomics and storage. */
#include "plugin/write.h"

/* GCC takes two references of one clique to be apart if their bases differ.  It recomputes the
   first clique itself. */
enum { KERNEL_CLIQUE = 2, BASE_UNCHANGING = 1, BASE_OTHER = 2 };

static tree pointer_to_anything()
{
    return build_pointer_type_for_mode(char_type_node, ptr_mode, true);
}

static tree reference(emitter *e, tree type, memory_place place)
{
    tree pointer = emit_op(e, NOP_EXPR, pointer_to_anything(), place.address);
    tree memory = build2(MEM_REF, build_aligned_type(type, BITS_PER_UNIT), pointer,
                         build_int_cst(pointer_to_anything(), place.offset));
    if (e->fallback) /* the caller's cliques are its own */
        return memory;
    cfun->last_clique = KERNEL_CLIQUE;
    MR_DEPENDENCE_CLIQUE(memory) = KERNEL_CLIQUE;
    MR_DEPENDENCE_BASE(memory) = place.unchanging ? BASE_UNCHANGING : BASE_OTHER;
    return memory;
}

static tree pointer(emitter *e, memory_place place)
{
    tree type = TREE_TYPE(place.address);
    tree sum = emit_op(e, PLUS_EXPR, type, place.address, build_int_cst(type, place.offset));
    return emit_op(e, NOP_EXPR, pointer_to_anything(), sum);
}

static memory_place place_of_half(memory_place place, tree type, int half)
{
    place.offset += half * bytes_of(type) / 2;
    return place;
}

static bool has_masked_move(internal_fn move, tree type)
{
    return is_native_vector(type) &&
           direct_internal_fn_supported_p(move, tree_pair(type, truth_type_for(type)),
                                          OPTIMIZE_FOR_BOTH);
}

static tree plain_mask(emitter *e, tree mask, tree data_type)
{
    enum scalar element = scalar_integer(bytes_of(element_of(data_type)), true);
    return as_plain(e, mask, type_for(element, lanes_of(data_type)));
}

/* GCC's own leaves the other lanes undefined, and with a constant mask may read them. */
static tree load_under_mask_register(emitter *e, tree type, memory_place place, tree mask)
{
    char text[80];
    snprintf(text, sizeof text, "vmovdqu%d\t{%%1, %%0%%{%%2%%}%%{z%%}|%%0%%{%%2%%}%%{z%%}, %%1}",
             8 * bytes_of(element_of(type)));
    tree bits = build_nonstandard_integer_type(8 * bytes_of(TREE_TYPE(mask)), true);
    asm_operand selected = {"Yk", emit_view(e, bits, mask)};
    return asm_result(
        emit_asm(e, text, {"=v", type}, {{"m", reference(e, type, place)}, selected}));
}

static tree load_one_if(emitter *e, tree type, memory_place place, tree condition)
{
    basic_block join = new_block_after(e->block);
    emit_branch(e, condition, false, join, profile_probability::even());
    tree loaded = write_load(e, type, place, NULL_TREE);
    emit_jump(e, join);
    e->block = join;
    gphi *either = create_phi_node(make_ssa_name(type), join);
    add_phi_arg(either, build_zero_cst(type), EDGE_PRED(join, 0), UNKNOWN_LOCATION);
    add_phi_arg(either, loaded, EDGE_PRED(join, 1), UNKNOWN_LOCATION);
    return gimple_phi_result(either);
}

static tree write_masked_load(emitter *e, tree type, memory_place place, tree mask)
{
    if (!VECTOR_TYPE_P(TREE_TYPE(mask)))
        return load_one_if(e, type, place, mask);
    if (!has_masked_move(IFN_MASK_LOAD, type)) {
        tree half_type = with_lanes(type, lanes_of(type) / 2), half[2];
        mask = plain_mask(e, mask, type);
        for (int h = 0; h < 2; h++)
            half[h] =
                write_load(e, half_type, place_of_half(place, type, h), emit_half(e, mask, h));
        return emit_joined(e, half[0], half[1]);
    }
    mask = as_gcc_mask(e, mask, type);
    if (is_mask_register(TREE_TYPE(mask)))
        return load_under_mask_register(e, type, place, mask);
    tree alignment = build_int_cst(pointer_to_anything(), BITS_PER_UNIT);
    gcall *call =
        gimple_build_call_internal(IFN_MASK_LOAD, 3 + MASKED_LOAD_TAKES_ELSE, pointer(e, place),
                                   alignment, mask, build_zero_cst(type));
    return emit_call(e, call, type);
}

tree write_load(emitter *e, tree type, memory_place place, tree mask)
{
    if (type == boolean_type_node) {
        tree byte = write_load(e, type_for(SCALAR_U8, 1), place, mask);
        return emit_op(e, NE_EXPR, type, byte, build_zero_cst(TREE_TYPE(byte)));
    }
    return mask ? write_masked_load(e, type, place, mask)
                : emit_value(e, reference(e, type, place));
}

static void write_masked_store(emitter *e, memory_place place, tree x, tree mask)
{
    tree type = TREE_TYPE(x);
    if (!VECTOR_TYPE_P(TREE_TYPE(mask))) {
        basic_block join = new_block_after(e->block);
        emit_branch(e, mask, false, join, profile_probability::even());
        write_store(e, place, x, NULL_TREE);
        emit_jump(e, join);
        e->block = join;
    } else if (has_masked_move(IFN_MASK_STORE, type)) {
        mask = as_gcc_mask(e, mask, type);
        tree alignment = build_int_cst(pointer_to_anything(), BITS_PER_UNIT);
        emit_call(
            e, gimple_build_call_internal(IFN_MASK_STORE, 4, pointer(e, place), alignment, mask, x),
            NULL_TREE);
    } else {
        mask = plain_mask(e, mask, type);
        for (int h = 0; h < 2; h++) {
            tree half = emit_half(e, x, h);
            write_store(e, place_of_half(place, type, h), half, emit_half(e, mask, h));
        }
    }
}

void write_store(emitter *e, memory_place place, tree x, tree mask)
{
    if (TREE_CODE(TREE_TYPE(x)) == BOOLEAN_TYPE)
        x = emit_op(e, NOP_EXPR, type_for(SCALAR_U8, 1), x);
    if (mask)
        write_masked_store(e, place, x, mask);
    else
        emit_statement(e, gimple_build_assign(reference(e, TREE_TYPE(x), place), x));
}

void write_uncached_store(emitter *e, memory_place place, tree x)
{
    emit_asm(e, "vmovntps\t{%0, (%1)|[%1], %0}", {}, {{"v", x}, {"r", pointer(e, place)}},
             {"memory"});
}

void write_fence(emitter *e)
{
    emit_asm(e, "sfence", {}, {}, {"memory"});
}

void write_prefetch(emitter *e, memory_place place)
{
    /* Fortran does not declare it. */
    if (!builtin_decl_explicit_p(BUILT_IN_PREFETCH)) {
        tree type =
            build_varargs_function_type_list(void_type_node, const_ptr_type_node, NULL_TREE);
        tree prefetch = build_fn_decl("__builtin_prefetch", type);
        set_decl_built_in_function(prefetch, BUILT_IN_NORMAL, BUILT_IN_PREFETCH);
        DECL_IS_NOVOPS(prefetch) = true;
        set_builtin_decl(BUILT_IN_PREFETCH, prefetch, false);
    }
    tree prefetch = builtin_decl_explicit(BUILT_IN_PREFETCH);
    emit_call(e, gimple_build_call(prefetch, 1, pointer(e, place)), NULL_TREE);
}

tree write_exchange(emitter *e, memory_place place, tree x)
{
    return asm_result(emit_asm(e, "xchg\t{%0, (%2)|[%2], %0}", {"=r", TREE_TYPE(x)},
                               {{"0", x}, {"r", pointer(e, place)}}, {"memory"}));
}

/* Every store of x86 releases, so only the compiler needs holding back. */
void write_release(emitter *e, memory_place place, tree x)
{
    emit_asm(e, "mov\t{%0, (%1)|[%1], %0}", {}, {{"r", x}, {"r", pointer(e, place)}}, {"memory"});
}

void write_increase(emitter *e, memory_place place, tree x)
{
    emit_asm(e, "lock add\t{%0, (%1)|[%1], %0}", {}, {{"r", x}, {"r", pointer(e, place)}},
             {"memory"});
}

tree write_address(emitter *e, tree object)
{
    mark_addressable(object);
    return emit_op(e, NOP_EXPR, type_for(SCALAR_I64, 1), build_fold_addr_expr(object));
}

static void align_to_cache_line(tree variable)
{
    SET_DECL_ALIGN(variable, 64 * BITS_PER_UNIT);
    DECL_USER_ALIGN(variable) = true;
}

static tree byte_array(int64_t bytes)
{
    return build_array_type_nelts(type_for(SCALAR_U8, 1), MAX(bytes, 1));
}

tree write_stack_address(emitter *e, int64_t bytes)
{
    tree buffer = create_tmp_var(byte_array(bytes), "buffer");
    align_to_cache_line(buffer);
    return write_address(e, buffer);
}

/* Of those that are shared, the linker keeps one for the program, and one for each library. */
tree write_static_address(emitter *e, const char *name, int64_t bytes, bool is_shared)
{
    tree identifier = get_identifier(name);
    if (varpool_node *known = varpool_node::get_for_asmname(identifier))
        return write_address(e, known->decl);
    tree variable = build_decl(BUILTINS_LOCATION, VAR_DECL, identifier, byte_array(bytes));
    SET_DECL_ASSEMBLER_NAME(variable, identifier);
    TREE_STATIC(variable) = TREE_USED(variable) = true;
    DECL_ARTIFICIAL(variable) = DECL_IGNORED_P(variable) = TREE_ADDRESSABLE(variable) = true;
    align_to_cache_line(variable);
    if (is_shared) {
        TREE_PUBLIC(variable) = DECL_VISIBILITY_SPECIFIED(variable) = true;
        DECL_VISIBILITY(variable) = VISIBILITY_HIDDEN;
        make_decl_one_only(variable, identifier);
    }
    varpool_node::add(variable);
    return write_address(e, variable);
}
