/* Who else can see the arrays that a function makes for itself. */
#include "passes/raise/raising.h"

struct pointer_uses {
    bool escapes;
    bool is_carried; /* round a loop, by a PHI */
    struct ssa_values pointers;
    struct ssa_values reads, writes, ends, comparisons;
};

static bool values_hold(struct ssa_values values, const struct ssa_value *value)
{
    FOR_EACH (held, values)
        if (*held == value)
            return true;
    return false;
}

/* Returns whether the user is another pointer to the same memory. */
static bool note_use(struct arena *arena, struct pointer_uses *uses, struct ssa_value *user,
                     const struct ssa_value *pointer)
{
    bool is_first = user->operands.at[0] == pointer;
    bool is_second = user->operands.count > 1 && user->operands.at[1] == pointer;
    switch (user->kind) {
    case SSA_PHI:
    case SSA_COPY: return true;
    case SSA_LOAD: PUSH(arena, uses->reads, user); return false;
    case SSA_FREE:
    case SSA_DEATH: PUSH(arena, uses->ends, user); return false;
    case SSA_STORE:
    case SSA_FILL:
    case SSA_MOVE:
        if (is_first)
            PUSH(arena, uses->writes, user);
        if (is_second && user->kind == SSA_MOVE)
            PUSH(arena, uses->reads, user);
        uses->escapes |= is_second && user->kind != SSA_MOVE;
        return false;
    case SSA_OP:
        if (op_is_comparison(user->op))
            PUSH(arena, uses->comparisons, user);
        uses->escapes |= !user->is_pointer && !op_is_comparison(user->op) && user->op != OP_SUB;
        return user->is_pointer;
    default: uses->escapes |= !user->only_releases; return false;
    }
}

static const struct pointer_uses *uses_of(struct raising *r, const struct ssa_value *root)
{
    enum { MAX_POINTERS = 2000 };
    struct pointer_uses **known = &r->workspace->uses[root->id];
    if (*known)
        return *known;
    struct pointer_uses *uses = *known = NEW(r->arena, struct pointer_uses);
    struct ssa_values pointers = {0};
    PUSH(r->arena, pointers, (struct ssa_value *)root);
    for (int p = 0; p < pointers.count && !uses->escapes; p++)
        FOR_EACH (user, pointers.at[p]->users) {
            if (!note_use(r->arena, uses, *user, pointers.at[p]) ||
                ((*user)->kind != SSA_COPY && values_hold(pointers, *user)))
                continue;
            PUSH(r->arena, pointers, *user);
            uses->escapes |= pointers.count > MAX_POINTERS;
            uses->is_carried |= is_loop_phi(*user) && root->block &&
                                ssa_loop_holds((*user)->block->loop, root->block->loop);
        }
    uses->pointers = pointers;
    return uses;
}

static bool is_fresh(const struct ssa_value *value)
{
    return value->kind == SSA_ALLOCATE || (value->kind == SSA_OBJECT && value->is_local);
}

/* The context that holds all of them, or null if one is outside the region. */
static struct context *enclosing(struct raising *r, struct ssa_values values,
                                 struct context *context)
{
    FOR_EACH (value, values) {
        if (!context || !is_inside(r, *value))
            return NULL;
        context = common_context(context, context_of(r, *value));
    }
    return context;
}

static bool follows_all(struct raising *r, const struct ssa_value *end, struct ssa_values accesses)
{
    FOR_EACH (access, accesses)
        if (note_of(r, *access)->position > note_of(r, end)->position &&
            !contexts_exclude(context_of(r, *access), context_of(r, end)))
            return false;
    return true;
}

/* The innermost loop each round of which ends the variable's life, after its last use. */
static struct context *variable_scope(struct raising *r, const struct ssa_value *variable,
                                      const struct pointer_uses *uses)
{
    if (!uses->writes.count)
        return NULL;
    struct context *context = context_of(r, uses->writes.at[0]);
    context = enclosing(r, uses->reads, enclosing(r, uses->writes, context));
    if (context && variable->is_simd_lane)
        return context->scope;
    for (; context && context->parent; context = context->parent) {
        struct contexts ends = {0};
        FOR_EACH (end, uses->ends)
            if (is_inside(r, *end) && follows_all(r, *end, uses->reads) &&
                follows_all(r, *end, uses->writes))
                PUSH(r->arena, ends, context_of(r, *end));
        ends = contexts_merge(r, ends);
        FOR_EACH (end, ends)
            if (*end == context)
                return context->scope;
    }
    return NULL;
}

static struct context *allocation_scope(struct raising *r, const struct ssa_value *allocation,
                                        const struct pointer_uses *uses)
{
    struct context *context = context_of(r, allocation);
    struct context *around = enclosing(r, uses->reads, enclosing(r, uses->writes, context));
    if (context->scope->parent)
        around = enclosing(r, uses->ends, around);
    /* What is left to free after the kernel is a null pointer, which only the library may see. */
    FOR_EACH (comparison, uses->comparisons)
        if (!is_inside(r, *comparison) && !(*comparison)->block->is_in_library)
            return NULL;
    return around && around->scope == context->scope && !uses->is_carried ? context->scope : NULL;
}

bool is_private_memory(struct raising *r, const struct ssa_value *value)
{
    struct value_note *note = note_of(r, value);
    if (note->memory)
        return note->memory->scope;
    note->memory = NEW(r->arena, struct private_memory);
    if (!is_fresh(value) || uses_of(r, value)->escapes ||
        (value->kind == SSA_ALLOCATE && !is_inside(r, value)))
        return false;
    const struct pointer_uses *uses = uses_of(r, value);
    struct context *scope = value->kind == SSA_OBJECT ? variable_scope(r, value, uses)
                                                      : allocation_scope(r, value, uses);
    if (!scope || (!scope->parent && !(value->kind == SSA_ALLOCATE && r->may_own_memory)))
        return false;
    r->region->owns_memory |= !scope->parent;
    *note->memory = (struct private_memory){
        value, symbol_new(r->arena, SYMBOL_LOCAL, text_of(r, value)), scope};
    note->memory->base->is_address = true;
    PUSH(r->arena, r->privates, note->memory);
    return true;
}

const struct poly *private_base(struct raising *r, const struct ssa_value *value)
{
    if (!is_private_memory(r, value))
        refuse(r, value, "the memory for '%s' is allocated inside the nest, and outlives it",
               "allocate it before the nest");
    return poly_symbol(r->arena, note_of(r, value)->memory->base);
}

const struct private_memory *private_at(struct raising *r, const struct symbol *base)
{
    FOR_EACH (memory, r->privates)
        if ((*memory)->base == base)
            return *memory;
    return NULL;
}

static bool is_null(const struct ssa_value *value)
{
    return value->kind == SSA_CONSTANT && !value->constant.integer;
}

/* The variable or allocation that a pointer points into unless it is null; or else itself. */
static const struct ssa_value *origin_of(const struct ssa_value *pointer)
{
    enum { MAX_STEPS = 16 };
    for (int step = 0; step < MAX_STEPS; step++) {
        bool is_optional = pointer->kind == SSA_PHI && pointer->operands.count == 2 &&
                           (is_null(pointer->operands.at[0]) || is_null(pointer->operands.at[1]));
        if (is_optional)
            pointer = pointer->operands.at[is_null(pointer->operands.at[0])];
        else if (pointer->kind == SSA_COPY ||
                 (pointer->kind == SSA_PHI && pointer->operands.count == 1) ||
                 ssa_is_op(pointer, OP_ADD))
            pointer = pointer->operands.at[0];
    }
    return pointer;
}

static const struct ssa_value *sole_source(const struct ssa_value *value)
{
    while (value->kind == SSA_COPY || (value->kind == SSA_PHI && value->operands.count == 1))
        value = value->operands.at[0];
    return value;
}

/* Memory that is never allocated cannot run out. */
bool is_allocation_check(struct raising *r, struct test test)
{
    if (test_op(test) != OP_NE || !is_null(test.value->operands.at[1]))
        return false;
    const struct ssa_value *pointer = sole_source(test.value->operands.at[0]);
    return pointer->kind == SSA_ALLOCATE && is_private_memory(r, pointer);
}

/* A kernel neither allocates nor frees, so the region may do both only for itself. */
void check_lifetime_step(struct raising *r, const struct ssa_value *value)
{
    const struct ssa_value *operand = value->operands.count ? value->operands.at[0] : NULL;
    if (value->kind == SSA_ALLOCATE)
        private_base(r, value);
    if (value->kind == SSA_FREE &&
        (sole_source(operand)->kind != SSA_ALLOCATE || !is_private_memory(r, sole_source(operand))))
        refuse(r, operand, "'%s' is freed inside the nest", "free it after the nest");
    /* Only if all the loops that share OpenMP's lanes are here do they agree that there is one. */
    if (value->is_simd_lane && operand->constant.integer && !context_of(r, value)->scope->parent)
        refuse(r, NULL, "the loop only serves a 'simd' clause", NULL);
    if (value->kind == SSA_MARK && operand && !is_inside(r, operand))
        refuse(r, NULL, "the scope of a variable-length array ends inside it", NULL);
}

const struct ssa_value *argument_value(struct raising *r, const struct symbol *symbol)
{
    if (symbol->kind != SYMBOL_ARGUMENT)
        return NULL;
    return r->flow->function->values.at[r->region->site.arguments.at[symbol->argument].value];
}

/* Whether control can get from the region to the read, while the memory lives. */
static bool may_follow(struct raising *r, const struct ssa_value *read,
                       const struct ssa_value *origin)
{
    const struct ssa_loop *shared = r->level;
    while (!ssa_loop_holds(shared, read->block->loop))
        shared = shared->parent;
    if (shared->parent && !(origin->block && ssa_loop_holds(shared, origin->block->loop)))
        return true;
    /* What follows a loop may be numbered before its body, but not before its header. */
    const struct ssa_block *first = r->blocks.at[0];
    for (const struct ssa_loop *loop = r->level; loop != shared; loop = loop->parent)
        first = loop->header;
    return !is_inside(r, read) && read->block->id > first->id;
}

bool is_temporary(struct raising *r, const struct symbol *base)
{
    const struct ssa_value *origin = argument_value(r, base);
    if (!origin || !is_fresh(origin = origin_of(origin)) || r->flow->is_irreducible)
        return false;
    const struct pointer_uses *uses = uses_of(r, origin);
    FOR_EACH (read, uses->reads)
        if (may_follow(r, *read, origin))
            return false;
    return !uses->escapes && !uses->is_carried;
}

/* Whether a pointer to it may point to other memory instead. */
static bool is_mixed(const struct pointer_uses *uses)
{
    FOR_EACH (pointer, uses->pointers) {
        if ((*pointer)->kind == SSA_OP && (*pointer)->op != OP_ADD)
            return true;
        for (int o = 0; (*pointer)->kind == SSA_PHI && o < (*pointer)->operands.count; o++)
            if (!is_null((*pointer)->operands.at[o]) &&
                !values_hold(uses->pointers, (*pointer)->operands.at[o]))
                return true;
    }
    return false;
}

/* A container may read its first element back, and store that in the others. */
static bool only_zeroes(struct raising *r, const struct pointer_uses *uses,
                        struct site_values *stores)
{
    FOR_EACH (write, uses->writes) {
        if (is_inside(r, *write))
            continue;
        const struct ssa_value *stored = (*write)->operands.at[1];
        bool is_echo = !is_inside(r, stored) && values_hold(uses->reads, stored);
        if ((*write)->kind == SSA_MOVE || (!is_null(stored) && !is_echo))
            return false;
        PUSH(r->arena, *stores, ((struct site_value){(*write)->id, (*write)->type}));
    }
    FOR_EACH (read, uses->reads) {
        if (!is_inside(r, *read) && (*read)->kind != SSA_LOAD)
            return false;
        FOR_EACH (user, (*read)->users)
            if (!is_inside(r, *read) && (is_inside(r, *user) || !values_hold(uses->writes, *user)))
                return false;
    }
    return stores->count;
}

void find_fill(struct raising *r, const struct symbol *base)
{
    const struct ssa_value *origin = origin_of(argument_value(r, base));
    const struct pointer_uses *uses = uses_of(r, origin);
    struct site_fill fill = {.allocation = origin->id};
    if (origin->kind != SSA_ALLOCATE || origin->is_local || origin->is_zeroed ||
        origin->block->loop != r->level || !origin->can_pass ||
        !only_zeroes(r, uses, &fill.stores) || is_mixed(uses))
        return;
    FOR_EACH (at, r->touches) {
        const struct touch *touch = *at;
        if (!values_hold(uses->reads, touch->value) && !values_hold(uses->writes, touch->value))
            continue;
        if (!touch->access || touch->access->tensor->id >= 64)
            return;
        fill.tensors |= UINT64_C(1) << touch->access->tensor->id;
    }
    FOR_EACH (known, r->region->site.fills)
        if (known->allocation == fill.allocation)
            return;
    PUSH(r->arena, r->region->site.fills, fill);
}

static bool is_unseen_by(struct raising *r, const struct symbol *own, const struct symbol *other)
{
    const struct ssa_value *origin = argument_value(r, own), *source = argument_value(r, other);
    if (!origin || !is_fresh(origin = origin_of(origin)))
        return false;
    source = source ? origin_of(source) : NULL;
    if (source && (source->kind == SSA_INPUT || source->kind == SSA_OBJECT || is_fresh(source)))
        return source != origin;
    bool is_from_memory = other->kind == SYMBOL_LOADED ||
                          (source && (source->kind == SSA_LOAD || source->kind == SSA_OPAQUE));
    return is_from_memory && !uses_of(r, origin)->escapes;
}

bool are_different_objects(struct raising *r, const struct symbol *a, const struct symbol *b)
{
    return a != b &&
           (private_at(r, a) || private_at(r, b) || is_unseen_by(r, a, b) || is_unseen_by(r, b, a));
}
