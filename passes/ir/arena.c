#include "passes/ir/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0, ALIGNMENT = 16 }; /* a chunk each, or an overrun would go unseen */
#else
enum { CHUNK_BYTES = 32 << 10, ALIGNMENT = 16 };
#endif

struct arena_chunk {
    struct arena_chunk *next;
    size_t used, size;
    _Alignas(ALIGNMENT) char bytes[];
};

void *arena_alloc(struct arena *arena, size_t bytes)
{
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    arena->allocated += bytes;
    struct arena_chunk *chunk = arena->chunks;
    if (!chunk || chunk->size - chunk->used < bytes) {
        size_t size = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        chunk = calloc(1, sizeof *chunk + size);
        if (!chunk)
            abort(); /* as GCC's own allocator would */
        chunk->size = size;
        chunk->next = arena->chunks;
        arena->chunks = chunk;
    }
    chunk->used += bytes;
    return chunk->bytes + chunk->used - bytes;
}

void *arena_copy(struct arena *arena, const void *data, size_t bytes)
{
    void *copy = arena_alloc(arena, bytes);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *text = arena_alloc(arena, bytes);
    vsnprintf(text, bytes, format, again);
    va_end(again);
    va_end(arguments);
    return text;
}

static void free_chunks(struct arena *arena, const struct arena_chunk *kept)
{
    while (arena->chunks != kept) {
        struct arena_chunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
}

void arena_free(struct arena *arena)
{
    free_chunks(arena, NULL);
    *arena = (struct arena){0};
}

struct arena_mark arena_mark(const struct arena *arena)
{
    return (struct arena_mark){arena->chunks, arena->chunks ? arena->chunks->used : 0,
                               arena->shared};
}

void arena_release(struct arena *arena, struct arena_mark mark)
{
    if (arena->shared != mark.shared || !mark.chunk)
        return;
    free_chunks(arena, mark.chunk);
    memset(mark.chunk->bytes + mark.used, 0, mark.chunk->used - mark.used);
    mark.chunk->used = mark.used;
}

void *list_make_room(struct arena *arena, void *items, int count, int *capacity, size_t item_bytes)
{
    if (count < *capacity)
        return items;
    *capacity = count < 2 ? 4 : 2 * count;
    void *larger = arena_alloc(arena, (size_t)*capacity * item_bytes);
    return count ? memcpy(larger, items, (size_t)count * item_bytes) : larger;
}

char *strings_join(struct arena *arena, struct strings parts, const char *separator)
{
    size_t bytes = 1;
    FOR_EACH (part, parts)
        bytes += strlen(*part) + strlen(separator);
    char *text = arena_alloc(arena, bytes), *end = text;
    FOR_EACH (part, parts)
        end = stpcpy(part == parts.at ? end : stpcpy(end, separator), *part);
    return text;
}

bool strings_hold(struct strings strings, const char *text)
{
    FOR_EACH (held, strings)
        if (!strcmp(*held, text))
            return true;
    return false;
}
