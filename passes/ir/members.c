/* Splits a local struct into one variable for each member, where nothing sees it whole.  A
   std::vector is still such a struct when the plugin runs, which hides where its elements are. */
#include "passes/ir/function.h"

enum { MAX_MEMBERS = 16, MAX_STEPS = 8 };

struct member_use {
    struct ssa_value *access;
    int64_t offset;
};

struct survey {
    struct arena *arena;
    struct member_uses LIST(struct member_use) accesses;
    struct ssa_values ends;
};

/* Returns false if something does more with the address than load or store at it. */
static bool follow(struct survey *survey, const struct ssa_value *address, int64_t offset, int room)
{
    FOR_EACH (at, address->users) {
        struct ssa_value *user = *at;
        const struct ssa_value *second = user->operands.count > 1 ? user->operands.at[1] : NULL;
        bool displaces = ssa_is_op(user, OP_ADD) && second->kind == SSA_CONSTANT;
        if (user->kind == SSA_LOAD || (user->kind == SSA_STORE && second != address))
            PUSH(survey->arena, survey->accesses, ((struct member_use){user, offset}));
        else if (user->kind == SSA_DEATH || user->only_releases)
            PUSH(survey->arena, survey->ends, user);
        else if (!room || (user->kind != SSA_COPY && !displaces) ||
                 !follow(survey, user,
                         (int64_t)((uint64_t)offset + (displaces ? second->constant.integer : 0)),
                         room - 1))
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
        struct ssa_value *stored = access->kind == SSA_STORE ? access->operands.at[1] : NULL;
        while (access->operands.count)
            ssa_drop_operand(access, access->operands.count - 1);
        ssa_add_operand(arena, access, part);
        if (stored)
            ssa_add_operand(arena, access, stored);
        access->field = NULL;
    }
    FOR_EACH (end, survey->ends)
        ssa_add_operand(arena, *end, part);
}

void ssa_split_structs(struct arena *arena, struct ssa_function *function)
{
    for (int v = 0, count = function->values.count; v < count; v++) {
        struct ssa_value *object = function->values.at[v];
        struct survey survey = {.arena = arena};
        struct member_uses members = {0};
        if (object->kind == SSA_OBJECT && object->is_local && !object->is_scalar &&
            follow(&survey, object, 0, MAX_STEPS) && list_members(&survey, &members))
            FOR_EACH (member, members)
                split_off(function, &survey, object, *member);
    }
}
