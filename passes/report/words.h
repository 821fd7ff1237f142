/* Figures and records in words, for notes and for the command's text. */
#ifndef TENSOROPT_WORDS_H
#define TENSOROPT_WORDS_H

#include "passes/report/json.h"

const char *figure_text(struct arena *arena, double figure);   /* "171", "0.25", "unknown" */
const char *seconds_text(struct arena *arena, double seconds); /* "9.8 ms" */
/* Each string of the array in `quote`s, with commas between. */
const char *list_text(struct arena *arena, const json_t *texts, const char *quote);
/* "k=64, m=n=1024 (assumed)"; `origins` may be null. */
const char *sizes_text(struct arena *arena, json_t *sizes, const json_t *origins);

/* "fused 3 loops in 'layer': matmul f32 + bias + relu; 't' eliminated; AVX-512, 6x64 tile" */
const char *outcome_text(struct arena *arena, const json_t *record);
const char *reason_text(struct arena *arena, const json_t *record);     /* with its remedy */
const char *operations_text(struct arena *arena, const json_t *record); /* "matmul f32 + bias" */
const char *rewrite_text(struct arena *arena, const json_t *record);    /* "AVX-512, 6x64 tile" */
/* At most two lines: the intensity and the CPUs, then the GPUs. */
struct strings estimate_lines(struct arena *arena, const json_t *record);
/* The counts, the guard and the plan. */
struct strings detail_lines(struct arena *arena, const json_t *record);

#endif
