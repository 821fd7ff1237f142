/* Reading the files that users name. */
#ifndef TENSOROPT_FILE_H
#define TENSOROPT_FILE_H

#include "passes/ir/arena.h"

struct file_text {
    const char *text; /* ended by a null, without a byte-order mark */
    size_t bytes;
};

/* Returns an error that names the path and the cause, or null. */
const char *file_read(struct arena *arena, const char *path, size_t most_bytes,
                      struct file_text *file);

#endif
