#include "passes/lower/profile.h"

#include "passes/lower/system.h"
#include "passes/tuning.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The table: a header; a row for each set of sizes, and one for all the sets that find no room; and
   shards, each with a tally for every row.  Threads that shared a tally would fight for its cache
   line, so the place of a thread's stack picks its shard. */
enum { WORD = 8, PAGE = 4096, ROWS = 32, MAX_REASONS = 31, MAX_SIZES = 24 };
enum { TALLY_CALLS = 0, TALLY_NANOSECONDS = WORD, TALLY_BYTES = 2 * WORD };
enum { SHARD_BITS = 6, SHARD_BYTES = 640, ALL_SHARDS_BYTES = SHARD_BYTES << SHARD_BITS };
enum { TABLE_IS_OPEN = 0, TABLE_FALLBACKS = 64, TABLE_SHARDS = 384 };
enum { TABLE_ROWS = TABLE_SHARDS + ALL_SHARDS_BYTES };
enum { ROW_IS_TAKEN = 0, ROW_IS_READY = WORD, ROW_SIZES = 2 * WORD };
enum { STOPWATCH_TALLY = 0, STOPWATCH_START = WORD };
_Static_assert(TABLE_FALLBACKS + WORD * MAX_REASONS <= TABLE_SHARDS, "the header overflows");
_Static_assert((ROWS + 1) * TALLY_BYTES <= SHARD_BYTES, "a shard overflows");

struct profile {
    struct arena *arena;
    const struct region *region;
    const char *path, *table_name;
    struct symbols sizes;
    struct strings reasons;
    int row_bytes, table_bytes;
    value table, stopwatch; /* in the kernel being built */
};

struct profile *profile_new(struct arena *arena, const struct region *region, const char *path,
                            int number)
{
    struct profile *profile = NEW(arena, struct profile);
    *profile = (struct profile){.arena = arena, .region = region, .path = path};
    profile->table_name = arena_format(arena, "tensoropt.profile.%d", number);
    FOR_EACH (parameter, region->parameters)
        if (!(*parameter)->is_address && (*parameter)->name && !symbol_varies(*parameter) &&
            profile->sizes.count < MAX_SIZES)
            PUSH(arena, profile->sizes, *parameter);
    profile->row_bytes = ROW_SIZES + WORD * profile->sizes.count;
    profile->table_bytes = (TABLE_ROWS + ROWS * profile->row_bytes + PAGE - 1) / PAGE * PAGE;
    return profile;
}

static value plus(struct builder *b, value x, int offset)
{
    return binary(b, OP_ADD, x, integer(b, offset));
}

static value word_at(struct builder *b, value address, int offset)
{
    return load(b, SCALAR_I64, 1, address, offset);
}

static value is_zero(struct builder *b, value x)
{
    return binary(b, OP_EQ, x, integer(b, 0));
}

/* It has whole pages to itself. */
static value table_of(const struct profile *profile, struct builder *b)
{
    value bytes = local_bytes(b, profile->table_name, profile->table_bytes + PAGE);
    return binary(b, OP_AND, plus(b, bytes, PAGE - 1), integer(b, -PAGE));
}

static value spare_row(const struct profile *profile, struct builder *b, value table)
{
    return plus(b, table, TABLE_ROWS + ROWS * profile->row_bytes);
}

static value nanoseconds_now(struct builder *b)
{
    value time = stack_bytes(b, sizeof(struct timespec));
    call_library(b, SCALAR_I32, "clock_gettime",
                 (value[]){integer(b, CLOCK_MONOTONIC), time, NULL});
    return binary(b, OP_ADD, binary(b, OP_MUL, word_at(b, time, 0), integer(b, 1000000000)),
                  word_at(b, time, WORD));
}

/* A child of `fork` starts from an empty table, or it would report its parent's calls again. */
void profile_open(struct profile *profile, struct builder *b)
{
    profile->stopwatch = builder_argument(b, SCALAR_I64, "stopwatch");
    profile->table = table_of(profile, b);
    begin_if(b, is_zero(b, word_at(b, profile->table, TABLE_IS_OPEN)), -1);
    system_call(b, SYS_madvise,
                (value[]){profile->table, integer(b, profile->table_bytes),
                          integer(b, MADV_WIPEONFORK), NULL});
    store(b, profile->table, TABLE_IS_OPEN, integer(b, 1));
    end_block(b);
}

static void fill_row_if_free(const struct profile *profile, struct builder *b, value row,
                             const value *sizes)
{
    begin_if(b, is_zero(b, word_at(b, row, ROW_IS_TAKEN)), -1);
    begin_if(b, is_zero(b, atomic_exchange(b, row, ROW_IS_TAKEN, integer(b, 1))), 1);
    for (int s = 0; s < profile->sizes.count; s++)
        store(b, row, ROW_SIZES + WORD * s, sizes[s]);
    atomic_release(b, row, ROW_IS_READY, integer(b, 1));
    end_block(b);
    end_block(b);
}

static value own_shard(const struct profile *profile, struct builder *b)
{
    value page = binary(b, OP_SHR, profile->stopwatch, integer(b, __builtin_ctz(PAGE)));
    value mixed =
        binary(b, OP_MUL, binary(b, OP_AND, page, integer(b, INT32_MAX)), integer(b, 0x9e3779b1));
    value shard = binary(b, OP_AND, binary(b, OP_SHR, mixed, integer(b, 32 - SHARD_BITS)),
                         integer(b, (1 << SHARD_BITS) - 1));
    return binary(b, OP_ADD, plus(b, profile->table, TABLE_SHARDS),
                  binary(b, OP_MUL, shard, integer(b, SHARD_BYTES)));
}

/* Nothing waits.  Two threads may each take a row for the same sizes; readers add the lines up. */
static value find_tally(const struct profile *profile, struct builder *b)
{
    value sizes[MAX_SIZES];
    for (int s = 0; s < profile->sizes.count; s++)
        sizes[s] = evaluate(b, poly_symbol(b->arena, profile->sizes.at[s]));
    value row = copy_of(b, plus(b, profile->table, TABLE_ROWS));
    value tally = copy_of(b, own_shard(profile, b));
    begin_loop(b);
    fill_row_if_free(profile, b, row, sizes);
    value differs = copy_of(b, is_zero(b, word_at(b, row, ROW_IS_READY)));
    begin_if(b, unary(b, OP_NOT, differs), 1);
    for (int s = 0; s < profile->sizes.count; s++)
        assign(b, differs,
               binary(b, OP_OR, differs,
                      binary(b, OP_NE, word_at(b, row, ROW_SIZES + WORD * s), sizes[s])));
    end_block(b);
    break_if(b, unary(b, OP_NOT, differs));
    assign(b, row, plus(b, row, profile->row_bytes));
    assign(b, tally, plus(b, tally, TALLY_BYTES));
    break_if(b, binary(b, OP_EQ, row, spare_row(profile, b, profile->table)));
    end_block(b);
    return tally;
}

void profile_start(struct profile *profile, struct builder *b)
{
    store(b, profile->stopwatch, STOPWATCH_TALLY, find_tally(profile, b));
    store(b, profile->stopwatch, STOPWATCH_START, nanoseconds_now(b));
}

static int number_of_reason(struct profile *profile, const char *reason)
{
    struct strings *reasons = &profile->reasons;
    if (!reason || reasons->count >= MAX_REASONS - 1)
        reason = "another assumption fails";
    for (int r = 0; r < reasons->count; r++)
        if (!strcmp(reasons->at[r], reason))
            return r;
    PUSH(profile->arena, *reasons, reason);
    return reasons->count - 1;
}

static void count_fallbacks_in(struct profile *profile, struct builder *b,
                               struct kernel_block *block)
{
    struct kernel_block steps = *block;
    *block = (struct kernel_block){0};
    FOR_EACH (step, steps) {
        count_fallbacks_in(profile, b, &(*step)->body);
        count_fallbacks_in(profile, b, &(*step)->otherwise);
        b->block = block;
        const struct kernel_value *ran =
            (*step)->step == STEP_RETURN ? (*step)->operands.at[0] : NULL;
        if (ran && !ran->constant.integer) {
            int reason = number_of_reason(profile, (*step)->name);
            atomic_add(b, profile->table, TABLE_FALLBACKS + WORD * reason, integer(b, 1));
            store(b, profile->stopwatch, STOPWATCH_TALLY, integer(b, 0));
        }
        PUSH(b->arena, *block, *step);
    }
}

void profile_count_fallbacks(struct profile *profile, struct builder *b)
{
    count_fallbacks_in(profile, b, &b->kernel->body);
}

const struct kernel *profile_stop(struct arena *arena, const struct kernel_target *target)
{
    struct builder *b = builder_new(arena, target);
    value stopwatch = builder_argument(b, SCALAR_I64, "stopwatch");
    value tally = word_at(b, stopwatch, STOPWATCH_TALLY);
    give_up_if(b, is_zero(b, tally), NULL);
    value now = nanoseconds_now(b);
    atomic_add(b, tally, TALLY_NANOSECONDS,
               binary(b, OP_SUB, now, word_at(b, stopwatch, STOPWATCH_START)));
    atomic_add(b, tally, TALLY_CALLS, integer(b, 1));
    emit_return(b, true);
    return b->kernel;
}

/* A line of the file, as a format for snprintf and its arguments. */
struct line {
    struct builder *b;
    struct strings format;
    struct kernel_values arguments;
};

static void add_syntax(struct line *line, const char *syntax)
{
    PUSH(line->b->arena, line->format, syntax);
}

static void add_value(struct line *line, const char *format, value x)
{
    add_syntax(line, format);
    PUSH(line->b->arena, line->arguments, x);
}

/* The user's text is quoted and goes in the format with each % doubled. */
static void add_text(struct line *line, const char *text)
{
    for (text = json_quoted(line->b->arena, text); *text;) {
        int length = (int)strcspn(text, "%");
        add_syntax(line,
                   arena_format(line->b->arena, "%.*s%s", length, text, text[length] ? "%%" : ""));
        text += length + (text[length] != 0);
    }
}

static void add_member(struct line *line, int position, const char *name, value number)
{
    add_syntax(line, position ? "," : "");
    add_text(line, name);
    add_value(line, ":%ld", number);
}

struct total {
    value calls, nanoseconds;
};

static struct total add_up_shards(struct builder *b, value table, value row_number)
{
    struct total total = {copy_of(b, integer(b, 0)), copy_of(b, integer(b, 0))};
    value first = binary(b, OP_ADD, plus(b, table, TABLE_SHARDS),
                         binary(b, OP_MUL, row_number, integer(b, TALLY_BYTES)));
    value tally = begin_for(b, first, plus(b, first, ALL_SHARDS_BYTES), integer(b, SHARD_BYTES));
    assign(b, total.calls, binary(b, OP_ADD, total.calls, word_at(b, tally, TALLY_CALLS)));
    assign(b, total.nanoseconds,
           binary(b, OP_ADD, total.nanoseconds, word_at(b, tally, TALLY_NANOSECONDS)));
    end_block(b);
    return total;
}

/* It starts on a new line, so that a line cut off before it is all that is lost. */
static struct line begin_line(const struct profile *profile, struct builder *b, struct total total)
{
    struct line line = {.b = b};
    struct place place = profile->region->place;
    add_syntax(&line, "\n{\"format\":1,\"key\":");
    add_text(&line, region_key(b->arena, profile->region));
    add_syntax(&line, ",\"file\":");
    add_text(&line, place.file ?: "");
    add_syntax(&line, arena_format(b->arena, ",\"line\":%d", place.line));
    add_value(&line, ",\"calls\":%ld", total.calls);
    add_value(&line, ",\"nanoseconds\":%ld", total.nanoseconds);
    return line;
}

static void write_bytes(struct builder *b, value file, value text, value length)
{
    system_call(b, SYS_write, (value[]){file, text, length, NULL});
}

/* One write for each line: appends of different processes then do not mix. */
static void write_line(const struct profile *profile, struct line *line)
{
    enum { DIGITS = 20 };
    struct builder *b = line->b;
    const char *format = strings_join(b->arena, line->format, "");
    int room = (int)strlen(format) + DIGITS * line->arguments.count + 1;
    value text = stack_bytes(b, room);
    value *arguments = NEW_ARRAY(b->arena, value, line->arguments.count + 4);
    arguments[0] = text;
    arguments[1] = integer(b, room);
    arguments[2] = text_address(b, format);
    memcpy(arguments + 3, line->arguments.at, sizeof(value) * (size_t)line->arguments.count);
    value length = convert(b, SCALAR_I64, call_library(b, SCALAR_I32, "snprintf", arguments));

    value file = system_call(b, SYS_open,
                             (value[]){text_address(b, profile->path),
                                       integer(b, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC),
                                       integer(b, 0666), NULL});
    begin_if(b, binary(b, OP_LT, file, integer(b, 0)), -1);
    const char *complaint =
        arena_format(b->arena, "tensoropt: cannot write the profile '%s'\n", profile->path);
    write_bytes(b, integer(b, STDERR_FILENO), text_address(b, complaint),
                integer(b, (int64_t)strlen(complaint)));
    emit_return(b, false);
    end_block(b);
    write_bytes(b, file, text, length);
    system_call(b, SYS_close, (value[]){file, NULL});
}

static void write_rows(const struct profile *profile, struct builder *b, value table)
{
    value number = begin_for(b, integer(b, 0), integer(b, ROWS), integer(b, 1));
    value row = binary(b, OP_ADD, plus(b, table, TABLE_ROWS),
                       binary(b, OP_MUL, number, integer(b, profile->row_bytes)));
    struct total total = add_up_shards(b, table, number);
    begin_if(b, binary(b, OP_GT, total.calls, integer(b, 0)), 0);
    struct line line = begin_line(profile, b, total);
    add_syntax(&line, ",\"sizes\":{");
    for (int s = 0; s < profile->sizes.count; s++)
        add_member(&line, s, profile->sizes.at[s]->name, word_at(b, row, ROW_SIZES + WORD * s));
    add_syntax(&line, "}}");
    write_line(profile, &line);
    end_block(b);
    end_block(b);
}

/* The calls whose sizes found no row, and the fallbacks, whose sizes may not have been read. */
static void write_remainder(const struct profile *profile, struct builder *b, value table)
{
    struct total total = add_up_shards(b, table, integer(b, ROWS));
    value any = total.calls;
    struct line line = begin_line(profile, b, total);
    add_syntax(&line, ",\"sizes\":{},\"fallbacks\":{");
    for (int r = 0; r < profile->reasons.count; r++) {
        value count = word_at(b, table, TABLE_FALLBACKS + WORD * r);
        add_member(&line, r, profile->reasons.at[r], count);
        any = binary(b, OP_OR, any, count);
    }
    add_syntax(&line, "}}");
    give_up_if(b, is_zero(b, any), NULL);
    write_line(profile, &line);
}

const struct kernel *profile_at_exit(const struct profile *profile,
                                     const struct kernel_target *target)
{
    struct builder *b = builder_new(profile->arena, target);
    b->kernel->runs_at_exit = true;
    value table = table_of(profile, b);
    give_up_if(b, is_zero(b, word_at(b, table, TABLE_IS_OPEN)), NULL);
    write_rows(profile, b, table);
    write_remainder(profile, b, table);
    emit_return(b, true);
    return b->kernel;
}
