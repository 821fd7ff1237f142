/* From a finding to its record. */
#ifndef TENSOROPT_DESCRIBE_H
#define TENSOROPT_DESCRIBE_H

#include "passes/report/json.h"
#include "passes/report/record.h"

struct place finding_place(const struct finding *finding);
/* Not rewritten, and with too little work to be worth a note. */
bool finding_is_trivial(const struct finding *finding);

/* A new record with what the notes need. */
json_t *describe_finding(struct arena *arena, const struct finding *finding);
/* Adds the listings, the guard and the graph.  `flags` are those of `report_new`. */
void describe_region_in_full(struct arena *arena, json_t *record, const struct finding *finding,
                             const char *flags);

void describe_dropped_kernel(json_t *record, const char *target, const char *cause);

#endif
