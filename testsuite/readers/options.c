/* One option, as KEY or KEY=VALUE; then the same text as the settings of a function. */
#include <string.h>

#include "passes/options.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    struct arena arena = {0};
    struct options options = {0};
    const char *settings = memcpy(arena_alloc(&arena, bytes + 1), data, bytes);
    char *value = memcpy(arena_alloc(&arena, bytes + 1), data, bytes);
    const char *key = strsep(&value, "=");
    const char *error = options_set(&arena, &options, key, value);
    if (error && !*error)
        __builtin_trap();
    error = options_set_for_function(&arena, &options, settings);
    /* Errors in formulas are reported by position, so blanking the options may move nothing. */
    if (!error && options.declared && strlen(options.declared) > strlen(settings))
        __builtin_trap();
    arena_free(&arena);
    return 0;
}
