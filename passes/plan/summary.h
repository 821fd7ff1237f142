/* Puts a region and its plan into the words of a report. */
#ifndef TENSOROPT_SUMMARY_H
#define TENSOROPT_SUMMARY_H

#include "passes/plan/fragment.h"

const struct statement *heaviest_statement(struct arena *arena, struct statements statements);
const struct node *heaviest_tile(const struct node *node);
/* `kind` and `operations`. */
void describe_region(struct arena *arena, const struct region *region,
                     struct plan_summary *summary);
/* All that depends on the plan. */
void describe_plan(const struct fragment *whole, const struct node *root,
                   struct plan_summary *summary);

#endif
