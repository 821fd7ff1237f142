/* What a workload needs from the harness.  The harness is compiled on its
   own, so the compiler under test sees neither sizes nor addresses. */
#ifndef HARNESS_H
#define HARNESS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Defined by each workload: allocate, then `while (timing()) kernel(...);`. */
void workload(void);

/* One of three sizes, chosen on the command line. */
int dim(int tiny, int medium, int large);

/* Pseudo-random arrays.  Outputs are restored before each timed call and
   compared between compilers after the last. */
float *input_f32(size_t n);
double *input_f64(size_t n);
int8_t *input_i8(size_t n);
int16_t *input_i16(size_t n);
float *output_f32(size_t n);
double *output_f64(size_t n);
int32_t *output_i32(size_t n);

/* True while another timed call is wanted. */
int timing(void);

#ifdef __cplusplus
}
#endif

/* Keeps a kernel apart from its caller, as if it stood in another file. */
#ifdef __clang__
#define KERNEL __attribute__((noinline))
#else
#define KERNEL __attribute__((noipa))
#endif

#endif
