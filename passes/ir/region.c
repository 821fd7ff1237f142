#include "passes/ir/region.h"

struct accesses statement_reads(struct arena *arena, const struct statement *statement)
{
    struct accesses reads = {0};
    expr_collect_reads(arena, statement->predicate, &reads);
    expr_collect_reads(arena, statement->value, &reads);
    return reads;
}

struct polys statement_domain(struct arena *arena, const struct statement *statement)
{
    struct polys domain = {0};
    for (int d = 0; d < statement->depth; d++) {
        const struct loop *loop = statement->loop[d];
        const struct poly *counter = poly_symbol(arena, loop->counter);
        FOR_EACH (lower, loop->lower)
            PUSH(arena, domain, poly_sub(counter, *lower));
        FOR_EACH (upper, loop->upper)
            PUSH(arena, domain, poly_offset(poly_sub(*upper, counter), -1));
    }
    FOR_EACH (condition, statement->conditions)
        PUSH(arena, domain, *condition);
    return domain;
}

int statements_common_depth(const struct statement *a, const struct statement *b)
{
    int depth = 0;
    while (depth < a->depth && depth < b->depth && a->loop[depth] == b->loop[depth])
        depth++;
    return depth;
}

struct statements statements_rewrite(struct arena *arena, struct statements statements,
                                     expr_replacer *replace, void *context)
{
    struct statements changed = {0};
    FOR_EACH (each, statements) {
        struct statement *statement = CLONE(arena, struct statement, *each);
        statement->value = expr_rewrite(arena, statement->value, replace, context);
        statement->predicate = expr_rewrite(arena, statement->predicate, replace, context);
        PUSH(arena, changed, statement);
    }
    return changed;
}

struct statement *statement_substitute(const struct statement *statement,
                                       const struct symbol *symbol, const struct poly *value)
{
    struct statement *changed = CLONE(value->arena, struct statement, statement);
    changed->conditions = (struct polys){0};
    FOR_EACH (condition, statement->conditions)
        PUSH(value->arena, changed->conditions, poly_substitute(*condition, symbol, value));
    changed->predicate = expr_substitute(statement->predicate, symbol, value);
    changed->write = access_substitute(statement->write, symbol, value);
    changed->value = expr_substitute(statement->value, symbol, value);
    return changed;
}

static char *bound_text(struct arena *arena, struct polys bounds, const char *combiner)
{
    struct strings parts = {0};
    FOR_EACH (bound, bounds)
        PUSH(arena, parts, poly_text(*bound));
    char *text = strings_join(arena, parts, ", ");
    return bounds.count == 1 ? text : arena_format(arena, "%s(%s)", combiner, text);
}

static char *loop_text(struct arena *arena, const struct loop *loop)
{
    const char *counter = symbol_text(arena, loop->counter);
    return arena_format(arena, "for (%s = %s; %s < %s; %s++) {", counter,
                        bound_text(arena, loop->lower, "max"), counter,
                        bound_text(arena, loop->upper, "min"), counter);
}

static char *assignment_text(struct arena *arena, const struct statement *statement)
{
    struct strings tests = {0};
    FOR_EACH (condition, statement->conditions)
        PUSH(arena, tests, arena_format(arena, "%s >= 0", poly_text(*condition)));
    if (statement->predicate)
        PUSH(arena, tests, expr_text(arena, statement->predicate));
    const char *guard =
        tests.count ? arena_format(arena, "if (%s) ", strings_join(arena, tests, " && ")) : "";
    return arena_format(arena, "%s%s = %s;", guard, access_text(arena, statement->write),
                        expr_text(arena, statement->value));
}

static const char *line(struct arena *arena, int depth, const char *text)
{
    return arena_format(arena, "%*s%s\n", 4 * depth, "", text);
}

char *statements_text(struct arena *arena, struct statements statements)
{
    struct strings lines = {0};
    int depth = 0;
    for (int s = 0; s < statements.count; s++) {
        const struct statement *statement = statements.at[s];
        for (; depth < statement->depth; depth++)
            PUSH(arena, lines, line(arena, depth, loop_text(arena, statement->loop[depth])));
        PUSH(arena, lines, line(arena, depth, assignment_text(arena, statement)));
        int stays_open =
            s + 1 < statements.count ? statements_common_depth(statement, statements.at[s + 1]) : 0;
        while (depth > stays_open)
            PUSH(arena, lines, line(arena, --depth, "}"));
    }
    return strings_join(arena, lines, "");
}

int region_depth(const struct region *region)
{
    int depth = 0;
    FOR_EACH (statement, region->statements)
        depth = (*statement)->depth > depth ? (*statement)->depth : depth;
    return depth;
}
