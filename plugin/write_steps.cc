/* The instructions and control flow of a kernel. */
#include "plugin/write.h"

#include "plugin/read.h"

/* The register allocator weighs blocks on a scale of 1000.  Were each loop taken to run for
   long, a shallow nest would vanish beside a deep one, and spill in its innermost loop. */
enum { INNERMOST_ROUNDS = 32, OUTER_ROUNDS = 2 };

struct slot {
    bool needs_variable; /* it is assigned twice, or used outside the block that assigns it */
    int home;            /* that block */
    tree variable;
    tree current; /* the SSA name or constant that it holds */
    int epoch;    /* in which `current` holds, if there is a variable */
};

struct writer {
    emitter *e;
    const struct reading *caller;
    const tree *used;
    auto_vec<slot> slots;
    auto_vec<bool> is_open; /* by block */
    int epoch;              /* changes wherever control flow meets */
    basic_block loop_exit;
    int loop_rounds;
};

static void find_variables(writer *w, struct kernel_block block)
{
    int home = w->is_open.length();
    w->is_open.safe_push(true);
    FOR_EACH (at, block) {
        FOR_EACH (operand, (*at)->operands) {
            slot *used = &w->slots[(*operand)->id];
            used->needs_variable |= !w->is_open[used->home];
        }
        if ((*at)->result) {
            slot *assigned = &w->slots[(*at)->result->id];
            assigned->needs_variable |= assigned->home != 0;
            assigned->home = home;
        }
        if ((*at)->step == STEP_IF || (*at)->step == STEP_LOOP) {
            find_variables(w, (*at)->body);
            find_variables(w, (*at)->otherwise);
        }
    }
    w->is_open[home] = false;
}

static tree type_of(const struct kernel_value *x)
{
    return type_for(x->type, x->lanes);
}

static tree constant_of(const struct kernel_value *x)
{
    tree type = type_of(x), element = element_of(type), number;
    if (scalar_is_float(x->type)) {
        uint64_t bits;
        memcpy(&bits, &x->constant.real, sizeof bits);
        tree real = fold_build1(VIEW_CONVERT_EXPR, double_type_node,
                                build_int_cstu(type_for(SCALAR_U64, 1), bits));
        number = build_real(element, real_value_truncate(TYPE_MODE(element), TREE_REAL_CST(real)));
    } else {
        number = build_int_cst(element, x->constant.integer);
    }
    return x->lanes == 1 ? number : build_vector_from_val(type, number);
}

static tree variable_of(writer *w, const struct kernel_value *x)
{
    slot *s = &w->slots[x->id];
    if (!s->variable)
        s->variable = create_tmp_reg(type_of(x));
    return s->variable;
}

/* A mask may come in GCC's type. */
static tree held(writer *w, const struct kernel_value *x)
{
    if (x->is_constant)
        return constant_of(x);
    slot *s = &w->slots[x->id];
    if (s->needs_variable && s->epoch != w->epoch) {
        s->current = emit_value(w->e, variable_of(w, x));
        s->epoch = w->epoch;
    }
    return s->current;
}

static void hold(writer *w, const struct kernel_value *x, tree value)
{
    slot *s = &w->slots[x->id];
    s->current = value;
    s->epoch = w->epoch;
    if (s->needs_variable)
        emit_statement(w->e,
                       gimple_build_assign(variable_of(w, x), as_plain(w->e, value, type_of(x))));
}

/* These two give null past the last operand. */
static tree mask_operand(writer *w, const struct kernel_instruction *at, int position)
{
    return position < at->operands.count ? held(w, at->operands.at[position]) : NULL_TREE;
}

static tree operand(writer *w, const struct kernel_instruction *at, int position)
{
    tree x = mask_operand(w, at, position);
    return x ? as_plain(w->e, x, type_of(at->operands.at[position])) : NULL_TREE;
}

/* Logic on masks, and their conversion where lanes are bits, stay in GCC's type.  Otherwise null.
 */
static tree write_mask_op(writer *w, const struct kernel_instruction *at)
{
    tree a = mask_operand(w, at, 0), type = type_of(at->result);
    if (!is_gcc_mask(a))
        return NULL_TREE;
    if (at->op == OP_CONVERT && scalar_is_signed(at->result->type) && is_native_vector(type) &&
        is_mask_register(TREE_TYPE(a)) && is_mask_register(truth_type_for(type)))
        return as_gcc_mask(w->e, a, type);
    if (at->op == OP_NOT)
        return write_op(w->e, OP_NOT, TREE_TYPE(a), a, NULL_TREE, NULL_TREE);
    if (at->op != OP_AND && at->op != OP_OR && at->op != OP_XOR)
        return NULL_TREE;
    tree b = mask_operand(w, at, 1);
    if (!is_gcc_mask(b))
        return NULL_TREE;
    return write_op(w->e, at->op, TREE_TYPE(a), a, emit_view(w->e, TREE_TYPE(a), b), NULL_TREE);
}

static tree write_operation(writer *w, const struct kernel_instruction *at)
{
    if (tree mask = write_mask_op(w, at))
        return mask;
    tree a = at->op == OP_SELECT ? mask_operand(w, at, 0) : operand(w, at, 0);
    tree b = operand(w, at, 1);
    return write_op(w->e, at->op, type_of(at->result), a, b, operand(w, at, 2));
}

static tree write_broadcast(writer *w, const struct kernel_instruction *at)
{
    tree type = type_of(at->result);
    tree x = write_conversion(w->e, element_of(type), operand(w, at, 0));
    return emit_value(w->e, build_vector_from_val(type, x));
}

/* Vectors are joined in pairs, as the instructions join them. */
static tree write_build(writer *w, const struct kernel_instruction *at, int first, int count)
{
    if (count == 1)
        return operand(w, at, first);
    if (at->operands.at[0]->lanes > 1) {
        tree low = write_build(w, at, first, count / 2);
        return emit_joined(w->e, low, write_build(w, at, first + count / 2, count / 2));
    }
    tree type = type_of(at->result);
    vec<constructor_elt, va_gc> *lanes = NULL;
    for (int lane = 0; lane < count; lane++)
        CONSTRUCTOR_APPEND_ELT(lanes, NULL_TREE,
                               write_conversion(w->e, element_of(type), operand(w, at, lane)));
    return emit_value(w->e, build_constructor(type, lanes));
}

static tree write_extract(writer *w, const struct kernel_instruction *at)
{
    tree lanes = emit_lanes(w->e, operand(w, at, 0), at->immediate, at->result->lanes);
    return write_conversion(w->e, type_of(at->result), lanes);
}

tree library_function(const char *name, tree type)
{
    tree function = build_fn_decl(name, type);
    SET_DECL_ASSEMBLER_NAME(function, DECL_NAME(function));
    cgraph_node::get_create(function);
    return function;
}

static tree vector_variant(const struct kernel_instruction *at)
{
    tree result = type_of(at->result);
    auto_vec<tree> parameters;
    FOR_EACH (x, at->operands)
        parameters.safe_push(type_of(*x));
    tree function = library_function(
        at->callee->vector_name[bytes_of(result) == 64],
        build_function_type_array(result, parameters.length(), parameters.address()));
    TREE_READONLY(function) = true;
    return function;
}

static tree called_function(writer *w, const struct kernel_instruction *at)
{
    if (at->step == STEP_CALL)
        return at->result->lanes > 1 ? vector_variant(at)
                                     : w->caller->callees.at[at->callee->handle];
    if (!at->name)
        return w->used[at->immediate];
    return library_function(at->name,
                            build_varargs_function_type_list(type_of(at->result), NULL_TREE));
}

static tree write_call(writer *w, const struct kernel_instruction *at)
{
    tree function = called_function(w, at);
    auto_vec<tree> arguments;
    for (int a = 0; a < at->operands.count; a++)
        arguments.safe_push(operand(w, at, a));
    tree result =
        emit_call(w->e, gimple_build_call_vec(function, arguments), TREE_TYPE(TREE_TYPE(function)));
    return write_conversion(w->e, type_of(at->result), result);
}

/* The last three registers of a system call have no constraint letters. */
static tree write_syscall(writer *w, const struct kernel_instruction *at)
{
    tree word = type_for(SCALAR_I64, 1), x[7];
    for (int a = 0; a < 7; a++)
        x[a] = a < at->operands.count ? operand(w, at, a) : build_zero_cst(word);
    return asm_result(emit_asm(
        w->e,
        "mov\t{%5, %%r10|r10, %5}\n\tmov\t{%6, %%r8|r8, %6}\n\tmov\t{%7, %%r9|r9, %7}\n\tsyscall",
        {"=a", word},
        {{"0", x[0]},
         {"D", x[1]},
         {"S", x[2]},
         {"d", x[3]},
         {"re", x[4]},
         {"re", x[5]},
         {"re", x[6]}},
        {"rcx", "r8", "r9", "r10", "r11", "memory"}));
}

static void write_block(writer *w, struct kernel_block block);

static void resume_at(writer *w, basic_block block)
{
    emit_jump(w->e, block);
    w->epoch++;
    if (EDGE_COUNT(block->preds))
        w->e->block = block;
    else
        delete_basic_block(block);
}

static bool gives_up(struct kernel_block block)
{
    const struct kernel_instruction *last = block.count ? block.at[block.count - 1] : NULL;
    return last && last->step == STEP_RETURN && !last->operands.at[0]->constant.integer;
}

static profile_probability chance_of(const struct kernel_instruction *branch)
{
    if (gives_up(branch->body))
        return profile_probability::very_unlikely();
    if (gives_up(branch->otherwise))
        return profile_probability::very_likely();
    if (!branch->likelihood)
        return profile_probability::even();
    /* No more lopsided than this: what is unlikely here may still be a program's hottest loop. */
    int sixteenths = branch->likelihood < 0 ? 4 : branch->otherwise.count ? 12 : 15;
    return profile_probability::guessed_always().apply_scale(sixteenths, 16);
}

static void write_if(writer *w, const struct kernel_instruction *at)
{
    tree condition = operand(w, at, 0);
    basic_block otherwise = new_block_after(w->e->block), join = new_block_after(otherwise);
    emit_branch(w->e, condition, false, otherwise, chance_of(at).invert());
    write_block(w, at->body);
    emit_jump(w->e, join);
    resume_at(w, otherwise);
    write_block(w, at->otherwise);
    resume_at(w, join);
}

static void write_loop(writer *w, const struct kernel_instruction *at)
{
    basic_block outer_exit = w->loop_exit;
    int outer_rounds = w->loop_rounds;
    profile_count entered = w->e->block->count;
    basic_block header = new_block_after(w->e->block), exit = new_block_after(header);
    w->loop_exit = exit;
    w->loop_rounds = count_innermost_loops(at->body) ? OUTER_ROUNDS : INNERMOST_ROUNDS;
    profile_count rounds = entered.apply_scale(w->loop_rounds, 1);
    resume_at(w, header);
    header->count = rounds;
    write_block(w, at->body);
    emit_jump(w->e, header);
    header->count = rounds;
    exit->count = entered;
    resume_at(w, exit);
    w->loop_exit = outer_exit;
    w->loop_rounds = outer_rounds;
}

static void write_return(emitter *e, tree ran)
{
    if (e->fallback)
        return emit_jump(e, e->fallback);
    emit_statement(e, gimple_build_return(ran));
    make_single_succ_edge(e->block, EXIT_BLOCK_PTR_FOR_FN(cfun), 0);
    e->block = NULL;
}

static memory_place place_of(writer *w, const struct kernel_instruction *at)
{
    return {operand(w, at, 0), at->immediate, at->unchanging};
}

static tree write_value(writer *w, const struct kernel_instruction *at)
{
    emitter *e = w->e;
    switch (at->step) {
    case STEP_OP: return write_operation(w, at);
    case STEP_COPY: return mask_operand(w, at, 0);
    case STEP_BROADCAST: return write_broadcast(w, at);
    case STEP_BUILD: return write_build(w, at, 0, at->operands.count);
    case STEP_EXTRACT: return write_extract(w, at);
    case STEP_SHUFFLE: return emit_shuffle(e, operand(w, at, 0), operand(w, at, 1), at->selector);
    case STEP_ANY: return write_any(e, mask_operand(w, at, 0));
    case STEP_LOAD:
        return write_load(e, type_of(at->result), place_of(w, at), mask_operand(w, at, 1));
    case STEP_CALL:
    case STEP_INVOKE: return write_call(w, at);
    case STEP_STACK: return write_stack_address(e, at->immediate);
    case STEP_STATIC:
    case STEP_LOCAL:
        return write_static_address(e, at->name, at->immediate, at->step == STEP_STATIC);
    case STEP_TEXT:
        return write_conversion(e, type_of(at->result),
                                build_string_literal(strlen(at->name) + 1, at->name));
    case STEP_KERNEL: return write_address(e, w->used[at->immediate]);
    case STEP_EXCHANGE: return write_exchange(e, place_of(w, at), operand(w, at, 1));
    case STEP_SYSCALL: return write_syscall(w, at);
    default: gcc_unreachable();
    }
}

static void write_step(writer *w, const struct kernel_instruction *at)
{
    emitter *e = w->e;
    switch (at->step) {
    case STEP_STORE:
        if (at->uncached)
            return write_uncached_store(e, place_of(w, at), operand(w, at, 1));
        return write_store(e, place_of(w, at), operand(w, at, 1), mask_operand(w, at, 2));
    case STEP_PREFETCH: return write_prefetch(e, place_of(w, at));
    case STEP_RELEASE: return write_release(e, place_of(w, at), operand(w, at, 1));
    case STEP_INCREASE: return write_increase(e, place_of(w, at), operand(w, at, 1));
    case STEP_FENCE: return write_fence(e);
    case STEP_IF: return write_if(w, at);
    case STEP_LOOP: return write_loop(w, at);
    case STEP_BREAK:
        return emit_branch(e, operand(w, at, 0), true, w->loop_exit,
                           profile_probability::guessed_always().apply_scale(1, w->loop_rounds));
    case STEP_RETURN: return write_return(e, operand(w, at, 0));
    default: break;
    }
    tree value = write_value(w, at);
    if (at->result)
        hold(w, at->result, value);
}

static void write_block(writer *w, struct kernel_block block)
{
    for (int i = 0; i < block.count && w->e->block; i++) {
        if (block.at[i]->place.handle)
            w->e->location = LOCATION_LOCUS((location_t)block.at[i]->place.handle);
        write_step(w, block.at[i]);
    }
}

static void begin(writer *w, const struct kernel *kernel, const vec<tree> &arguments)
{
    w->epoch = 1;
    w->slots.safe_grow_cleared(kernel->value_count);
    w->is_open.safe_push(false); /* the home of what is not yet assigned */
    w->is_open.safe_push(true);  /* and of the arguments */
    FOR_EACH (argument, kernel->arguments)
        w->slots[(*argument)->id].home = 1;
    find_variables(w, kernel->body);
    for (int a = 0; a < kernel->arguments.count; a++)
        hold(w, kernel->arguments.at[a], arguments[a]);
}

void write_body(emitter *e, const struct kernel *kernel, const struct reading *caller,
                const tree *used)
{
    auto_vec<tree> arguments;
    for (tree p = DECL_ARGUMENTS(current_function_decl); p; p = DECL_CHAIN(p))
        arguments.safe_push(get_or_create_ssa_default_def(cfun, p));
    writer w = {};
    w.e = e;
    w.caller = caller;
    w.used = used;
    begin(&w, kernel, arguments);
    write_block(&w, kernel->body);
}

tree write_gate(emitter *e, const struct kernel *gate, const vec<tree> &arguments)
{
    writer w = {};
    w.e = e;
    begin(&w, gate, arguments);
    struct kernel_block steps = gate->body;
    const struct kernel_instruction *last = steps.at[--steps.count];
    write_block(&w, steps);
    return operand(&w, last, 0);
}
