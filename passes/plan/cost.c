/* What the execution units spend on a tile. */
#include "passes/plan/cost.h"

#include "archdb/cpu.h"
#include "passes/plan/records.h"
#include "passes/plan/tile.h"

#include <math.h>
#include <string.h>

enum { ACROSS_ROWS = 1, ACROSS_LANES = 2 };

/* Cycles, from Zen 3 to 5, where the device table has no figure. */
enum {
    DIVIDE_CYCLES = 4,
    CALL_CYCLES = 10,
    LOOP_CYCLES = 3,
    TILE_CYCLES = 2,
    ROW_CYCLES = 12,
    CORNER_CYCLES = 4, /* to test a frame against a condition on its lanes, and store unaligned */
    FOLD_CYCLES = 3,   /* for the odd steps of a vector loop, and for adding up its lanes */
    GCC_FOLDS = 5,     /* its vector loops also test for overlap, and end in two smaller loops */
    ENTRY_CYCLES = 15,
    BLOCKED_ENTRY_CYCLES = 150,
    DISPATCH_WIDTH = 5,
    MASKED_LANE_OPERATIONS = 8,
    FORWARDING_CYCLES = 8, /* from a store to the load that needs it */
};

static const double HIDDEN_SHARE = 0.5;

/* Operations in one step of one statement, over a whole tile. */
struct meter {
    const struct planner *planner;
    const struct tile *tile;
    const struct statement *statement;
    int lanes;
    const struct symbol *lane;
    bool is_masked; /* what is being charged runs in some lanes only */
    double arithmetic, loads, stores, slow, calls, bytes, flops;
    struct exprs seen;
    struct spreads LIST(int) spreads;
};

int knob(const struct planner *planner, enum knob knob, int usual, int least, int most)
{
    int tuned = planner->request->knobs.value[knob], chosen = tuned ? tuned : usual;
    return chosen < least ? least : chosen > most ? most : chosen;
}

double cost_cycles(const struct cost *cost, const struct cpu *cpu)
{
    /* Each level is charged for the time that it takes beyond the one before.  The factors are
       those that testsuite/bench/predictions.py fits on a Zen 3.  The floors are for calibrated
       rates, which are best cases and may lie close together. */
    const double *rate = cpu->bytes_per_cycle;
    double l2 = 0.53 / rate[1], l3 = 0.64 / rate[2], dram = 1.316 / rate[3];
    double usual[RESOURCE_COUNT] = {
        0.99, 0.89, 9.4, l2, fmax(l3 - l2, 0.008), fmax(dram - l3, 0.01)};
    const double *weights = cpu->weights[RESOURCE_ISSUE] > 0 ? cpu->weights : usual;
    double cycles = 0;
    for (int r = 0; r < RESOURCE_COUNT; r++)
        cycles += weights[r] * cost->spent[r];
    return cycles;
}

static double instances(const struct meter *meter, int spread)
{
    return (spread & ACROSS_ROWS ? meter->tile->rows : 1) *
           (spread & ACROSS_LANES ? meter->tile->vectors : 1);
}

static int spread_of(const struct meter *meter, const struct expr *leaf)
{
    const struct tile *tile = meter->tile;
    if (leaf->kind == EXPR_READ && tensors_hold(tile->registers, leaf->access->tensor))
        return ACROSS_ROWS | ACROSS_LANES;
    bool by_row = (tile->row.counter && expr_uses(leaf, tile->row.counter)) ||
                  (tile->row_slot && expr_uses(leaf, tile->row_slot));
    return (by_row ? ACROSS_ROWS : 0) |
           (meter->lane && expr_uses(leaf, meter->lane) ? ACROSS_LANES : 0);
}

static bool is_transposed(const struct meter *meter, const struct access *access)
{
    struct arena *arena = meter->planner->arena;
    const struct statement *statement = meter->statement;
    if (!may_read_ahead(meter->tile, access) ||
        (scalar_bytes(access->tensor->type) < 4 &&
         (!statement->depth || meter->tile->is_source || is_panel(statement->write) ||
          !allows_long_runs(meter->tile, (struct statements){&statement, 1, 1}))))
        return false;
    return statement->depth
               ? is_contiguous(arena, access, statement->loop[statement->depth - 1]->counter)
               : meter->tile->whole_rows && is_contiguous(arena, access, meter->tile->row.counter);
}

/* Backwards, or every other element. */
static bool is_shuffled(struct arena *arena, const struct access *access,
                        const struct symbol *counter)
{
    const struct poly *stride = access_stride(arena, access, counter);
    int64_t bytes = scalar_bytes(access->tensor->type);
    return is_backwards(arena, access, counter) ||
           (stride && poly_is(stride, 2 * bytes) && bytes >= 4);
}

static void charge_access(struct meter *meter, const struct expr *read, bool is_store)
{
    const struct access *access = read->access;
    if (tensors_hold(meter->tile->registers, access->tensor))
        return;
    int spread = spread_of(meter, read), bytes = scalar_bytes(read->type);
    double count = instances(meter, spread), lanes = spread & ACROSS_LANES ? meter->lanes : 1;
    double moves = 1;
    meter->bytes += count * lanes * bytes;
    bool is_dense = lanes == 1 || is_contiguous(meter->planner->arena, access, meter->lane);
    /* It then goes a lane at a time, through memory. */
    if (lanes > 1 && meter->is_masked && !is_panel(access) && (!is_dense || bytes < 4))
        meter->arithmetic += count * MASKED_LANE_OPERATIONS * lanes;
    else if (!is_dense) {
        bool in_blocks = !is_store && is_transposed(meter, access);
        struct statements all = meter->tile->statements;
        int fields = (is_store ? find_stored_record : find_record)(
                         meter->planner->arena, all, meter->statement, access, meter->lane)
                         .fields;
        bool in_pairs =
            fields || (!is_store && is_shuffled(meter->planner->arena, access, meter->lane));
        moves = in_pairs ? fmax(fields, 2) : in_blocks ? lanes * bytes / 16 : lanes;
        meter->arithmetic +=
            count * (in_blocks || in_pairs ? 1 + moves / 2 : (bytes < 4 ? 3 : 1.5) * moves);
        /* Two shifts take a narrow element out of its word. */
        meter->arithmetic += in_blocks && bytes < 4 ? 2 * count : 0;
    }
    *(is_store ? &meter->stores : &meter->loads) += count * moves;
}

static bool adds_a_product(const struct expr *sum)
{
    bool has_product = false;
    for (int o = 0; o < sum->arity; o++)
        has_product |= sum->operand[o]->kind == EXPR_OP && sum->operand[o]->op == OP_MUL;
    return (sum->op == OP_ADD || sum->op == OP_SUB) && has_product && scalar_is_float(sum->type);
}

/* In calls of expf, as glibc 2.36 has them on a Zen 3. */
static double call_weight(const struct expr *call)
{
    static const struct {
        const char *prefix;
        double f32, f64;
    } weights[] = {{"expm1", 2.4, 2.2}, {"exp", 1, 1.5},    {"log1", 2, 2.1},  {"log", 1, 1.4},
                   {"sinh", 4.5, 4},    {"tanh", 4.2, 4},   {"sin", 1.2, 2.5}, {"cos", 1.2, 2.5},
                   {"tan", 3, 3},       {"atan", 1.8, 2.5}, {"erf", 2.7, 2.7}, {"cbrt", 3.2, 3.8},
                   {"pow", 1.5, 3.6}};
    for (int w = 0; w < COUNT_OF(weights); w++)
        if (!strncmp(call->callee->name, weights[w].prefix, strlen(weights[w].prefix)))
            return call->type == SCALAR_F32 ? weights[w].f32 : weights[w].f64;
    return 1;
}

static void charge_operation(struct meter *meter, const struct expr *expr, int spread)
{
    double count = instances(meter, spread), lanes = spread & ACROSS_LANES ? meter->lanes : 1;
    if (expr->kind == EXPR_OP && (expr->op <= OP_DIV || expr->op == OP_DOT2))
        meter->flops += (expr->op == OP_DOT2 ? 4 : 1) * count * lanes /
                        (instances(meter, ACROSS_ROWS | ACROSS_LANES) * meter->lanes);
    if (expr->kind == EXPR_CALL && !expr->callee->is_sqrt)
        meter->calls +=
            count * call_weight(expr) * (expr->callee->vector_name[0] && lanes > 1 ? 1 : lanes);
    else if (expr->kind == EXPR_CALL || expr->op == OP_SQRT)
        meter->slow += count * 1.25 * DIVIDE_CYCLES;
    else if (expr->op == OP_DIV || expr->op == OP_REM)
        meter->slow += count * DIVIDE_CYCLES * (scalar_is_float(expr->type) ? 1 : 2 * lanes);
    /* An add goes into its multiply.  What is no multiply has twice as many pipes. */
    else if (!adds_a_product(expr))
        meter->arithmetic +=
            expr->op == OP_MUL || expr->op == OP_DOT2 || expr->op == OP_FMA ? count : count / 2;
}

static int charge(struct meter *meter, const struct expr *expr)
{
    for (int e = 0; e < meter->seen.count; e++)
        if (expr_equal(meter->seen.at[e], expr))
            return meter->spreads.at[e];
    int spread = expr->arity ? 0 : spread_of(meter, expr);
    bool was_masked = meter->is_masked;
    for (int o = 0; o < expr->arity; o++) {
        spread |= charge(meter, expr->operand[o]);
        if (!o && sure_operands(expr) < expr->arity)
            meter->is_masked |= spread & ACROSS_LANES && !meter->tile->is_source;
    }
    meter->is_masked = was_masked;
    if (expr->kind == EXPR_READ)
        charge_access(meter, expr, false);
    else if (expr->arity)
        charge_operation(meter, expr, spread);
    else if (expr->kind == EXPR_INDEX && spread & ACROSS_LANES)
        meter->arithmetic += instances(meter, spread) *
                             (poly_coefficient(expr->index, meter->lane) ? 1 : 4 * meter->lanes);
    PUSH(meter->planner->arena, meter->seen, expr);
    PUSH(meter->planner->arena, meter->spreads, spread);
    return spread;
}

static double positive_or(int figure, int otherwise)
{
    return figure > 0 ? figure : otherwise;
}

/* That each operation takes through a unit narrower than its vectors. */
static double passes_of(const struct meter *meter)
{
    const struct kernel_target *target = meter->planner->target;
    const struct cpu *cpu = target->cpu;
    return meter->lanes * 4 <= 32 || target->vector_bytes <= 32
               ? 1
               : fmax(1, target->vector_bytes * 8 / positive_or(cpu->datapath_bits, 512));
}

/* The divider aside. */
static double issue_cycles(const struct meter *meter)
{
    const struct cpu *cpu = meter->planner->target->cpu;
    double busiest = fmax(meter->arithmetic / positive_or(cpu->fma_pipes, 2),
                          fmax(meter->loads / positive_or(cpu->vector_loads_per_cycle, 2),
                               meter->stores / positive_or(cpu->vector_stores_per_cycle, 1)));
    double all = (meter->arithmetic + meter->loads + meter->stores + 1) / DISPATCH_WIDTH;
    /* Units overlap, but never perfectly. */
    return fmax(busiest * passes_of(meter), all) + 0.05 * all;
}

/* Cycles from one step's result to the next's, where the innermost loop carries one. */
static double chain_cycles(const struct meter *meter, const struct expr *expr)
{
    const struct statement *statement = meter->statement;
    struct symbol *counter = statement->loop[statement->depth - 1]->counter;
    if (expr->kind == EXPR_READ) {
        const struct access *access = expr->access, *write = statement->write;
        struct arena *arena = meter->planner->arena;
        const struct access *next =
            access_substitute(access, counter, poly_offset(poly_symbol(arena, counter), 1));
        if (!access_equal(next, write))
            return -INFINITY;
        /* GCC hands a value on to the next step in a register. */
        return meter->tile->is_source || tensors_hold(meter->tile->registers, write->tensor)
                   ? 0
                   : FORWARDING_CYCLES;
    }
    double longest = -INFINITY;
    for (int o = 0; o < expr->arity; o++)
        longest = fmax(longest, chain_cycles(meter, expr->operand[o]));
    double latency = positive_or(meter->planner->target->cpu->fma_latency_cycles, 4);
    if (expr->kind == EXPR_CALL || (expr->kind == EXPR_OP && expr->op == OP_DIV))
        return longest + 3 * latency;
    return longest + (scalar_is_float(expr->type) && expr->op != OP_SELECT ? latency : 1);
}

/* Tiles that straddle a condition run under masks, or with a test for each row. */
static double edge_factor(const struct meter *meter, const struct measure *m)
{
    const struct tile *tile = meter->tile;
    struct polys domain = statement_domain(meter->planner->arena, meter->statement);
    double factor = 1;
    for (int d = 0; d < m->depth; d++) {
        bool by_lane = m->counter[d] == tile->lane.counter;
        double width = by_lane ? tile->lanes * tile->vectors : tile->rows, straddled = 0;
        FOR_EACH (constraint, domain)
            if ((by_lane || m->counter[d] == tile->row.counter) &&
                poly_uses(*constraint, m->counter[d]))
                straddled += width / m->trips[d];
        factor += fmin(straddled, 1) * (by_lane ? 2 : 0.3);
    }
    return factor;
}

static double steps_of(const struct meter *meter, const struct measure *m)
{
    const struct tile *tile = meter->tile;
    double steps = 1;
    for (int d = 0; d < m->depth; d++)
        if (m->counter[d] == meter->lane)
            steps *= fmax(ceil(m->trips[d] / meter->lanes) / tile->vectors, 1);
        else
            steps *= m->counter[d] == tile->row.counter ? fmax(m->trips[d] / tile->rows, 1)
                                                        : m->trips[d];
    return steps;
}

static bool is_reordered(const struct tile *tile, const struct statement *statement)
{
    FOR_EACH (loop, tile->reordered)
        if (statement->depth && *loop == statement->loop[statement->depth - 1])
            return true;
    return false;
}

/* The source tests any other once, before the statement's innermost loop. */
static bool tests_each_step(const struct statement *statement)
{
    return statement->predicate &&
           (!statement->depth ||
            expr_uses(statement->predicate, statement->loop[statement->depth - 1]->counter) ||
            expr_reads(statement->predicate, statement->write->tensor));
}

/* The statements of one innermost loop, whose work goes on while any of them waits. */
struct company {
    int count;
    double busy_cycles, chain_cycles;
    double issue_cycles, divider_cycles;
};

static void charge_statement(const struct planner *planner, const struct tile *tile,
                             const struct statement *statement, struct company *company,
                             struct node *node)
{
    struct arena *arena = planner->arena;
    struct meter meter = {planner, tile, statement, .lanes = tile->lanes,
                          .lane = tile->lane.counter};
    bool reordered = is_reordered(tile, statement);
    if (reordered) {
        meter.lanes = tile->reordered_lanes;
        meter.lane = statement->loop[statement->depth - 1]->counter;
    }
    bool is_tested = tile->is_source ? tests_each_step(statement) : statement->predicate != NULL;
    meter.is_masked =
        is_tested && charge(&meter, statement->predicate) & ACROSS_LANES && meter.lanes > 1;
    charge(&meter, statement->value);
    charge_access(&meter, expr_read(arena, statement->write), true);
    if (is_tested)
        meter.arithmetic *= meter.is_masked ? 2 : 1.2;
    struct measure m = measure(arena, tile_axes(arena, tile), statement);
    double steps = steps_of(&meter, &m), issue = issue_cycles(&meter) * edge_factor(&meter, &m);
    double inner_steps =
        m.trips[m.depth ? m.depth - 1 : 0] / (reordered ? meter.lanes * tile->vectors : 1);
    double entries = statement->depth ? steps / fmax(inner_steps, 1) : steps;
    /* Each row and vector of a frame has an address to work out. */
    double setup =
        !statement->depth
            ? TILE_CYCLES
            : LOOP_CYCLES + (tile->lane.counter ? (tile->rows + tile->vectors) / 2.0 : 0);
    if (is_streaming(tile)) {
        entries /= fmax(m.trips[m.depth - 1] / (tile->lanes * tile->vectors), 1);
        setup = ROW_CYCLES;
        FOR_EACH (condition, statement->conditions)
            if (poly_uses(*condition, tile->lane.counter))
                issue +=
                    tensors_hold(tile->registers, statement->write->tensor) ? 1 : CORNER_CYCLES;
    }
    if (walks_down_columns(arena, tile, statement))
        issue *= 1.2;
    double *spent = node->cost.spent;
    spent[RESOURCE_ISSUE] += steps * issue + entries * setup / company->count;
    if (reordered)
        spent[RESOURCE_ISSUE] += entries * FOLD_CYCLES *
                                 (tile->vectors == 1 ? GCC_FOLDS : tile->rows + 1) / company->count;
    if (statement->conditions.count && statement->depth) {
        /* Where they fail, the loops run and test them all the same. */
        struct statement tests = *statement;
        tests.conditions = (struct polys){0};
        for (int c = 0; c < statement->conditions.count; c++)
            if (!poly_uses_any(statement->conditions.at[c], statement_counters(arena, statement)))
                PUSH(arena, tests.conditions, statement->conditions.at[c]);
        struct measure all = measure(arena, tile_axes(arena, tile), &tests);
        if (tests.conditions.count < statement->conditions.count)
            spent[RESOURCE_ISSUE] += steps_of(&meter, &all) * statement->conditions.count / 2;
    }
    spent[RESOURCE_CALLS] += steps * meter.calls;
    company->issue_cycles += steps * issue;
    company->divider_cycles += steps * meter.slow * passes_of(&meter);
    double waiting = statement->depth && !reordered ? fmax(0, steps - 4 * entries) : 0;
    company->busy_cycles += waiting * (issue + CALL_CYCLES * meter.calls);
    if (waiting > 0)
        company->chain_cycles =
            fmax(company->chain_cycles, waiting * chain_cycles(&meter, statement->value));
    node->l1_bytes += steps * meter.bytes;
    node->flops += m.points * meter.flops;
}

static void charge_statements(const struct planner *planner, const struct tile *tile,
                              struct statements statements, struct node *node)
{
    for (int first = 0, end; first < statements.count; first = end) {
        int depth = statements.at[first]->depth;
        for (end = first + 1;
             end < statements.count && statements.at[end]->depth == depth &&
             statements_common_depth(statements.at[first], statements.at[end]) == depth;)
            end++;
        struct company company = {.count = end - first};
        for (int s = first; s < end; s++)
            charge_statement(planner, tile, statements.at[s], &company, node);
        double dividing = fmax(0, company.divider_cycles - 0.9 * company.issue_cycles);
        node->cost.spent[RESOURCE_ISSUE] += dividing;
        node->cost.spent[RESOURCE_CHAIN] +=
            fmax(0, company.chain_cycles - company.busy_cycles - dividing);
    }
}

/* Data arrives while a chain waits.  `before` is the cost without the statements that wait. */
static void hide_chains(const struct planner *planner, struct cost *cost, struct cost before)
{
    struct cost traffic = {0};
    for (int r = RESOURCE_L2_BYTES; r < RESOURCE_COUNT; r++)
        traffic.spent[r] = cost->spent[r] - before.spent[r];
    cost->spent[RESOURCE_CHAIN] = fmax(
        before.spent[RESOURCE_CHAIN],
        cost->spent[RESOURCE_CHAIN] - HIDDEN_SHARE * cost_cycles(&traffic, planner->target->cpu));
}

static void charge_panels(const struct planner *planner, const struct tile *tile, struct node *node)
{
    struct tile by_lane = *tile, by_row = *tile;
    by_lane.shared = (struct axes){0};
    by_lane.row = (struct axis){0};
    by_lane.rows = 1;
    FOR_EACH (panel, tile->lane_panels)
        charge_statement(planner, &by_lane, panel->fill, &(struct company){.count = 1}, node);
    by_row.lane = (struct axis){0};
    by_row.lanes = by_row.vectors = 1;
    FOR_EACH (panel, tile->row_panels)
        charge_statement(planner, &by_row, panel->fill, &(struct company){.count = 1}, node);
}

void price_tile(const struct fragment *fragment, struct node *node)
{
    struct planner *planner = fragment->planner;
    struct arena_mark mark = arena_mark(planner->arena);
    charge_statements(planner, node->tile, node->tile->statements, node);
    charge_panels(planner, node->tile, node);
    node->cost.spent[RESOURCE_ISSUE] += node->tile->blocked ? BLOCKED_ENTRY_CYCLES : ENTRY_CYCLES;
    charge_traffic(fragment, node->tile, &node->cost);
    if (!node->tile->lane.counter)
        hide_chains(planner, &node->cost, (struct cost){0});
    arena_release(planner->arena, mark);
    node->cycles = cost_cycles(&node->cost, planner->target->cpu);
    planner->steps += node->tile->statements.count;
    planner->considered++;
}

void price_sequence(const struct fragment *fragment, struct node *node)
{
    FOR_EACH (child, node->children) {
        for (int r = 0; r < RESOURCE_COUNT; r++)
            node->cost.spent[r] += (*child)->cost.spent[r];
        node->l1_bytes += (*child)->l1_bytes;
        node->flops += (*child)->flops;
    }
    node->cycles = cost_cycles(&node->cost, fragment->planner->target->cpu);
}

static bool stops_gcc(const struct expr *expr, const struct symbol *counter,
                      const struct permissions *permissions)
{
    if (expr->kind != EXPR_CALL && !expr_uses(expr, counter))
        return false;
    if (expr->kind == EXPR_CALL)
        return !expr->callee->vector_name[0] &&
               (!expr->callee->is_sqrt || expr->callee->errno_values);
    for (int o = 0; o < expr->arity; o++) {
        bool may_trap = expr->kind == EXPR_OP && expr->op == OP_SELECT && o &&
                        expr->operand[o]->arity && scalar_is_float(expr->type);
        if ((may_trap && !permissions->speculate) ||
            stops_gcc(expr->operand[o], counter, permissions))
            return true;
    }
    return false;
}

/* GCC vectorises an innermost loop that walks along memory, and carries nothing but sums that
   it may reorder. */
static bool gcc_vectorises(const struct fragment *fragment, struct statements all, int member)
{
    const struct planner *planner = fragment->planner;
    const struct statement *statement = fragment->members.at[member].statement;
    const struct loop *loop = statement->loop[statement->depth - 1];
    if (loop->is_disguised || tests_each_step(statement) ||
        stops_gcc(statement->value, loop->counter, &planner->region->permissions))
        return false;
    FOR_EACH (condition, statement->conditions)
        if (poly_uses(*condition, loop->counter))
            return false;
    FOR_EACH (access, fragment->members.at[member].accesses)
        if ((*access)->address && access_uses(*access, loop->counter) &&
            !is_contiguous(planner->arena, *access, loop->counter) &&
            (*access == statement->write
                 ? !find_stored_record(planner->arena, all, statement, *access, loop->counter)
                        .fields
                 : !is_shuffled(planner->arena, *access, loop->counter) &&
                       !find_record(planner->arena, all, statement, *access, loop->counter).fields))
            return false;
    bool may_reorder = !scalar_is_float(statement->value->type) || loop->may_reassociate ||
                       planner->region->permissions.reassociate;
    FOR_EACH (link, fragment->links)
        if (link->from == member && link->dependence->levels >> (statement->depth - 1) & 1 &&
            statements_common_depth(statement, fragment->members.at[link->to].statement) ==
                statement->depth &&
            !(link->to == member && may_reorder && !statement->write->address))
            return false;
    return true;
}

struct node price_as_written(const struct fragment *fragment)
{
    const struct planner *planner = fragment->planner;
    struct tile source = {.statements = fragment_statements(fragment),
                          .rows = 1,
                          .vectors = 1,
                          .lanes = 1,
                          .is_source = true};
    int widest = 4;
    for (int s = 0; s < source.statements.count; s++) {
        const struct statement *statement = source.statements.at[s];
        struct tensor *written = statement->write->tensor;
        if (!statement->write->address && written->rank == written->scope_rank)
            PUSH(planner->arena, source.registers, written);
        widest = scalar_bytes(written->type) > widest ? scalar_bytes(written->type) : widest;
        if (!statement->depth || is_reordered(&source, statement))
            continue;
        bool vectorised = planner->request->gcc_vector_bytes > 0;
        for (int other = 0; other < source.statements.count && vectorised; other++)
            if (statements_common_depth(statement, source.statements.at[other]) == statement->depth)
                vectorised = source.statements.at[other]->depth == statement->depth &&
                             gcc_vectorises(fragment, source.statements, other);
        if (vectorised)
            PUSH(planner->arena, source.reordered, statement->loop[statement->depth - 1]);
    }
    source.reordered_lanes = planner->request->gcc_vector_bytes / widest;
    struct node node = {.tile = &source};
    struct statements all = source.statements;
    for (int first = 0, end; first < all.count; first = end) {
        end = loop_end(all, first, 0);
        source.statements = (struct statements){all.at + first, end - first, 0};
        struct cost before = node.cost;
        charge_statements(planner, &source, source.statements, &node);
        charge_traffic(fragment, &source, &node.cost);
        hide_chains(planner, &node.cost, before);
    }
    node.tile = NULL;
    node.cycles = cost_cycles(&node.cost, planner->target->cpu);
    return node;
}
