/* A 64-bit hash, as 16 hexadecimal digits.  Profiles and tuning files hold its values. */
#ifndef TENSOROPT_HASH_H
#define TENSOROPT_HASH_H

#include <string.h>

#include "passes/ir/arena.h"

static inline const char *hash_bytes(struct arena *arena, const char *data, size_t bytes)
{
    uint64_t hash = bytes;
    for (size_t at = 0; at < bytes; at += sizeof hash) {
        uint64_t word = 0;
        if (bytes - at >= sizeof word)
            memcpy(&word, data + at, sizeof word);
        else
            memcpy(&word, data + at, bytes - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
    }
    return arena_format(arena, "%016llx", (unsigned long long)hash);
}

static inline const char *hash_text(struct arena *arena, const char *text)
{
    return hash_bytes(arena, text, strlen(text));
}

#endif
