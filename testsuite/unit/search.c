/* On random chains of operators, the pruned search finds the optimum that brute force does: over
   every way to cut the chain into tiles and strips whose buffers fit together. */
#include "passes/plan/search.h"

#include "archdb/archdb.h"
#include "passes/plan/cost.h"
#include "passes/plan/storage.h"
#include "passes/plan/tile.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHAINS = 150, MOST_OPERATORS = 6 };

enum step { MAP, BLEND, BLUR_ROWS, BLUR_COLUMNS, TRANSPOSE, OPERATORS };

struct chain {
    struct arena *arena;
    const struct poly *side;
    struct tensors tensors;
    struct polys bases;
    struct buffers locals;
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

static void add_tensor(struct chain *chain, enum storage storage)
{
    int id = chain->tensors.count;
    struct tensor tensor = {.id = id,
                            .name = arena_format(chain->arena, "t%d", id),
                            .type = SCALAR_F32,
                            .storage = storage,
                            .written = true,
                            .rank = 2};
    PUSH(chain->arena, chain->tensors, CLONE(chain->arena, struct tensor, &tensor));
    PUSH(chain->arena, chain->bases, parameter(chain, tensor.name, 0));
    struct buffer local = {.tensor = chain->tensors.at[id]};
    if (storage != STORAGE_VISIBLE)
        PUSH(chain->arena, chain->locals, CLONE(chain->arena, struct buffer, &local));
}

static const struct expr *element(struct chain *chain, int tensor, const struct poly *row,
                                  const struct poly *column)
{
    const struct poly *offset = poly_scale(poly_add(poly_mul(row, chain->side), column), 4);
    struct access access = {.tensor = chain->tensors.at[tensor],
                            .address = poly_add(chain->bases.at[tensor], offset),
                            .subscript = {row, column}};
    if (access.tensor->storage == STORAGE_PRIVATE)
        access.address = NULL;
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

static void add_operator(struct chain *chain, enum storage storage)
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
    add_tensor(chain, storage);
    statement->nest = chain->region.nest_count++;
    statement->write = element(chain, input + 1, i, j)->access;
    statement->value =
        expr_op(chain->arena, OP_ADD, SCALAR_F32, element(chain, input, i, j), other[kind], NULL);
    PUSH(chain->arena, chain->region.statements, statement);
}

/* Every way to go on from the groups before `first`, which `done` has planned. */
static double brute_force(const struct fragment *whole, struct groups groups, int first,
                          const struct node *done)
{
    if (first == groups.count) {
        double bytes = done->scratch_bytes;
        FOR_EACH (local, whole->locals)
            bytes += tensors_hold(done->housed, (*local)->tensor) ? 0 : whole_bytes(whole, *local);
        return bytes <= whole->planner->room ? done->cycles : INFINITY;
    }
    double best = INFINITY;
    for (int end = first + 1; end <= groups.count; end++) {
        struct fragment run =
            fragment_part(whole, groups_join(whole->planner->arena, groups, first, end));
        whole->planner->steps = 0;
        /* Data that stays in the second cache gets strips only to save memory. */
        bool may_strip = !whole->fits[1] || whole->planner->room < BUFFER_BYTES;
        const struct node *plans[] = {plan_tile(&run), may_strip ? plan_strips(&run) : NULL};
        for (int p = 0; p < COUNT_OF(plans); p++)
            if (plans[p])
                best =
                    fmin(best, brute_force(whole, groups, end, followed_by(whole, done, plans[p])));
    }
    return best;
}

struct tally {
    int missed, fused, cramped;
};

/* Returns the optimum. */
static double compare(const struct fragment *whole, double room, unsigned seed, struct tally *tally)
{
    whole->planner->room = room;
    whole->planner->steps = 0;
    const struct node *plan = plan_fragment(whole);
    double found = plan ? plan->cycles : INFINITY;
    double optimum = brute_force(whole, fragment_cycles(whole), 0, NULL);
    if (found != optimum && !(fabs(found / optimum - 1) < 1e-9)) {
        printf("seed %u, %g bytes: %.9g cycles, not %.9g\n", seed, room, found, optimum);
        tally->missed++;
    }
    tally->fused +=
        plan && (plan->kind != NODE_SEQUENCE || plan->children.count < whole->members.count);
    return optimum;
}

static void try_chain(unsigned seed, struct tally *tally)
{
    struct arena arena = {0};
    struct chain chain = {.arena = &arena, .seed = seed};
    int side = 64 << seed % 6;
    bool has_private = side <= 512 && seed / 6 % 2;
    chain.side = has_private ? poly_constant(&arena, side) : parameter(&chain, "n", side);
    add_tensor(&chain, STORAGE_VISIBLE);
    for (int left = 1 + rand_r(&chain.seed) % (MOST_OPERATORS - 1); left >= 0; left--)
        add_operator(&chain, !left || rand_r(&chain.seed) % 4 == 0 ? STORAGE_VISIBLE
                             : has_private                         ? STORAGE_PRIVATE
                                                                   : STORAGE_TEMPORARY);
    struct kernel_target target = {.vector_bytes = 32,
                                   .vector_registers = 16,
                                   .has_fma = true,
                                   .has_masked_moves = true,
                                   .has_pool = true,
                                   .cpu = archdb_find(archdb_builtin(&arena), "zen3")->cpu};
    struct plan_request request = {.target = &target};
    struct planner planner = {&arena,  &chain.region,      &request,
                              &target, solver_new(&arena), .is_exhaustive = true};
    struct fragment whole = fragment_of(
        &(struct fragment){.planner = &planner, .locals = chain.locals}, chain.region.statements);
    size_caches(&planner, chain.region.statements);
    settle_in_caches(&whole);
    double optimum = compare(&whole, BUFFER_BYTES, seed, tally);
    if (has_private)
        tally->cramped += compare(&whole, 4.5 * side * side, seed, tally) > optimum;
    solver_free(planner.solver);
    arena_free(&arena);
}

int main(void)
{
    struct tally tally = {0};
    for (unsigned seed = 0; seed < CHAINS; seed++)
        try_chain(seed, &tally);
    printf("%d chains: %d plans fused, %d slowed for want of room, %d missed the optimum\n", CHAINS,
           tally.fused, tally.cramped, tally.missed);
    return tally.missed || tally.fused < CHAINS / 2 || !tally.cramped;
}
