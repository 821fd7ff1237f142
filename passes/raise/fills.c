/* std::vector sets its first element, and then the others in a loop, to the same constant or to
   what it reads back from the first.  That is one loop. */
#include "passes/raise/raising.h"

static const struct ssa_value *stored_value(const struct touch *touch)
{
    return touch->value->kind == SSA_STORE ? touch->value->operands.at[1] : NULL;
}

static bool only_stores(struct raising *r, const struct context *scope, const struct touch *store)
{
    const struct outline *outline = &r->flow->outline[scope->loop->id];
    FOR_EACH (member, outline->members)
        FOR_EACH (value, (*member)->values)
            if (*value != store->value && (*value)->kind != SSA_OP && (*value)->kind != SSA_COPY &&
                ((*value)->kind != SSA_PHI || note_of(r, *value)->progress != FINISHED))
                return false;
    return outline->height == 1;
}

/* `echo` is the load between them, or null. */
static bool continues_fill(struct raising *r, const struct touch *first, const struct touch *echo,
                           const struct touch *others)
{
    const struct context *scope = others->context;
    const struct ssa_value *own = stored_value(first), *repeated = stored_value(others);
    if (!own || !repeated || own->kind != SSA_CONSTANT || first->type != others->type ||
        !scope->loop || scope->parent != first->context || !scope->is_entered ||
        scope->loop->place.handle == scope->loop->user_place.handle ||
        !only_stores(r, scope, others))
        return false;
    bool is_same =
        echo
            ? repeated == echo->value && !echo->is_cell && poly_equal(echo->address, first->address)
            : repeated->kind == SSA_CONSTANT && repeated->constant.integer == own->constant.integer;
    return is_same && poly_equal(poly_substitute(others->address, scope->counter,
                                                 poly_offset(scope->start, -1)),
                                 first->address);
}

static void start_one_earlier(struct raising *r, struct context *scope)
{
    struct loop *loop = scope->loops.at[0];
    loop->counter = symbol_new(r->arena, SYMBOL_COUNTER, scope->counter->name);
    FOR_EACH (upper, loop->upper)
        *upper = poly_offset(*upper, 1);
    rewrite_symbol(r, scope->counter, poly_offset(poly_symbol(r->arena, loop->counter), -1));
}

void join_fills(struct raising *r)
{
    struct touches kept = {0};
    for (int t = 0; t < r->touches.count; t++) {
        struct touch *first = r->touches.at[t];
        struct touch *echo =
            t + 2 < r->touches.count && !r->touches.at[t + 1]->writes ? r->touches.at[t + 1] : NULL;
        int next = t + 1 + (echo != NULL);
        if (next == r->touches.count || !continues_fill(r, first, echo, r->touches.at[next])) {
            PUSH(r->arena, kept, first);
            continue;
        }
        note_of(r, first->value)->touch = NULL;
        if (echo) {
            echo->is_cell = true;
            note_of(r, echo->value)->fixed = constant_expr(r->arena, stored_value(first));
        }
        start_one_earlier(r, r->touches.at[next]->context);
        t = next - 1;
    }
    r->touches = kept;
}
