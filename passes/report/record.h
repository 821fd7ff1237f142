/* One record for each region or refused loop.  Notes, JSON, text and HTML are all made from
   these; docs/report.schema.json describes their fields. */
#ifndef TENSOROPT_RECORD_H
#define TENSOROPT_RECORD_H

#include "passes/estimate/estimate.h"
#include "passes/optimize.h"
#include "passes/plan/plan.h"
#include "passes/report/json.h"

/* Of an object; it is not loaded.  It holds report_text, and a linker strings these together. */
#define REPORT_SECTION ".tensoropt"

enum { REPORT_FORMAT = 1, REPORT_MAX_BYTES = 1 << 30 };

struct kernels LIST(const struct kernel *);

/* What became of a region, or of a loop that is in none. */
struct finding {
    const char *function;            /* as the user knows it */
    const struct region *region;     /* null for a refused loop or a declared cost */
    const struct plan *plan;         /* for the widest target, or null */
    const struct estimate *estimate; /* or null */
    struct kernels kernels;          /* those written; none if the code is left as it is */
    struct place planned_at;         /* the identical region whose kernels these are, or zero */
    /* Why it is left so, if not for the plan's own reason: "rewriting needs -O1 or more".
       Without a region, its place is the record's. */
    struct refusal refusal;
    struct strings remarks; /* further notes, such as a contradicted declaration */
    bool silent;            /* in a system header: no record and no message */
};

enum verbosity { VERBOSITY_QUIET, VERBOSITY_NORMAL, VERBOSITY_VERBOSE };

/* The records of one compilation.  It outlives the arena of any function. */
struct report;

/* `kept`: whether the report will be written.  `source`: the file being compiled, as the command
   line names it.  `flags`: its -O and -m options, with which `tensoropt tune` builds regions. */
struct report *report_new(enum verbosity verbosity, bool kept, const char *source,
                          const char *flags);
void report_free(struct report *report);

/* Records the finding and returns what to print.  A copy of a nest that was reported before
   gets no notes. */
struct messages report_add(struct report *report, struct arena *arena,
                           const struct finding *finding);

/* The number that the next record will have. */
int report_next_record(const struct report *report);
/* Takes a target out of a record.  With none left, the region is not rewritten after all. */
void report_drop_kernel(struct report *report, int number, const char *target, const char *cause);

/* Replaces the file atomically, but for the records of this command's other sources.
   Returns null, or an error that names the path and the cause. */
const char *report_write(const struct report *report, struct arena *arena, const char *path);
/* As JSON, in ASCII, with a line for each record. */
const char *report_text(const struct report *report, struct arena *arena);

/* Equal for the inlined copies of one nest.  `file` stands for the record's own. */
const char *record_identity(struct arena *arena, const json_t *record, const char *file);

#endif
