/* On random nests, the counts equal those from running the nest and tracing it: at the sizes that
   they were made for, and at any others where they claim to hold. */
#include "passes/estimate/count.h"

#include "passes/ir/region.h"
#include "testsuite/unit/support/check.h"

#include <math.h>

enum { NESTS = 120, OTHER_SIZES = 12, TENSORS = 4, WRITTEN = 2, CELLS = 1 << 16, ROW = 200 };
enum parameter { M, N, LEADING, STRIDE, PAD, PARAMETERS };

struct nest {
    struct arena arena;
    unsigned seed;
    struct region region;
    const struct poly *size[PARAMETERS], *base[TENSORS];
    struct tensor tensor[TENSORS];
    struct statement open; /* the loops around the next statement */
};

struct trace {
    double flops, bytes;
    bool was_touched[TENSORS][CELLS], was_written[TENSORS][CELLS];
};

static int pick(struct nest *nest, int choices)
{
    return rand_r(&nest->seed) % choices;
}

static const struct poly *number(struct nest *nest, int value)
{
    return poly_constant(&nest->arena, value);
}

static const struct poly *any_counter(struct nest *nest)
{
    if (!nest->open.depth)
        return number(nest, 0);
    return poly_symbol(&nest->arena, nest->open.loop[pick(nest, nest->open.depth)]->counter);
}

/* Only what is read may have a stride that is not constant. */
static const struct poly *any_subscript(struct nest *nest, bool is_written)
{
    const struct poly *counter = any_counter(nest);
    switch (pick(nest, 14)) {
    case 0: return poly_scale(counter, 2);
    case 1: return poly_add(counter, any_counter(nest));
    case 2: return poly_sub(nest->size[N], counter);
    case 3: return poly_quotient(counter, number(nest, 2));
    case 4: return number(nest, pick(nest, 3));
    case 5:
        counter = poly_mul(counter, is_written ? number(nest, 3) : nest->size[STRIDE]);
        return poly_sub(poly_add(counter, any_counter(nest)), nest->size[PAD]);
    case 6:
    case 7: return poly_offset(counter, pick(nest, 3) - 1);
    default: return counter;
    }
}

static const struct access *any_access(struct nest *nest, int choices)
{
    int id = pick(nest, choices);
    struct access *access = NEW(&nest->arena, struct access);
    access->tensor = &nest->tensor[id];
    for (int d = 0; d < 2; d++)
        access->subscript[d] = any_subscript(nest, id < WRITTEN);
    const struct poly *row = id == TENSORS - 1 ? nest->size[LEADING] : number(nest, ROW);
    const struct poly *index = poly_add(poly_mul(access->subscript[0], row), access->subscript[1]);
    access->address = poly_add(nest->base[id], poly_scale(index, 4));
    return access;
}

static void add_statement(struct nest *nest)
{
    struct arena *arena = &nest->arena;
    struct statement *statement = CLONE(arena, struct statement, &nest->open);
    statement->write = any_access(nest, WRITTEN);
    statement->value =
        expr_read(arena, pick(nest, 3) ? any_access(nest, TENSORS) : statement->write);
    for (int terms = pick(nest, 3); terms > 0; terms--)
        statement->value = expr_op(arena, OP_ADD, SCALAR_F32, statement->value,
                                   expr_read(arena, any_access(nest, TENSORS)), NULL);
    if (!pick(nest, 3)) {
        const struct poly *position = any_subscript(nest, false);
        PUSH(arena, statement->conditions, position);
        PUSH(arena, statement->conditions, poly_sub(poly_offset(nest->size[M], -1), position));
    }
    PUSH(arena, nest->region.statements, statement);
}

static const struct poly *any_upper_bound(struct nest *nest)
{
    const struct poly *size = nest->size[pick(nest, 2) ? M : N];
    switch (pick(nest, 8)) {
    case 0: return poly_offset(any_counter(nest), 1);
    case 1: return poly_quotient(size, number(nest, 2));
    case 2: return poly_offset(size, -1);
    case 3: return poly_min(size, poly_offset(any_counter(nest), 3));
    default: return size;
    }
}

static void add_loop(struct nest *nest)
{
    struct arena *arena = &nest->arena;
    struct loop *loop = NEW(arena, struct loop);
    loop->counter =
        symbol_new(arena, SYMBOL_COUNTER, arena_format(arena, "%c", 'i' + nest->open.depth));
    PUSH(arena, loop->lower,
         poly_offset(pick(nest, 4) ? number(nest, 0) : any_counter(nest), !pick(nest, 3)));
    PUSH(arena, loop->upper, any_upper_bound(nest));
    nest->open.loop[nest->open.depth++] = loop;
    for (int pieces = pick(nest, 4) ? 1 : 2; pieces > 0; pieces--)
        (nest->open.depth < 3 && pick(nest, 3) ? add_loop : add_statement)(nest);
    nest->open.depth--;
}

static void make_nest(struct nest *nest)
{
    static const char *const names[] = {"m", "n", "ld", "stride", "pad", "a", "t", "x", "y"};
    for (int p = 0; p < PARAMETERS + TENSORS; p++) {
        struct symbol *symbol = symbol_new(&nest->arena, SYMBOL_ARGUMENT, names[p]);
        symbol->is_address = p >= PARAMETERS;
        PUSH(&nest->arena, nest->region.parameters, symbol);
        *(p < PARAMETERS ? &nest->size[p] : &nest->base[p - PARAMETERS]) =
            poly_symbol(&nest->arena, symbol);
    }
    for (int t = 0; t < TENSORS; t++)
        nest->tensor[t] = (struct tensor){.id = t,
                                          .name = names[PARAMETERS + t],
                                          .type = SCALAR_F32,
                                          .storage = t == 1 ? STORAGE_TEMPORARY : STORAGE_VISIBLE,
                                          .written = t < WRITTEN,
                                          .rank = t < WRITTEN ? 2 : 0};
    for (int nests = 1 + pick(nest, 2); nests > 0; nests--)
        add_loop(nest);
}

static struct sizes choose_sizes(struct nest *nest)
{
    const int values[] = {pick(nest, 12), pick(nest, 12), 4 + pick(nest, 30), 1 + pick(nest, 3),
                          pick(nest, 3)};
    struct sizes sizes = {0};
    for (int p = 0; p < PARAMETERS; p++)
        PUSH(&nest->arena, sizes,
             ((struct size){nest->region.parameters.at[p]->name, values[p], SIZE_DECLARED}));
    assume_sizes(&nest->arena, &nest->region, sizes);
    return sizes;
}

static void touch(struct trace *trace, const struct access *access, bool is_write)
{
    int id = access->tensor->id, cell = (int)poly_estimate(access->address) / 4 + CELLS / 2;
    CHECK(cell >= 0 && cell < CELLS);
    if (is_write ? !trace->was_written[id][cell] && access->tensor->storage == STORAGE_VISIBLE
                 : !trace->was_touched[id][cell])
        trace->bytes += 4;
    trace->was_touched[id][cell] = true;
    trace->was_written[id][cell] |= is_write;
}

static void run_expr(struct trace *trace, const struct expr *expr)
{
    if (expr->kind == EXPR_READ)
        touch(trace, expr->access, false);
    trace->flops += expr->kind == EXPR_OP;
    for (int i = 0; i < expr->arity; i++)
        run_expr(trace, expr->operand[i]);
}

static void run_statement(struct trace *trace, const struct statement *statement)
{
    FOR_EACH (condition, statement->conditions)
        if (poly_estimate(*condition) < 0)
            return;
    run_expr(trace, statement->value);
    touch(trace, statement->write, true);
}

/* A counter's `size` is its present value. */
static void run(struct trace *trace, const struct statement *const *at, int count, int depth)
{
    for (int first = 0, end = 1; first < count; first = end++) {
        if (at[first]->depth == depth) {
            run_statement(trace, at[first]);
            continue;
        }
        const struct loop *loop = at[first]->loop[depth];
        while (end < count && statements_common_depth(at[first], at[end]) > depth)
            end++;
        for (loop->counter->size = (int64_t)poly_estimate(loop->lower.at[0]);
             loop->counter->size < (int64_t)poly_estimate(loop->upper.at[0]); loop->counter->size++)
            run(trace, at + first, end - first, depth + 1);
    }
}

static void compare(struct nest *nest, const char *what, struct count count, struct sizes sizes,
                    double traced)
{
    struct arena *arena = &nest->arena;
    if (count.accuracy == COUNT_UNKNOWN)
        return;
    const char *text = formula_text(arena, count.formula);
    const struct formula *read_back =
        count.formula->size < 1000 ? formula_parse(arena, text) : count.formula;
    double value = formula_evaluate(arena, read_back, sizes).real;
    if (count.accuracy == COUNT_EXACT ? value == traced : value >= traced)
        return;
    fprintf(stderr, "%s%s = %s = %g, but the trace has %g, at",
            statements_text(arena, nest->region.statements), what, text, value, traced);
    FOR_EACH (size, sizes)
        fprintf(stderr, " %s=%d", size->name, (int)size->value);
    exit(1);
}

static void check_sizes(struct nest *nest, const struct counts *counts, struct sizes sizes)
{
    struct trace *trace = calloc(1, sizeof *trace);
    CHECK(trace);
    run(trace, nest->region.statements.at, nest->region.statements.count, 0);
    compare(nest, "flops", counts->flops, sizes, trace->flops);
    compare(nest, "bytes", counts->bytes, sizes, trace->bytes);
    free(trace);
}

/* Sizes at which no integer type holds the count. */
static void check_huge_triangle(void)
{
    struct nest nest = {0};
    struct arena *arena = &nest.arena;
    make_nest(&nest);
    struct statement *statement = NEW(arena, struct statement);
    const struct poly *limit = nest.size[N];
    for (; statement->depth < 3; statement->depth++) {
        struct loop *loop = NEW(arena, struct loop);
        loop->counter = symbol_new(arena, SYMBOL_COUNTER, "i");
        PUSH(arena, loop->lower, number(&nest, 0));
        PUSH(arena, loop->upper, limit);
        limit = poly_symbol(arena, loop->counter);
        statement->loop[statement->depth] = loop;
    }
    statement->write = any_access(&nest, 1);
    const struct expr *old = expr_read(arena, statement->write);
    statement->value = expr_op(arena, OP_MUL, SCALAR_F32, old, old, NULL);
    nest.region.statements.count = 0;
    PUSH(arena, nest.region.statements, statement);
    assume_sizes(arena, &nest.region,
                 (struct sizes){&(struct size){"n", 1000000000000, SIZE_DECLARED}, 1, 1});
    struct count flops = count_region(arena, &nest.region).flops;
    CHECK_SAYS(formula_text(arena, flops.formula), "(n*n*n - 3*n*n + 2*n)/6");
    CHECK_SAYS(flops.value.digits, "166666666666166666666667000000000000");
    arena_free(arena);
}

int main(int argc, char **argv)
{
    int nests = argc > 1 ? (int)strtol(argv[1], NULL, 10) : NESTS, exact = 0, elsewhere = 0;
    for (int seed = 1; seed <= nests; seed++) {
        struct nest nest = {.seed = (unsigned)seed * 7919};
        make_nest(&nest);
        struct sizes sizes = choose_sizes(&nest);
        struct counts counts = count_region(&nest.arena, &nest.region);
        CHECK(counts.flops.accuracy == COUNT_EXACT);
        exact += counts.bytes.accuracy == COUNT_EXACT;
        for (int other = 0; other <= OTHER_SIZES; other++, sizes = choose_sizes(&nest)) {
            bool holds = !counts.holds_when ||
                         formula_evaluate(&nest.arena, counts.holds_when, sizes).real == 1;
            CHECK(holds || other);
            elsewhere += holds && other;
            if (holds)
                check_sizes(&nest, &counts, sizes);
        }
        arena_free(&nest.arena);
    }
    printf("%d nests, %d with exact bytes; %d checks at other sizes\n", nests, exact, elsewhere);
    CHECK(exact >= (nests > NESTS ? nests * 99 / 100 : nests) && elsewhere > nests);
    check_huge_triangle();
    return 0;
}
