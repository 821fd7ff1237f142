/* Estimates as they stand in the report and in the command's output.  Each function returns a new
   reference.  An unknown figure is null. */
#ifndef TENSOROPT_ESTIMATE_JSON_H
#define TENSOROPT_ESTIMATE_JSON_H

#include "passes/estimate/estimate.h"

#include <jansson.h>

/* The members of a region's record from "sizes" to "estimates". */
json_t *estimate_json(struct arena *arena, const struct estimate *estimate);
json_t *roofline_json(const struct roofline *roofline);
json_t *occupancy_json(const struct occupancy *occupancy);

#endif
