/* What generated programs share with trials.c.  Each is compiled twice: with -DREFERENCE by plain
   GCC, and then with the plugin. */
#ifndef TRIALS_H
#define TRIALS_H

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SIZES = 40, MAX_ARRAYS = 32, MAX_RESULTS = 8 };

enum element { F32, F64, BYTES };
enum data { UNIFORM, POSITIVE, WHOLE, SPECIAL };

struct array {
    enum element element;
    size_t bytes;
    int is_written;
    int host; /* the array in whose pages it lies: itself, unless they overlap */
    size_t offset;
    size_t pitch; /* of its rows, if the diagonal must dominate; otherwise 0 */
};

struct trial {
    long size[MAX_SIZES];
    enum data data;
    int is_fenced_before; /* or else after */
    int array_count;
    struct array array[MAX_ARRAYS];
};

typedef int entry(const long *size, void **data);

struct program {
    const char *name;
    entry *reference, *rewritten;
    int has_threads;
    const struct trial *trials;
    size_t trial_count;
};

extern volatile unsigned watched;
extern double results[MAX_RESULTS];
void opaque(long value);
void *row_table(int array, void *data, long rows, size_t row_bytes);
void try_program(const struct program *program);

#define KERNEL static __attribute__((noipa))

/* Ways in which libraries reach a[i * pitch + j]. */
#define BY_BYTES(a, pitch, i, j)                                                                   \
    ((__typeof__(*(a)) *)((char *)(a) + (i)*hidden((pitch) * sizeof *(a))))[j]
#define BY_LOOP(a, pitch, i, j) (a)[offset_by_loop(i, j, pitch)]
#define BY_CLOSURE(a, pitch, i, j) (a)[offset_by_closure(i, j, pitch)]
#define BY_CHECK(a, pitch, i, j) (a)[offset_by_check(i, j, pitch)]
#define INLINE static inline __attribute__((always_inline))

__attribute__((const)) long hidden(long value);

INLINE long offset_by_loop(long i, long j, long pitch)
{
    long index[] = {i, j}, stride[] = {pitch, 1}, offset = 0;
    for (int d = 0; d < 2; d++)
        offset += index[d] * stride[d];
    return offset;
}

struct closure {
    const long *parts[2];
    long pitch;
};

/* The loop keeps GCC from taking the closure apart before the plugin sees it. */
INLINE long offset_by_closure(long i, long j, long pitch)
{
    struct closure made = {{&i, &j}, pitch}, copy = made;
    long offset = 0;
    for (const long **part = copy.parts; part != copy.parts + 2; part++)
        offset = offset * copy.pitch + **part;
    return offset;
}

INLINE long offset_by_check(long i, long j, long pitch)
{
    enum { MOST_ROWS = 60 };
    if (i >= MOST_ROWS) {
        opaque(MOST_ROWS);
        return j;
    }
    return i * pitch + j;
}

#ifdef REFERENCE
#define SIDE(name) name##_reference
#else
#define SIDE(name) name##_rewritten
#endif

#define PROGRAM(name, has_threads)                                                                 \
    entry name##_reference, name##_rewritten;                                                      \
    __attribute__((constructor)) static void name##_try(void)                                      \
    {                                                                                              \
        try_program(&(struct program){#name, name##_reference, name##_rewritten, has_threads,      \
                                      name##_trials,                                               \
                                      sizeof name##_trials / sizeof(struct trial)});               \
    }

#endif
