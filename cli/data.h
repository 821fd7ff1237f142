/* Synthetic data for a replay. */
#ifndef TENSOROPT_DATA_H
#define TENSOROPT_DATA_H

#include "passes/ir/scalar.h"

/* The rows of the table at `array` are array + MAX_BASES, and their rows likewise. */
enum { MAX_BASES = 256, MAX_ARRAYS = 4 * MAX_BASES };

struct array {
    enum { ARRAY_UNUSED, ARRAY_OF_VALUES, ARRAY_OF_ROWS, ARRAY_PRIVATE } kind;
    enum scalar type;
    long low, high;       /* the bytes from its base that may be touched */
    size_t offset, bytes; /* of all its copies, in the block */
    bool is_written;
};

struct data {
    struct array arrays[MAX_ARRAYS];
    char *base[MAX_BASES];
    long extent[MAX_BASES];
    size_t bytes;
    char *block, *initial, *expected; /* a child's writes are seen only in `expected` */
};

void *shared_memory(size_t bytes); /* zeroed; children see it too */

/* Shared, and with a survey's bases. */
struct data *data_new(void);
void data_free(struct data *data);

/* Returns the `touch` of cli/prelude.h, which records in `data`. */
void *data_surveyor(struct data *data);
/* After the survey.  False if the arrays are too large. */
bool data_fill(struct data *data);

void data_keep_as_expected(struct data *data);
void data_restore(struct data *data);
/* Unless `exactly`, floating-point values may differ by rounding. */
bool data_is_as_expected(const struct data *data, bool exactly);

#endif
