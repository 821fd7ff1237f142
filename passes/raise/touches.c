/* One walk through the region, which finds the bounds, conditions and addresses. */
#include "passes/raise/raising.h"

struct symbol *address_base(const struct poly *address)
{
    struct symbol *base = NULL;
    FOR_EACH (term, *address)
        if (term->degree == 1 && term->factor[0]->is_address) {
            if (base || term->coefficient != 1)
                return NULL;
            base = term->factor[0];
        }
    return base;
}

static struct touch *touch_new(struct raising *r, const struct ssa_value *value, int operand)
{
    struct touch *touch = NEW(r->arena, struct touch);
    touch->value = value;
    touch->context = context_of(r, value);
    touch->type = value->kind == SSA_ALLOCATE ? SCALAR_U8 : value->type;
    touch->writes = value->kind != SSA_LOAD && !operand;
    touch->address = value->kind == SSA_ALLOCATE
                         ? private_base(r, value)
                         : index_at(r, value->operands.at[operand], touch->context).poly;
    PUSH(r->arena, r->touches, touch);
    return touch;
}

struct touch *touch_of(struct raising *r, const struct ssa_value *value)
{
    struct value_note *note = note_of(r, value);
    if (!note->touch)
        note->touch = touch_new(r, value, 0);
    return note->touch;
}

int touch_position(struct raising *r, const struct touch *touch)
{
    return note_of(r, touch->value)->position;
}

bool may_alias(const struct touch *cell, const struct touch *write)
{
    enum alias_class a = cell->value->alias, b = write->value->alias;
    return !cell->symbol || cell->symbol->kind != SYMBOL_LOADED || a == ALIAS_ANY ||
           b == ALIAS_ANY || a == b;
}

static bool is_block_operation(const struct ssa_value *value)
{
    return value->kind == SSA_FILL || value->kind == SSA_MOVE ||
           (value->kind == SSA_ALLOCATE && value->is_zeroed);
}

static const struct poly *block_size(struct raising *r, const struct ssa_value *value)
{
    return exact_index(r, value->operands.at[value->operands.count - 1], value,
                       context_of(r, value));
}

static void visit_value(struct raising *r, const struct ssa_value *value)
{
    check_lifetime_step(r, value);
    if (value->kind == SSA_LOAD || value->kind == SSA_STORE || is_block_operation(value))
        touch_of(r, value);
    if (value->kind == SSA_MOVE)
        note_of(r, value)->source = touch_new(r, value, 1);
    if (is_block_operation(value))
        block_size(r, value);
}

static void visit_block(struct raising *r, const struct ssa_block *block)
{
    const struct block_note *note = block_note_of(r, block);
    *r->culprit = note->nest;
    if (block == block->loop->header)
        bound_loop(r, note->context);
    FOR_EACH (value, block->values) {
        r->focus = (*value)->place.line ? *value : r->focus;
        visit_value(r, *value);
    }
    if (note->side[0]) {
        split_branch(r, note->side[0]);
        split_branch(r, note->side[1]);
    } else if (block->condition && !flow_is_test(r->flow, block))
        assume_check_passes(r, block);
}

/* The type in which the region otherwise sees this memory. */
static bool find_peer_type(struct raising *r, const struct touch *touch, enum scalar *type)
{
    const struct symbol *base = touch ? address_base(touch->address) : NULL;
    FOR_EACH (peer, r->touches)
        if (base && !(*peer)->is_cell && address_base((*peer)->address) == base &&
            (!is_block_operation((*peer)->value) || (*peer)->type != SCALAR_U8) &&
            (*peer)->type != SCALAR_BOOL) {
            *type = (*peer)->type;
            return true;
        }
    return false;
}

static enum scalar element_type(struct raising *r, const struct ssa_value *value,
                                const struct poly *size)
{
    const struct value_note *note = note_of(r, value);
    enum scalar type;
    if (value->kind == SSA_FILL && value->operands.at[1]->kind != SSA_CONSTANT)
        return SCALAR_U8;
    if (find_peer_type(r, note->touch, &type) || find_peer_type(r, note->source, &type))
        return type;
    const struct symbol *base = address_base(note->touch->address);
    const struct poly *offset = note->touch->address;
    if (base)
        poly_split(note->touch->address, base, &offset);
    return scalar_integer((int)greatest_common_divisor(
                              greatest_common_divisor(poly_content(size), poly_content(offset)), 8),
                          false);
}

/* A memset or memcpy is a loop over elements. */
static void expand_block_operation(struct raising *r, const struct ssa_value *value)
{
    struct value_note *note = note_of(r, value);
    const struct poly *size = block_size(r, value), *zero = poly_constant(r->arena, 0);
    enum scalar type = element_type(r, value, size);
    const struct poly *bytes = poly_constant(r->arena, scalar_bytes(type));
    const struct poly *count = floor_quotient(size, bytes);
    const struct loop *around[MAX_DEPTH];
    if (context_loops(note->touch->context, around) == MAX_DEPTH ||
        poly_varying_factor(size, SYMBOL_LOADED))
        refuse(r, value, "the size of '%s' cannot be followed", NULL);
    add_premise(r, (struct premise){.kind = PREMISE_NONNEGATIVE,
                                    .value = value,
                                    .poly = poly_sub(poly_mul(count, bytes), size),
                                    .purpose = "only whole elements are set or copied"});
    struct context *scope = context_new(r, CONTEXT_LOOP, note->touch->context);
    struct loop *loop = loop_new(r, "element", zero, count, value->place);
    const struct poly *counter = poly_symbol(r->arena, loop->counter);
    PUSH(r->arena, scope->loops, loop);
    PUSH(r->arena, scope->continues, poly_offset(poly_sub(count, counter), -1));
    scope->progress = FINISHED;
    scope->first_position = scope->last_position = note->position;
    struct touch *sides[] = {note->touch, note->source};
    for (int s = 0; s < 2 && sides[s]; s++) {
        sides[s]->context = scope;
        sides[s]->type = type;
        sides[s]->address = poly_add(sides[s]->address, poly_mul(counter, bytes));
    }
}

/* The innermost branch on the way here that counters do not decide, if only loops that are the
   same for everyone lie in between. */
static struct context *nearest_test(struct context *context)
{
    for (; context->parent && !context->tests.count && context->kind != CONTEXT_ANY;
         context = context->parent) {
        FOR_EACH (slack, context->continues)
            if (poly_varies(poly_substitute(*slack, context->counter, context->start)))
                return NULL;
        if (context->conditions.count)
            return NULL;
    }
    return context;
}

/* Whether one of the loads happens whichever way the branches go. */
static bool cover_all_branches(struct raising *r, struct touches loads)
{
    struct contexts set = {0};
    FOR_EACH (load, loads)
        PUSH(r->arena, set, (*load)->context);
    for (int before = 0; set.count != before;) {
        before = set.count;
        FOR_EACH (context, set)
            if (nearest_test(*context))
                *context = nearest_test(*context);
        set = contexts_merge(r, set);
    }
    FOR_EACH (context, set)
        if (!has_tests(*context))
            return true;
    return false;
}

static void add_reach(struct raising *r, const struct touch *load, bool is_last)
{
    add_premise(r, (struct premise){.kind = PREMISE_REACHED,
                                    .value = load->value,
                                    .poly = is_last ? poly_symbol(r->arena, load->symbol) : NULL,
                                    .is_harmless = load->value->cannot_fault,
                                    .ignores_tests = true});
}

/* The guard reads a bound or a pointer only where the source is sure to.  Returns false if that
   takes a test of the invariant branches around it, and so another pass. */
static bool secure_cell(struct raising *r, struct touches loads)
{
    const struct touch *sure = NULL;
    FOR_EACH (load, loads)
        if ((!has_tests((*load)->context) || (*load)->value->cannot_fault) &&
            (!sure || note_of(r, (*load)->value)->position < note_of(r, sure->value)->position))
            sure = *load;
    if (sure)
        add_reach(r, sure, true);
    else if (cover_all_branches(r, loads))
        FOR_EACH (load, loads)
            add_reach(r, *load, load == &loads.at[loads.count - 1]);
    else {
        FOR_EACH (load, loads)
            hints_of(r, (*load)->value)->is_guarded = true;
        return false;
    }
    return true;
}

static void secure_cells(struct raising *r)
{
    struct symbols done = {0};
    bool are_secure = true;
    FOR_EACH (touch, r->touches) {
        struct symbol *symbol = (*touch)->symbol;
        if (!symbol || symbol->kind != SYMBOL_LOADED || symbol_varies(symbol) ||
            symbols_hold(done, symbol))
            continue;
        PUSH(r->arena, done, symbol);
        struct touches loads = {0};
        FOR_EACH (other, r->touches)
            if ((*other)->symbol == symbol)
                PUSH(r->arena, loads, *other);
        are_secure &= secure_cell(r, loads);
    }
    if (!are_secure)
        restart(r);
}

void find_indices(struct raising *r)
{
    FOR_EACH (block, r->blocks)
        visit_block(r, *block);
    for (int t = 0; t < r->touches.count; t++) {
        const struct touch *touch = r->touches.at[t];
        if (touch->writes && is_block_operation(touch->value)) {
            focus_on(r, touch->value);
            expand_block_operation(r, touch->value);
        }
    }
    secure_cells(r);
}
