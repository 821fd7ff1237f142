/* Takes local scalars out of memory.  GCC has not done so yet for those whose address went to an
   inlined function:

       std::max(sum, 0.0f)  is  tmp = 0.0f; p = sum < tmp ? &tmp : &sum; *p

   A load through such a choice becomes a choice between loads, and then each load of a variable
   becomes a copy of what was stored there.  That may show where another load goes, as when a lambda
   captures by reference, so it is done again. */
#include "passes/ir/function.h"

enum {
    MAX_BLOCKS_BETWEEN = 16,
    MAX_NESTING = 6,
    MAX_COPIES = 12,
    MAX_ROUNDS = 6,
    STEP_BUDGET = 4000000
};

struct promoter {
    struct arena *arena;
    struct ssa_function *function;
    struct choices LIST(struct choice) choices;
    int steps;
};

/* The value that a PHI of addresses pointed to, on entry to its block. */
struct choice {
    const struct ssa_value *address;
    struct ssa_value *value;
};

static void make_copy(struct promoter *p, struct ssa_value *value, struct ssa_value *source)
{
    while (value->operands.count)
        ssa_drop_operand(value, value->operands.count - 1);
    value->kind = SSA_COPY;
    ssa_add_operand(p->arena, value, source);
}

static struct ssa_value *add_phi(struct promoter *p, struct ssa_block *block,
                                 const struct ssa_value *model)
{
    struct ssa_value *phi = ssa_value_new(p->arena, p->function, SSA_PHI, model->type);
    phi->block = block;
    phi->is_pointer = model->is_pointer;
    PUSH(p->arena, block->values, phi);
    for (int v = block->values.count - 1; v > 0; v--)
        block->values.at[v] = block->values.at[v - 1];
    return block->values.at[0] = phi;
}

static bool is_join(const struct ssa_value *value)
{
    return value->kind == SSA_PHI && value->block != value->block->loop->header;
}

/* Whether the pointer, or a choice that it is part of, is only ever loaded from. */
static bool is_only_read(const struct ssa_value *pointer, int room)
{
    FOR_EACH (user, pointer->users)
        if ((*user)->kind != SSA_LOAD && !(room && is_join(*user) && is_only_read(*user, room - 1)))
            return false;
    return true;
}

static bool is_dead(const struct ssa_value *value, int room)
{
    if (!room || !(is_join(value) || value->kind == SSA_COPY))
        return false;
    FOR_EACH (user, value->users)
        if (!is_dead(*user, room - 1))
            return false;
    return true;
}

static bool is_direct_use(const struct ssa_value *object, const struct ssa_value *user)
{
    return user->kind == SSA_LOAD || user->kind == SSA_DEATH ||
           (user->only_releases && object->whole) ||
           (user->kind == SSA_STORE && user->operands.at[1] != object);
}

static bool is_unshared(const struct ssa_value *object)
{
    if (object->kind != SSA_OBJECT || !object->is_local)
        return false;
    FOR_EACH (user, object->users)
        if (!is_direct_use(object, *user) && !is_dead(*user, MAX_COPIES) &&
            !(is_join(*user) && is_only_read(*user, MAX_NESTING)))
            return false;
    return true;
}

static bool may_choose(const struct ssa_value *address, const struct ssa_value *object, int room)
{
    for (int o = 0; is_join(address) && o < address->operands.count; o++)
        if (!room || may_choose(address->operands.at[o], object, room - 1))
            return true;
    return address == object;
}

static bool may_change(const struct ssa_value *value, const struct ssa_value *address)
{
    if (value->kind == SSA_STORE)
        return !is_unshared(value->operands.at[0]) ||
               may_choose(address, value->operands.at[0], MAX_NESTING);
    return value->kind == SSA_FILL || value->kind == SSA_MOVE || value->kind == SSA_OPAQUE;
}

/* From the PHI to the load. */
static bool stays_unchanged(struct promoter *p, const struct ssa_value *address,
                            const struct ssa_value *load)
{
    if (load->block->id - address->block->id > MAX_BLOCKS_BETWEEN)
        return false;
    for (int b = address->block->id; b <= load->block->id; b++) {
        const struct ssa_block *block = p->function->blocks.at[b];
        p->steps += block->values.count;
        if (block->loop != address->block->loop &&
            block->loop->depth >= address->block->loop->depth)
            return false;
        for (int v = 0; v < block->values.count && block->values.at[v] != load; v++)
            if (may_change(block->values.at[v], address))
                return false;
    }
    return true;
}

static void load_through_choice(struct promoter *p, struct ssa_value *load);

static struct ssa_value *load_at_end(struct promoter *p, struct ssa_block *block,
                                     struct ssa_value *address, const struct ssa_value *model)
{
    struct ssa_value *load = ssa_value_new(p->arena, p->function, SSA_LOAD, model->type);
    load->block = block;
    load->place = model->place;
    load->is_pointer = model->is_pointer;
    ssa_add_operand(p->arena, load, address);
    PUSH(p->arena, block->values, load);
    load_through_choice(p, load);
    return load;
}

/* A predecessor that may also go elsewhere can only make a load that is sure to be safe. */
static bool can_load_early(const struct ssa_value *address)
{
    for (int o = 0; o < address->operands.count; o++) {
        const struct ssa_block *from = address->block->predecessors.at[o];
        const struct ssa_value *operand = address->operands.at[o];
        bool is_safe = from->successors.count == 1 || operand->kind == SSA_OBJECT;
        FOR_EACH (user, operand->users)
            is_safe |= (*user)->kind == SSA_LOAD && (*user)->block == from;
        if (from->loop != address->block->loop || !(is_safe || operand->is_chosen))
            return false;
    }
    return true;
}

static void load_through_choice(struct promoter *p, struct ssa_value *load)
{
    struct ssa_value *address = load->operands.at[0], *chosen = NULL;
    if (!is_join(address) || p->steps > STEP_BUDGET || !stays_unchanged(p, address, load))
        return;
    for (int c = p->choices.count - 1; c >= 0 && address->is_chosen && !chosen; c--)
        if (p->choices.at[c].address == address && p->choices.at[c].value->type == load->type)
            chosen = p->choices.at[c].value;
    if (!chosen && load->block == address->block && can_load_early(address)) {
        chosen = add_phi(p, address->block, load);
        for (int o = 0; o < address->operands.count; o++)
            ssa_add_operand(
                p->arena, chosen,
                load_at_end(p, address->block->predecessors.at[o], address->operands.at[o], load));
        PUSH(p->arena, p->choices, ((struct choice){address, chosen}));
        address->is_chosen = true;
    }
    if (chosen)
        make_copy(p, load, chosen);
}

/* One of its loads or stores, if each is of the whole of it, and it is worth promoting. */
static const struct ssa_value *typical_access(const struct ssa_value *object)
{
    const struct ssa_value *access = NULL;
    bool matters = object->whole;
    if (!is_unshared(object) || !object->is_scalar)
        return NULL;
    FOR_EACH (at, object->users) {
        const struct ssa_value *user = *at;
        bool is_access = user->kind == SSA_LOAD || user->kind == SSA_STORE;
        if (is_access ? user->type != object->held_type
                      : !is_direct_use(object, user) && !is_dead(user, MAX_COPIES))
            return NULL;
        access = is_access ? user : access;
        matters |= user->block->loop->parent != NULL;
    }
    return matters ? access : NULL;
}

static bool mentions(const struct ssa_value *value, const struct ssa_value *object)
{
    FOR_EACH (operand, value->operands)
        if (*operand == object)
            return true;
    return false;
}

/* What a variable holds: a value, or else what a PHI at the top of a block would. */
struct contents {
    struct ssa_value *value;
    struct ssa_block *join;
};

struct renaming {
    struct ssa_value *object, *undefined;
    const struct ssa_value *model;
    struct contents *at_end;     /* by block */
    struct ssa_value **phis;     /* by block */
    bool *is_used, *is_assigned; /* by block, and by loop */
    struct ssa_values unfilled;
};

static struct ssa_value *realise(struct promoter *p, struct renaming *n, struct contents contents)
{
    if (!contents.join)
        return contents.value;
    struct ssa_value **phi = &n->phis[contents.join->id];
    if (!*phi) {
        *phi = add_phi(p, contents.join, n->model);
        (*phi)->home = n->object;
        (*phi)->name = n->object->name;
        (*phi)->can_pass = true;
        PUSH(p->arena, n->unfilled, *phi);
    }
    return *phi;
}

static struct contents contents_on_entry(const struct renaming *n, struct ssa_block *block)
{
    struct contents same = {n->undefined, NULL}, joined = {NULL, block};
    bool is_first = true;
    if (block == block->loop->header && n->is_assigned[block->loop->id])
        return joined;
    FOR_EACH (from, block->predecessors) {
        if ((*from)->id >= block->id)
            continue;
        struct contents other = n->at_end[(*from)->id];
        if (!is_first && (other.value != same.value || other.join != same.join))
            return joined;
        same = other;
        is_first = false;
    }
    return same;
}

static void rename_block(struct promoter *p, struct renaming *n, struct ssa_block *block)
{
    struct contents now = contents_on_entry(n, block);
    /* Counted from the end, as a new PHI goes in at the front. */
    for (int left = n->is_used[block->id] ? block->values.count : 0; left > 0; left--) {
        struct ssa_value *value = block->values.at[block->values.count - left];
        if (!mentions(value, n->object))
            continue;
        if (value->kind == SSA_LOAD)
            make_copy(p, value, realise(p, n, now));
        else if (value->only_releases)
            ssa_add_operand(p->arena, value, realise(p, n, now));
        else if (value->kind == SSA_DEATH)
            now = (struct contents){n->undefined, NULL};
        else if (value->kind == SSA_STORE) {
            make_copy(p, value, value->operands.at[1]);
            value->home = n->object;
            value->name = n->object->name;
            value->can_pass = true;
            now = (struct contents){value, NULL};
        }
    }
    n->at_end[block->id] = now;
}

static void promote(struct promoter *p, struct ssa_value *object, const struct ssa_value *model)
{
    struct arena scratch = {0};
    int blocks = p->function->blocks.count;
    struct renaming n = {.object = object,
                         .undefined =
                             ssa_value_new(p->arena, p->function, SSA_UNDEFINED, model->type),
                         .model = model,
                         .at_end = NEW_ARRAY(&scratch, struct contents, blocks),
                         .phis = NEW_ARRAY(&scratch, struct ssa_value *, blocks),
                         .is_used = NEW_ARRAY(&scratch, bool, blocks),
                         .is_assigned = NEW_ARRAY(&scratch, bool, p->function->loops.count)};
    if (object->is_parameter) {
        n.undefined->kind = SSA_INPUT;
        n.undefined->home = object;
        n.undefined->name = object->name;
        n.undefined->is_pointer = model->is_pointer;
        n.undefined->can_pass = true;
    }
    FOR_EACH (user, object->users) {
        n.is_used[(*user)->block->id] = true;
        for (const struct ssa_loop *loop = (*user)->block->loop; loop && (*user)->kind == SSA_STORE;
             loop = loop->parent)
            n.is_assigned[loop->id] = true;
    }
    FOR_EACH (block, p->function->blocks)
        rename_block(p, &n, *block);
    for (int u = 0; u < n.unfilled.count; u++) {
        struct ssa_value *phi = n.unfilled.at[u];
        FOR_EACH (from, phi->block->predecessors)
            ssa_add_operand(p->arena, phi, realise(p, &n, n.at_end[(*from)->id]));
    }
    p->steps += blocks;
    arena_free(&scratch);
}

static void address_directly(struct promoter *p, struct ssa_value *access)
{
    struct ssa_value *object = access->operands.at[0];
    for (int step = 0; step < MAX_COPIES && object->kind == SSA_COPY; step++)
        object = object->operands.at[0];
    if (object != access->operands.at[0] && object->kind == SSA_OBJECT && object->is_local &&
        object->is_scalar)
        ssa_readdress(p->arena, p->function, access, object);
}

/* Returns whether another round may find more. */
static bool promote_all(struct promoter *p)
{
    struct ssa_function *function = p->function;
    ssa_unroll_offsets(p->arena, function);
    bool is_promising = ssa_split_structs(p->arena, function);
    int count = function->values.count;
    for (int v = 0; v < count; v++) {
        struct ssa_value *value = function->values.at[v];
        if (value->kind == SSA_LOAD || value->kind == SSA_STORE)
            address_directly(p, value);
        if (value->kind == SSA_LOAD)
            load_through_choice(p, value);
    }

    for (int v = 0; v < count && p->steps < STEP_BUDGET; v++) {
        const struct ssa_value *access = typical_access(function->values.at[v]);
        if (access)
            promote(p, function->values.at[v], access);
        is_promising |= access && access->is_pointer;
    }
    return is_promising;
}

void ssa_promote_locals(struct arena *arena, struct ssa_function *function)
{
    struct promoter p = {.arena = arena, .function = function};
    if (ssa_is_irreducible(function))
        return;

    for (int round = 1; promote_all(&p) && round < MAX_ROUNDS;)
        round++;
}
