/* Each structure is written out whole, less its place and the pointers that are followed.  So a
   field that this file does not know of counts too: at worst, equal regions seem to differ. */
#include "passes/ir/identity.h"

#include "passes/ir/assumptions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct scribe {
    struct arena *arena;
    FILE *out;
    struct shared LIST(const void *) seen; /* what is told apart by its address */
};

#if __has_builtin(__builtin_clear_padding)
#define CLEAR_PADDING(pointer) __builtin_clear_padding(pointer)
#else
#define CLEAR_PADDING(pointer) (void)(pointer)
#endif

#define PUT(s, object) (CLEAR_PADDING(&(object)), fwrite(&(object), sizeof(object), 1, (s)->out))
/* These two write a field of a copy, and clear it. */
#define TAKE(s, put, field) (put(s, field), (field) = NULL)
#define TAKE_EACH(s, put, list)                                                                    \
    do {                                                                                           \
        FOR_EACH (each_, list)                                                                     \
            put(s, *each_);                                                                        \
        put_number(s, END_OF_LIST);                                                                \
        memset(&(list), 0, sizeof(list));                                                          \
    } while (0)

enum { END_OF_LIST = -3, ABSENT = -2, PRESENT = -1 };

static void put_number(struct scribe *s, int number)
{
    PUT(s, number);
}

static bool is_present(struct scribe *s, const void *pointer)
{
    put_number(s, pointer ? PRESENT : ABSENT);
    return pointer;
}

/* After the first time, it is written as its number. */
static bool is_new(struct scribe *s, const void *pointer)
{
    for (int number = 0; number < s->seen.count; number++)
        if (s->seen.at[number] == pointer) {
            put_number(s, number);
            return false;
        }
    PUSH(s->arena, s->seen, pointer);
    return is_present(s, pointer);
}

static void put_text(struct scribe *s, const char *text)
{
    if (is_present(s, text))
        fwrite(text, strlen(text) + 1, 1, s->out);
}

static void put_poly(struct scribe *s, const struct poly *poly);
static void put_expr(struct scribe *s, const struct expr *expr);

static void put_symbol(struct scribe *s, const struct symbol *symbol)
{
    if (!is_new(s, symbol))
        return;
    struct symbol rest = *symbol;
    TAKE(s, put_text, rest.name);
    TAKE(s, put_poly, rest.left);
    TAKE(s, put_poly, rest.right);
    TAKE(s, put_poly, rest.usual);
    TAKE(s, put_expr, rest.expr);
    rest.id = 0;
    rest.next_derived = NULL;
    rest.alone = NULL;
    PUT(s, rest);
}

static void put_poly(struct scribe *s, const struct poly *poly)
{
    if (!is_present(s, poly))
        return;
    put_number(s, poly->count);
    FOR_EACH (term, *poly) {
        int64_t coefficient = term->coefficient;
        PUT(s, coefficient);
        put_number(s, term->degree);
        for (int f = 0; f < term->degree; f++)
            put_symbol(s, term->factor[f]);
    }
}

static void put_tensor(struct scribe *s, const struct tensor *tensor)
{
    if (!is_new(s, tensor))
        return;
    struct tensor rest = *tensor;
    TAKE(s, put_text, rest.name);
    PUT(s, rest);
}

static void put_access(struct scribe *s, const struct access *access)
{
    if (!is_present(s, access))
        return;
    struct access rest = *access;
    TAKE(s, put_tensor, rest.tensor);
    TAKE(s, put_tensor, rest.twin);
    TAKE(s, put_poly, rest.address);
    TAKE(s, put_text, rest.text);
    for (int d = 0; d < MAX_RANK; d++)
        TAKE(s, put_poly, rest.subscript[d]);
    PUT(s, rest);
}

static void put_callee(struct scribe *s, const struct callee *callee)
{
    if (!is_new(s, callee))
        return;
    struct callee rest = *callee;
    TAKE(s, put_text, rest.name);
    for (int v = 0; v < COUNT_OF(rest.vector_name); v++)
        TAKE(s, put_text, rest.vector_name[v]);
    PUT(s, rest);
}

static void put_expr(struct scribe *s, const struct expr *expr)
{
    if (!is_present(s, expr))
        return;
    struct expr rest = *expr;
    TAKE(s, put_text, rest.name);
    TAKE(s, put_poly, rest.index);
    TAKE(s, put_access, rest.access);
    TAKE(s, put_callee, rest.callee);
    for (int o = 0; o < MAX_OPERANDS; o++)
        TAKE(s, put_expr, rest.operand[o]);
    rest.written = NULL;
    PUT(s, rest);
}

static void put_loop(struct scribe *s, const struct loop *loop)
{
    if (!is_new(s, loop))
        return;
    struct loop rest = *loop;
    TAKE(s, put_symbol, rest.counter);
    TAKE_EACH(s, put_poly, rest.lower);
    TAKE_EACH(s, put_poly, rest.upper);
    rest.place = (struct place){0};
    PUT(s, rest);
}

static void put_statement(struct scribe *s, const struct statement *statement)
{
    struct statement rest = *statement;
    put_number(s, rest.depth);
    for (int d = 0; d < rest.depth; d++)
        put_loop(s, rest.loop[d]);
    memset(rest.loop, 0, sizeof rest.loop);
    TAKE_EACH(s, put_poly, rest.conditions);
    TAKE(s, put_expr, rest.predicate);
    TAKE(s, put_access, rest.write);
    TAKE(s, put_expr, rest.value);
    rest.place = (struct place){0};
    PUT(s, rest);
}

static void put_span(struct scribe *s, const struct span *span)
{
    if (!is_new(s, span))
        return;
    struct span rest = *span;
    put_number(s, rest.depth);
    for (int d = 0; d < rest.depth; d++)
        put_loop(s, &span->loop[d]);
    memset(rest.loop, 0, sizeof rest.loop);
    TAKE(s, put_text, rest.name);
    TAKE(s, put_poly, rest.low);
    TAKE(s, put_poly, rest.high);
    TAKE(s, put_poly, rest.stride);
    TAKE(s, put_poly, rest.phase);
    TAKE(s, put_poly, rest.width);
    TAKE(s, put_text, rest.twin);
    TAKE_EACH(s, put_poly, rest.gaps);
    PUT(s, rest);
}

static void put_assumption(struct scribe *s, struct assumption rest)
{
    TAKE(s, put_poly, rest.poly);
    TAKE(s, put_expr, rest.expr);
    TAKE(s, put_expr, rest.when);
    TAKE(s, put_span, rest.span[0]);
    TAKE(s, put_span, rest.span[1]);
    TAKE_EACH(s, put_span, rest.spans);
    TAKE(s, put_text, rest.purpose);
    PUT(s, rest);
}

static void put_assumptions(struct scribe *s, const struct assumptions *assumptions)
{
    if (!is_present(s, assumptions))
        return;
    struct assumptions rest = *assumptions;
    put_number(s, rest.count);
    FOR_EACH (assumption, rest)
        put_assumption(s, *assumption);
    rest.at = NULL;
    rest.capacity = 0;
    PUT(s, rest);
}

static void put_type(struct scribe *s, struct site_value value)
{
    put_number(s, value.type);
}

static void put_region(struct scribe *s, struct region rest)
{
    put_number(s, rest.statements.count);
    TAKE_EACH(s, put_statement, rest.statements);
    TAKE_EACH(s, put_tensor, rest.tensors);
    TAKE_EACH(s, put_symbol, rest.parameters);
    TAKE_EACH(s, put_poly, rest.known);
    TAKE(s, put_assumptions, rest.assumptions);
    TAKE_EACH(s, put_type, rest.site.arguments);
    TAKE_EACH(s, put_type, rest.site.results);
    rest.site.fills = (struct site_fills){0};
    rest.site.entry = rest.site.exit = (struct site_edge){0};
    rest.place = (struct place){0};
    put_number(s, rest.boxes != NULL);
    rest.boxes = NULL;
    rest.function = NULL;
    rest.origin = NULL;
    PUT(s, rest);
}

struct identity region_identity(struct arena *arena, const struct region *region,
                                const struct kernel_target *const *targets, int target_count,
                                int settings)
{
    char *bytes;
    size_t count;
    struct scribe s = {.arena = arena, .out = open_memstream(&bytes, &count)};
    put_number(&s, settings);
    put_number(&s, target_count);
    for (int t = 0; t < target_count; t++) {
        struct kernel_target target = *targets[t];
        PUT(&s, target);
    }
    put_region(&s, *region);
    fclose(s.out);
    struct identity identity = {arena_copy(arena, bytes, count), count};
    free(bytes);
    return identity;
}

bool identity_equal(struct identity a, struct identity b)
{
    return a.count == b.count && !memcmp(a.bytes, b.bytes, a.count);
}
