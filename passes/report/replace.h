/* Writing the files that users name. */
#ifndef TENSOROPT_REPLACE_H
#define TENSOROPT_REPLACE_H

#include "passes/ir/arena.h"

bool file_is_regular(const char *path);
/* Readers see the old contents or the new, never a part.  Returns an error that names the path
   and the cause, or null. */
const char *file_replace(struct arena *arena, const char *path, const char *text);

#endif
