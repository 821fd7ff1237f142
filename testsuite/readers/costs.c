/* The costs in an attribute: whatever is accepted can be bound, evaluated, printed and read back.
 */
#include "passes/estimate/declared.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    struct arena arena = {0};
    struct declaration declaration;
    const char *text = arena_format(&arena, "%.*s", (int)bytes, (const char *)data);
    struct strings parameters = {(const char *[]){"n", "x"}, 2, 2};
    struct call_argument arguments[] = {{NULL, 4, false, false}, {NULL, 8, true, true}};
    if (!declaration_parse(&arena, text, parameters, &declaration)) {
        struct counts counts = count_call(
            &arena, &declaration, (struct call_arguments){arguments, 2, 2}, (struct sizes){0});
        const struct formula *again =
            counts.flops.formula ? formula_parse(&arena, formula_text(&arena, counts.flops.formula))
                                 : NULL;
        if (again && formula_evaluate(&arena, again, counts.sizes).real != counts.flops.value.real)
            abort();
    }
    arena_free(&arena);
    return 0;
}
