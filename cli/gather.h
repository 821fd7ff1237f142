#ifndef TENSOROPT_GATHER_H
#define TENSOROPT_GATHER_H

#include "passes/report/collection.h"

/* Every record at these paths, with its runs.  Fails if a path holds none, or a bad one. */
struct collection gather(struct arena *arena, char **paths, int count);

#endif
