/* Taking data out of SSA form: which values live in private scalars, and which are simply part of
   the expressions that use them. */
#ifndef TENSOROPT_RAISE_VALUES_H
#define TENSOROPT_RAISE_VALUES_H

#include "passes/raise/raising.h"

/* A private scalar.  Its subscripts are filled in once all its uses are known. */
struct variable {
    struct variable *merged; /* into another */
    struct ssa_values members;
    struct access *access;
    const struct expr *read;
    struct context *scope;
};

struct usage {
    struct variable *variable; /* that PHIs share with the values that flow into them */
    struct variable *copy[2];  /* that holds this value alone; the second, after its loop */
    const struct expr *formula;
    const struct ssa_value *sink; /* where all its uses end up, or itself */
    bool is_last_value; /* a PHI that only hands what the last round leaves to the code after */
    bool is_merged;     /* a store that is made after its branch instead */
};

/* Where something is evaluated. */
struct point {
    struct context *given; /* what is known to hold when it is */
    struct context *scope;
    int position;
};

struct write {
    struct context *context;
    int position;
    const struct access *access; /* null for errno */
};

struct placed {
    int position, order;
    struct statement *statement;
};

struct emitter {
    struct raising *r;
    struct writes LIST(struct write) writes; /* by position */
    struct variables LIST(struct variable *) variables;
    struct placements LIST(struct placed) placed;
    bool must_restart;
};

/* variables.c */
struct usage *usage_of(struct raising *r, const struct ssa_value *value);
bool has_index(struct raising *r, const struct ssa_value *value);
struct variable *copy_new(struct emitter *e, const struct ssa_value *value);
struct variable *variable_of(struct raising *r, const struct ssa_value *value); /* or null */
void find_variables(struct emitter *e);
void widen_scope(struct variable *variable, struct context *context);
void expand_variables(struct emitter *e);

/* values.c */
struct point point_of(struct raising *r, const struct ssa_value *value);
/* The value as it can be had at a point. */
const struct expr *use(struct emitter *e, const struct ssa_value *value, struct point at);
const struct expr *formula_of(struct emitter *e, const struct ssa_value *value);
/* Whether the variable of `value` still holds it. */
bool is_still_held(struct emitter *e, const struct ssa_value *value, struct point at);
/* `values` are by predecessor. */
const struct expr *join_expr(struct emitter *e, const struct ssa_block *join,
                             struct ssa_value *const *values, int position);
const struct expr *predicate_of(struct emitter *e, struct context *context, struct point at);
bool sets_errno(const struct ssa_value *value);
const struct expr *spill(struct emitter *e, const struct ssa_value *value);
const struct expr *retyped(struct arena *arena, const struct expr *expr, enum scalar type);

/* results.c */
void find_last_values(struct raising *r);
void emit_results(struct emitter *e);

/* statements.c */
/* Notes that `formula`, which is written in `home`, is used further in. */
void note_move(struct raising *r, const struct expr *formula, struct context *home);
void place_statement(struct emitter *e, struct context *context, int position,
                     const struct access *write, const struct expr *value, struct place place);

/* A join that changes a loop's variable only where counters allow, and there by a test on data, as
   `if (x < 0) continue;  if (a[x] > top) top = a[x];` does. */
struct counted_choice {
    struct context *context; /* where they do; null for any other join */
    const struct ssa_value *old;
};

struct counted_choice find_counted_choice(struct raising *r, const struct ssa_value *phi);
/* Its value in that context. */
const struct expr *counted_choice_expr(struct emitter *e, const struct ssa_value *phi,
                                       struct counted_choice choice);

#endif
