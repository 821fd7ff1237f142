#include "passes/estimate/traffic.h"

#include "passes/analyse/bounds.h"
#include "passes/analyse/dependence.h"

#include <isl/map.h>
#include <isl/space.h>

enum { MOST_PARTS = 60 }; /* in a formula that is worth reading */

/* The touches of one tensor, or of one table. */
struct array {
    const void *identity;
    struct touches touches;
};

struct arrays LIST(struct array);

static void add_touch(struct arena *arena, struct arrays *arrays, const void *identity,
                      struct touch touch)
{
    struct array *array = arrays->at;
    while (array < arrays->at + arrays->count && array->identity != identity)
        array++;
    if (array == arrays->at + arrays->count) {
        PUSH(arena, *arrays, ((struct array){.identity = identity}));
        array = &arrays->at[arrays->count - 1];
    }
    FOR_EACH (old, array->touches)
        if (old->by == touch.by && old->is_write == touch.is_write &&
            poly_equal(old->address, touch.address)) {
            old->is_certain |= touch.is_certain;
            return;
        }
    PUSH(arena, array->touches, touch);
}

static const struct symbol *base_of(const struct poly *address)
{
    FOR_EACH (term, *address)
        if (term->degree == 1 && term->factor[0]->is_address)
            return term->factor[0];
    return NULL;
}

static void add_table_reads(struct arena *arena, struct arrays *arrays, const struct touch *user,
                            const struct poly *poly)
{
    struct symbols entries = {0};
    collect_table_entries(poly, &entries);
    FOR_EACH (entry, entries) {
        struct touch touch = {.by = user->by,
                              .address = (*entry)->left,
                              .bytes = scalar_bytes((*entry)->type),
                              .is_certain = user->is_certain};
        add_touch(arena, arrays, base_of(touch.address) ?: *entry, touch);
        add_table_reads(arena, arrays, &touch, touch.address);
    }
}

static void add_access(struct arena *arena, struct arrays *arrays, struct touch touch)
{
    const struct tensor *tensor = touch.access->tensor;
    if (tensor->storage == STORAGE_PRIVATE)
        return;
    touch.address = touch.access->address;
    touch.bytes = scalar_bytes(tensor->type);
    for (int d = 0; tensor->written && d < tensor->rank; d++)
        PUSH(arena, touch.subscripts, touch.access->subscript[d]);
    add_touch(arena, arrays, tensor, touch);
    add_table_reads(arena, arrays, &touch, touch.address);
}

/* Each statement's reads come before its write. */
static struct arrays collect_arrays(struct arena *arena, struct instances_list statements)
{
    struct arrays arrays = {0};
    FOR_EACH (by, statements) {
        const struct statement *statement = by->statement;
        const struct expr *always = statement->predicate ? statement->predicate : statement->value;
        struct accesses reads = statement_reads(arena, statement);
        FOR_EACH (read, reads)
            add_access(arena, &arrays,
                       (struct touch){by, *read,
                                      .is_certain = by->is_exact && always_reads(always, *read)});
        add_access(arena, &arrays,
                   (struct touch){by, statement->write, .is_write = true,
                                  .is_certain = by->is_exact && !statement->predicate});
    }
    return arrays;
}

static isl_map *touch_map(struct census *census, const struct touch *touch)
{
    return census_access(census, touch->by->statement, isl_set_copy(touch->by->set),
                         touch->subscripts);
}

/* The pairs of instances in which the write comes first. */
static isl_map *written_before(struct census *census, const struct touch *read,
                               const struct touch *write)
{
    const struct statement *reader = read->by->statement, *writer = write->by->statement;
    isl_space *space =
        isl_space_alloc(census->isl, 0, (unsigned)reader->depth, (unsigned)writer->depth);
    unsigned shared = (unsigned)statements_common_depth(reader, writer);
    return write < read ? isl_map_lex_ge_first(space, shared) : isl_map_lex_gt_first(space, shared);
}

/* The elements that a read finds as the region did.  The nearest earlier write is tried first,
   as it usually leaves none. */
static isl_set *incoming(struct census *census, struct touches touches, const struct touch *read,
                         bool is_upper_bound)
{
    isl_map *exposed = touch_map(census, read);
    int position = (int)(read - touches.at);
    for (int back = 1; back < touches.count; back++) {
        const struct touch *write = &touches.at[(position - back + touches.count) % touches.count];
        if (!write->is_write || (is_upper_bound && !write->is_certain) ||
            (write > read && !statements_common_depth(read->by->statement, write->by->statement)))
            continue;
        if (isl_map_is_empty(exposed) != isl_bool_false)
            break;
        isl_map *sources =
            isl_map_apply_range(isl_map_copy(exposed), isl_map_reverse(touch_map(census, write)));
        sources = isl_map_intersect(sources, written_before(census, read, write));
        exposed = isl_map_coalesce(isl_map_subtract_domain(exposed, isl_map_domain(sources)));
    }
    return isl_map_range(exposed);
}

static struct tally count_elements(struct census *census, struct touches touches, bool of_writes,
                                   bool is_upper_bound)
{
    isl_set *elements =
        isl_set_empty(isl_space_set_alloc(census->isl, 0, (unsigned)touches.at->subscripts.count));
    FOR_EACH (touch, touches)
        if (touch->is_write == of_writes && (is_upper_bound || touch->is_certain))
            elements = isl_set_union(elements,
                                     of_writes ? isl_map_range(touch_map(census, touch))
                                               : incoming(census, touches, touch, is_upper_bound));
    return census_count(census, elements);
}

/* Each touch on its own, with an element for each value of the counters that it uses. */
static struct tally bound_elements(struct census *census, struct touches touches, bool of_writes)
{
    struct tally total = tally_zero(census);
    FOR_EACH (touch, touches) {
        if (touch->is_write != of_writes)
            continue;
        const struct statement *statement = touch->by->statement;
        isl_set *set = isl_set_copy(touch->by->set);
        for (int d = statement->depth - 1; d >= 0; d--)
            if (!poly_uses(touch->address, statement->loop[d]->counter))
                set = isl_set_remove_dims(set, isl_dim_set, (unsigned)d, 1);
        total = tally_add(total, census_count(census, set), 1);
    }
    return total;
}

/* Counts the most that the data allow.  That is exact if the least is the same. */
static enum accuracy count_exactly(struct census *census, struct touches touches, bool of_writes,
                                   struct tally *elements)
{
    struct polynomials conditions = census->conditions;
    conditions.at = arena_copy(census->algebra.arena, conditions.at,
                               sizeof *conditions.at * (size_t)conditions.count);
    conditions.capacity = conditions.count;
    census_begin(census);
    bool is_written = touches.at->access && touches.at->access->tensor->written;
    bool is_exact = is_written || split_addresses(census, touches), is_certain = true;
    FOR_EACH (touch, touches)
        is_certain &= touch->is_certain;
    *elements = count_elements(census, touches, of_writes, true);
    if (is_exact && !is_certain)
        is_exact = polynomial_equal(elements->expanded,
                                    count_elements(census, touches, of_writes, false).expanded);
    if (census_end(census) &&
        (census->method >= METHOD_NUMBER || tally_formula(*elements)->size <= MOST_PARTS))
        return is_exact ? COUNT_EXACT : COUNT_AT_MOST;
    census->conditions = conditions;
    return COUNT_UNKNOWN;
}

/* Failing a formula, a number; failing that, a bound. */
static void count_array(struct census *census, struct touches touches, bool of_writes,
                        struct traffic *traffic)
{
    struct tally elements;
    enum accuracy accuracy = COUNT_UNKNOWN;
    census->method = METHOD_SHORT_FORMULA;
    for (; !accuracy && census->method <= METHOD_SCAN; census->method++)
        accuracy = count_exactly(census, touches, of_writes, &elements);
    census->method = METHOD_FORMULA;
    if (!accuracy) {
        census_begin(census);
        elements = bound_elements(census, touches, of_writes);
        accuracy = census_end(census) ? COUNT_AT_MOST : COUNT_UNKNOWN;
    }
    traffic->bytes = tally_add(traffic->bytes, elements, touches.at->bytes);
    if (accuracy != COUNT_EXACT)
        traffic->accuracy = accuracy;
}

/* A scalar that the code after the region uses is in a register there. */
static bool is_result(const struct site *site, const struct touch *touch)
{
    const struct symbol *base = base_of(touch->address);
    return site->results.count && base && base->kind == SYMBOL_ARGUMENT &&
           base->argument == site->arguments.count;
}

void count_traffic(struct census *census, const struct site *site, struct instances_list statements,
                   struct traffic *in, struct traffic *out)
{
    *in = *out = (struct traffic){tally_zero(census), COUNT_EXACT};
    struct arrays arrays = collect_arrays(census->algebra.formulas, statements);
    FOR_EACH (array, arrays) {
        bool is_read = false, outlives = false;
        FOR_EACH (touch, array->touches) {
            is_read |= !touch->is_write;
            outlives |= touch->is_write && touch->access->tensor->storage == STORAGE_VISIBLE &&
                        !is_result(site, touch);
        }
        if (is_read && in->accuracy)
            count_array(census, array->touches, false, in);
        if (outlives && out->accuracy)
            count_array(census, array->touches, true, out);
    }
}
