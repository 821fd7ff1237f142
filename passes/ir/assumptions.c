#include "passes/ir/assumptions.h"

#include <string.h>

/* With the negative terms on the right: "ldc >= n". */
static const char *inequality_text(struct arena *arena, const struct poly *poly)
{
    const struct poly *left = poly_constant(arena, 0);
    FOR_EACH (term, *poly)
        if (term->coefficient > 0)
            left = poly_add(left, poly_term(arena, term));
    const char *more = poly_text(left), *less = poly_text(poly_sub(left, poly));
    return poly_is_constant(left, NULL) ? arena_format(arena, "%s <= %s", less, more)
                                        : arena_format(arena, "%s >= %s", more, less);
}

static const char *apart_text(struct arena *arena, const struct span *const *span)
{
    if (span[0] == span[1])
        return arena_format(arena, "the rows of '%s' do not overlap", span[0]->name);
    bool are_twins = span[1]->twin && !strcmp(span[1]->twin, span[0]->name);
    return arena_format(arena, "'%s' and '%s' %s", span[0]->name, span[1]->name,
                        are_twins ? "are the same array or do not overlap" : "do not overlap");
}

const char *assumption_text(struct arena *arena, const struct assumption *assumption)
{
    if (assumption->kind == ASSUME_APART)
        return apart_text(arena, assumption->span);
    if (assumption->kind == ASSUME_ALL_APART)
        return arena_format(arena, "none of the %d arrays that are written overlaps another array",
                            assumption->written);
    if (assumption->kind == ASSUME_MODERATE)
        return arena_format(arena, "'%s' is less than %.0e", assumption->span[0]->name,
                            assumption->expr->constant.real);
    if (assumption->kind == ASSUME_NORMAL)
        return arena_format(arena, "'%s' is never zero or subnormal", assumption->span[0]->name);
    if (assumption->kind == ASSUME_UNIFORM)
        return arena_format(arena, "the rows at '%s' are equally long", assumption->span[0]->name);
    if (assumption->kind != ASSUME_NONNEGATIVE && assumption->kind != ASSUME_TRUE)
        return NULL;
    const char *test = assumption->kind == ASSUME_TRUE ? expr_text(arena, assumption->expr)
                                                       : inequality_text(arena, assumption->poly);
    return assumption->purpose ? arena_format(arena, "%s, so that %s", test, assumption->purpose)
                               : test;
}

struct strings assumptions_text(struct arena *arena, const struct assumptions *assumptions)
{
    struct strings sentences = {0};
    if (!assumptions)
        return sentences;
    FOR_EACH (assumption, *assumptions) {
        const char *sentence = assumption_text(arena, assumption);
        if (sentence && !(sentences.count && !strcmp(sentence, sentences.at[sentences.count - 1])))
            PUSH(arena, sentences, sentence);
    }
    return sentences;
}
