/* Triangles that are stored without gaps, by d[k++] or by d[i * (i + 1) / 2 + j].  Either way a row
   starts at half of a quadratic in its counter. */
#include "passes/raise/groups.h"

const struct poly *running_total(const struct poly *step, struct symbol *counter,
                                 const struct poly *start)
{
    const struct poly *slope = poly_coefficient(step, counter);
    if (!slope || !poly_is_constant(slope, NULL) || poly_varying_terms(step) > 1 ||
        poly_varies(start))
        return NULL;
    const struct poly *rounds = poly_sub(poly_symbol(step->arena, counter), start);
    const struct poly *pairs =
        poly_quotient(poly_mul(rounds, poly_offset(rounds, -1)), poly_constant(step->arena, 2));
    return poly_add(poly_mul(poly_substitute(step, counter, start), rounds),
                    poly_mul(slope, pairs));
}

struct symbol *triangle_counter(const struct symbol *quotient)
{
    struct symbol *counter =
        quotient && quotient->kind == SYMBOL_QUOTIENT && poly_is_constant(quotient->right, NULL)
            ? poly_varying_factor(quotient->left, SYMBOL_COUNTER)
            : NULL;
    return counter && !poly_coefficient(quotient->left, counter) ? counter : NULL;
}

const struct poly *forward_difference(const struct poly *poly, struct symbol *counter)
{
    const struct poly *next = poly_offset(poly_symbol(poly->arena, counter), 1);
    const struct symbol *half = poly_varying_factor(poly, SYMBOL_QUOTIENT);
    if (!half || triangle_counter(half) != counter) {
        const struct poly *rise = poly_sub(poly_substitute(poly, counter, next), poly);
        return poly_is_linear(rise) ? rise : NULL;
    }
    const struct poly *rest, *factor = poly_split(poly, half, &rest);
    const struct poly *inner = forward_difference(half->left, counter);
    const struct poly *own = inner ? poly_divide_exactly(inner, half->right) : NULL;
    const struct poly *others = own && factor ? forward_difference(rest, counter) : NULL;
    return others && !poly_varies(factor) ? poly_add(poly_mul(factor, own), others) : NULL;
}

/* The offset of the first element that the member touches in a round of the loop over rows. */
static const struct poly *row_start(const struct member *member, const struct symbol *row)
{
    const struct loop *loops[MAX_DEPTH];
    const struct poly *start = member->hop[0].offset;
    for (int d = context_loops(member->touch->context, loops) - 1; loops[d]->counter != row; d--)
        start = poly_substitute(start, loops[d]->counter, loops[d]->lower.at[0]);
    return start;
}

static struct context *scope_of_row(struct context *context, const struct symbol *row)
{
    while (context && !(context->loops.count == 1 && context->loops.at[0]->counter == row))
        context = context->parent;
    return context;
}

/* The subscripts are the row and the place in it, if each access stays short of the next row. */
bool shape_triangle(struct raising *r, struct group *group)
{
    const struct member *first = group->members.at[0];
    struct symbol *row =
        triangle_counter(poly_varying_factor(first->hop[0].offset, SYMBOL_QUOTIENT));
    struct context *scope = row ? scope_of_row(first->touch->context, row) : NULL;
    if (!scope || first->hop_count > 1 || first->swap || private_at(r, group->base))
        return false;
    const struct poly *start = row_start(first, row), *length = forward_difference(start, row);
    const struct poly *unit = poly_constant(r->arena, scalar_bytes(first->touch->type));
    const struct poly *rest = poly_substitute(start, row, poly_constant(r->arena, 0));
    if (!length || poly_varies(rest) || !poly_is_affine(length))
        return false;
    FOR_EACH (member, group->members) {
        const struct poly *column =
            poly_divide_exactly(poly_sub((*member)->hop[0].offset, start), unit);
        if (!column || !poly_is_affine(column) || !context_holds(scope, (*member)->touch->context))
            return false;
        (*member)->subscripts = (struct polys){0};
        PUSH(r->arena, (*member)->subscripts, poly_symbol(r->arena, row));
        PUSH(r->arena, (*member)->subscripts, column);
    }
    const char *purpose = arena_format(r->arena, "the rows of '%s' do not overlap", group->name);
    assume(r, least(r, length, scope), purpose);
    FOR_EACH (member, group->members) {
        const struct poly *column = (*member)->subscripts.at[1];
        const struct poly *room = poly_sub(length, poly_mul(poly_offset(column, 1), unit));
        assume(r, least(r, column, (*member)->touch->context), purpose);
        assume(r, least(r, room, (*member)->touch->context), purpose);
    }
    for (int d = 0; d < 2; d++)
        PUSH(r->arena, group->strides, NULL);
    return true;
}
