/* Device files: whatever is accepted is safe to compute with. */
#include "archdb/occupancy.h"
#include "archdb/roofline.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    struct arena arena = {0};
    struct devices table = archdb_builtin(&arena);
    if (!archdb_parse(&arena, &table, "devices", (const char *)data, bytes)) {
        if (!archdb_cpu_for(table, &(struct cpu_traits){0})->cpu ||
            !archdb_find(table, "mi300x")->gpu)
            abort();
        FOR_EACH (device, table) {
            roofline_of(*device,
                        (struct work){ELEMENT_F32, UNIT_USUAL, 1e9, 1e6, LEVEL_MEMORY, 0.75});
            if ((*device)->gpu) {
                occupancy_of((*device)->gpu, (struct kernel_usage){100, 0, 90, 1000, 192});
                bank_padding((*device)->gpu, 16, 1);
            }
        }
    }
    arena_free(&arena);
    return 0;
}
