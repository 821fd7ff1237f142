/* The state of one attempt to raise a stretch of code, and the steps that share it.

   contexts    where each block runs: in which loops, under which branches
   indices     integers as polynomials; from them loop bounds, conditions and addresses
   premises    what that took for granted, turned into tests on invariants
   tensors     addresses grouped, split into subscripts and assumed apart
   statements  the values that are stored, and the scalars that carry them */
#ifndef TENSOROPT_RAISING_H
#define TENSOROPT_RAISING_H

#include "passes/ir/assumptions.h"
#include "passes/raise/algebra.h"
#include "passes/raise/flow.h"

#include <setjmp.h>

/* One top-level nest, as a range of the members of the loop around it. */
struct piece {
    int first; /* the straight-line code that leads to it starts here */
    int core, end;
    struct site_edge entry, exit; /* into `core`, and out */
    const struct ssa_loop *loop;
};

struct pieces LIST(struct piece);

enum nature {
    NATURE_UNKNOWN,
    NATURE_FIXED,   /* the same throughout the region */
    NATURE_COUNTED, /* sums and products of counters and fixed values */
    NATURE_DATA,
};

/* A boolean, and what it must be. */
struct test {
    const struct ssa_value *value;
    bool holds;
};

struct contexts LIST(struct context *);
struct loops LIST(struct loop *);

enum context_kind {
    CONTEXT_ROOT,
    CONTEXT_LOOP,
    CONTEXT_BRANCH, /* one side of the branch that ends `block` */
    CONTEXT_ANY,    /* any of `members`, which lie under its parent */
};

struct interval {
    const struct poly *least, *greatest;
};

enum progress { NOT_STARTED, UNDER_WAY, FINISHED };

/* A set of points in the execution, within those of its parent. */
struct context {
    enum context_kind kind;
    struct context *parent;
    struct context *scope; /* the nearest loop or root: itself, or above it */
    int length;            /* of the chain of parents */
    enum progress progress;

    const struct ssa_block *block;
    bool taken;
    struct contexts members;
    struct polys conditions;              /* the part of it that counters decide */
    struct tests LIST(struct test) tests; /* the rest of a branch */

    const struct ssa_loop *loop; /* null for the loop of a memset or memcpy */
    struct loops loops;          /* more than one once it has been split, and none if it is gone */
    struct symbol *counter;
    const struct poly *start;
    const struct poly *last; /* the counter when the loop ends */
    struct polys continues;  /* >= 0 in each round; unlike the bounds they do not divide */
    bool is_entered;         /* the guard fails if it is empty */
    struct interval flat;    /* of row * width + column, if it was split into such loops */
    bool is_unblocked;       /* it was a loop over tiles, and is gone */
    int first_position, last_position;

    struct domain *domain;
};

/* A polynomial that equals a value modulo the range of its type, or exactly. */
struct index {
    const struct poly *poly;
    bool is_exact;
};

/* One load or store, or one side of a memset or memcpy. */
struct touch {
    const struct ssa_value *value;
    struct context *context;
    enum scalar type;
    bool writes;
    bool is_cell; /* a bound, stride or pointer that the guard reads too */
    const struct poly *address;
    struct symbol *symbol; /* what a cell holds, if that is an index */
    int cells_checked;     /* of a write: how many of the cells read so far it is apart from */
    struct access *access;
};

struct touches LIST(struct touch *);

/* What outlasts a restart of the attempt. */
struct hints {
    int attempt;
    bool is_data;     /* a load of something that the region writes */
    bool is_guarded;  /* a load that the source may skip */
    bool keeps_tiles; /* the test of a loop that may not be unblocked */
    bool is_solitary; /* a PHI that cannot share the variable of its operands */
};

struct value_note {
    int pass;
    int position;
    enum nature nature;
    enum progress progress;
    struct index index, step;
    struct expansion *expansion;
    const struct expr *fixed;
    int argument; /* its position, plus 1 */
    struct touch *touch, *source;
    struct private_memory *memory;
    struct usage *usage;
};

struct block_note {
    int pass;
    int nest;
    int first_position, last_position;
    struct context *context, *side[2];
};

/* What is kept for a whole function, so that an attempt costs only what it looks at. */
struct workspace {
    struct flow *flow;
    int passes;
    struct hints *hints;
    struct value_note **values;
    struct block_note *blocks;
    bool *is_claimed; /* by block: it is in a region */
    struct pointer_uses **uses;
};

struct region_origin {
    struct workspace *workspace;
    const struct ssa_loop *level;
    struct pieces pieces;
};

enum premise_kind {
    PREMISE_NONNEGATIVE, /* `poly`, throughout the context */
    PREMISE_IN_RANGE,    /* `poly` fits `type` */
    PREMISE_UNIFORM,     /* `poly`, which holds entries of tables, is always `first` */
    PREMISE_TRUE,        /* `expr` */
    PREMISE_DIVISOR,     /* `poly` is positive */
    PREMISE_REACHED,     /* the source evaluates what the guard will: `poly`, if not null */
};

struct premise {
    enum premise_kind kind;
    const struct ssa_value *value; /* where it arises */
    const struct poly *poly, *first;
    const struct expr *expr, *when;
    enum scalar type;
    const char *purpose;
    bool is_harmless;        /* what is to be reached may be evaluated anywhere */
    bool ignores_tests;      /* the other side of each branch reaches it too */
    struct context *context; /* if null, that of `value` */
    int position, order;
};

struct rewriting {
    struct symbol *symbol;
    const struct poly *value;
};

struct floor {
    const struct symbol *symbol;
    int64_t least;
};

enum { MAX_SWAPPED = 4 };

/* Arrays that change places in each round. */
struct swap {
    int count;
    struct symbol *base[MAX_SWAPPED];
};

struct raising {
    struct arena *arena;
    struct workspace *workspace;
    const struct flow *flow;
    const struct ssa_loop *level; /* the loop around the region */
    struct pieces pieces;
    bool may_own_memory, is_verifying;
    int attempt, pass;

    jmp_buf *escape;
    struct refusal *refusal;
    int *culprit;                  /* the piece that a refusal is about */
    const struct ssa_value *focus; /* what is being worked on */
    int steps, depth;

    struct region *region;
    struct assumptions *assumptions;
    struct ssa_blocks blocks; /* in order */
    struct context *root;
    struct contexts contexts;
    int last_position;
    struct touches touches;
    struct premises LIST(struct premise) premises;
    struct floors LIST(struct floor) floors;
    struct symbols computed, readable;
    struct symbols split; /* the counters that flat loops became */
    struct polys bounded;
    struct scanned_spans LIST(struct span *) scanned;
    struct touches cells_read;
    bool all_readable;
    struct assumptions postponed;
    struct rewritings LIST(struct rewriting) rewritings;
    struct privates LIST(struct private_memory *) privates;
    struct swaps LIST(struct swap) swaps;
    struct polys parities;  /* the quotients that tell which is which */
    struct symbol *results; /* the address of their cells */
};

enum { ESCAPE_REFUSED = 1, ESCAPE_RESTART };

/* attempt.c */
/* Null, with a refusal and the piece at fault, if the pieces make no region. */
struct region *attempt_region(struct workspace *workspace, const struct ssa_loop *level,
                              struct pieces pieces, bool may_own_memory, struct refusal *refusal,
                              int *culprit);
/* `cause` has one %s, for the text of `value`. */
_Noreturn void refuse(struct raising *r, const struct ssa_value *value, const char *cause,
                      const char *remedy);
_Noreturn void restart(struct raising *r);
void spend(struct raising *r, int steps);
void descend(struct raising *r); /* the caller takes 1 from `depth` on its way back */
struct value_note *note_of(struct raising *r, const struct ssa_value *value);
struct hints *hints_of(struct raising *r, const struct ssa_value *value);
struct block_note *block_note_of(struct raising *r, const struct ssa_block *block); /* or null */
const struct outline *outline_of(struct raising *r, const struct ssa_loop *loop);
bool is_inside(struct raising *r, const struct ssa_value *value);
const char *text_of(struct raising *r, const struct ssa_value *value);
struct place place_near(struct raising *r, const struct ssa_value *value);
void focus_on(struct raising *r, const struct ssa_value *value);
int argument_position(struct raising *r, const struct ssa_value *value);
struct tensor *tensor_new(struct raising *r, const char *name, enum scalar type);

/* contexts.c */
void find_contexts(struct raising *r);
struct context *context_new(struct raising *r, enum context_kind kind, struct context *parent);
struct context *context_of(struct raising *r, const struct ssa_value *value);
struct context *edge_context(struct raising *r, const struct ssa_block *from,
                             const struct ssa_block *to);
/* Where the PHI at this index in `to` gets its value from the edge. */
int edge_position(struct raising *r, const struct ssa_block *from, const struct ssa_block *to,
                  int index);
struct context *common_context(struct context *a, struct context *b);
bool context_holds(const struct context *outer, const struct context *inner);
bool contexts_exclude(struct context *a, struct context *b);
/* The same points, in as few contexts as can be. */
struct contexts contexts_merge(struct raising *r, struct contexts contexts);
/* The loops around it, outermost first; returns how many. */
int context_loops(const struct context *context, const struct loop **loops);
bool is_loop_phi(const struct ssa_value *value);
struct ssa_value *phi_operand(const struct ssa_value *phi, const struct ssa_block *from);

/* choices.c: branches as expressions.  `leaf` gives a value as seen from a context. */
struct leaves {
    const struct expr *(*leaf)(void *state, const struct ssa_value *value, struct context *from);
    void *state;
};

const struct expr *expr_both(struct arena *arena, const struct expr *a, const struct expr *b);
const struct expr *test_expr(struct raising *r, struct leaves leaves, struct test test,
                             struct context *from);
/* Whether one of the members of a CONTEXT_ANY is reached, given its parent. */
const struct expr *any_expr(struct raising *r, struct leaves leaves, struct context *any);
/* Whether `path` is taken, given its `ancestor`; null where they are one. */
const struct expr *path_expr(struct raising *r, struct leaves leaves, struct context *path,
                             struct context *ancestor);
const struct expr *select_expr(struct arena *arena, const struct expr *test,
                               const struct expr *then, const struct expr *otherwise);
/* The one of `values`, by predecessor, that belongs to the edge by which `join` is entered. */
const struct expr *choice_expr(struct raising *r, struct leaves leaves,
                               const struct ssa_block *join, const struct expr *const *values);
const struct expr *constant_expr(struct arena *arena, const struct ssa_value *value);
const struct expr *operation_expr(struct raising *r, const struct ssa_value *value,
                                  const struct expr *const *operands);

/* nature.c */
enum nature nature_of(struct raising *r, const struct ssa_value *value);
/* Of the tests that decide whether this context is reached from `ancestor`. */
enum nature path_nature(struct raising *r, struct context *context, struct context *ancestor);
enum nature choice_nature(struct raising *r, const struct ssa_block *join);
/* Whether `value` is `phi` plus something. */
bool grows_from(struct raising *r, const struct ssa_value *value, const struct ssa_value *phi);

/* index.c */
struct index index_at(struct raising *r, const struct ssa_value *value, struct context *from);
/* `user` is the value for whose sake it must not wrap. */
const struct poly *exact_index(struct raising *r, const struct ssa_value *value,
                               const struct ssa_value *user, struct context *from);
struct index operation_index(struct raising *r, const struct ssa_value *value);
const struct poly *floor_quotient(const struct poly *a, const struct poly *b);

/* invariants.c */
bool is_extent(struct raising *r, const struct ssa_value *value);
struct index outside_index(struct raising *r, const struct ssa_value *value);
const struct expr *outside_expr(struct raising *r, const struct ssa_value *value);
struct index loaded_index(struct raising *r, const struct ssa_value *load);
struct index computed_index(struct raising *r, const struct ssa_value *value);
struct index chosen_index(struct raising *r, const struct ssa_value *value);
const struct expr *fixed_expr(struct raising *r, const struct ssa_value *value);
bool can_fault(const struct expr *expr);
/* What the invariant branches above a context ask, or null. */
const struct expr *fixed_path_expr(struct raising *r, struct context *context);

/* counters.c */
void bound_loop(struct raising *r, struct context *scope);
/* The rows of a vector of vectors are taken to be as long as the first. */
const struct poly *row_length(struct raising *r, const struct ssa_value *value,
                              const struct poly *difference);
struct index induction_index(struct raising *r, const struct ssa_value *phi);
struct loop *loop_new(struct raising *r, const char *name, const struct poly *lower,
                      const struct poly *upper, struct place place);

/* conditions.c */
struct test plain_test(struct test test); /* without the copies and negations around it */
enum op test_op(struct test test);
const struct poly *comparison_slack(enum op op, const struct poly *left, const struct poly *right);
/* The difference of its operands or the negation, whichever is never negative; or null. */
const struct poly *one_sided_gap(struct raising *r, const struct ssa_value *comparison,
                                 const struct poly *gap);
void split_branch(struct raising *r, struct context *branch);
void assume_check_passes(struct raising *r, const struct ssa_block *block);
bool has_tests(const struct context *context); /* at any level */

/* extremes.c: with a null polynomial if the choice is no minimum or maximum. */
struct index extreme_index(struct raising *r, const struct ssa_value *choice, struct polys arms);

/* cycles.c: with a null polynomial unless `phi` wraps round, counts wraps, or is swapped. */
struct index cycling_index(struct raising *r, const struct ssa_value *phi,
                           const struct poly *rounds);

/* packed.c: each gives null where it does not apply. */
/* The sum of `step` over the rounds from `start` up to the counter. */
const struct poly *running_total(const struct poly *step, struct symbol *counter,
                                 const struct poly *start);
struct symbol *triangle_counter(const struct symbol *quotient); /* the i of i * (i + 1) / 2 */
/* What the next round adds, which is linear. */
const struct poly *forward_difference(const struct poly *poly, struct symbol *counter);

/* memory.c */
/* An array that lives within one round of a loop of the region, or that the region allocates. */
struct private_memory {
    const struct ssa_value *value;
    struct symbol *base;
    struct context *scope;
};

bool is_private_memory(struct raising *r, const struct ssa_value *value);
const struct poly *private_base(struct raising *r, const struct ssa_value *value);
const struct private_memory *private_at(struct raising *r, const struct symbol *base); /* or null */
bool is_allocation_check(struct raising *r, struct test test);
void check_lifetime_step(struct raising *r, const struct ssa_value *value);
const struct ssa_value *argument_value(struct raising *r,
                                       const struct symbol *symbol); /* or null */
bool is_temporary(struct raising *r, const struct symbol *base);
/* Lists the zeroing of a temporary on the site, if nothing else happens to it outside. */
void find_fill(struct raising *r, const struct symbol *base);
bool are_different_objects(struct raising *r, const struct symbol *a, const struct symbol *b);

/* touches.c */
struct touch *touch_of(struct raising *r, const struct ssa_value *value);
int touch_position(struct raising *r, const struct touch *touch);
void find_indices(struct raising *r);

/* The one pointer that an address is an offset from, or null. */
struct symbol *address_base(const struct poly *address);
bool may_alias(const struct touch *cell, const struct touch *write);

/* premises.c */
void add_premise(struct raising *r, struct premise premise);
void resolve_premises(struct raising *r);
/* Adds the test that an invariant is >= 0, unless that is known. */
void assume(struct raising *r, const struct poly *poly, const char *purpose);
void assumption_collect_symbols(const struct assumption *assumption, struct symbols *symbols);
void add_assumption(struct raising *r, struct assumption assumption);
void assume_bounded(struct raising *r, const struct poly *poly);
void assume_equal(struct raising *r, const struct poly *a, const struct poly *b,
                  const char *purpose);
/* That the source reaches a point of the context where `extra`, if not null, is >= 0. */
void assume_reached(struct raising *r, struct context *context, const struct poly *extra,
                    const struct expr *when);

/* facts.c */
void learn(struct raising *r, const struct poly *nonnegative);
bool is_nonnegative(struct raising *r, const struct poly *invariant);
/* Whether it is negative for all but the tiniest sizes. */
bool is_hopeless(struct raising *r, const struct poly *invariant);
const struct poly *smaller(struct raising *r, const struct poly *a, const struct poly *b);
const struct poly *larger(struct raising *r, const struct poly *a, const struct poly *b);

/* ranges.c */

const struct poly *least(struct raising *r, const struct poly *poly, struct context *context);
const struct poly *greatest(struct raising *r, const struct poly *poly, struct context *context);
struct interval range_of(struct raising *r, const struct poly *poly, struct context *context);
struct interval interval_union(struct raising *r, struct interval a,
                               struct interval b); /* `a` may be zero */
/* Without assuming anything more. */
bool holds_throughout(struct raising *r, const struct poly *poly, struct context *context);
/* Invariants that, if all >= 0, show that the context has a point where `extra` >= 0. */
struct polys witness_tests(struct raising *r, struct context *context, const struct poly *extra);
bool is_rectangular(const struct context *context);

/* rewriting.c */
bool is_replaceable(struct raising *r, const struct symbol *symbol);
void rewrite_symbol(struct raising *r, struct symbol *symbol, const struct poly *value);
const struct poly *rewritten(struct raising *r, const struct poly *poly);
/* Makes two loops of one, such that counter + shift = outer * width + inner. */
bool split_loop(struct raising *r, struct context *context, struct symbol *counter,
                const struct poly *shift, const struct poly *width, bool assume_whole);
void remove_quotients(struct raising *r);
void remove_single_rounds(struct raising *r);
void name_lengths(struct raising *r);

/* sizes.c */
void relate_fractions(struct raising *r);

/* fills.c */
void join_fills(struct raising *r);

/* unblock.c */
void unblock_loops(struct raising *r);

/* ragged.c */
void square_ragged_loops(struct raising *r);

/* reroll.c */
void reroll_loops(struct raising *r);

/* edges.c */
void peel_edges(struct raising *r);

/* complex.c */
void assume_products_plain(struct raising *r);

/* tensors.c */
void find_tensors(struct raising *r);

/* statements.c */
bool errno_values_differ(struct raising *r);
void make_statements(struct raising *r);

#endif
