/* Finds a maximum, and the sum of exponentials that it scales, in one pass over memory.

       for (i) top = max(top, x[i]);           for (each block) {
       for (i) sum += exp(x[i] - top);             was = top;
                                                   for (i in block) top = max(top, x[i]);
                                                   sum *= exp(was - top);
                                                   for (i in block) sum += exp(x[i] - top);
                                               }

   A block stays in the first cache, and costs one more call. */
#include "passes/plan/cost.h"
#include "passes/plan/tile.h"
#include "passes/plan/versions.h"

#include <float.h>
#include <string.h>

enum { BLOCK_BYTES = 16 << 10 };

struct softmax {
    struct arena *arena;
    struct statements all;
    int maximum, exponential, sum; /* statements; the last two may be one */
    int start, end;                /* of the loop that they are in */
    int maximum_start;             /* and of the maximum's */
    const struct expr *call, *element, *top;
};

static const struct loop *innermost(const struct statement *statement)
{
    return statement->loop[statement->depth - 1];
}

/* The term of `x = x op term`, where the innermost loop is plain and leaves `x` in one place. */
static const struct expr *reduced_term(const struct statement *statement, enum op wanted)
{
    enum op op;
    const struct expr *term = accumulated_term(statement, &op);
    bool is_plain = statement->depth && !statement->predicate && !statement->conditions.count &&
                    innermost(statement)->lower.count == 1 &&
                    innermost(statement)->upper.count == 1 &&
                    !access_uses(statement->write, innermost(statement)->counter);
    return term && op == wanted && is_plain ? term : NULL;
}

/* The last statement before `end` that touches the tensor or, with `writes`, writes it; or -1. */
static int last_before(struct statements all, int end, const struct tensor *tensor, bool writes)
{
    int s = end - 1;
    while (s >= 0 &&
           !(writes ? all.at[s]->write->tensor == tensor : statement_touches(all.at[s], tensor)))
        s--;
    return s;
}

static bool runs_with(const struct statement *statement, const struct statement *other, int depth)
{
    return statement->depth == depth && statements_common_depth(statement, other) == depth &&
           !statement->predicate && !statement->conditions.count;
}

/* What the user's element is set to just before its loop, or null. */
static const struct expr *initial_value(struct statements all, int start,
                                        const struct statement *user)
{
    int s = last_before(all, start, user->write->tensor, false);
    bool sets_it = s >= 0 && runs_with(all.at[s], user, user->depth - 1) &&
                   access_equal(all.at[s]->write, user->write);
    return sets_it ? all.at[s]->value : NULL;
}

static bool is_exponential(const struct expr *expr)
{
    static const char *const names[] = {"exp", "expf", "exp2", "exp2f"};
    for (int n = 0; n < COUNT_OF(names) && expr->kind == EXPR_CALL; n++)
        if (!strcmp(expr->callee->name, names[n]))
            return !expr->callee->errno_values && expr->operand[0]->kind == EXPR_OP &&
                   expr->operand[0]->op == OP_SUB &&
                   expr->operand[0]->operand[1]->kind == EXPR_READ;
    return false;
}

static bool find_sum(struct softmax *s)
{
    const struct statement *sum = s->all.at[s->sum];
    s->call = reduced_term(sum, OP_ADD);
    if (!s->call)
        return false;
    s->start = loop_start(s->all, s->sum, sum->depth - 1);
    s->end = loop_end(s->all, s->sum, sum->depth - 1);
    s->exponential = s->sum;
    if (s->call->kind == EXPR_READ) {
        s->exponential = last_before(s->all, s->sum, s->call->access->tensor, true);
        if (s->exponential < s->start || !runs_with(s->all.at[s->exponential], sum, sum->depth) ||
            !access_equal(s->all.at[s->exponential]->write, s->call->access))
            return false;
        s->call = s->all.at[s->exponential]->value;
    }
    const struct expr *zero = initial_value(s->all, s->start, sum);
    struct statements loop = {s->all.at + s->start, s->end - s->start, 0};
    if (!is_exponential(s->call) || !zero || zero->kind != EXPR_CONSTANT ||
        zero->constant.real != 0 || users_of_tensor(s->arena, loop, sum->write->tensor).count > 1)
        return false;
    s->element = s->call->operand[0]->operand[0];
    s->top = s->call->operand[0]->operand[1];
    return last_before(s->all, s->end, s->top->access->tensor, true) < s->start;
}

/* From the maximum to the end of the sum's loop only the exponential may change them, in place. */
static bool elements_keep_still(const struct softmax *s)
{
    struct accesses reads = {0};
    expr_collect_reads(s->arena, s->element, &reads);
    const struct symbol *counter = innermost(s->all.at[s->sum])->counter;
    for (int other = s->maximum_start; other < s->end; other++)
        FOR_EACH (read, reads) {
            const struct access *write = s->all.at[other]->write;
            bool is_in_place = other == s->exponential && is_contiguous(s->arena, write, counter) &&
                               (access_equal(write, *read) || (*read)->twin);
            bool is_made_first =
                other < s->maximum && s->element->kind == EXPR_READ &&
                is_contiguous(s->arena, *read, counter) &&
                access_equal(access_substitute(write, innermost(s->all.at[s->maximum])->counter,
                                               poly_symbol(s->arena, (struct symbol *)counter)),
                             *read);
            if (write->tensor == (*read)->tensor && !is_in_place && !is_made_first)
                return false;
        }
    return true;
}

/* It must be over the same elements, or the exponentials of a block could overflow. */
static bool find_maximum(struct softmax *s)
{
    const struct statement *sum = s->all.at[s->sum];
    s->maximum = last_before(s->all, s->start, s->top->access->tensor, false);
    const struct statement *maximum = s->maximum < 0 ? NULL : s->all.at[s->maximum];
    const struct expr *term = maximum ? reduced_term(maximum, OP_MAX) : NULL;
    if (!term || maximum->depth != sum->depth ||
        statements_common_depth(maximum, sum) != sum->depth - 1 ||
        !access_equal(maximum->write, s->top->access))
        return false;
    const struct loop *own = innermost(maximum), *other = innermost(sum);
    s->maximum_start = loop_start(s->all, s->maximum, maximum->depth - 1);
    int64_t skipped;
    return last_before(s->all, s->maximum, maximum->write->tensor, false) < s->maximum_start &&
           poly_is_constant(poly_sub(own->lower.at[0], other->lower.at[0]), &skipped) &&
           skipped >= 0 && poly_equal(own->upper.at[0], other->upper.at[0]) &&
           expr_equal(expr_substitute(term, own->counter, poly_symbol(s->arena, other->counter)),
                      s->element) &&
           elements_keep_still(s);
}

/* Programs mask with -INFINITY even under fast math, and a whole block may be masked. */
static const struct expr *exponential_of(const struct softmax *s, const struct expr *x)
{
    enum scalar type = x->type;
    const struct expr *lowest = expr_real(s->arena, type, type == SCALAR_F32 ? -FLT_MAX : -DBL_MAX);
    const struct expr *top = expr_op(s->arena, OP_MAX, type, s->top, lowest, NULL);
    const struct expr *excess = expr_op(s->arena, OP_SUB, type, x, top, NULL);
    return expr_call(s->arena, s->call->callee, type, 1, &excess);
}

static void add_statement(const struct softmax *s, struct statements *to, struct statement place,
                          const struct access *write, const struct expr *value)
{
    place.write = write;
    place.value = value;
    PUSH(s->arena, *to, CLONE(s->arena, struct statement, &place));
}

/* Adds a loop over the sum's elements in the range, and returns the element in its terms. */
static const struct expr *open_loop(const struct softmax *s, struct statement *place,
                                    struct range range)
{
    const struct loop *whole = innermost(s->all.at[s->sum]);
    struct loop *loop = CLONE(s->arena, struct loop, whole);
    loop->counter = symbol_new(s->arena, SYMBOL_COUNTER, whole->counter->name);
    loop->lower = loop->upper = (struct polys){0};
    PUSH(s->arena, loop->lower, range.lower);
    PUSH(s->arena, loop->upper, range.upper);
    PUSH(s->arena, loop->upper, whole->upper.at[0]);
    place->loop[place->depth++] = loop;
    return expr_substitute(s->element, whole->counter, poly_symbol(s->arena, loop->counter));
}

static void add_sum(const struct softmax *s, struct statements *to, struct statement place,
                    struct range range)
{
    const struct access *sum = s->all.at[s->sum]->write;
    const struct expr *term = exponential_of(s, open_loop(s, &place, range));
    add_statement(s, to, place, sum,
                  expr_op(s->arena, OP_ADD, term->type, expr_read(s->arena, sum), term, NULL));
}

static const struct access *new_scalar(struct arena *arena, const struct statement *place,
                                       enum scalar type)
{
    struct tensor tensor = {.id = -1,
                            .name = "was",
                            .type = type,
                            .storage = STORAGE_PRIVATE,
                            .written = true,
                            .rank = place->depth,
                            .scope_rank = place->depth};
    struct access *access = NEW(arena, struct access);
    access->tensor = CLONE(arena, struct tensor, &tensor);
    for (int d = 0; d < place->depth; d++)
        access->subscript[d] = poly_symbol(arena, place->loop[d]->counter);
    return access;
}

/* What the search for the maximum skips, usually the first element, is added last. */
static void add_blocks(const struct softmax *s, struct privatised *to)
{
    struct arena *arena = s->arena;
    const struct statement *sum = s->all.at[s->sum];
    const struct poly *lower = innermost(s->all.at[s->maximum])->lower.at[0];
    enum scalar type = s->top->type;
    int length = BLOCK_BYTES / scalar_bytes(type);
    struct loop *blocks = NEW(arena, struct loop);
    *blocks = (struct loop){symbol_new(arena, SYMBOL_COUNTER, "block"), .place = sum->place};
    PUSH(arena, blocks->lower, poly_constant(arena, 0));
    PUSH(arena, blocks->upper,
         poly_quotient(poly_offset(poly_sub(innermost(sum)->upper.at[0], lower), length - 1),
                       poly_constant(arena, length)));
    const struct poly *first =
        poly_add(lower, poly_scale(poly_symbol(arena, blocks->counter), length));
    struct range range = {first, poly_offset(first, length)};

    struct statement block = *sum, outside = *sum;
    block.loop[--outside.depth] = blocks;
    const struct access *was = new_scalar(arena, &block, type);
    PUSH(arena, to->contained, was->tensor);
    add_statement(s, &to->statements, block, was, s->top);
    struct statement search = block;
    const struct expr *top =
        expr_op(arena, OP_MAX, type, s->top, open_loop(s, &search, range), NULL);
    add_statement(s, &to->statements, search, s->top->access, top);
    add_statement(s, &to->statements, block, sum->write,
                  expr_op(arena, OP_MUL, type, expr_read(arena, sum->write),
                          exponential_of(s, expr_read(arena, was)), NULL));
    add_sum(s, &to->statements, block, range);
    if (!poly_equal(lower, innermost(sum)->lower.at[0]))
        add_sum(s, &to->statements, outside, (struct range){innermost(sum)->lower.at[0], lower});
}

struct privatised merge_softmax_passes(struct arena *arena, struct privatised privatised,
                                       double least_bytes, bool *tied)
{
    struct softmax s = {.arena = arena, .all = privatised.statements};
    for (; s.sum < s.all.count; s.sum++) {
        const struct statement *sum = s.all.at[s.sum];
        if (sum->depth == MAX_DEPTH || !find_sum(&s) || !find_maximum(&s) ||
            measure(arena, (struct axes){0}, sum).trips[sum->depth - 1] *
                    scalar_bytes(s.top->type) <=
                least_bytes)
            continue;
        struct privatised merged = {.contained = privatised.contained};
        merged.contained.capacity = 0;
        for (int other = 0; other < s.all.count; other++) {
            if (other == s.start)
                add_blocks(&s, &merged);
            if (other != s.maximum && other != s.sum)
                PUSH(arena, merged.statements, s.all.at[other]);
        }
        tie_nests(tied, s.all.at[s.maximum]->nest, sum->nest);
        return without_dead_statements(arena, merged);
    }
    return (struct privatised){0};
}
