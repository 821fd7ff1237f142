/* A region: a run of neighbouring loop nests, as statements over tensors. */
#ifndef TENSOROPT_REGION_H
#define TENSOROPT_REGION_H

#include "passes/ir/expr.h"
#include "passes/ir/site.h"

/* for (counter = max(lower); counter < min(upper); counter++).  Loops that step or count down
   are normalised to this.  Bounds hold invariants and outer counters. */
struct loop {
    struct symbol *counter;
    struct polys lower, upper;
    struct place place;
    bool may_reassociate; /* by an OpenMP clause or the language's rule for this loop */
    bool is_disguised;    /* by divisions or clamps in the source, so GCC cannot vectorise it */
};

/* if (every condition >= 0 && predicate) write = value;
   Statements that share a loop share the pointer to it, and are neighbours in the region. */
struct statement {
    int nest; /* which of the region's top-level pieces it comes from */
    int depth;
    const struct loop *loop[MAX_DEPTH]; /* outermost first */
    struct polys conditions;            /* linear in each counter; coefficients may be symbolic */
    const struct expr *predicate;       /* a SCALAR_BOOL on data or invariants, or null */
    const struct access *write;
    const struct expr *value;
    struct place place;
};

struct statements LIST(const struct statement *);
struct tensors LIST(struct tensor *);

/* A refusal is a value: a place, a cause in the user's own names, and a remedy or null. */
struct refusal {
    struct place place;
    const char *cause, *remedy;
    /* To rank a loop that is in no region: the most loops around any statement in it, and the
       arithmetic on array elements at that depth.  A loop with none is trivial. */
    int depth, flops;
    bool sums_products;
};

/* The rounds of a few outer loops: `count` of each, from `first`. */
struct box {
    const struct poly *first[MAX_DEPTH], *count[MAX_DEPTH];
};

/* A region whose statements are those of one nest, over each of these boxes in turn. */
struct boxes {
    struct box_list LIST(struct box) list;
    int statement_count;     /* of each */
    int whole;               /* the box that has all the loops, */
    struct symbols counters; /* and their counters there */
};

struct region {
    const char *function; /* as the user knows it */
    struct place place;
    bool is_fortran;
    struct permissions permissions;
    struct statements statements; /* in source order */
    struct tensors tensors;
    struct symbols parameters; /* the arguments and invariant loads that polynomials hold */
    /* Arrays that it allocates between its nests are private, and the kernel leaves that out.  No
       part of it, not even the whole, is raised so again. */
    bool owns_memory;
    bool is_ragged; /* a nest is in several pieces, any of which may be empty in a given run */
    const struct boxes *boxes; /* those pieces, if it has nothing else; or null */
    int nest_count;
    /* Each is >= 0 once the guard has passed.  They hold no counters. */
    struct polys known;
    const struct assumptions *assumptions; /* all that the guard tests: passes/ir/assumptions.h */
    struct site site;
    const struct region_origin *origin; /* what passes/raise needs to raise a part again */
};

struct regions LIST(struct region *);

int region_depth(const struct region *region); /* of its deepest statement */
/* The reads of the predicate and the value, each once. */
struct accesses statement_reads(struct arena *arena, const struct statement *statement);
/* The loop bounds and the conditions together; each is >= 0. */
struct polys statement_domain(struct arena *arena, const struct statement *statement);
int statements_common_depth(const struct statement *a, const struct statement *b);
/* In the conditions and expressions; the loops are left as they are. */
struct statement *statement_substitute(const struct statement *statement,
                                       const struct symbol *symbol, const struct poly *value);
/* With expr_rewrite applied to each value and predicate. */
struct statements statements_rewrite(struct arena *arena, struct statements statements,
                                     expr_replacer *replace, void *context);
/* The loops as readable C. */
char *statements_text(struct arena *arena, struct statements statements);

#endif
