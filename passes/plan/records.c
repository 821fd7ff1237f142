#include "passes/plan/records.h"

#include "passes/plan/tile.h"

/* The elements from one step to the next, if they are so few; otherwise 0. */
static int fields_in_a_step(const struct access *access, const struct symbol *counter)
{
    const struct poly *stride =
        access->address && counter ? poly_coefficient(access->address, counter) : NULL;
    int64_t step, bytes = scalar_bytes(access->tensor->type);
    bool are_few = stride && poly_is_constant(stride, &step) && step % bytes == 0 && step > bytes &&
                   step <= MOST_FIELDS * bytes;
    return are_few ? (int)(step / bytes) : 0;
}

/* In elements; MOST_FIELDS where it is no neighbour. */
static int elements_after(const struct access *access, const struct access *other)
{
    int64_t apart, bytes = scalar_bytes(access->tensor->type);
    bool is_near = access_array(other) == access_array(access) && other->address &&
                   poly_is_constant(poly_sub(other->address, access->address), &apart) &&
                   apart % bytes == 0 && apart > -MOST_FIELDS * bytes &&
                   apart < MOST_FIELDS * bytes;
    return is_near ? (int)(apart / bytes) : MOST_FIELDS;
}

static bool runs_whenever(const struct statement *statement, const struct statement *other)
{
    bool runs = !statement->predicate && statement->depth == other->depth &&
                statements_common_depth(statement, other) == other->depth;
    FOR_EACH (condition, statement->conditions)
        runs = runs && polys_hold(other->conditions, *condition);
    return runs;
}

static struct record record_among(struct arena *arena, struct statements all,
                                  const struct statement *statement, const struct access *access,
                                  const struct symbol *counter, bool with_reads)
{
    int fields = fields_in_a_step(access, counter);
    if (!fields || statement->predicate)
        return (struct record){0};
    struct accesses touched = {0};
    if (with_reads)
        collect_sure_reads(arena, statement->value, &touched);
    FOR_EACH (other, all) {
        if (!runs_whenever(*other, statement))
            continue;
        PUSH(arena, touched, (*other)->write);
        if (with_reads)
            collect_sure_reads(arena, (*other)->value, &touched);
    }
    unsigned is_touched = 0; /* by distance from the access, which has bit MOST_FIELDS */
    FOR_EACH (other, touched)
        is_touched |= 1U << (MOST_FIELDS + elements_after(access, *other));
    for (int field = fields - 1; field >= 0; field--)
        if (!(~is_touched >> (MOST_FIELDS - field) & ((1U << fields) - 1)))
            return (struct record){fields, field};
    return (struct record){0};
}

struct record find_record(struct arena *arena, struct statements all,
                          const struct statement *statement, const struct access *access,
                          const struct symbol *counter)
{
    return record_among(arena, all, statement, access, counter, true);
}

struct record find_stored_record(struct arena *arena, struct statements all,
                                 const struct statement *statement, const struct access *access,
                                 const struct symbol *counter)
{
    return record_among(arena, all, statement, access, counter, false);
}

static bool runs_over_fields(struct arena *arena, const struct tile *tile, struct axis axis,
                             int64_t length)
{
    bool does = false;
    FOR_EACH (statement, tile->statements) {
        const struct access *write = (*statement)->write;
        if ((*statement)->depth || (*statement)->conditions.count)
            return false;
        FOR_EACH (other, tile->outer)
            does |= !tensors_hold(tile->registers, write->tensor) &&
                    is_contiguous(arena, write, axis.counter) &&
                    fields_in_a_step(write, other->counter) == length;
    }
    return does;
}

/* The copies take turns with the registers, since nothing passes along an axis. */
static void unroll_axis(struct arena *arena, struct tile *tile, struct axis axis, int64_t length)
{
    struct tile rolled = *tile;
    tile->statements = (struct statements){0};
    tile->unstable = (struct accesses){0};
    tile->outer = (struct axes){0};
    FOR_EACH (other, rolled.outer)
        if (other->counter != axis.counter)
            PUSH(arena, tile->outer, *other);
    for (int field = 0; field < length; field++) {
        struct tile copy =
            tile_substitute(rolled, axis.counter, poly_offset(axis.range.lower, field));
        FOR_EACH (statement, copy.statements)
            PUSH(arena, tile->statements, *statement);
        FOR_EACH (access, copy.unstable)
            PUSH(arena, tile->unstable, *access);
    }
}

void unroll_fields(struct arena *arena, struct tile *tile)
{
    enum { MOST_STATEMENTS = 32 };
    FOR_EACH (axis, tile->outer) {
        int64_t length;
        if (poly_is_constant(poly_sub(axis->range.upper, axis->range.lower), &length) &&
            length > 1 && length <= MOST_FIELDS &&
            length * tile->statements.count <= MOST_STATEMENTS &&
            runs_over_fields(arena, tile, *axis, length)) {
            unroll_axis(arena, tile, *axis, length);
            return;
        }
    }
}

/* Finds the statement that stores each field, from the first of them on.  Nothing in between may
   need a field that has been put off, as the read of v[0] would in `v[0] = a;  v[1] = v[0];`. */
static bool find_stores(struct arena *arena, struct statements all, int first, struct record record,
                        int *store_of)
{
    const struct access *write = all.at[first]->write;
    unsigned put_off = 1U << record.field, whole = (1U << record.fields) - 1;
    store_of[record.field] = first;
    for (int s = first + 1; s < all.count && put_off != whole; s++) {
        struct accesses accesses = statement_accesses(arena, all.at[s]);
        for (int a = accesses.count - 1; a >= 0; a--) {
            const struct access *access = accesses.at[a];
            if (access->tensor != write->tensor || access->twin)
                continue;
            int field = record.field + elements_after(write, access);
            if (field < 0 || field >= record.fields || put_off >> field & 1 ||
                !runs_whenever(all.at[s], all.at[first]) ||
                !runs_whenever(all.at[first], all.at[s]))
                return false;
            if (!a) {
                put_off |= 1U << field;
                store_of[field] = s;
            }
        }
    }
    return put_off == whole;
}

static struct statements with_stores_grouped(struct arena *arena, struct tile *tile,
                                             const int *store_of, int fields)
{
    struct statements changed = {0};
    struct statement *copies = NEW_ARRAY(arena, struct statement, fields);
    for (int s = 0, found = 0; s < tile->statements.count; s++) {
        const struct statement *statement = tile->statements.at[s];
        int field = 0;
        while (field < fields && store_of[field] != s)
            field++;
        if (field == fields) {
            PUSH(arena, changed, statement);
            continue;
        }
        struct statement *set = CLONE(arena, struct statement, statement);
        set->write = new_register(arena, tile, arena_format(arena, "field%d", field),
                                  statement->write->tensor->type);
        PUSH(arena, changed, set);
        copies[field] = *statement;
        copies[field].value = expr_read(arena, set->write);
        found++;
        for (int f = 0; f < fields && found == fields; f++)
            PUSH(arena, changed, &copies[f]);
    }
    return changed;
}

/* Shuffles work on 16 bytes at least. */
static struct record whole_record(struct arena *arena, const struct tile *tile,
                                  struct statements all, int first)
{
    const struct access *write = all.at[first]->write;
    if (write->tensor->storage != STORAGE_VISIBLE || write->tensor->type == SCALAR_BOOL ||
        tile->lanes * scalar_bytes(write->tensor->type) < 16)
        return (struct record){0};
    return find_stored_record(arena, all, all.at[first], write, tile->lane.counter);
}

int stored_fields(struct arena *arena, const struct tile *tile, struct statements all, int first)
{
    const struct statement *leader = all.at[first];
    int fields = fields_in_a_step(leader->write, tile->lane.counter);
    if (!fields || first + fields > all.count)
        return 0;
    for (int field = 0; field < fields; field++) {
        const struct statement *statement = all.at[first + field];
        if (statement->value->kind != EXPR_READ ||
            !tensors_hold(tile->registers, statement->value->access->tensor) ||
            elements_after(leader->write, statement->write) != field)
            return 0;
    }
    return whole_record(arena, tile, (struct statements){all.at + first, fields, 0}, 0).fields;
}

void group_stored_fields(struct arena *arena, struct tile *tile)
{
    tile->registers.capacity = tile->registers.count;
    for (int s = 0; s < tile->statements.count; s++) {
        struct record record = whole_record(arena, tile, tile->statements, s);
        int store_of[MOST_FIELDS];
        if (record.fields && stored_fields(arena, tile, tile->statements, s))
            s += record.fields - 1;
        else if (record.fields && find_stores(arena, tile->statements, s, record, store_of))
            tile->statements = with_stores_grouped(arena, tile, store_of, record.fields);
    }
}
