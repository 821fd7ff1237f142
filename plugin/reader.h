/* What the parts of the reader share. */
#ifndef TENSOROPT_READER_H
#define TENSOROPT_READER_H

#include "plugin/gcc.h"
#include "plugin/read.h"

/* A scalar, or the two halves of a complex number.  `real` is null if it has no transcription. */
struct parts {
    ssa_value *real, *imaginary;
};

struct reader {
    struct arena *arena;
    struct reading *reading;
    ssa_block *block;
    location_t location;
    gimple *statement;
    int first_of_statement; /* the id of the first value made for the statement in hand */
    parts *by_version;
    hash_map<tree, ssa_value *> objects;
    hash_map<tree, const callee *> callees;
};

/* read.cc */
struct place read_user_place(struct place place);

/* read_operand.cc */
struct place read_place(location_t location);
bool read_type(tree type, enum scalar *scalar);
ssa_value *append(reader *r, ssa_kind kind, enum scalar type, ssa_value *a = nullptr,
                  ssa_value *b = nullptr, ssa_value *c = nullptr);
/* These give null if an operand is null. */
ssa_value *append_op(reader *r, enum op op, enum scalar type, ssa_value *a, ssa_value *b = nullptr,
                     ssa_value *c = nullptr);
ssa_value *append_convert(reader *r, enum scalar type, ssa_value *a);
/* The boolean that an integer was converted from, or null. */
ssa_value *widened_truth(ssa_value *value);
ssa_value *make_integer(reader *r, enum scalar type, int64_t number);
parts read_parts(reader *r, tree operand);
ssa_value *read_operand(reader *r, tree operand);
ssa_value *read_object(reader *r, tree object);
void define_name(reader *r, tree name, parts value);

/* read_memory.cc */
ssa_value *read_address(reader *r, tree reference);
const char *read_member_name(reader *r, tree type, int64_t offset); /* or null */
parts read_load(reader *r, tree reference);
bool read_store(reader *r, tree reference, tree value);

/* read_switch.cc */
gswitch *chained_switch(basic_block bb); /* null unless the block ends in one */
edge switch_edge(gswitch *choice, int place);
void read_switch(reader *r, gswitch *choice);

/* read_assign.cc and read_call.cc: false if the statement has no transcription. */
ssa_value *read_comparison(reader *r, tree_code code, tree left, tree right);
bool read_assign(reader *r, gassign *assign);
bool read_call(reader *r, gcall *call);

#endif
