#include "cli/data.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cli/cli.h"

enum { ADDRESS_BITS = 44, PAGE = 4096, MALLOC_OFFSET = 16 };
static const double max_bytes = 2.0 * (1 << 30), rounding = 1e-4;

static struct data *surveyed;

static char *map(size_t bytes, int sharing)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        fail("cannot allocate %zu MiB for synthetic data", bytes >> 20);
    return memory;
}

void *shared_memory(size_t bytes)
{
    return map(bytes, MAP_SHARED);
}

static long made_up_address(int array)
{
    return (array + 1L) << ADDRESS_BITS;
}

struct data *data_new(void)
{
    struct data *data = shared_memory(sizeof *data);
    for (int b = 0; b < MAX_BASES; b++) {
        data->extent[b] = made_up_address(b);
        memcpy(&data->base[b], &data->extent[b], sizeof(char *));
    }
    return data;
}

void data_free(struct data *data)
{
    if (data->block) {
        munmap(data->block, 2 * data->bytes);
        munmap(data->expected, data->bytes);
    }
    munmap(data, sizeof *data);
}

static void *touch(const char *address, const char *type)
{
    static long cell;
    long index = (((long)address + (1L << (ADDRESS_BITS - 1))) >> ADDRESS_BITS) - 1;
    if (index < 0 || index >= MAX_ARRAYS - MAX_BASES)
        _Exit(1);
    struct array *array = &surveyed->arrays[index];
    long offset = (long)address - made_up_address((int)index);
    array->kind = !strcmp(type, "row")         ? ARRAY_OF_ROWS
                  : !strcmp(type, "subscript") ? ARRAY_PRIVATE
                                               : ARRAY_OF_VALUES;
    for (array->type = SCALAR_F64; array->type && strcmp(scalar_name(array->type), type) != 0;)
        array->type--;
    long end = offset + (array->kind == ARRAY_OF_ROWS ? 8 : scalar_bytes(array->type));
    array->low = offset < array->low ? offset & -64L : array->low;
    array->high = end > array->high ? end : array->high;
    cell = array->kind == ARRAY_OF_ROWS ? made_up_address((int)index + MAX_BASES) : 1;
    return &cell;
}

void *data_surveyor(struct data *data)
{
    surveyed = data;
    return (void *)touch;
}

static size_t stride_of(const struct array *array)
{
    return (size_t)(array->high - array->low + 7) / 8 * 8;
}

/* Positive, so that roots, logarithms and quotients are ordinary. */
static void fill_values(char *at, const struct array *array, uint64_t *random)
{
    size_t width = (size_t)scalar_bytes(array->type);
    for (char *end = at + array->bytes; at < end; at += width) {
        uint64_t bits = next_random(random);
        int64_t integer = array->type == SCALAR_BOOL ? (int64_t)(bits & 1) : 1 + (int)(bits % 100);
        if (array->type == SCALAR_F32)
            *(float *)at = (float)(1 + bits % 4096) / 8192;
        else if (array->type == SCALAR_F64)
            *(double *)at = (double)(1 + bits % 4096) / 8192;
        else
            memcpy(at, &integer, width);
    }
}

static char *base_of(const struct data *data, const struct array *array, size_t copy)
{
    return data->block + array->offset + copy * stride_of(array) - array->low;
}

static bool lay_out(struct data *data)
{
    for (int a = 0; a < MAX_ARRAYS; a++) {
        struct array *array = &data->arrays[a];
        size_t copies = a < MAX_BASES ? 1 : array[-MAX_BASES].bytes / sizeof(char *);
        if ((double)copies * (double)stride_of(array) + (double)data->bytes > max_bytes)
            return false;
        array->offset = data->bytes + MALLOC_OFFSET;
        array->bytes = array->kind == ARRAY_PRIVATE ? 0 : copies * stride_of(array);
        data->bytes += array->bytes ? (array->bytes / PAGE + 2) * PAGE : 0;
    }
    data->bytes += PAGE;
    return true;
}

bool data_fill(struct data *data)
{
    if (!lay_out(data))
        return false;
    data->block = map(2 * data->bytes, MAP_PRIVATE);
    data->initial = data->block + data->bytes;
    data->expected = shared_memory(data->bytes);
    uint64_t random = 1;
    for (int a = 0; a < MAX_ARRAYS; a++) {
        const struct array *array = &data->arrays[a];
        char *start = data->block + array->offset;
        if (array->kind == ARRAY_OF_VALUES)
            fill_values(start, array, &random);
        for (size_t row = 0; array->kind == ARRAY_OF_ROWS && row < array->bytes / 8; row++)
            ((char **)start)[row] = base_of(data, array + MAX_BASES, row);
        if (a < MAX_BASES) {
            data->base[a] = base_of(data, array, 0);
            data->extent[a] = array->high;
        }
    }
    memcpy(data->initial, data->block, data->bytes);
    return true;
}

void data_keep_as_expected(struct data *data)
{
    memcpy(data->expected, data->block, data->bytes);
    for (struct array *array = data->arrays; array < data->arrays + MAX_ARRAYS; array++)
        array->is_written =
            memcmp(data->block + array->offset, data->initial + array->offset, array->bytes) != 0;
}

void data_restore(struct data *data)
{
    for (const struct array *array = data->arrays; array < data->arrays + MAX_ARRAYS; array++)
        if (array->is_written)
            memcpy(data->block + array->offset, data->initial + array->offset, array->bytes);
}

static double real_at(const char *at, enum scalar type)
{
    return type == SCALAR_F32 ? *(const float *)at : *(const double *)at;
}

static bool reals_agree(const char *expected, const char *found, const struct array *array,
                        double tolerance)
{
    size_t width = (size_t)scalar_bytes(array->type);
    double largest = 0;
    for (size_t at = 0; at < array->bytes; at += width)
        if (isfinite(real_at(expected + at, array->type)))
            largest = fmax(largest, fabs(real_at(expected + at, array->type)));
    for (size_t at = 0; at < array->bytes; at += width) {
        double a = real_at(expected + at, array->type), b = real_at(found + at, array->type);
        if (a != b && !(isnan(a) && isnan(b)) && !(fabs(a - b) <= tolerance * largest))
            return false;
    }
    return true;
}

bool data_is_as_expected(const struct data *data, bool exactly)
{
    for (const struct array *array = data->arrays; array < data->arrays + MAX_ARRAYS; array++) {
        const char *expected = data->expected + array->offset, *found = data->block + array->offset;
        if (memcmp(expected, found, array->bytes) != 0 &&
            !(array->is_written && scalar_is_float(array->type) &&
              reals_agree(expected, found, array, exactly ? 0 : rounding)))
            return false;
    }
    return true;
}
