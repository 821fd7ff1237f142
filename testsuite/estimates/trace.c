/* Stands in for the workloads' harness: runs a kernel once at its tiny size, and prints the flops
   and compulsory bytes that it really had.  trace.py builds the kernel with ThreadSanitizer's calls
   at each access, which land here, and with a count after each arithmetic instruction. */
#include <malloc.h>
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "testsuite/workloads/harness.h"

enum { STACK_REACH = 1 << 20 };

struct byte {
    const char *address;
    bool is_incoming, is_outgoing;
};

long traced_flops;
static long bytes;
static bool is_tracing;
static void *touched;

static int compare_bytes(const void *a, const void *b)
{
    const char *left = ((const struct byte *)a)->address,
               *right = ((const struct byte *)b)->address;
    return (left > right) - (left < right);
}

static void touch(const char *address, long size, bool is_write)
{
    extern char end; /* of static data, which like the stack holds only sizes and addresses */
    if (!is_tracing || address < &end ||
        labs(address - (const char *)__builtin_frame_address(0)) < STACK_REACH)
        return;
    for (long b = 0; b < size; b++) {
        struct byte **found =
            tfind(&(struct byte){.address = address + b}, &touched, compare_bytes);
        struct byte *byte = found ? *found : malloc(sizeof *byte);
        if (!found) {
            *byte = (struct byte){address + b, !is_write, false};
            tsearch(byte, &touched, compare_bytes);
            bytes += byte->is_incoming;
        }
        bytes += is_write && !byte->is_outgoing;
        byte->is_outgoing |= is_write;
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the compiler and the linker choose these names */
#define HOOKS(size)                                                                                \
    void __tsan_read##size(const char *address)                                                    \
    {                                                                                              \
        touch(address, size, false);                                                               \
    }                                                                                              \
    void __tsan_write##size(const char *address)                                                   \
    {                                                                                              \
        touch(address, size, true);                                                                \
    }
HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)

void __tsan_read_range(const char *address, long size)
{
    touch(address, size, false);
}
void __tsan_write_range(const char *address, long size)
{
    touch(address, size, true);
}
void __tsan_init(void)
{
}

/* What is freed does not outlive the kernel.  It is never reused either. */
void __wrap_free(char *block)
{
    for (size_t b = 0; is_tracing && b < malloc_usable_size(block); b++) {
        struct byte **found = tfind(&(struct byte){.address = block + b}, &touched, compare_bytes);
        bytes -= found && (*found)->is_outgoing;
    }
}
/* NOLINTEND(bugprone-reserved-identifier) */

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
            array[i] = (type)(1 + i % 7) / (type)((type)0.5 ? 16 : 1);                             \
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
    if (is_tracing)
        printf("%ld %ld\n", traced_flops, bytes);
    traced_flops = 0;
    return is_tracing = !is_tracing;
}

int main(void)
{
    workload();
    return 0;
}
