#include "passes/estimate/offload.h"

#include <stdlib.h>
#include <string.h>

const char *offload_text(struct arena *arena, const struct offload *offload)
{
    return arena_format(arena, "%d %d %d %s\n%s", offload->line, offload->teams,
                        offload->thread_limit,
                        offload->map_bytes ? formula_text(arena, offload->map_bytes) : "",
                        offload->iterations ? formula_text(arena, offload->iterations) : "");
}

const struct offload *offload_parse(struct arena *arena, const char *text)
{
    struct offload *offload = NEW(arena, struct offload);
    char *rest = arena_format(arena, "%s", text);
    offload->line = (int)strtol(rest, &rest, 10);
    offload->teams = (int)strtol(rest, &rest, 10);
    offload->thread_limit = (int)strtol(rest, &rest, 10);
    offload->map_bytes = formula_parse(arena, strsep(&rest, "\n"));
    offload->iterations = rest ? formula_parse(arena, rest) : NULL;
    return offload;
}
