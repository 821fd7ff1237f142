/* The sizes from which a kernel beats the loops that it replaces. */
#ifndef TENSOROPT_THRESHOLD_H
#define TENSOROPT_THRESHOLD_H

#include "passes/plan/fragment.h"

/* Each is >= 0 there.  `source` holds the cost as written. */
struct polys worthwhile_sizes(const struct fragment *whole, const struct node *source,
                              const struct node *root);

#endif
