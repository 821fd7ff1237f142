/* One attempt to raise a run of pieces: the steps in order, and what they all need. */
#include "passes/raise/raising.h"

#include <string.h>

enum { STEP_BUDGET = 600000, MAX_RECURSION = 600, MAX_PASSES = 6, MAX_STATEMENTS = 600 };

struct value_note *note_of(struct raising *r, const struct ssa_value *value)
{
    struct value_note **note = &r->workspace->values[value->id];
    if (!*note)
        *note = NEW(r->arena, struct value_note);
    if ((*note)->pass != r->pass)
        **note = (struct value_note){.pass = r->pass};
    return *note;
}

struct hints *hints_of(struct raising *r, const struct ssa_value *value)
{
    struct hints *hints = &r->workspace->hints[value->id];
    if (hints->attempt != r->attempt)
        *hints = (struct hints){.attempt = r->attempt};
    return hints;
}

struct block_note *block_note_of(struct raising *r, const struct ssa_block *block)
{
    struct block_note *note = &r->workspace->blocks[block->id];
    return note->pass == r->pass ? note : NULL;
}

const struct outline *outline_of(struct raising *r, const struct ssa_loop *loop)
{
    return &r->flow->outline[loop->id];
}

bool is_inside(struct raising *r, const struct ssa_value *value)
{
    return value->block && block_note_of(r, value->block);
}

const char *text_of(struct raising *r, const struct ssa_value *value)
{
    return ssa_text(r->arena, r->flow->function, value);
}

struct place place_near(struct raising *r, const struct ssa_value *value)
{
    if (!is_inside(r, value))
        return r->pieces.at[*r->culprit].loop->place;
    const struct ssa_block *block = value->block;
    struct place place = block->place.line ? block->place : block->loop->place;
    bool is_past = false;
    FOR_EACH (neighbour, block->values) {
        is_past |= *neighbour == value;
        if ((*neighbour)->place.line)
            place = (*neighbour)->place;
        if ((*neighbour)->place.line && is_past)
            break;
    }
    return place.line ? place : r->pieces.at[*r->culprit].loop->place;
}

void focus_on(struct raising *r, const struct ssa_value *value)
{
    r->focus = value;
    if (is_inside(r, value))
        *r->culprit = block_note_of(r, value->block)->nest;
}

_Noreturn void refuse(struct raising *r, const struct ssa_value *value, const char *cause,
                      const char *remedy)
{
    const char *gap = value ? strstr(cause, "%s") : NULL;
    if (value)
        focus_on(r, value);
    if (gap)
        cause = arena_format(r->arena, "%.*s%s%s", (int)(gap - cause), cause, text_of(r, value),
                             gap + 2);
    *r->refusal = (struct refusal){.place = value ? place_near(r, value)
                                                  : r->pieces.at[*r->culprit].loop->place,
                                   .cause = cause,
                                   .remedy = remedy};
    longjmp(*r->escape, ESCAPE_REFUSED);
}

static _Noreturn void refuse_effort(struct raising *r)
{
    refuse(r, NULL, "the nest is too large to analyse", "split it into smaller loops");
}

_Noreturn void restart(struct raising *r)
{
    if (r->pass - r->attempt >= MAX_PASSES)
        refuse_effort(r);
    longjmp(*r->escape, ESCAPE_RESTART);
}

void spend(struct raising *r, int steps)
{
    r->steps += steps;
    if (r->steps > STEP_BUDGET)
        refuse_effort(r);
}

void descend(struct raising *r)
{
    spend(r, 1);
    if (++r->depth > MAX_RECURSION)
        refuse_effort(r);
}

int argument_position(struct raising *r, const struct ssa_value *value)
{
    struct value_note *note = note_of(r, value);
    if (!value->can_pass)
        refuse(r, value, "'%s' cannot be passed to a kernel", NULL);
    if (!note->argument) {
        PUSH(r->arena, r->region->site.arguments, ((struct site_value){value->id, value->type}));
        note->argument = r->region->site.arguments.count;
    }
    return note->argument - 1;
}

struct tensor *tensor_new(struct raising *r, const char *name, enum scalar type)
{
    struct tensor *tensor = NEW(r->arena, struct tensor);
    *tensor = (struct tensor){.id = r->region->tensors.count, .name = name, .type = type};
    PUSH(r->arena, r->region->tensors, tensor);
    return tensor;
}

static void collect_statement_symbols(struct raising *r, const struct statement *statement,
                                      struct symbols *symbols)
{
    struct polys domain = statement_domain(r->arena, statement);
    FOR_EACH (limit, domain)
        poly_collect_symbols(*limit, symbols);
    expr_collect_symbols(expr_read(r->arena, statement->write), symbols);
    expr_collect_symbols(statement->value, symbols);
    if (statement->predicate)
        expr_collect_symbols(statement->predicate, symbols);
}

/* A private array has no address, so nothing may depend on one. */
static void check_addresses_exist(struct raising *r, struct symbols symbols)
{
    FOR_EACH (assumption, *r->assumptions)
        assumption_collect_symbols(assumption, &symbols);
    FOR_EACH (memory, r->privates)
        if (symbols_hold(symbols, (*memory)->base))
            refuse(r, (*memory)->value, "the address of the local array '%s' is used as a value",
                   NULL);
}

static void finish_region(struct raising *r)
{
    struct region *region = r->region;
    struct symbols symbols = {0};
    FOR_EACH (statement, region->statements) {
        collect_statement_symbols(r, *statement, &symbols);
        r->assumptions->is_deep |= (*statement)->depth > 2;
    }
    FOR_EACH (symbol, symbols)
        if (!(*symbol)->right && !symbol_varies(*symbol))
            PUSH(r->arena, region->parameters, *symbol);
    if (r->privates.count)
        check_addresses_exist(r, symbols);
    if (r->results)
        r->results->argument = region->site.arguments.count;
    if (r->arena->overflowed || region->statements.count > MAX_STATEMENTS)
        refuse_effort(r);
    if (!region->statements.count)
        refuse(r, NULL, "the loop stores nothing", NULL);
}

/* That of the first loop that the user wrote, if there is one. */
static struct place region_place(struct pieces pieces)
{
    FOR_EACH (piece, pieces)
        if (piece->loop->place.handle == piece->loop->user_place.handle)
            return piece->loop->place;
    return pieces.at[0].loop->user_place;
}

static struct region *region_new(struct raising *r)
{
    const struct ssa_function *function = r->flow->function;

    struct region *region = NEW(r->arena, struct region);
    *region = (struct region){
        .function = function->name,
        .place = region_place(r->pieces),
        .is_fortran = function->is_fortran,
        .permissions = function->permissions,
        .nest_count = r->pieces.count,
        .assumptions = r->assumptions,
        .site = {.entry = r->pieces.at[0].entry, .exit = r->pieces.at[r->pieces.count - 1].exit},

    };
    return region;
}

static struct region *run_pass(struct raising *r)
{
    r->pass = ++r->workspace->passes;
    r->arena->overflowed = false;
    r->assumptions = NEW(r->arena, struct assumptions);
    r->region = region_new(r);
    find_contexts(r);
    find_indices(r);
    resolve_premises(r);
    relate_fractions(r);
    name_lengths(r);
    join_fills(r);
    remove_single_rounds(r);
    unblock_loops(r);
    remove_quotients(r);
    find_tensors(r);
    assume_products_plain(r);
    make_statements(r);
    square_ragged_loops(r);
    reroll_loops(r);
    peel_edges(r);
    finish_region(r);
    struct region_origin origin = {r->workspace, r->level, r->pieces};
    r->region->origin = CLONE(r->arena, struct region_origin, &origin);
    FOR_EACH (block, r->blocks)
        r->workspace->is_claimed[(*block)->id] = true;
    return r->region;
}

struct region *attempt_region(struct workspace *workspace, const struct ssa_loop *level,
                              struct pieces pieces, bool may_own_memory, struct refusal *refusal,
                              int *culprit)
{
    struct arena *arena = workspace->flow->arena;
    jmp_buf escape;
    const struct raising start = {.arena = arena,
                                  .workspace = workspace,
                                  .flow = workspace->flow,
                                  .level = level,
                                  .pieces = pieces,
                                  .may_own_memory = may_own_memory,
                                  .attempt = workspace->passes + 1,
                                  .escape = &escape,
                                  .refusal = refusal,
                                  .culprit = culprit};
    if (setjmp(escape) == ESCAPE_REFUSED) {
        arena->overflowed = false;
        return NULL;
    }
    return run_pass(CLONE(arena, struct raising, &start));
}
