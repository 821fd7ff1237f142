/* Stands in for the workloads' harness: runs a kernel once at its tiny size, and writes the events
   that trace.py's instrumentation has logged.  A child does the same on other integers, at the same
   addresses, which shows the instructions that work on integer data. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "testsuite/workloads/harness.h"

/* As trace.py numbers them. */
enum kind { READ, WRITE, FLOP, INTEGER, SPECIAL, CLOCK, FREE, HEAP, WORD, READ_REAL, CALLER };
enum { MAX_EVENTS = 1 << 22, MAX_CALLS = 62, BILLION = 1000000000 };

struct event {
    uint32_t kind, size;
    const void *address;
};

static struct event events[MAX_EVENTS], *first_event, *last_event;
struct event *next_event = events;
static int seed, clock_readings;

static void add(enum kind kind, const void *address, size_t size)
{
    *next_event++ = (struct event){kind, (uint32_t)size, address};
}

/* The profile reads it before and after a region.  Call k lasts 2^k ns, so the time in a line of
   the profile is the set of its calls. */
int traced_clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = (struct timespec){0};
    if (!first_event || last_event)
        return 0;
    int call = clock_readings / 2;
    if (call > MAX_CALLS)
        abort();
    long now = (long)(clock_readings++ % 2) << call;
    *time = (struct timespec){now / BILLION, now % BILLION};
    add(CLOCK, NULL, 0);
    return 0;
}

/* No block is ever reused. */
void traced_free(void *block)
{
    add(FREE, block, malloc_usable_size(block));
}

void *traced_memset(void *to, int byte, size_t size)
{
    add(WRITE, to, size);
    return memset(to, byte, size);
}

void *traced_memmove(void *to, const void *from, size_t size)
{
    add(READ, from, size);
    add(WRITE, to, size);
    return memmove(to, from, size);
}

int dim(int tiny, int medium, int large)
{
    (void)medium, (void)large;
    return tiny;
}

#define ARRAY(name, type)                                                                          \
    type *name(size_t n) /* NOLINT: a declarator */                                                \
    {                                                                                              \
        __typeof__(type) *array = malloc((n + 1) * sizeof(type));                                  \
        for (size_t i = 0; i < n; i++)                                                             \
            array[i] = (type)0.5 ? (type)(1 + i % 7) / 16 : (type)(1 + seed + i % 7);              \
        return array;                                                                              \
    }
ARRAY(input_f32, float)
ARRAY(input_f64, double)
ARRAY(input_i8, int8_t)
ARRAY(input_i16, int16_t)
ARRAY(output_f32, float)
ARRAY(output_f64, double)
ARRAY(output_i32, int32_t)

int timing(void)
{
    if (first_event) {
        last_event = next_event;
        return 0;
    }
    first_event = next_event;
    add(CALLER, __builtin_frame_address(0), 0);
    return 1;
}

int main(void)
{
    mallopt(M_MMAP_MAX, 0);
    extern char end; /* of static data */
    const char *heap = &end;
    seed = !fork();
    workload();
    next_event = last_event;
    add(HEAP, heap, (size_t)((const char *)sbrk(0) - heap));
    FILE *log = fopen(seed ? "other-events" : "events", "wb");
    fwrite(first_event, sizeof *events, (size_t)(next_event - first_event), log);
    fclose(log);
    if (seed)
        _exit(0); /* without a profile */
    int status;
    return wait(&status) < 0 || status;
}
