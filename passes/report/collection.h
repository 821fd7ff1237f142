/* The records of many reports, with their profiles. */
#ifndef TENSOROPT_COLLECTION_H
#define TENSOROPT_COLLECTION_H

#include "passes/ir/file.h"
#include "passes/report/json.h"

enum { RECORD_MAX_BYTES = 16 << 20, PROFILE_MAX_LINE = 64 << 10, PROFILE_FORMAT = 1 };

/* A parsed record takes ten times the room of its text, so only what ranks it is kept. */
struct entry {
    struct file_text record;
    const char *file, *function, *kind, *key, *identity;
    const char *path; /* where the source is on this machine, or null */
    int line, last_line, nests, copies;
    bool rewritten, trivial;
    /* Seconds for one call on the first CPU, or NAN: as written, as it now runs, and at best. */
    double before, now, best;
    double stake; /* what a rewrite has saved or could save */
    json_t *runs; /* from profiles: an array with one object for each set of sizes, or null */
    double measured_seconds;
};

struct entries LIST(struct entry *);

struct collection {
    struct arena *arena;
    struct entries entries;
    int reports;
    json_t *seen;  /* hashes of what was read, since objects and programs repeat it */
    json_t *paths; /* of sources, by folder and name */
    json_t *runs;  /* by region, and then by sizes */
    struct strings warnings;
};

struct collection collection_new(struct arena *arena);
void collection_free(struct collection *collection);

/* These return an error that names `path` and the cause, or null. */
/* One report, or several strung together. */
const char *collection_add_reports(struct collection *collection, const char *path,
                                   struct file_text file);
const char *collection_add_profile(struct collection *collection, const char *path,
                                   struct file_text file);

/* After all is added: gives each entry its runs. */
void collection_attach_profiles(struct collection *collection);
/* Sorts the entries: the measured ones first, then by time at stake. */
void collection_rank(struct collection *collection);
/* One entry for the copies of each nest, in that order. */
struct entries collection_merged(struct collection *collection);

json_t *entry_record(const struct entry *entry); /* a new reference */
/* NAN where its formula does not reach those sizes. */
double record_flops_at(struct arena *arena, const json_t *record, json_t *sizes);
/* Adds the runs of `from` to the entry's own. */
void entry_add_runs(struct entry *entry, json_t *from);

#endif
