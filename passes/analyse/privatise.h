/* Finds the temporaries whose values are made and used up inside a region.

       for (h ...) { for (j ...) s[j] = ...;  for (j ...) use(s[j]); }

   No value of `s` passes from one h to the next, so it becomes s[h][j]: the loop over h carries no
   dependence, and the plan is free to choose where `s` lives. */
#ifndef TENSOROPT_PRIVATISE_H
#define TENSOROPT_PRIVATISE_H

#include "passes/analyse/system.h"

struct privatised {
    struct statements statements;
    /* The tensors that take no value into the region and leave none, at their new ranks. */
    struct tensors contained;
    bool expanded_memory; /* one that the program has an array for was expanded */
};

/* Without `expand_memory`, only private tensors are expanded. */
struct privatised privatise(struct solver *solver, struct statements statements, struct polys facts,
                            bool expand_memory);
/* Gives a private copy to each visible row that the rounds of a loop use as a workspace. */
struct statements privatise_workspaces(struct solver *solver, struct statements statements,
                                       struct polys facts);
/* The number of the users' outer loops that no value of the tensor outlives a round of, leaving out
   inner ones whose rounds use different elements anyway. */
int scope_of(struct solver *solver, struct statements users, const struct tensor *tensor,
             struct polys facts);
/* Whether each read of the tensor finds a value that one of its users has stored. */
bool is_always_set(struct solver *solver, struct statements users, const struct tensor *tensor,
                   struct polys facts);
struct statements users_of_tensor(struct arena *arena, struct statements statements,
                                  const struct tensor *tensor);

/* Without the fills of temporaries and scalars whose values are never read, as a container's.
   Sets `is_gone` for the nests that have no other. */
struct statements drop_dead_fills(struct solver *solver, struct statements statements,
                                  struct polys facts, bool *is_gone);
/* Makes each input that may be an output part of that tensor, at an address of its own. */
struct statements share_twins(struct arena *arena, struct statements statements);

/* The statement with each access to `tensor` replaced by what `replace` makes of it. */
typedef const struct access *access_replacer(const struct access *access, void *context);
struct statement *statement_redirect(struct arena *arena, const struct statement *statement,
                                     const struct tensor *tensor, access_replacer *replace,
                                     void *context);
bool statement_touches(const struct statement *statement, const struct tensor *tensor);
bool expr_reads(const struct expr *expr, const struct tensor *tensor);
bool tensors_hold(struct tensors tensors, const struct tensor *tensor);

#endif
