/* Values as Fortran has them.  gfortran passes arguments by reference and flattens subscripts, so
   `*n` was `n`, and `a[j * stride + offset + i]` was `a(i,j)`. */
#include "passes/ir/function.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TERMS = 16 };

static const struct ssa_value *bare(const struct ssa_value *value)
{
    while (!value->name && (value->kind == SSA_COPY || ssa_is_op(value, OP_CONVERT)))
        value = value->operands.at[0];
    return value;
}

/* A member of a descriptor: "a", "dim[1].ubound". */
static const char *descriptor_of(struct arena *arena, const struct ssa_value *value,
                                 const char *member, long *dimension)
{
    const char *field = ssa_is_fetched(value) ? value->field : NULL;
    const char *dim = field ? strstr(field, "dim[") : NULL;
    if (!dim || !strstr(dim, member))
        return NULL;
    *dimension = strtol(dim + strlen("dim["), NULL, 10) + 1;
    const struct ssa_value *base = value->operands.at[0];
    while (ssa_is_op(base, OP_ADD))
        base = base->operands.at[0];
    const char *name = ssa_fortran_text(arena, base);
    return dim == field ? name
                        : arena_format(arena, "%s%%%.*s", name, (int)(dim - field - 1), field);
}

/* max(ubound - lbound + 1, 0), or a part of that. */
static const char *size_text(struct arena *arena, const struct ssa_value *value)
{
    bool subtracts = false;
    long dimension;
    for (value = bare(value);
         ssa_is_op(value, OP_MAX) || ssa_is_op(value, OP_ADD) || ssa_is_op(value, OP_SUB);
         value = bare(value->operands.at[0]))
        subtracts |= value->op == OP_SUB;
    const char *array = subtracts ? descriptor_of(arena, value, "ubound", &dimension) : NULL;
    return array ? arena_format(arena, "size(%s,%ld)", array, dimension) : NULL;
}

static const char *descriptor_text(struct arena *arena, const struct ssa_value *value)
{
    static const char *const members[] = {"lbound", "ubound", "stride"};
    long dimension;
    for (int m = 0; m < COUNT_OF(members); m++) {
        const char *array = descriptor_of(arena, value, members[m], &dimension);
        if (array)
            return arena_format(arena, "%s(%s,%ld)", members[m], array, dimension);
    }
    return NULL;
}

static int depth_of(const struct ssa_value *value)
{
    value = bare(value);
    return value->block ? value->block->loop->depth : -1;
}

struct subscripts {
    const struct ssa_value *index[MAX_TERMS];
    int64_t order[MAX_TERMS];
    int count;
};

/* Subscripts are widened before they meet their strides, so a narrow product is the user's. */
static bool has_stride(const struct ssa_value *value)
{
    if (value->name || value->type != SCALAR_I64)
        return false;
    return ssa_is_op(value, OP_MUL) ||
           (ssa_is_op(value, OP_ADD) && has_stride(value->operands.at[0]));
}

/* The terms that change in a loop, by rising stride. */
static void add_terms(struct subscripts *all, const struct ssa_value *value)
{
    value = bare(value);
    /* A constant beside a whole stride is the lower bounds' share of the offset. */
    if (!value->name && ssa_is_op(value, OP_ADD) &&
        (bare(value->operands.at[1])->kind != SSA_CONSTANT || has_stride(value->operands.at[0]))) {
        add_terms(all, value->operands.at[0]);
        add_terms(all, value->operands.at[1]);
        return;
    }
    int64_t order = 0;
    if (!value->name && ssa_is_op(value, OP_MUL)) {
        int index = depth_of(value->operands.at[1]) > depth_of(value->operands.at[0]);
        const struct ssa_value *stride = bare(value->operands.at[!index]);
        order = stride->kind == SSA_CONSTANT ? stride->constant.integer
                                             : (INT64_C(1) << 40) + stride->id;
        value = bare(value->operands.at[index]);
    }
    if (all->count == MAX_TERMS || (depth_of(value) <= 0 && !value->name))
        return;
    int at = all->count++;
    for (; at && all->order[at - 1] > order; at--) {
        all->order[at] = all->order[at - 1];
        all->index[at] = all->index[at - 1];
    }
    all->order[at] = order;
    all->index[at] = value;
}

static const char *subscripts_text(struct arena *arena, const struct ssa_value *bytes)
{
    struct subscripts all = {0};
    struct strings texts = {0};
    const struct ssa_value *index =
        ssa_is_op(bare(bytes), OP_MUL) ? bare(bytes)->operands.at[0] : bytes;
    /* The last constant is the lower bounds' share of the offset. */
    if (ssa_is_op(bare(index), OP_ADD) && bare(bare(index)->operands.at[1])->kind == SSA_CONSTANT &&
        bare(bare(index)->operands.at[1])->constant.integer < 0)
        index = bare(index)->operands.at[0];
    add_terms(&all, index);
    for (int s = 0; s < all.count; s++)
        PUSH(arena, texts, ssa_fortran_text(arena, all.index[s]));
    return strings_join(arena, texts, ",");
}

static const char *reference_text(struct arena *arena, const struct ssa_value *access)
{
    const struct ssa_value *base = access->operands.at[0];
    const char *subscripts = "", *field = access->field;
    for (; ssa_is_op(base, OP_ADD); base = base->operands.at[0])
        if (base->operands.at[1]->kind != SSA_CONSTANT)
            subscripts = arena_format(arena, "(%s)", subscripts_text(arena, base->operands.at[1]));
    char *name =
        arena_format(arena, "%s%s%s", ssa_fortran_text(arena, base), field ? "%" : "", field ?: "");
    for (char *dot = name; (dot = strchr(dot, '.'));)
        *dot = '%';
    char *last = strrchr(name, '%');
    if (last && access->is_pointer && !strcmp(last, "%data"))
        *last = 0;
    bool is_anonymous = field && !base->name && base->kind == SSA_INPUT;
    return arena_format(arena, "%s%s", is_anonymous ? field : name, subscripts);
}

bool ssa_is_first_stride(const struct ssa_value *value)
{
    const char *end =
        ssa_is_fetched(value) && value->field ? strstr(value->field, "dim[0].") : NULL;
    return end && !strcmp(end, "dim[0].stride");
}

const char *ssa_fortran_name(struct arena *arena, const struct ssa_value *value)
{
    const char *text = size_text(arena, value) ?: descriptor_text(arena, value);
    if (text)
        return text;
    if (ssa_is_fetched(value) || value->kind == SSA_STORE)
        return reference_text(arena, value);
    if (ssa_is_op(value, OP_MAX) && value->operands.at[1]->kind == SSA_CONSTANT &&
        !value->operands.at[1]->constant.integer && value->type == SCALAR_I64)
        return ssa_fortran_text(arena, value->operands.at[0]);
    FOR_EACH (operand, value->operands)
        if (ssa_is_first_stride(*operand) && value->kind != SSA_OPAQUE &&
            !op_is_comparison(value->op))
            return descriptor_text(arena, *operand);
    return NULL;
}
