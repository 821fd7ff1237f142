/* Manifests: the settings of whatever is accepted are valid, and its costs can be bound. */
#include "passes/estimate/declared.h"
#include "passes/options.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    struct arena arena = {0};
    struct manifest manifest = {0};
    if (!manifest_parse(&arena, &manifest, "manifest", (const char *)data, bytes))
        FOR_EACH (entry, manifest) {
            if (options_set_for_function(&arena, &(struct options){0}, entry->settings))
                abort();
            if (entry->declaration)
                count_call(&arena, entry->declaration, (struct call_arguments){0},
                           (struct sizes){0});
        }
    arena_free(&arena);
    return 0;
}
