/* Records: where each step of a counter touches all of a few neighbours, as it does red, green and
   blue.  Whole vectors may then be moved, and shuffled in registers. */
#ifndef TENSOROPT_RECORDS_H
#define TENSOROPT_RECORDS_H

#include "passes/plan/node.h"

enum { MOST_FIELDS = 4 };

struct record {
    int fields; /* 0 where there is none */
    int field;  /* that the access is to */
};

/* Among what the statement touches, and those of `all` that run whenever it does. */
struct record find_record(struct arena *arena, struct statements all,
                          const struct statement *statement, const struct access *access,
                          const struct symbol *counter);
/* The same among their writes. */
struct record find_stored_record(struct arena *arena, struct statements all,
                                 const struct statement *statement, const struct access *access,
                                 const struct symbol *counter);

/* Writes out an axis that only runs over the fields of a record. */
void unroll_fields(struct arena *arena, struct tile *tile);
/* Puts off the stores to each record along the lanes, until all its fields are in registers. */
void group_stored_fields(struct arena *arena, struct tile *tile);
/* How many statements from `first` on store a record so, field after field; or 0. */
int stored_fields(struct arena *arena, const struct tile *tile, struct statements all, int first);

#endif
