/* On random chains of operators, each join of the search finds the optimum that brute force does,
   and the two in turn come within a tenth of the best that any mix of them gives. */
#include "passes/plan/search.h"

#include "archdb/archdb.h"
#include "passes/plan/cost.h"
#include "passes/plan/tile.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHAINS = 120, MOST_OPERATORS = 6 };

enum step { MAP, BLEND, BLUR_ROWS, BLUR_COLUMNS, TRANSPOSE, OPERATORS };

struct chain {
    struct arena *arena;
    const struct poly *side;
    struct tensors tensors;
    struct polys bases;
    struct region region;
    unsigned seed;
};

static const struct poly *parameter(struct chain *chain, const char *name, int64_t size)
{
    struct symbol *symbol = symbol_new(chain->arena, SYMBOL_ARGUMENT, name);
    symbol->argument = chain->region.parameters.count;
    symbol->size = size;
    PUSH(chain->arena, chain->region.parameters, symbol);
    return poly_symbol(chain->arena, symbol);
}

static void add_tensor(struct chain *chain)
{
    int id = chain->tensors.count;
    struct tensor tensor = {
        id, arena_format(chain->arena, "t%d", id), SCALAR_F32, STORAGE_VISIBLE, true, 2, 0};
    PUSH(chain->arena, chain->tensors, CLONE(chain->arena, struct tensor, &tensor));
    PUSH(chain->arena, chain->bases, parameter(chain, tensor.name, 0));
}

static const struct expr *element(struct chain *chain, int tensor, const struct poly *row,
                                  const struct poly *column)
{
    const struct poly *offset = poly_scale(poly_add(poly_mul(row, chain->side), column), 4);
    struct access access = {.tensor = chain->tensors.at[tensor],
                            .address = poly_add(chain->bases.at[tensor], offset),
                            .subscript = {row, column}};
    return expr_read(chain->arena, CLONE(chain->arena, struct access, &access));
}

static const struct poly *add_loop(struct chain *chain, struct statement *statement,
                                   const char *name)
{
    struct loop *loop = NEW(chain->arena, struct loop);
    loop->counter = symbol_new(chain->arena, SYMBOL_COUNTER, name);
    PUSH(chain->arena, loop->lower, poly_constant(chain->arena, 1));
    PUSH(chain->arena, loop->upper, poly_offset(chain->side, -1));
    statement->loop[statement->depth++] = loop;
    return poly_symbol(chain->arena, loop->counter);
}

static void add_operator(struct chain *chain)
{
    int input = chain->tensors.count - 1;
    enum step kind = rand_r(&chain->seed) % OPERATORS;
    struct statement *statement = NEW(chain->arena, struct statement);
    const struct poly *i = add_loop(chain, statement, "i"), *j = add_loop(chain, statement, "j");
    const struct expr *other[OPERATORS] = {
        [MAP] = expr_real(chain->arena, SCALAR_F32, 2),
        [BLEND] = element(chain, rand_r(&chain->seed) % (input + 1), i, j),
        [BLUR_ROWS] = element(chain, input, poly_offset(i, 1), j),
        [BLUR_COLUMNS] = element(chain, input, i, poly_offset(j, -1)),
        [TRANSPOSE] = element(chain, input, j, i),
    };
    add_tensor(chain);
    statement->nest = chain->region.nest_count++;
    statement->write = element(chain, input + 1, i, j)->access;
    statement->value =
        expr_op(chain->arena, OP_ADD, SCALAR_F32, element(chain, input, i, j), other[kind], NULL);
    PUSH(chain->arena, chain->region.statements, statement);
}

enum joins { TILES = 1, STRIPS = 2 };

/* Every way to cut the groups into runs, each run joined in the best of the given ways. */
static double brute_force(const struct fragment *whole, struct groups groups, int first, int joins)
{
    double best = first == groups.count ? 0 : INFINITY;
    for (int end = first + 1; end <= groups.count; end++) {
        struct fragment run =
            fragment_part(whole, groups_join(whole->planner->arena, groups, first, end));
        whole->planner->steps = 0;
        const struct node *plan = joins & TILES || end == first + 1 ? plan_tile(&run) : NULL;
        if (joins & STRIPS && end > first + 1 && !whole->fits[1])
            plan = cheaper(&run, plan, plan_strips(&run));
        if (plan)
            best = fmin(best, plan->cycles + brute_force(whole, groups, end, joins));
    }
    return best;
}

/* Operator n is nest n, so a tile's nests are its members. */
static struct groups groups_of(const struct fragment *whole, const struct node *tiles)
{
    struct arena *arena = whole->planner->arena;
    struct groups groups = {0};
    struct nodes nodes = tiles->tile ? (struct nodes){&tiles, 1, 1} : tiles->children;
    FOR_EACH (node, nodes) {
        struct members members = {0};
        for (int m = (*node)->first_nest; m <= (*node)->last_nest; m++) {
            PUSH(arena, members, whole->members.at[m]);
            members.at[members.count - 1].tile = groups.count + 1;
        }
        PUSH(arena, groups, members);
    }
    return groups;
}

static bool is_within(double found, double optimum, double slack, const char *what, unsigned seed)
{
    bool is_close = found >= optimum * (1 - 1e-9) && found <= optimum * (1 + slack + 1e-9);
    if (!is_close)
        printf("seed %u, %s: %g cycles, not %g\n", seed, what, found, optimum);
    return is_close;
}

static bool finds_optimum(unsigned seed, int *fused)
{
    struct arena arena = {0};
    struct chain chain = {.arena = &arena, .seed = seed};
    chain.side = parameter(&chain, "n", 64 << seed % 6);
    add_tensor(&chain);
    int operators = 2 + rand_r(&chain.seed) % (MOST_OPERATORS - 1);
    for (int o = 0; o < operators; o++)
        add_operator(&chain);
    struct kernel_target target = {"AVX2", NULL, 32,
                                   16,     true, true,
                                   false,  true, archdb_find(archdb_builtin(&arena), "zen3")->cpu};
    struct plan_request request = {.target = &target};
    struct planner planner = {&arena,  &chain.region,      &request,
                              &target, solver_new(&arena), .steps = 0};
    struct fragment whole =
        fragment_of(&(struct fragment){.planner = &planner}, chain.region.statements);
    size_caches(&whole);
    settle_in_caches(&whole);

    struct fragment unstripped = whole;
    unstripped.in_strip = true;
    const struct node *tiles = plan_fragment(&unstripped), *plan = plan_fragment(&whole);
    struct groups cycles = fragment_cycles(&whole);
    bool is_optimal =
        is_within(tiles->cycles, brute_force(&whole, cycles, 0, TILES), 0, "tiles", seed) &&
        is_within(plan->cycles, brute_force(&whole, groups_of(&whole, tiles), 0, STRIPS), 0,
                  "strips", seed) &&
        is_within(plan->cycles, brute_force(&whole, cycles, 0, TILES | STRIPS), 0.1, "both", seed);
    *fused += plan->kind != NODE_SEQUENCE || plan->children.count < operators;
    solver_free(planner.solver);
    arena_free(&arena);
    return is_optimal;
}

int main(void)
{
    int missed = 0, fused = 0;
    for (unsigned seed = 0; seed < CHAINS; seed++)
        missed += !finds_optimum(seed, &fused);
    printf("%d of %d chains fused, %d missed the optimum\n", fused, CHAINS, missed);
    return missed || fused < CHAINS / 2;
}
