/* Memory that lives as long as one function is being compiled, and lists in it. */
#ifndef TENSOROPT_ARENA_H
#define TENSOROPT_ARENA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct arena {
    struct arena_chunk *chunks;
    size_t allocated; /* bytes: also a measure of work that is the same on every run */
    int symbols_made;
    struct symbol **derived; /* a hash table, so that equal derived symbols are one */
    const struct poly *zero;
    int shared; /* counts what these two have been given, which anything may come to point at */
    bool overflowed; /* a polynomial outgrew its limits: what was built since is void */
};

void *arena_alloc(struct arena *arena, size_t bytes); /* zeroed, never null */
void *arena_copy(struct arena *arena, const void *data, size_t bytes);
char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void arena_free(struct arena *arena);

struct arena_mark {
    struct arena_chunk *chunk;
    size_t used;
    int shared;
};

struct arena_mark arena_mark(const struct arena *arena);
/* Takes back all that was allocated since the mark, unless some of it has been shared. */
void arena_release(struct arena *arena, struct arena_mark mark);

#define NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (size_t)(count)))
#define CLONE(arena, type, pointer) ((type *)arena_copy(arena, pointer, sizeof(type)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* The body of a list: `struct names LIST(const char *);`.  Zero is the empty list.
   Copies of a list share its items, so only one of them may be pushed to. */
#define LIST(type)                                                                                 \
    {                                                                                              \
        __typeof__(type) *at;                                                                      \
        int count, capacity;                                                                       \
    }

void *list_make_room(struct arena *arena, void *items, int count, int *capacity, size_t item_bytes);

#define PUSH(arena, list, item)                                                                    \
    do {                                                                                           \
        __typeof__(*(list).at) pushed_ = (item);                                                   \
        (list).at = (__typeof__((list).at))list_make_room(arena, (list).at, (list).count,          \
                                                          &(list).capacity, sizeof pushed_);       \
        (list).at[(list).count++] = pushed_;                                                       \
    } while (0)

/* Declares `item` as a pointer to each element in turn. */
#define FOR_EACH(item, list)                                                                       \
    for (__auto_type item = (list).at; item && item < (list).at + (list).count; item++)

struct strings LIST(const char *);

bool strings_hold(struct strings strings, const char *text);
char *strings_join(struct arena *arena, struct strings parts, const char *separator);

#endif
