/* Runs both builds of each generated program on fenced arrays, and prints a line for each program
   whose builds differ.  With the argument `rounding`, their last bits may. */
#include "trials.h"

#include <errno.h>
#include <fenv.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, FENCE = 16 * PAGE, MAX_PROGRAMS = 1024, MAX_ROWS = 1 << 20, SECONDS = 10 };
enum { TROUBLE = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

/* The pages of one array, and of any that overlaps it. */
struct block {
    char *pages, *data;
    size_t page_bytes, bytes;
};

struct run {
    struct block block[MAX_ARRAYS];
    double results[MAX_RESULTS];
    unsigned watched;
    int returned, error, raised;
};

volatile unsigned watched;
double results[MAX_RESULTS];
static struct program programs[MAX_PROGRAMS];
static int program_count;
static bool allows_rounding;

long hidden(long value)
{
    return value;
}

void opaque(long value)
{
    watched = watched * 5 + (unsigned)value;
}

/* Every other table lists its rows backwards. */
void *row_table(int array, void *data, long rows, size_t row_bytes)
{
    static void *tables[MAX_ARRAYS][MAX_ROWS];
    for (long row = 0; row < rows; row++)
        tables[array][row] = (char *)data + (array % 2 ? rows - 1 - row : row) * row_bytes;
    return tables[array];
}

void try_program(const struct program *program)
{
    programs[program_count++] = *program;
}

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 32;
}

static double draw(enum data data, uint64_t *state, size_t count)
{
    static const double special[] = {INFINITY, -INFINITY, NAN, 3e38, 1e-42, 1e300};
    uint32_t bits = next_random(state);
    double unit = bits / 4294967296.0;
    if (data == WHOLE || (allows_rounding && data != UNIFORM))
        return (double)(bits % 5) - 2;
    if (data == SPECIAL && bits % (count + 1) < 2)
        return special[next_random(state) % (sizeof special / sizeof *special)];
    if (data == SPECIAL && bits % 3 == 0)
        return bits & 64 ? 0.0 : -0.0;
    return data == POSITIVE ? unit + 0.01 : 2 * unit - 1;
}

static size_t width_of(enum element element)
{
    return element == F32 ? sizeof(float) : element == F64 ? sizeof(double) : 1;
}

static void fill(const struct block *block, const struct array *array, enum data data,
                 uint64_t state)
{
    size_t count = block->bytes / width_of(array->element);
    for (size_t i = 0; i < count; i++) {
        if (array->element == BYTES) {
            /* Special bytes make the extremes that saturating instructions get wrong. */
            uint32_t bits = next_random(&state);
            block->data[i] = (char)(data == SPECIAL ? "\x80\x80\x00\xff\x7f"[bits % 5] : bits >> 8);
            continue;
        }
        double value = draw(data, &state, count);
        if (array->pitch && i % (array->pitch + 1) == 0)
            value += 2.0 * (double)array->pitch;
        if (array->element == F32)
            ((float *)block->data)[i] = (float)value;
        else
            ((double *)block->data)[i] = value;
    }
}

static struct block map_block(const struct trial *trial, int host)
{
    struct block block = {0};
    bool is_written = false;
    for (const struct array *a = trial->array; a < trial->array + trial->array_count; a++)
        if (a->host == host) {
            block.bytes = a->offset + a->bytes > block.bytes ? a->offset + a->bytes : block.bytes;
            is_written |= a->is_written;
        }
    block.page_bytes = (block.bytes + PAGE - 1) / PAGE * PAGE;
    char *fenced =
        mmap(NULL, block.page_bytes + FENCE + FENCE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fenced == MAP_FAILED)
        abort();
    block.pages = fenced + FENCE;
    block.data = block.pages + (trial->is_fenced_before ? 0 : block.page_bytes - block.bytes);
    mprotect(block.pages, block.page_bytes, PROT_READ | PROT_WRITE);
    fill(&block, &trial->array[host], trial->data, host + 1);
    if (!is_written)
        mprotect(block.pages, block.page_bytes, PROT_READ);
    return block;
}

static struct run run_side(entry *side, const struct trial *trial)
{
    struct run run = {0};
    void *data[MAX_ARRAYS];
    for (int i = 0; i < trial->array_count; i++)
        run.block[i] = map_block(trial, i);
    for (int i = 0; i < trial->array_count; i++)
        data[i] = run.block[trial->array[i].host].data + trial->array[i].offset;
    memset(results, 0, sizeof results);
    watched = errno = 0;
    feclearexcept(FE_ALL_EXCEPT);
    run.returned = side(trial->size, data);
    run.raised = fetestexcept(FE_ALL_EXCEPT);
    run.error = errno;
    run.watched = watched;
    memcpy(run.results, results, sizeof results);
    return run;
}

static double element_at(const void *data, enum element element, size_t i)
{
    if (element == BYTES)
        return ((const unsigned char *)data)[i];
    return element == F32 ? ((const float *)data)[i] : ((const double *)data)[i];
}

/* Where rounding may differ, so may a comparison, and with it a few elements.  That excuse does not
   hold if the source rounded nothing. */
static bool agree(const void *want, const void *got, enum element element, size_t bytes, int raised)
{
    size_t count = bytes / width_of(element), wrong = 0, first = 0;
    double tolerance = 0;
    if (memcmp(want, got, bytes) == 0)
        return true;
    for (size_t i = 0; allows_rounding && i < count; i++)
        tolerance = fmax(tolerance, 1e-3 * (1 + fabs(element_at(want, element, i))));
    for (size_t i = 0; i < count; i++) {
        double x = element_at(want, element, i), y = element_at(got, element, i);
        bool is_same = (x == y && !signbit(x) == !signbit(y)) || (isnan(x) && isnan(y));
        if (!is_same && !(fabs(x - y) < tolerance) && wrong++ == 0)
            first = i;
    }
    if (wrong <= (allows_rounding && raised & FE_INEXACT ? count / 2 + 1 : 0))
        return true;
    fprintf(stderr, "%zu of %zu elements differ; element %zu is %.17g, not %.17g\n", wrong, count,
            first, element_at(got, element, first), element_at(want, element, first));
    return false;
}

static const char *difference(const struct program *program, const struct trial *trial,
                              const struct run *want, const struct run *got)
{
    if (want->returned != got->returned || want->watched != got->watched)
        return "side effects";
    if (allows_rounding && want->raised & TROUBLE)
        return NULL;
    for (int i = 0; i < trial->array_count; i++)
        if (!agree(want->block[i].pages, got->block[i].pages, trial->array[i].element,
                   want->block[i].page_bytes, want->raised))
            return "wrong array";
    if (!agree(want->results, got->results, F64, sizeof results, want->raised))
        return "wrong scalar";
    if (allows_rounding)
        return NULL;
    if (want->error != got->error && !program->has_threads)
        return "errno";
    return got->raised & ~want->raised ? "exception raised" : NULL;
}

static void unmap_run(const struct run *run, int count)
{
    for (int i = 0; i < count; i++)
        munmap(run->block[i].pages - FENCE, run->block[i].page_bytes + FENCE + FENCE);
}

static void run_trials(const struct program *program)
{
    for (size_t n = 0; n < program->trial_count; n++) {
        const struct trial *trial = &program->trials[n];
        struct run want = run_side(program->reference, trial);
        struct run got = run_side(program->rewritten, trial);
        const char *fault = difference(program, trial, &want, &got);
        if (fault) {
            fprintf(stderr, "%s: trial %zu; exceptions %#x, source %#x\n", program->name, n,
                    got.raised, want.raised);
            printf("%s %s\n", program->name, fault);
            return;
        }
        unmap_run(&want, trial->array_count);
        unmap_run(&got, trial->array_count);
    }
}

int main(int argc, char **argv)
{
    allows_rounding = argc > 1 && strcmp(argv[1], "rounding") == 0;
    setbuf(stdout, NULL);
    for (int i = 0; i < program_count; i++) {
        int status = 0;
        if (fork() == 0) {
            setrlimit(RLIMIT_CPU, &(struct rlimit){SECONDS, SECONDS + 1});
            alarm(20 * SECONDS);
            run_trials(&programs[i]);
            _exit(0);
        }
        if (wait(&status) < 0)
            return 1;
        if (status)
            printf("%s %s\n", programs[i].name,
                   WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exit");
    }
    return 0;
}
