/* What `profile` adds to a region of 10 us: the median of many pairs of batches, taken in turns. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "regions.h"

enum { N = 48, MOST_DEPTH = 4096, CALLS = 20, PAIRS = 1001, OTHER_SIZES = 40 };
static const double wanted_seconds = 10e-6;

static float a[N * MOST_DEPTH], b[N * MOST_DEPTH];
static _Thread_local float c[N * MOST_DEPTH];

static double seconds_of(region *run, int depth, int threads)
{
    double seconds = 0;
#pragma omp parallel num_threads(threads) reduction(+ : seconds)
    {
        double start = omp_get_wtime();
        for (int call = 0; call < CALLS; call++)
            run(N, depth, a, b, c);
        seconds += omp_get_wtime() - start;
    }
    return seconds / CALLS / threads;
}

static int compare(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static int depth_for(region *run)
{
    int depth = 8;
    for (int long_enough = 0; long_enough < 10 && depth < MOST_DEPTH;) {
        long_enough = seconds_of(run, depth, 1) >= wanted_seconds ? long_enough + 1 : 0;
        depth += !long_enough;
    }
    return depth;
}

static void measure(const char *name, region *without, region *with, int depth, int threads)
{
    double ratios[PAIRS], times[PAIRS];
    for (int pair = 0; pair < PAIRS; pair++) {
        times[pair] = seconds_of(without, depth, threads);
        ratios[pair] = seconds_of(with, depth, threads) / times[pair];
    }
    qsort(ratios, PAIRS, sizeof *ratios, compare);
    qsort(times, PAIRS, sizeof *times, compare);
    printf("%-36s %4.1f us %+5.1f%%\n", name, 1e6 * times[PAIRS / 2],
           100 * (ratios[PAIRS / 2] - 1));
}

int main(void)
{
    int depth = depth_for(plain.rewritten);
    measure("rewritten", plain.rewritten, profiled.rewritten, depth, 1);
    measure("left as written", plain.left_as_written, profiled.left_as_written,
            depth_for(plain.left_as_written), 1);
    measure("rewritten, in two threads", plain.rewritten, profiled.rewritten, depth, 2);
    for (int other = 1; other <= OTHER_SIZES; other++)
        profiled.rewritten(N, depth + 1 + other, a, b, c);
    measure("rewritten, after 40 other sizes", plain.rewritten, profiled.rewritten, depth + 1, 1);
    return 0;
}
