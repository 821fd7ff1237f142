#include "passes/tuning.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    struct arena arena = {0};
    const char *error;
    struct file_text file = {(const char *)data, bytes};
    if (!tuning_parse(&arena, "tuning", file, &error) == !error)
        __builtin_trap();
    arena_free(&arena);
    return 0;
}
