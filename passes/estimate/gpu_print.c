/* Writes a GPU plan as source: its kernels, and a host function that launches them.  The text is
   the same for HIP and OpenCL, after a prelude of macros. */
#include "passes/estimate/gpu_text.h"

#include "passes/ir/embed.h"
#include "passes/plan/tile.h"
#include "passes/report/replace.h"

#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

EMBED(hip_prelude, "passes/estimate/prelude.hip");
EMBED(opencl_prelude, "passes/estimate/prelude.cl");

struct writer {
    struct gpu_printer printer;
    struct arena *arena;
    const struct gpu *gpu;
    struct strings lines;
    int indent;
};

static const char *const axis_letter[THREAD_AXES] = {"x", "y"};

/* Braces at either end of the line move the indentation. */
static void line(struct writer *w, const char *format, ...) __attribute__((format(printf, 2, 3)));
static void line(struct writer *w, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        abort();
    w->indent -= *text == '}';
    PUSH(w->arena, w->lines,
         arena_format(w->arena, "%*s%s\n", length && *text != '#' ? 4 * w->indent : 0, "", text));
    w->indent += length && text[length - 1] == '{';
    free(text);
}

static const char *text_of(struct writer *w, const struct poly *poly)
{
    return gpu_poly_text(&w->printer, poly);
}

static const char *name_of(struct writer *w, const struct symbol *symbol)
{
    return gpu_symbol(&w->printer, symbol)->name;
}

/* Of an expression, without its outermost brackets. */
static const char *bare_text(struct writer *w, const struct expr *expr)
{
    const char *text = gpu_expr_text(&w->printer, expr), *end = text;
    for (int depth = 0; *end && (depth += (*end == '(') - (*end == ')'));)
        end++;
    return *text == '(' && !end[1] ? arena_format(w->arena, "%.*s", (int)(end - text) - 1, text + 1)
                                   : text;
}

static void write_statement(struct writer *w, const struct statement *statement)
{
    const struct gpu_kernel *kernel = w->printer.kernel;
    w->printer.statement = statement;
    struct strings tests = {0};
    for (int a = 0; a < THREAD_AXES; a++)
        if (!is_untiled(kernel) && kernel->axis[a].counter &&
            !tensors_hold(kernel->registers, statement->write->tensor))
            PUSH(w->arena, tests,
                 arena_format(w->arena, "%s0 + %s_at < %s", axis_letter[a], axis_letter[a],
                              text_of(w, kernel->axis[a].range.upper)));
    FOR_EACH (condition, statement->conditions)
        PUSH(w->arena, tests, arena_format(w->arena, "%s >= 0", text_of(w, *condition)));
    if (statement->predicate)
        PUSH(w->arena, tests,
             tests.count ? gpu_expr_text(&w->printer, statement->predicate)
                         : bare_text(w, statement->predicate));
    if (tests.count)
        line(w, "if (%s)", strings_join(w->arena, tests, " && "));
    const char *value = bare_text(w, statement->value);
    line(w, "%s%s = %s;", tests.count ? "    " : "", gpu_access_text(&w->printer, statement->write),
         value);
}

/* A position past the edge repeats the last one, so it reads nothing that the source does not. */
static const char *position_text(struct writer *w, enum thread_axis along, const char *offset)
{
    struct axis axis = w->printer.kernel->axis[along];
    return arena_format(w->arena, "const long %s = MIN(%s0 + %s, %s);", name_of(w, axis.counter),
                        axis_letter[along], offset, text_of(w, poly_offset(axis.range.upper, -1)));
}

static void open_loop(struct writer *w, struct axis axis)
{
    const char *counter = name_of(w, axis.counter), *lower = text_of(w, axis.range.lower);
    line(w, "for (long %s = %s; %s < %s; %s++) {", counter, lower, counter,
         text_of(w, axis.range.upper), counter);
}

static struct axis axis_of(const struct loop *loop)
{
    return (struct axis){loop->counter, bounds_range((struct bounds){loop->lower, loop->upper})};
}

static void write_fill(struct writer *w, const struct staging *staging)
{
    const struct gpu_kernel *kernel = w->printer.kernel;
    struct lds_tile tile = lds_tile_of(w->gpu, kernel, staging);
    const char *row = arena_format(w->arena, "slot / %d", tile.row_elements);
    const char *column = arena_format(w->arena, "slot %% %d", tile.row_elements);
    line(w, "#pragma unroll 1");
    line(w, "for (unsigned slot = thread; slot < %d; slot += %d) {", tile.rows * tile.row_elements,
         kernel->threads[ALONG_X] * kernel->threads[ALONG_Y]);
    line(w, "%s",
         position_text(w, staging->axis, staging->has_row_for_each_position ? row : column));
    line(w, "const long %s = MIN(first + %s, end - 1);", name_of(w, staging->loop->counter),
         staging->has_row_for_each_position ? column : row);
    line(w, "%s[%s][%s] = %s;", gpu_variable(&w->printer, staging, NULL, ROLE_LOCAL, 0)->name, row,
         column, gpu_memory_text(&w->printer, staging->read->address, staging->read->tensor->type));
    line(w, "}");
}

static void write_block(struct writer *w, struct statements statements, int depth,
                        bool is_in_point);

static void write_loop(struct writer *w, struct statements body, int depth, bool is_in_point)
{
    const struct loop *loop = body.at[0]->loop[depth];
    struct axis axis = axis_of(loop);
    bool is_staged = false;
    FOR_EACH (staging, w->printer.kernel->stagings)
        is_staged |= staging->loop == loop;
    if (!is_staged) {
        open_loop(w, axis);
        write_block(w, body, depth + 1, is_in_point);
        line(w, "}");
        return;
    }
    const char *lower = text_of(w, axis.range.lower);
    line(w, "for (long first = %s, end = %s; first < end; first += %d) {", lower,
         text_of(w, axis.range.upper), STAGED_STEPS);
    line(w, "BARRIER;");
    FOR_EACH (staging, w->printer.kernel->stagings)
        if (staging->loop == loop)
            write_fill(w, staging);
    line(w, "BARRIER;");
    line(w, "#pragma unroll 2");
    line(w, "for (int step = 0; step < (int)MIN(end - first, %d); step++) {", STAGED_STEPS);
    line(w, "const long %s = first + step;", name_of(w, loop->counter));
    write_block(w, body, depth + 1, is_in_point);
    line(w, "}");
    line(w, "}");
}

static void write_points(struct writer *w, struct statements statements, int depth)
{
    const struct gpu_kernel *kernel = w->printer.kernel;
    bool is_tiled = kernel->each[ALONG_X] * kernel->each[ALONG_Y] > 1;
    if (is_tiled)
        line(w, "EACH(ty, %d) EACH(tx, %d) {", kernel->each[ALONG_Y], kernel->each[ALONG_X]);
    else
        line(w, "{");
    struct variable *counter[THREAD_AXES] = {NULL};
    int declared_at[THREAD_AXES] = {0};
    for (int a = ALONG_Y; a >= ALONG_X; a--) {
        if (!kernel->axis[a].counter)
            continue;
        const char *letter = axis_letter[a];
        line(w, "const unsigned %s_at = thread_%s%s;", letter, letter,
             is_tiled ? arena_format(w->arena, " + %d*t%s", kernel->threads[a], letter) : "");
        line(w, "%s", position_text(w, a, arena_format(w->arena, "%s_at", letter)));
        declared_at[a] = w->lines.count - 1;
        counter[a] = gpu_symbol(&w->printer, kernel->axis[a].counter);
        counter[a]->is_used = false;
    }
    write_block(w, statements, depth, true);
    for (int a = 0; a < THREAD_AXES; a++)
        if (counter[a] && !counter[a]->is_used)
            w->lines.at[declared_at[a]] = "";
    line(w, "}");
}

/* The loops that a workgroup takes in step go outside a thread's points, which then share what
   they load. */
static void write_block(struct writer *w, struct statements statements, int depth, bool is_in_point)
{
    const struct gpu_kernel *kernel = w->printer.kernel;
    for (int first = 0, end; first < statements.count; first = end) {
        const struct statement *const *at = statements.at;
        for (end = first; !is_in_point && end < statements.count; end++)
            if (at[end]->depth > depth && is_taken_in_step(kernel, at[end]->loop[depth]))
                break;
        if (end > first) {
            write_points(w, (struct statements){statements.at + first, end - first, 0}, depth);
        } else if (at[first]->depth == depth) {
            write_statement(w, at[end++]);
        } else {
            end = loop_end(statements, first, depth);
            write_loop(w, (struct statements){statements.at + first, end - first, 0}, depth,
                       is_in_point);
        }
    }
}

static const char *at_least(struct writer *w, const struct poly *poly, int least)
{
    int64_t value;
    return poly_is_constant(poly, &value) && value >= least
               ? text_of(w, poly)
               : arena_format(w->arena, "MAX(%s, %d)", text_of(w, poly), least);
}

/* The workgroups along an axis, each `width` positions wide. */
static const struct poly *groups_along(struct axis axis, int width)
{
    struct arena *arena = axis.range.upper->arena;
    const struct poly *extent = poly_sub(axis.range.upper, axis.range.lower);
    return poly_quotient(poly_offset(extent, width - 1), poly_constant(arena, width));
}

static int width_of(const struct gpu_kernel *kernel, struct axis axis)
{
    for (int a = 0; a < THREAD_AXES; a++)
        if (axis.counter == kernel->axis[a].counter)
            return kernel->threads[a] * kernel->each[a];
    return 1;
}

static const char *group_count(struct writer *w, const struct gpu_kernel *kernel)
{
    struct axes axes = kernel_axes(w->arena, kernel);
    struct strings factors = {0};
    FOR_EACH (axis, axes)
        PUSH(w->arena, factors, at_least(w, groups_along(*axis, width_of(kernel, *axis)), 0));
    return factors.count ? strings_join(w->arena, factors, " * ") : "1";
}

/* X changes fastest from one workgroup to the next. */
static void write_coordinates(struct writer *w, const struct gpu_kernel *kernel)
{
    struct axes axes = kernel_axes(w->arena, kernel);
    if (axes.count)
        line(w, "unsigned rest = group;");
    for (int i = axes.count - 1; i >= 0; i--) {
        struct axis axis = axes.at[i];
        int width = width_of(kernel, axis), along = axes.count - 1 - i;
        const char *count =
            arena_format(w->arena, "(unsigned)(%s)", text_of(w, groups_along(axis, width)));
        const char *start = poly_is(axis.range.lower, 0)
                                ? ""
                                : arena_format(w->arena, "%s + ", text_of(w, axis.range.lower));
        line(w, "const long %s = %s%s(long)(rest%s%s);",
             i < kernel->outer.count ? name_of(w, axis.counter)
                                     : arena_format(w->arena, "%s0", axis_letter[along]),
             start, width > 1 ? arena_format(w->arena, "%d*", width) : "", i ? " % " : "",
             i ? count : "");
        if (i)
            line(w, "rest /= %s;", count);
    }
    for (int a = 0; a < THREAD_AXES && is_untiled(kernel) && kernel->axis[a].counter; a++) {
        const char *counter = name_of(w, kernel->axis[a].counter);
        line(w, "const long %s = %s0 + thread_%s;", counter, axis_letter[a], axis_letter[a]);
        line(w, "if (%s >= %s)", counter, text_of(w, kernel->axis[a].range.upper));
        line(w, "    continue;");
    }
}

static void write_body(struct writer *w, const struct gpu_kernel *kernel)
{
    int threads = kernel->threads[ALONG_X] * kernel->threads[ALONG_Y];
    line(w, "{");
    FOR_EACH (staging, kernel->stagings) {
        struct lds_tile tile = lds_tile_of(w->gpu, kernel, staging);
        const char *name = arena_format(w->arena, "%s_tile", tile.tensor ? tile.tensor : "operand");
        line(w, "LDS %s %s[%d][%d%s];", gpu_type_name(staging->read->tensor->type),
             gpu_variable(&w->printer, staging, name, ROLE_LOCAL, 0)->name, tile.rows,
             tile.row_elements, tile.padding ? arena_format(w->arena, " + %d", tile.padding) : "");
    }
    if (kernel->axis[ALONG_Y].counter)
        line(w, "const unsigned thread = THREAD, thread_x = thread %% %d, thread_y = thread / %d;",
             kernel->threads[ALONG_X], kernel->threads[ALONG_X]);
    else if (kernel->axis[ALONG_X].counter)
        line(w, "const unsigned thread = THREAD, thread_x = thread;");
    line(w, "const long groups = %s;", group_count(w, kernel));
    line(w, "for (long group = GROUP; group < groups; group += GROUPS(%d)) {", threads);
    write_coordinates(w, kernel);
    const char *shape = kernel->each[ALONG_X] * kernel->each[ALONG_Y] == 1
                            ? " = 0"
                            : arena_format(w->arena, "[%d][%d] = {{0}}", kernel->each[ALONG_Y],
                                           kernel->each[ALONG_X]);
    FOR_EACH (tensor, kernel->registers)
        line(w, "%s %s%s;", gpu_type_name((*tensor)->type),
             gpu_variable(&w->printer, *tensor, (*tensor)->name, ROLE_LOCAL, (*tensor)->type)->name,
             shape);
    write_block(w, kernel->statements, 0, is_untiled(kernel));
    line(w, "}");
    line(w, "}");
}

static int compare_variables(const void *left, const void *right)
{
    const struct variable *const *a = left, *const *b = right;
    return (*a)->role != (*b)->role ? (int)(*a)->role - (int)(*b)->role
                                    : strcmp((*a)->name, (*b)->name);
}

static const char *declaration_of(struct writer *w, const struct variable *variable)
{
    bool is_array = variable->role == ROLE_BUFFER || variable->role == ROLE_TEMPORARY;
    return arena_format(w->arena, is_array ? "BUFFER(%s) %s" : "%s %s",
                        gpu_type_name(variable->type), variable->name);
}

/* Returns the arguments of its launch. */
static const char *write_kernel(struct writer *w, const struct gpu_kernel *kernel)
{
    struct variables *variables = &w->printer.variables;
    w->printer.kernel = kernel;
    FOR_EACH (variable, *variables)
        (*variable)->is_used = false;
    line(w, "%s", "");
    line(w, "%s", "");
    int heading = w->lines.count - 1;
    write_body(w, kernel);
    qsort(variables->at, (size_t)variables->count, sizeof *variables->at, compare_variables);
    struct strings parameters = {0}, arguments = {0};
    FOR_EACH (variable, *variables) {
        bool is_passed = (*variable)->role != ROLE_LOCAL;
        FOR_EACH (loop, kernel->host_loops)
            is_passed |= (*loop)->counter == (*variable)->subject;
        if (is_passed && (*variable)->is_used) {
            PUSH(w->arena, parameters, declaration_of(w, *variable));
            PUSH(w->arena, arguments, (*variable)->name);
        }
    }
    w->lines.at[heading] = arena_format(w->arena, "KERNEL(%d) void %s(%s)\n",
                                        kernel->threads[ALONG_X] * kernel->threads[ALONG_Y],
                                        kernel->name, strings_join(w->arena, parameters, ", "));
    return strings_join(w->arena, arguments, ", ");
}

static void write_launches(struct writer *w, const struct gpu_plan *plan,
                           const char *const *arguments)
{
    struct host_loops open = {0};
    for (int k = 0; k <= plan->kernels.count; k++) {
        const struct gpu_kernel *kernel = k < plan->kernels.count ? &plan->kernels.at[k] : NULL;
        int shared = 0;
        while (kernel && shared < open.count && shared < kernel->host_loops.count &&
               kernel->host_loops.at[shared] == open.at[shared])
            shared++;
        for (; open.count > shared; open.count--)
            line(w, "}");
        if (!kernel)
            return;
        for (open = kernel->host_loops; shared < open.count; shared++)
            open_loop(w, *open.at[shared]);
        line(w, "LAUNCH(%s, %s, %d, %s);", kernel->name,
             plan->teams ? arena_format(w->arena, "%d", plan->teams) : group_count(w, kernel),
             kernel->threads[ALONG_X] * kernel->threads[ALONG_Y], arguments[k]);
    }
}

static void write_launcher(struct writer *w, const struct gpu_plan *plan,
                           const char *const *arguments)
{
    line(w, "%s", "");
    int heading = w->lines.count - 1;
    line(w, "{");
    FOR_EACH (required, plan->required)
        line(w, "/* It needs %s >= 0. */", text_of(w, *required));
    FOR_EACH (buffer, plan->buffers)
        line(w, "ALLOCATE(%s, %s, %s);", gpu_type_name(buffer->tensor->type),
             name_of(w, buffer->base), at_least(w, buffer->elements, 1));
    write_launches(w, plan, arguments);
    FOR_EACH (buffer, plan->buffers)
        line(w, "RELEASE(%s);", name_of(w, buffer->base));
    line(w, "}");
    struct variables variables = w->printer.variables;
    qsort(variables.at, (size_t)variables.count, sizeof *variables.at, compare_variables);
    struct strings parameters = {0};
    FOR_EACH (variable, variables)
        if ((*variable)->role <= ROLE_BUFFER)
            PUSH(w->arena, parameters, declaration_of(w, *variable));
    w->lines.at[heading] = arena_format(w->arena, "void %s(%s)\n", plan->name,
                                        strings_join(w->arena, parameters, ", "));
}

/* OpenCL overloads one name for both precisions.  Without a device library only the compiler's own
   functions will do. */
static const char *opencl_functions(struct arena *arena, struct strings functions)
{
    static const char native[] =
        " sqrt sqrtf fabs fabsf copysign copysignf fma fmaf fmin fminf fmax fmaxf floor floorf"
        " ceil ceilf trunc truncf rint rintf expf exp2f logf log2f log10f ";
    struct strings own = {0}, standard = {0};
    FOR_EACH (function, functions) {
        int length = (int)strlen(*function);
        bool is_single = (*function)[length - 1] == 'f' && strcmp(*function, "erf") != 0;
        const char *renamed =
            is_single ? arena_format(arena, "#define %s %.*s\n", *function, length - 1, *function)
                      : "";
        PUSH(arena, standard, renamed);
        PUSH(arena, own,
             strstr(native, arena_format(arena, " %s ", *function))
                 ? arena_format(arena, "#define %s __builtin_%s\n", *function, *function)
                 : renamed);
    }
    return functions.count
               ? arena_format(arena, "#if defined __AMDGCN__\n%s#elif defined KERNEL\n%s#endif\n",
                              strings_join(arena, own, ""), strings_join(arena, standard, ""))
               : "";
}

static void write_plan(struct writer *w, const struct gpu_plan *plan)
{
    line(w, "#ifndef FLOOR_DIV");
    line(w, "#undef MIN");
    line(w, "#undef MAX");
    line(w, "#define MIN(a, b) ((a) < (b) ? (a) : (b))");
    line(w, "#define MAX(a, b) ((a) > (b) ? (a) : (b))");
    line(w, "#define FLOOR_DIV(a, b) ((a) / (b) - ((a) %% (b) < 0))");
    line(w, "#define EACH(t, count) _Pragma(\"unroll\") for (unsigned t = 0; t < count; t++)");
    line(w, "#endif\n\n#ifdef KERNEL");
    FOR_EACH (buffer, plan->buffers)
        gpu_variable(&w->printer, buffer->base, buffer->base->name, ROLE_TEMPORARY,
                     buffer->tensor->type);
    const char **arguments = NEW_ARRAY(w->arena, const char *, plan->kernels.count);
    for (int k = 0; k < plan->kernels.count; k++)
        arguments[k] = write_kernel(w, &plan->kernels.at[k]);
    line(w, "\n#endif\n\n#ifdef LAUNCH\n");
    write_launcher(w, plan, arguments);
    line(w, "\n#endif");
}

const char *gpu_write_kernels(struct arena *arena, const struct region *region,
                              const struct device *device, const struct offload *offload,
                              const char *stem)
{
    const struct gpu_plan *plan = plan_for_gpu(arena, region, offload);
    if (plan->refusal)
        return NULL;
    struct writer w = {.printer.arena = arena, .arena = arena, .gpu = device->gpu};
    write_plan(&w, plan);
    const char *heading = arena_format(
        arena,
        "/* Written by tensoropt for the loops at line %d, with the LDS padded for %d banks.\n"
        "   It has not been run on an AMD GPU.  It assumes that every loop runs, and that what it\n"
        "   writes overlaps nothing else.  Any number of workgroups gives the same result. */\n",
        plan->region->place.line, device->gpu->lds_banks);
    const char *body = strings_join(arena, w.lines, "");
    mkdir(dirname(arena_format(arena, "%s", stem)), 0777); /* if it fails, so will the write */
    const char *error = file_replace(arena, arena_format(arena, "%s.hip", stem),
                                     arena_format(arena, "%s%s\n%s", heading, hip_prelude, body));
    return error ? error
                 : file_replace(arena, arena_format(arena, "%s.cl", stem),
                                arena_format(arena, "%s%s%s\n%s", heading, opencl_prelude,
                                             opencl_functions(arena, w.printer.functions), body));
}
