/* The labels here are for readers only: nothing is planned by them. */
#include "passes/plan/summary.h"

#include "passes/plan/algebra.h"
#include "passes/plan/cost.h"
#include "passes/plan/tile.h"

#include <math.h>
#include <string.h>

const struct statement *heaviest_statement(struct arena *arena, struct statements statements)
{
    const struct statement *heaviest = statements.at[0];
    double most = 0;
    FOR_EACH (statement, statements) {
        double weight =
            measure(arena, (struct axes){0}, *statement).points * (*statement)->value->size;
        if (weight > most) {
            most = weight;
            heaviest = *statement;
        }
    }
    return heaviest;
}

/* Whether two of the statement's loops step through the access alike, or a condition joins them. */
static bool slides(struct arena *arena, const struct statement *statement,
                   const struct access *read)
{
    for (int sum = 0; sum < statement->depth; sum++)
        for (int free = 0; free < statement->depth; free++) {
            const struct symbol *a = statement->loop[sum]->counter,
                                *b = statement->loop[free]->counter;
            if (access_uses(statement->write, a) || !access_uses(statement->write, b) ||
                !access_uses(read, a) || !access_uses(read, b))
                continue;
            const struct poly *step = access_stride(arena, read, a),
                              *other = access_stride(arena, read, b);
            if (step && other && fabs(poly_estimate(other)) <= 4 * fabs(poly_estimate(step)) &&
                fabs(poly_estimate(step)) <= 4 * fabs(poly_estimate(other)))
                return true;
        }
    return false;
}

static int loops_missed(const struct statement *statement, const struct access *access)
{
    int missed = 0;
    for (int d = 0; d < statement->depth; d++)
        missed += !access_uses(access, statement->loop[d]->counter);
    return missed;
}

static const char *reduction_kind(struct arena *arena, const struct statement *statement)
{
    struct accesses reads = statement_reads(arena, statement);
    int operands = 0, reused = 0;
    bool is_windowed = false, reads_itself = false;
    FOR_EACH (read, reads) {
        if (access_equal(*read, statement->write) ||
            loops_missed(statement, *read) == statement->depth)
            continue;
        operands++;
        reused += loops_missed(statement, *read) > 0;
        is_windowed |= slides(arena, statement, *read);
        reads_itself |= (*read)->tensor == statement->write->tensor;
    }
    enum op op = OP_SELECT;
    const struct expr *term = accumulated_term(statement, &op);
    while (term && term->kind == EXPR_OP && term->op == OP_CONVERT)
        term = term->operand[0];
    bool is_product = term && (op == OP_ADD || op == OP_SUB) && term->kind == EXPR_OP &&
                      term->op == OP_MUL && !expr_equal(term->operand[0], term->operand[1]);
    if (is_windowed)
        return operands > 1 ? "convolution" : "pooling";
    if (reads_itself)
        return "elimination";
    if (reused > 1 && statement->depth > 2)
        return is_product ? "matmul" : "contraction";
    return is_product && reused && operands > 1 ? "matvec" : "reduction";
}

static const char *sweep_kind(struct arena *arena, const struct statement *statement)
{
    struct accesses reads = statement_reads(arena, statement);
    FOR_EACH (a, reads)
        for (const struct access **b = reads.at; b < a; b++)
            if ((*a)->tensor == (*b)->tensor && (*a)->address &&
                !poly_varies(poly_sub((*a)->address, (*b)->address)) && poly_varies((*a)->address))
                return "stencil";
    for (int d = 0; d < statement->depth && statement->value->kind == EXPR_READ &&
                    statement->write->address && statement->value->access->address;
         d++)
        if (is_contiguous(arena, statement->write, statement->loop[d]->counter) &&
            access_uses(statement->value->access, statement->loop[d]->counter) &&
            !is_contiguous(arena, statement->value->access, statement->loop[d]->counter))
            return "transpose";
    return "elementwise";
}

static const char *statement_kind(struct arena *arena, const struct statement *statement)
{
    const char *as_sweep = sweep_kind(arena, statement);
    bool accumulates = loops_missed(statement, statement->write) &&
                       accesses_hold(statement_reads(arena, statement), statement->write);
    bool is_stencil = !strcmp(as_sweep, "stencil");
    return accumulates && (!is_stencil || statement->write->tensor->storage == STORAGE_PRIVATE)
               ? reduction_kind(arena, statement)
               : as_sweep;
}

static bool is_zero(const struct expr *expr)
{
    return expr->kind == EXPR_CONSTANT && expr->constant.integer == 0;
}

static void name_operations(struct arena *arena, const struct statement *statement,
                            const struct expr *expr, struct strings *names)
{
    for (int o = 0; o < expr->arity; o++)
        name_operations(arena, statement, expr->operand[o], names);
    if (expr->kind == EXPR_CALL)
        name_once(arena, names, expr->callee->name);
    if (expr->kind != EXPR_OP)
        return;
    for (int o = 0; o < expr->arity; o++) {
        const struct expr *operand = expr->operand[o];
        if (expr->op == OP_ADD && operand->kind == EXPR_READ &&
            !loops_missed(statement, statement->write) && !operand->access->tensor->written &&
            loops_missed(statement, operand->access) && poly_varies(operand->access->address))
            name_once(arena, names, "bias");
        if ((expr->op == OP_MAX || expr->op == OP_SELECT) && is_zero(operand) &&
            (expr->op == OP_MAX || op_is_comparison(expr->operand[0]->op)) &&
            scalar_is_float(expr->type) &&
            (expr->op == OP_MAX || scalar_is_float(expr->operand[0]->operand[0]->type)))
            name_once(arena, names, "relu");
    }
}

void describe_region(struct arena *arena, const struct region *region, struct plan_summary *summary)
{
    enum { MOST_NAMES = 4 };
    const struct statement *heaviest = heaviest_statement(arena, region->statements);
    struct strings names = {0};
    summary->kind = statement_kind(arena, heaviest);
    PUSH(arena, names, summary->kind);
    FOR_EACH (statement, region->statements) {
        const char *kind = statement_kind(arena, *statement);
        if (strcmp(kind, "elementwise") != 0)
            name_once(arena, &names, kind);
        name_operations(arena, *statement, (*statement)->value, &names);
        if ((*statement)->predicate && is_zero((*statement)->value) &&
            expr_reads((*statement)->predicate, (*statement)->write->tensor))
            name_once(arena, &names, "relu");
    }
    names.at[0] = arena_format(arena, "%s %s", summary->kind, scalar_name(heaviest->value->type));
    names.count = names.count < MOST_NAMES ? names.count : MOST_NAMES;
    summary->operations = strings_join(arena, names, " + ");
}

const struct node *heaviest_tile(const struct node *node)
{
    while (!node->tile) {
        const struct node *heaviest = node->children.at[node->children.count - 1];
        FOR_EACH (child, node->children)
            if (node->kind != NODE_CHOICE && (*child)->cycles > heaviest->cycles)
                heaviest = *child;
        node = heaviest;
    }
    return node;
}

static const char *shape_text(struct arena *arena, const struct tile *tile)
{
    if (tile->reordered.count)
        return arena_format(arena, "sums across %d lanes", tile->reordered_lanes * tile->vectors);
    if (!tile->lane.counter)
        return tile->rows > 1 ? arena_format(arena, "%d rows at once", tile->rows) : "scalar";
    return arena_format(arena, "%dx%d tile", tile->rows, tile->lanes * tile->vectors);
}

static const char *outline(struct arena *arena, const struct node *node)
{
    if (node->tile) {
        const char *shape = shape_text(arena, node->tile);
        const struct symbol *lane = node->tile->lane.counter;
        return lane ? arena_format(arena, "%s along %s", shape, symbol_text(arena, lane)) : shape;
    }
    struct strings parts = {0};
    for (int c = node->kind == NODE_CHOICE; c < node->children.count; c++)
        PUSH(arena, parts, outline(arena, node->children.at[c]));
    const char *body = strings_join(arena, parts, ", then ");
    if (node->kind == NODE_LOOP)
        return arena_format(arena, "for each %s (%s)", symbol_text(arena, node->loop.counter),
                            body);
    return node->strip ? arena_format(arena, "in strips (%s)", body) : body;
}

static bool reorders_real_sums(const struct tile *tile)
{
    enum op op;
    FOR_EACH (loop, tile->reordered)
        FOR_EACH (statement, tile->statements)
            if ((*statement)->depth && (*statement)->loop[(*statement)->depth - 1] == *loop &&
                scalar_is_float((*statement)->value->type) &&
                !access_uses((*statement)->write, (*loop)->counter) &&
                !is_exact_extreme(*statement, &op))
                return true;
    return false;
}

static void describe_node(struct arena *arena, const struct node *node,
                          struct plan_summary *summary)
{
    int *knobs = summary->knobs.value;
    FOR_EACH (buffer, node->buffers) {
        for (int d = 0; d < (*buffer)->tensor->rank; d++)
            if (!poly_is_constant((*buffer)->extent[d], NULL))
                summary->scratch_bytes = BUFFER_BYTES;
        if (tensor_is_allocated((*buffer)->tensor))
            name_once(arena, &summary->shrunk, (*buffer)->tensor->name);
    }
    if (node->tile)
        FOR_EACH (tensor, node->tile->registers)
            if (tensor_is_allocated(*tensor))
                name_once(arena, &summary->eliminated, (*tensor)->name);
    if (node->tile && reorders_real_sums(node->tile))
        name_once(arena, &summary->float_changes, "sums reordered");
    if (node->strip && !node->strip->budget_bytes)
        knobs[KNOB_PIVOT_BLOCK] = (int)poly_estimate(node->strip->height);
    else if (node->strip)
        knobs[KNOB_STRIP_KIB] = node->strip->budget_bytes / 1024;
    if (node->strip && node->strip->steps)
        knobs[KNOB_TIME_STEPS] = (int)fmin(poly_estimate(node->strip->steps), 1024);
    int nests = node->last_nest - node->first_nest + 1;
    if (node->kind != NODE_SEQUENCE && nests > 1 && nests > summary->fused_loops)
        summary->fused_loops = nests;
    FOR_EACH (child, node->children)
        describe_node(arena, *child, summary);
}

static void note_float_changes(struct arena *arena, const struct expr *expr,
                               struct strings *changes, bool may_contract)
{
    for (int o = 0; o < expr->arity; o++) {
        const struct expr *operand = expr->operand[o];
        note_float_changes(arena, operand, changes, may_contract);
        if (may_contract && expr->kind == EXPR_OP && expr->op <= OP_SUB &&
            scalar_is_float(expr->type) && operand->kind == EXPR_OP && operand->op == OP_MUL)
            name_once(arena, changes, "multiply-add contracted");
    }
    if (expr->kind == EXPR_CALL && expr->callee->vector_name[0])
        name_once(arena, changes, "vector libm");
}

void describe_plan(const struct fragment *whole, const struct node *root,
                   struct plan_summary *summary)
{
    const struct planner *planner = whole->planner;
    struct arena *arena = planner->arena;
    const struct tile *tile = heaviest_tile(root)->tile;
    summary->shape = shape_text(arena, tile);
    summary->knobs.value[KNOB_TILE_ROWS] = tile->lane.counter && tile->row.counter ? tile->rows : 0;
    summary->knobs.value[KNOB_TILE_VECTORS] = tile->lane.counter ? tile->vectors : 0;
    summary->knobs.value[KNOB_DEPTH_BLOCK] = tile->blocked ? tile->block_depth : 0;
    summary->knobs.value[KNOB_PANEL_KIB] = tile->blocked ? tile->panel_block_bytes / 1024 : 0;
    summary->scratch_bytes = (int64_t)root->scratch_bytes;
    describe_node(arena, root, summary);
    struct tiles tiles = {0};
    collect_tiles(arena, root, &tiles);
    bool has_blocks = false;
    FOR_EACH (other, tiles)
        has_blocks |= (*other)->blocked != NULL;
    summary->scratch_bytes += has_blocks ? PANEL_BYTES + CARRY_BYTES : 0;
    FOR_EACH (member, whole->members)
        note_float_changes(arena, member->statement->value, &summary->float_changes,
                           planner->region->permissions.contract);
    summary->flops_as_planned = root->flops;
    summary->as_planned = root->cost;
    summary->l1_bytes_as_planned = root->l1_bytes;
    summary->plans_considered = planner->considered;
    summary->plans_pruned = planner->pruned;
    summary->text = node_text(arena, root);
    if (planner->runner_up) {
        summary->runner_up = outline(arena, planner->runner_up);
        summary->runner_up_cycles = planner->runner_up->cycles;
    }
}
