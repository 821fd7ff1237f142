#include "passes/stack.h"

#include "passes/unit.h"

enum {
    PROMISED_BYTES = 4096,
    CALLER_BYTES = 256, /* its own registers, saved around the call */
    FIXED_BYTES = 128,  /* the return address, saved registers and alignment */
    LIBRARY_BYTES = 256 /* that a vector variant takes beyond the source's scalar call */
};

int64_t stack_depth(struct kernel_frame frame)
{
    int64_t library = frame.makes_calls ? LIBRARY_BYTES : 0;
    return FIXED_BYTES + frame.own +
           (frame.deepest_kernel > library ? frame.deepest_kernel : library);
}

bool stack_allows(int64_t depth)
{
    return CALLER_BYTES + depth <= PROMISED_BYTES;
}

const char *unit_drop_kernel(struct unit *unit, int record, const char *target)
{
    const char *note =
        arena_format(unit->arena,
                     "dropped the %s kernel, which needs over 4 KiB of stack; the loops run "
                     "as written in its place",
                     target);
    report_drop_kernel(unit->report, record, target, note);
    return unit->options.quiet ? NULL : note;
}
