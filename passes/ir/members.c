/* Splits a local struct into one variable for each member, where nothing sees it whole.  A
   std::vector is still such a struct when the plugin runs, which hides where its elements are. */
#include "passes/ir/function.h"

enum { MAX_MEMBERS = 16, MAX_STEPS = 16 };

/* So far off that no load or store is allowed there. */
static const int64_t UNKNOWN_OFFSET = INT64_MIN / 2;

struct member_use {
    struct ssa_value *access;
    int64_t offset;
};

struct survey {
    struct arena *arena;
    struct member_uses LIST(struct member_use) accesses;
    struct member_uses fills; /* copies of a struct into it */
    struct ssa_values ends;
};

static int64_t offset_after(const struct ssa_value *step, int64_t offset)
{
    if (step->kind == SSA_COPY)
        return offset;
    const struct ssa_value *addend = step->operands.at[1];
    bool is_known = addend->kind == SSA_CONSTANT &&
                    addend->constant.integer == (int32_t)addend->constant.integer;
    return is_known && offset != UNKNOWN_OFFSET ? offset + addend->constant.integer
                                                : UNKNOWN_OFFSET;
}

/* Returns false if something does more with the address than load or store at it. */
static bool follow(struct survey *survey, const struct ssa_value *address, int64_t offset, int room)
{
    FOR_EACH (at, address->users) {
        struct ssa_value *user = *at;
        const struct ssa_value *second = user->operands.count > 1 ? user->operands.at[1] : NULL;
        if (user->kind == SSA_LOAD || (user->kind == SSA_STORE && second != address))
            PUSH(survey->arena, survey->accesses, ((struct member_use){user, offset}));
        else if (user->kind == SSA_MOVE && second != address &&
                 user->operands.at[2]->kind == SSA_CONSTANT)
            PUSH(survey->arena, survey->fills, ((struct member_use){user, offset}));
        else if (user->kind == SSA_DEATH || user->only_releases)
            PUSH(survey->arena, survey->ends, user);
        else if (!room || (user->kind != SSA_COPY && !ssa_is_op(user, OP_ADD)) ||
                 !follow(survey, user, offset_after(user, offset), room - 1))
            return false;
    }
    return true;
}

static bool list_members(const struct survey *survey, struct member_uses *members)
{
    FOR_EACH (use, survey->accesses) {
        bool is_new = true;
        if (use->offset < 0 || use->offset > INT32_MAX || use->access->type == SCALAR_BOOL)
            return false;
        FOR_EACH (member, *members) {
            if (member->offset == use->offset && member->access->type == use->access->type &&
                member->access->is_pointer == use->access->is_pointer)
                is_new = false;
            else if (member->offset < use->offset + scalar_bytes(use->access->type) &&
                     use->offset < member->offset + scalar_bytes(member->access->type))
                return false;
        }
        if (is_new)
            PUSH(survey->arena, *members, *use);
        if (members->count > MAX_MEMBERS)
            return false;
    }
    return true;
}

static int64_t bytes_in_fill(struct member_use fill, struct member_use member)
{
    int64_t end = member.offset + scalar_bytes(member.access->type);
    int64_t fill_end = fill.offset + fill.access->operands.at[2]->constant.integer;
    int64_t shared = (end < fill_end ? end : fill_end) -
                     (member.offset > fill.offset ? member.offset : fill.offset);
    return shared > 0 ? shared : 0;
}

/* Each must bring whole members, and at least one, so that its source is still seen to be read.  A
   destructor frees members that nothing loads, and which no fill would be seen to bring. */
static bool can_part_fills(const struct survey *survey, struct member_uses members)
{
    FOR_EACH (fill, survey->fills) {
        if ((uint64_t)fill->offset > INT32_MAX ||
            (uint64_t)fill->access->operands.at[2]->constant.integer > INT32_MAX)
            return false;
        int64_t bytes = 0;
        FOR_EACH (member, members) {
            if (bytes_in_fill(*fill, *member) % scalar_bytes(member->access->type))
                return false;
            bytes += bytes_in_fill(*fill, *member);
        }
        if (!bytes)
            return false;
        FOR_EACH (end, survey->ends)
            if ((*end)->only_releases)
                return false;
    }
    return true;
}

static struct ssa_value *insert_before(struct arena *arena, struct ssa_function *function,
                                       const struct ssa_value *next, enum ssa_kind kind,
                                       enum scalar type, struct ssa_value *operand)
{
    struct ssa_value *value = ssa_value_new(arena, function, kind, type);
    struct ssa_values *values = &next->block->values;
    value->block = next->block;
    value->place = next->place;
    ssa_add_operand(arena, value, operand);
    PUSH(arena, *values, value);
    int v = values->count - 1;
    do
        values->at[v] = values->at[v - 1];
    while (values->at[v--] != next);
    values->at[v] = value;
    return value;
}

/* Turns it into a load and a store for each member. */
static void part_fill(struct ssa_function *function, struct survey *survey, struct member_use fill,
                      struct member_uses members)
{
    struct arena *arena = survey->arena;
    struct ssa_value *move = fill.access;
    FOR_EACH (member, members) {
        if (!bytes_in_fill(fill, *member))
            continue;
        enum scalar type = member->access->type;
        struct ssa_value *offset = ssa_value_new(arena, function, SSA_CONSTANT, SCALAR_I64);
        offset->constant.integer = member->offset - fill.offset;
        struct ssa_value *from =
            insert_before(arena, function, move, SSA_OP, SCALAR_I64, move->operands.at[1]);
        from->op = OP_ADD;
        from->is_pointer = from->cannot_wrap = true;
        ssa_add_operand(arena, from, offset);
        struct ssa_value *load = insert_before(arena, function, move, SSA_LOAD, type, from);
        struct ssa_value *store =
            insert_before(arena, function, move, SSA_STORE, type, move->operands.at[0]);
        ssa_add_operand(arena, store, load);
        load->is_pointer = store->is_pointer = member->access->is_pointer;

        load->field = member->access->field;
        PUSH(arena, survey->accesses, ((struct member_use){store, member->offset}));
    }
    ssa_keep_in_use(arena, function, move->operands.at[0], move->block);
    ssa_drop_operand(move, 2);
    ssa_drop_operand(move, 0);
    move->kind = SSA_COPY;
    move->type = SCALAR_I64;
}

static void split_off(struct ssa_function *function, const struct survey *survey,
                      struct ssa_value *whole, struct member_use member)
{
    struct arena *arena = survey->arena;
    struct ssa_value *part = ssa_value_new(arena, function, SSA_OBJECT, SCALAR_I64);
    part->whole = whole;
    part->constant.integer = member.offset;
    part->held_type = member.access->type;
    part->holds_pointer = member.access->is_pointer;
    part->name = ssa_text(arena, function, member.access);
    part->is_parameter = whole->is_parameter;
    part->is_pointer = part->is_local = part->is_scalar = part->can_pass = true;
    FOR_EACH (use, survey->accesses) {
        struct ssa_value *access = use->access;
        if (use->offset != member.offset)
            continue;
        ssa_readdress(arena, function, access, part);
        access->field = NULL;
    }
    FOR_EACH (end, survey->ends)
        ssa_add_operand(arena, *end, part);
}

bool ssa_split_structs(struct arena *arena, struct ssa_function *function)
{
    bool has_parted = false;
    for (int v = function->values.count - 1; v >= 0; v--) {
        struct ssa_value *object = function->values.at[v];
        struct survey survey = {.arena = arena};
        struct member_uses members = {0};
        if (object->kind != SSA_OBJECT || !object->is_local || object->is_scalar ||
            !follow(&survey, object, 0, MAX_STEPS) || !list_members(&survey, &members) ||
            !can_part_fills(&survey, members))
            continue;
        FOR_EACH (fill, survey.fills)
            part_fill(function, &survey, *fill, members);
        has_parted |= survey.fills.count;
        FOR_EACH (member, members)
            split_off(function, &survey, object, *member);
    }
    return has_parted;
}
