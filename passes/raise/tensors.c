/* Groups addresses into tensors. */
#include "passes/raise/groups.h"

#include <string.h>

static _Noreturn void refuse_address(struct raising *r, const struct touch *touch)
{
    refuse(r, touch->value, "the address of '%s' is not an offset from one array",
           "index a single pointer or array");
}

/* The pointers that lead to tables of row pointers. */
static struct symbols find_tables(struct raising *r)
{
    struct symbols tables = {0};
    FOR_EACH (touch, r->touches) {
        struct symbol *base = address_base((*touch)->address);
        if ((*touch)->is_cell && (*touch)->value->is_pointer && poly_varies((*touch)->address) &&
            base && !symbols_hold(tables, base))
            PUSH(r->arena, tables, base);
    }
    return tables;
}

/* a[0][j] goes through the table as a[i][j] does, although its row is an invariant. */
static struct symbol *key_of(const struct poly *address, struct symbols tables)
{
    struct symbol *key = poly_varying_factor(address, SYMBOL_LOADED), *base = address_base(address);
    if (key || !base || base->kind != SYMBOL_LOADED)
        return key;
    return symbols_hold(tables, address_base(base->left)) ? base : NULL;
}

static void add_hops(struct raising *r, struct member *member, const struct poly *address,
                     struct symbols tables, int room)
{
    struct hop hop = {.key = key_of(address, tables), .offset = address};
    if (hop.key) {
        hop.scale = poly_split(address, hop.key, &hop.offset);
        if (!room || !hop.scale || poly_varies(hop.scale) ||
            poly_varying_factor(hop.offset, SYMBOL_LOADED))
            refuse(r, member->touch->value, "'%s' depends on more than one table of indices",
                   "look all but one of them up before the nest");
        add_hops(r, member, hop.key->left, tables, room - 1);
    }
    struct symbol *base = address_base(hop.offset);
    if (!base == !(hop.key && hop.key->is_address))
        refuse_address(r, member->touch);
    hop.origin = base ? poly_symbol(r->arena, base) : poly_constant(r->arena, 0);
    hop.offset = poly_sub(hop.offset, hop.origin);
    member->hop[member->hop_count++] = hop;
}

/* Arrays that change places are one tensor, with a leading subscript. */
static const struct poly *in_first_of_swap(struct raising *r, struct member *member,
                                           const struct poly *address)
{
    const struct swap *swap = member->swap;
    const struct poly *shares = member->side = poly_constant(r->arena, 0);
    for (int side = 0; side < swap->count; side++) {
        const struct poly *share = poly_split(address, swap->base[side], &address);
        if (!share || poly_uses(address, swap->base[side]) || private_at(r, swap->base[side]))
            refuse_address(r, member->touch);
        shares = poly_add(shares, share);
        member->side = poly_add(member->side, poly_scale(share, side));
    }
    if (!poly_is(shares, 1) || member->touch->is_cell)
        refuse_address(r, member->touch);
    return poly_add(address, poly_symbol(r->arena, swap->base[0]));
}

static const struct poly *without_swap(struct raising *r, struct member *member,
                                       const struct poly *address)
{
    FOR_EACH (swap, r->swaps)
        if (!member->swap && poly_uses_any(address, (struct symbols){swap->base, swap->count, 0}))
            member->swap = swap;
    if (member->swap)
        address = in_first_of_swap(r, member, address);
    FOR_EACH (term, *address)
        for (int f = 0; f < term->degree && term->degree > 1; f++)
            if (term->factor[f]->is_address)
                refuse_address(r, member->touch);
    return address;
}

bool same_hops(const struct member *a, const struct member *b)
{
    if (a->hop_count != b->hop_count || a->swap != b->swap)
        return false;
    for (int h = 0; h < a->hop_count; h++)
        if (!poly_equal(a->hop[h].origin, b->hop[h].origin) ||
            (h && (!poly_equal(a->hop[h].scale, b->hop[h].scale) ||
                   a->hop[h].key->type != b->hop[h].key->type)))
            return false;
    return true;
}

static const struct poly *last_offset(const struct member *member)
{
    return member->hop[member->hop_count - 1].offset;
}

struct interval member_range(struct raising *r, struct member *member)
{
    focus_on(r, member->touch->value);
    if (!member->range.least)
        member->range = range_of(r, last_offset(member), member->touch->context);
    return member->range;
}

/* Of all but the constant term. */
static int64_t step_between(const struct poly *a, const struct poly *b)
{
    const struct poly *gap = poly_sub(a, b);
    int64_t varying = greatest_common_divisor(poly_content(poly_sub(a, poly_fixed_part(a))),
                                              poly_content(poly_sub(b, poly_fixed_part(b))));
    return greatest_common_divisor(varying,
                                   poly_content(poly_offset(gap, -poly_constant_term(gap))));
}

/* As two members of the structs in an array do. */
static bool interleave(const struct member *a, const struct member *b)
{
    int64_t step = step_between(last_offset(a), last_offset(b));
    if (!step)
        return false;
    int64_t gap = poly_constant_term(poly_sub(last_offset(b), last_offset(a)));
    gap -= step * integer_floor(gap, step);
    return gap >= scalar_bytes(a->touch->type) && step - gap >= scalar_bytes(b->touch->type);
}

static bool ends_before(struct raising *r, struct member *a, struct member *b)
{
    const struct poly *gap = poly_sub(member_range(r, b).least, member_range(r, a).greatest);
    return is_nonnegative(r, poly_offset(gap, -scalar_bytes(a->touch->type)));
}

bool members_never_meet(struct raising *r, struct member *a, struct member *b)
{
    return a->hop_count == 1 && (interleave(a, b) || ends_before(r, a, b) || ends_before(r, b, a));
}

int64_t table_stride(const struct group *group, int hop)
{
    const struct poly *first = poly_fixed_part(group->members.at[0]->hop[hop].offset);
    int64_t stride = 0;
    FOR_EACH (member, group->members)
        stride = greatest_common_divisor(stride,
                                         poly_content(poly_sub((*member)->hop[hop].offset, first)));
    return stride ? stride : 1;
}

static bool plays_a_part(const struct member *member, const struct symbol *symbol)
{
    const struct poly *offset = last_offset(member);
    if (poly_uses(poly_sub(offset, poly_fixed_part(offset)), symbol))
        return true;
    for (const struct context *context = member->touch->context; context; context = context->parent)
        FOR_EACH (loop, context->loops)
            if (poly_uses((*loop)->lower.at[0], symbol) || poly_uses((*loop)->upper.at[0], symbol))
                return true;
    return false;
}

/* An offset that has nothing to do with the loops marks another tensor in the same arena. */
static bool is_foreign(const struct poly *gap, const struct member *a, const struct member *b)
{
    FOR_EACH (term, *gap)
        for (int f = 0; f < term->degree; f++)
            if (!plays_a_part(a, term->factor[f]) && !plays_a_part(b, term->factor[f]))
                return true;
    return false;
}

static bool types_agree(enum scalar a, enum scalar b)
{
    return a == b || (scalar_bytes(a) == scalar_bytes(b) && a != SCALAR_BOOL && b != SCALAR_BOOL &&
                      !scalar_is_float(a) && !scalar_is_float(b));
}

/* Either answer is safe: tensors are tested apart, and within one the dependences are found. */
static bool belong_together(struct raising *r, struct member *a, struct member *b)
{
    enum { FAR_BYTES = 64 };
    if (!types_agree(a->touch->type, b->touch->type))
        return false;
    const struct poly *gap = poly_fixed_part(poly_sub(last_offset(a), last_offset(b)));
    if (a->hop_count > 1 || !gap->count)
        return true;
    int varying = poly_varies(last_offset(a)) + poly_varies(last_offset(b));
    int64_t bytes;
    bool is_constant = poly_is_constant(gap, &bytes);
    if ((!is_constant || !varying) && members_never_meet(r, a, b))
        return false;
    if (private_at(r, poly_as_symbol(a->hop[0].origin)))
        return true;
    const char *field = a->touch->value->field, *other = b->touch->value->field;
    if (field && other && strcmp(field, other) != 0 &&
        (varying < 2 || !is_constant || bytes >= FAR_BYTES || bytes <= -FAR_BYTES))
        return false;
    return varying < 2 || !is_foreign(gap, a, b);
}

static const char *group_name(struct raising *r, const struct group *group)
{
    const struct member *member = group->members.at[0];
    const char *field = member->touch->value->field;
    FOR_EACH (other, group->members)
        if (field &&
            (!(*other)->touch->value->field || strcmp(field, (*other)->touch->value->field) != 0))
            field = NULL;
    const struct hop *hop = &member->hop[member->hop_count - 1];
    while (!hop->origin->count)
        hop--;
    if ((field || group->is_cell) && !poly_varies(member->touch->address))
        return text_of(r, member->touch->value);
    const char *name = ssa_container_name(r->arena, poly_text(hop->origin));
    for (int side = 1; member->swap && side < member->swap->count; side++)
        name =
            arena_format(r->arena, "%s_%s", name, symbol_text(r->arena, member->swap->base[side]));
    return field && !member->swap
               ? arena_format(r->arena, r->region->is_fortran ? "%s%%%s" : "%s.%s", name, field)
               : name;
}

static struct group *group_new(struct raising *r, struct member *first)
{
    struct group *group = NEW(r->arena, struct group);
    group->base = poly_as_symbol(first->hop[0].origin);
    group->is_cell = first->touch->is_cell;
    PUSH(r->arena, group->members, first);
    return group;
}

static bool joins(struct raising *r, struct member *a, struct member *b, bool any_is_written)
{
    if (a->touch->is_cell != b->touch->is_cell)
        return false;
    if (a->touch->is_cell)
        return true;
    return any_is_written ? belong_together(r, a, b) : a->touch->type == b->touch->type;
}

/* The members all have the same hops.  Takes them out of `left` as it places them. */
static void cluster(struct raising *r, struct members left, struct groups *groups)
{
    bool any_is_written = false;
    FOR_EACH (member, left)
        any_is_written |= (*member)->touch->writes;
    FOR_EACH (seed, left) {
        if (!*seed)
            continue;
        struct group *group = group_new(r, *seed);
        *seed = NULL;
        for (int m = 0; m < group->members.count; m++) {
            group->is_written |= group->members.at[m]->touch->writes;
            FOR_EACH (other, left)
                if (*other && joins(r, group->members.at[m], *other, any_is_written)) {
                    PUSH(r->arena, group->members, *other);
                    *other = NULL;
                }
            spend(r, 1 + left.count / 8);
        }
        group->name = group_name(r, group);
        PUSH(r->arena, *groups, group);
    }
}

static struct groups find_groups(struct raising *r)
{
    struct symbols tables = find_tables(r);
    struct families LIST(struct members) families = {0};
    FOR_EACH (touch, r->touches) {
        struct member *member = NEW(r->arena, struct member);
        member->touch = *touch;
        add_hops(r, member, without_swap(r, member, (*touch)->address), tables, MAX_TABLES);
        if (member->swap && member->hop_count > 1)
            refuse_address(r, *touch);
        int f = 0;
        while (f < families.count && !same_hops(families.at[f].at[0], member))
            f++;
        if (f == families.count)
            PUSH(r->arena, families, (struct members){0});
        PUSH(r->arena, families.at[f], member);
    }
    struct groups groups = {0};
    FOR_EACH (family, families)
        cluster(r, *family, &groups);
    return groups;
}

static bool needs_subscripts(struct raising *r, const struct group *group)
{
    return group->is_written || private_at(r, group->base);
}

static bool shape_groups(struct raising *r, struct groups groups)
{
    FOR_EACH (group, groups)
        if (needs_subscripts(r, *group) && (!shape_group(r, *group) || equate_bounds(r, *group)))
            return false;
    return true;
}

static bool are_all_temporary(struct raising *r, const struct group *group)
{
    const struct swap *swap = group->members.at[0]->swap;
    for (int side = 1; swap && side < swap->count; side++)
        if (!is_temporary(r, swap->base[side]))
            return false;
    return is_temporary(r, group->base);
}

static void make_tensor(struct raising *r, struct group *group)
{
    const struct private_memory *memory = private_at(r, group->base);
    const struct member *first = group->members.at[0];
    struct tensor *tensor = group->tensor = tensor_new(r, group->name, first->touch->type);
    const struct loop *loops[MAX_DEPTH];
    tensor->written = needs_subscripts(r, group);
    tensor->scope_rank = memory ? context_loops(memory->scope, loops) : 0;
    tensor->rank = tensor->scope_rank + first->subscripts.count;
    if (tensor->rank > MAX_RANK || (memory && first->hop_count > 1))
        refuse(r, first->touch->value, "'%s' has too many dimensions", NULL);
    tensor->is_owned = memory && !memory->scope->parent;
    if (memory)
        tensor->storage = STORAGE_PRIVATE;
    else if (group->is_written && first->hop_count == 1 && are_all_temporary(r, group))
        tensor->storage = STORAGE_TEMPORARY;
    FOR_EACH (member, group->members) {
        struct touch *touch = (*member)->touch;
        struct access *access = touch->access = NEW(r->arena, struct access);
        access->tensor = tensor;
        access->address = memory ? NULL : touch->address;
        for (int d = 0; d < tensor->rank; d++)
            access->subscript[d] = d < tensor->scope_rank
                                       ? poly_symbol(r->arena, loops[d]->counter)
                                       : (*member)->subscripts.at[d - tensor->scope_rank];
        if (touch->value->kind == SSA_LOAD || touch->value->kind == SSA_STORE)
            access->text = text_of(r, touch->value);
        if (access->text && strstr(access->text, "...") && first->hop_count == 1)
            access->text = NULL;
    }
}

static void link_twin(const struct group *input)
{
    FOR_EACH (member, input->members) {
        struct access *access = (*member)->touch->access;
        access->twin = input->twin->tensor;
        for (int d = 0; d < access->twin->rank; d++)
            access->subscript[d] = (*member)->subscripts.at[d];
    }
}

void find_tensors(struct raising *r)
{
    struct groups groups = find_groups(r);
    find_written_cells(r, groups);
    while (!shape_groups(r, groups))
        groups = find_groups(r);
    FOR_EACH (group, groups) {
        if (needs_subscripts(r, *group)) {
            check_unblocking(r, *group);
            assume_shape(r, *group);
        }
        if (!(*group)->is_cell)
            make_tensor(r, *group);
    }
    find_twins(r, groups);
    FOR_EACH (group, groups)
        if ((*group)->twin)
            link_twin(*group);
    FOR_EACH (group, groups)
        if ((*group)->tensor && (*group)->tensor->storage == STORAGE_TEMPORARY)
            find_fill(r, (*group)->base);
    assume_apart(r, groups);
}
