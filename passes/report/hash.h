/* 64-bit FNV-1a, as 16 hexadecimal digits. */
#ifndef TENSOROPT_HASH_H
#define TENSOROPT_HASH_H

#include <string.h>

#include "passes/ir/arena.h"

static inline const char *hash_bytes(struct arena *arena, const char *data, size_t bytes)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t b = 0; b < bytes; b++)
        hash = (hash ^ (unsigned char)data[b]) * 0x100000001b3;
    return arena_format(arena, "%016llx", (unsigned long long)hash);
}

static inline const char *hash_text(struct arena *arena, const char *text)
{
    return hash_bytes(arena, text, strlen(text));
}

#endif
