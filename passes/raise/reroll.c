/* Undoes the unrolling that an author did by hand, so that the planner sees whole rows.

       for (k = 0; k + 1 < n; k += 2)
           sum = sum + x[k] + x[k + 1];         to      for (k = 0; k < n; k++)
       for (; k < n; k++)                                   sum = sum + x[k];
           sum = sum + x[k];

   The copies may be interleaved, as several outputs that share one inner loop are, wherever they
   can run one after another instead.  Partial sums that are added up at the end stay as they are.
 */
#include "passes/analyse/dependence.h"
#include "passes/analyse/privatise.h"
#include "passes/raise/alike.h"
#include "passes/raise/segments.h"

enum { MAX_TIMES = 16, MAX_BODY = 200 };
enum { UNPLACED = -1, IN_ALL = -2 }; /* in place of the number of a copy */

struct reroller {
    struct raising *r;
    struct tensors touched; /* by the loops that were rerolled */
};

/* A body whose counter has been stretched, so that copy c is the first at counter + c. */
struct copies {
    struct raising *r;
    struct statements body;
    int depth, times;
    int copy[MAX_BODY]; /* by statement */
};

static bool reads_tensor(const struct expr *expr, const struct tensor *tensor)
{
    for (int o = 0; expr && o < expr->arity; o++)
        if (reads_tensor(expr->operand[o], tensor))
            return true;
    return expr && expr->kind == EXPR_READ && access_array(expr->access) == tensor;
}

/* sum = sum + a + b  as  sum = sum + a;  sum = sum + b. */
static void append_terms(struct arena *arena, const struct statement *statement,
                         const struct expr *value, struct statements *all)
{
    const struct tensor *sum = statement->write->tensor;
    struct statement *step = CLONE(arena, struct statement, statement);
    step->value = value;
    if (value->kind == EXPR_OP && (value->op == OP_ADD || value->op == OP_SUB) &&
        !reads_tensor(statement->predicate, sum)) {
        int side = value->op == OP_ADD && !expr_reads(value->operand[0], sum);
        const struct expr *earlier = value->operand[side], *term = value->operand[!side];
        if (earlier->arity && expr_reads(earlier, sum) && !reads_tensor(term, sum)) {
            append_terms(arena, statement, earlier, all);
            step->value =
                expr_op(arena, value->op, value->type, expr_read(arena, step->write), term, NULL);
        }
    }
    PUSH(arena, *all, step);
}

/* A scalar that all the copies share, and that each can as well work out for itself. */
static bool is_in_all(const struct copies *c, const struct statement *statement)
{
    const struct symbol *counter = statement->loop[c->depth]->counter;
    const struct tensor *scalar = statement->write->tensor;
    if (scalar->scope_rank != statement->depth || scalar->rank != statement->depth ||
        statement->predicate || statement->conditions.count || !statement->value->arity ||
        expr_uses(statement->value, counter))
        return false;
    FOR_EACH (other, c->body)
        if (reads_tensor(statement->value, (*other)->write->tensor) ||
            (*other != statement && (*other)->write->tensor == scalar))
            return false;
    return true;
}

/* From the end, where the stores say which scalars belong to which copy. */
static bool find_copies(struct copies *c)
{
    struct arena *arena = c->r->arena;
    struct likeness likeness[MAX_TIMES];
    int before[MAX_TIMES], last = c->times - 1;
    for (int copy = 0; copy < last; copy++) {
        likeness[copy] = (struct likeness){
            .arena = arena, .depth = c->depth, .shift = poly_constant(arena, copy - last)};
        before[copy] = c->body.count;
    }
    for (int s = 0; s < c->body.count; s++)
        c->copy[s] = is_in_all(c, c->body.at[s]) ? IN_ALL : UNPLACED;
    for (int s = c->body.count - 1; s >= 0; s--) {
        const struct statement *model = c->body.at[s];
        for (int copy = 0; c->copy[s] == IN_ALL && copy < last; copy++)
            if (!statements_are_alike(&likeness[copy], model, model))
                return false;
        if (c->copy[s] != UNPLACED)
            continue;
        c->copy[s] = last;
        for (int copy = last - 1; copy >= 0; copy--) {
            int *at = &before[copy];
            do {
                if (--*at < 0)
                    return false;
                spend(c->r, 1);
            } while (c->copy[*at] != UNPLACED ||
                     !statements_are_alike(&likeness[copy], model, c->body.at[*at]));
            c->copy[*at] = copy;
        }
    }
    return true;
}

/* How many of the loops inside the rerolled one it uses. */
static int inner_counters(const struct copies *c, const struct statement *statement,
                          const struct poly *subscript)
{
    int count = 0;
    for (int d = c->depth + 1; d < statement->depth; d++)
        count += poly_uses(subscript, statement->loop[d]->counter);
    return count;
}

/* Statement `s` comes before `t`.  In one round they have to keep that order or never meet:
   y[i] = a; y[i + 1] = b; z[i] = y[i + 1]; z[i + 1] = y[i + 2] cannot be rerolled. */
static bool stay_in_order(const struct copies *c, int s, const struct access *x, int t,
                          const struct access *y)
{
    const struct statement *first = c->body.at[s];
    const struct tensor *tensor = access_array(x);
    int shared = statements_common_depth(first, c->body.at[t]);
    unsigned free_loops = (1U << shared) - (2U << c->depth);
    if (tensor->scope_rank > c->depth)
        return false;
    for (int d = 0; d < tensor->rank; d++) {
        int64_t gap;
        int counters = inner_counters(c, first, x->subscript[d]);
        if (!poly_is_constant(poly_sub(x->subscript[d], y->subscript[d]), &gap))
            continue;
        if (gap && !counters)
            return true;
        for (int l = c->depth + 1; l < shared && !gap && counters == 1; l++)
            if (poly_is_affine(x->subscript[d]) &&
                poly_uses(x->subscript[d], first->loop[l]->counter))
                free_loops &= ~(1U << l);
    }
    return c->copy[s] < c->copy[t] && !free_loops;
}

static bool can_run_in_turn(const struct copies *c)
{
    struct accesses accesses[MAX_BODY];
    for (int t = 0; t < c->body.count; t++) {
        accesses[t] = statement_accesses(c->r->arena, c->body.at[t]);
        for (int s = 0; s < t && c->copy[t] != IN_ALL; s++) {
            if (c->copy[s] == IN_ALL || c->copy[s] == c->copy[t])
                continue;
            spend(c->r, 1);
            for (int a = 0; a < accesses[s].count; a++)
                for (int b = 0; b < (a ? 1 : accesses[t].count); b++)
                    if (access_array(accesses[s].at[a]) == access_array(accesses[t].at[b]) &&
                        !stay_in_order(c, s, accesses[s].at[a], t, accesses[t].at[b]))
                        return false;
        }
    }
    return true;
}

/* The first copy, in a loop that runs `times` as often; empty if the body is not that many. */
static struct statements first_copy(struct raising *r, struct statements body, int depth, int times)
{
    struct statements kept = {0};
    if (body.count < times || body.count > MAX_BODY)
        return kept;
    struct copies c = {r, stretch_loop(r->arena, body, depth, times), depth, times, {0}};
    if (!c.body.count || !find_copies(&c) || !can_run_in_turn(&c))
        return kept;
    bool has_copies = false;
    for (int s = 0; s < c.body.count; s++) {
        has_copies |= !c.copy[s];
        if (!c.copy[s] || c.copy[s] == IN_ALL)
            PUSH(r->arena, kept, c.body.at[s]);
    }
    return has_copies ? kept : (struct statements){0};
}

/* In elements: what divides the step of each access that moves with the counter. */
static int64_t common_step(struct arena *arena, struct statements body, int depth)
{
    const struct symbol *counter = body.at[0]->loop[depth]->counter;
    int64_t step = 0;
    for (int s = 0; s < body.count && step != 1; s++) {
        struct accesses accesses = statement_accesses(arena, body.at[s]);
        FOR_EACH (access, accesses) {
            const struct poly *address = (*access)->address;
            const struct symbol *row = address ? poly_varying_factor(address, SYMBOL_LOADED) : NULL;
            bool is_by_row = row && symbol_uses(row, counter);
            const struct poly *stride =
                address ? poly_coefficient(is_by_row ? row->left : address, counter) : NULL;
            if (stride)
                step = greatest_common_divisor(
                    step, poly_content(stride) /
                              scalar_bytes(is_by_row ? row->type : (*access)->tensor->type));
        }
    }
    return step;
}

static struct statements reroll(struct raising *r, struct statements body, int depth)
{
    int64_t step = common_step(r->arena, body, depth);
    struct statements rolled = {0}, terms = {0};
    for (int s = 0; s < body.count && step > 1; s++)
        append_terms(r->arena, body.at[s], body.at[s]->value, &terms);
    for (int times = MAX_TIMES; times > 1 && step > 1 && !rolled.count; times--) {
        if (step % times)
            continue;
        rolled = first_copy(r, body, depth, times);
        if (!rolled.count && terms.count > body.count)
            rolled = first_copy(r, terms, depth, times);
    }
    return rolled;
}

static bool has_plain_bounds(struct raising *r, struct statements body, int depth)
{
    const struct loop *loop = body.at[0]->depth > depth ? body.at[0]->loop[depth] : NULL;
    return loop && loop->lower.count + loop->upper.count == 2 &&
           is_nonnegative(r, poly_sub(loop->upper.at[0], loop->lower.at[0]));
}

/* Lengthens the loop of `a` if that of `b` goes on where it ends, and does the same. */
static bool join_loops(struct raising *r, struct statements a, struct statements b, int depth)
{
    if (a.count != b.count || a.at[0]->nest != b.at[0]->nest || !has_plain_bounds(r, a, depth) ||
        !has_plain_bounds(r, b, depth))
        return false;
    const struct loop *first = a.at[0]->loop[depth], *second = b.at[0]->loop[depth];
    struct likeness likeness = {.arena = r->arena,
                                .depth = depth,
                                .shift = poly_sub(first->upper.at[0], second->lower.at[0])};
    for (int s = 0; s < a.count; s++)
        if (!statements_are_alike(&likeness, a.at[s], b.at[s]))
            return false;
    struct loop *whole = CLONE(r->arena, struct loop, first);
    whole->may_reassociate &= second->may_reassociate;
    whole->upper = (struct polys){0};
    PUSH(r->arena, whole->upper, poly_add(second->upper.at[0], likeness.shift));
    if (!likeness.shift->count)
        whole->counter->name = second->counter->name;
    FOR_EACH (statement, a) {
        struct statement *moved = CLONE(r->arena, struct statement, *statement);
        moved->loop[depth] = whole;
        *statement = moved;
    }
    return true;
}

static void note_touched(struct reroller *roller, struct statements body)
{
    FOR_EACH (statement, body) {
        struct accesses accesses = statement_accesses(roller->r->arena, *statement);
        FOR_EACH (access, accesses)
            if (!tensors_hold(roller->touched, (*access)->tensor))
                PUSH(roller->r->arena, roller->touched, (*access)->tensor);
    }
}

/* The statements share `depth` loops.  Inner loops come first. */
static struct statements reroll_within(struct reroller *roller, struct statements statements,
                                       int depth)
{
    struct raising *r = roller->r;
    struct statements all = {0};
    int previous = 0; /* where the last loop or statement starts in `all` */
    bool follows_rerolled = false;
    for (int first = 0; first < statements.count;) {
        struct statements body = loop_body(statements, first, depth), rolled = {0};
        first += body.count;
        if (body.at[0]->depth > depth) {
            body = reroll_within(roller, body, depth + 1);
            rolled = reroll(r, body, depth);
            note_touched(roller, rolled);
            body = rolled.count ? rolled : body;
        }
        if (all.count && (follows_rerolled || rolled.count) &&
            join_loops(r, loop_body(all, previous, depth), body, depth)) {
            follows_rerolled = true;
            continue;
        }
        follows_rerolled = rolled.count;
        previous = all.count;
        FOR_EACH (statement, body)
            PUSH(r->arena, all, *statement);
    }
    return all;
}

/* A loop that clears pairs of numbers fuses best as it is with one that works on such pairs. */
static bool still_goes_in_steps(const struct reroller *roller, struct statements statements)
{
    FOR_EACH (statement, statements) {
        struct accesses accesses = statement_accesses(roller->r->arena, *statement);
        FOR_EACH (access, accesses)
            for (int d = 0; d < (*access)->tensor->rank; d++) {
                const struct poly *subscript = (*access)->subscript[d];
                if (poly_content(poly_sub(subscript, poly_fixed_part(subscript))) > 1 &&
                    tensors_hold(roller->touched, (*access)->tensor))
                    return true;
            }
    }
    return false;
}

void reroll_loops(struct raising *r)
{
    struct reroller roller = {.r = r};
    if (errno_values_differ(r))
        return;
    struct statements all = reroll_within(&roller, r->region->statements, 0);
    if (roller.touched.count && !still_goes_in_steps(&roller, all))
        r->region->statements = all;
}
