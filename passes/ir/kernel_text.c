/* A kernel as C with vector types such as f32x8, in which a step without an operator is a call. */
#include "passes/ir/kernel.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct printer {
    FILE *out;
    bool has_names;
    bool *is_declared;
};

static const char *const step_names[] = {
    [STEP_BROADCAST] = "broadcast", [STEP_BUILD] = "build",       [STEP_EXTRACT] = "extract",
    [STEP_SHUFFLE] = "shuffle",     [STEP_ANY] = "any",           [STEP_LOAD] = "load",
    [STEP_STORE] = "store",         [STEP_PREFETCH] = "prefetch", [STEP_STACK] = "stack",
    [STEP_STATIC] = "shared",       [STEP_EXCHANGE] = "exchange", [STEP_RELEASE] = "release",
    [STEP_SYSCALL] = "syscall",     [STEP_LOCAL] = "local",       [STEP_TEXT] = "text",
    [STEP_KERNEL] = "kernel",       [STEP_INVOKE] = "invoke",     [STEP_INCREASE] = "increase",
    [STEP_FENCE] = "fence",
};

static void print_type(const struct printer *p, const struct kernel_value *x)
{
    fputs(scalar_name(x->type), p->out);
    if (x->lanes > 1)
        fprintf(p->out, "x%d", x->lanes);
}

static void print_constant(const struct printer *p, const struct kernel_value *x)
{
    if (!p->has_names) {
        fprintf(p->out, "%d:%d:%" PRIx64, x->type, x->lanes, (uint64_t)x->constant.integer);
    } else if (scalar_is_float(x->type)) {
        fprintf(p->out, "%.*g", x->type == SCALAR_F32 ? 9 : 17, x->constant.real);
    } else {
        fprintf(p->out, "%" PRId64, x->constant.integer);
    }
}

static void print_value(const struct printer *p, const struct kernel_value *x)
{
    if (x->is_constant) {
        print_constant(p, x);
        return;
    }
    for (const char *c = p->has_names && x->name ? x->name : "v"; *c; c++)
        fputc(isalnum((unsigned char)*c) ? *c : '_', p->out);
    fprintf(p->out, "_%d", x->id);
}

static void print_declared(const struct printer *p, const struct kernel_value *x)
{
    if (!p->is_declared[x->id]) {
        print_type(p, x);
        fputc(' ', p->out);
    }
    p->is_declared[x->id] = true;
    print_value(p, x);
}

static void print_call(const struct printer *p, const char *name,
                       const struct kernel_instruction *at)
{
    fprintf(p->out, "%s%s(", name,
            at->unchanging ? "_unchanging"
            : at->uncached ? "_uncached"
                           : "");
    const char *separator = "";
    FOR_EACH (operand, at->operands) {
        fputs(separator, p->out);
        print_value(p, *operand);
        if (operand == at->operands.at && at->immediate)
            fprintf(p->out, at->step == STEP_EXTRACT ? ", %" PRId64 : " + %" PRId64, at->immediate);
        separator = ", ";
    }
    if (!at->operands.count)
        fprintf(p->out, "%" PRId64, at->immediate);
    for (int lane = 0; at->selector && lane < at->result->lanes; lane++)
        fprintf(p->out, ", %d", at->selector[lane]);
    if (at->name)
        fprintf(p->out, ", \"%s\"", at->name);
    fputc(')', p->out);
}

static void print_operation(const struct printer *p, const struct kernel_instruction *at)
{
    const char *name = op_name(at->op);
    if (isalpha((unsigned char)*name) || at->operands.count > 2) {
        print_call(p, at->op == OP_SELECT ? "select" : name, at);
        return;
    }
    if (at->operands.count == 2)
        print_value(p, at->operands.at[0]);
    fprintf(p->out, at->operands.count == 2 ? " %s " : "%s", name);
    print_value(p, at->operands.at[at->operands.count - 1]);
}

static void print_simple(const struct printer *p, const struct kernel_instruction *at)
{
    if (at->result) {
        print_declared(p, at->result);
        fputs(" = ", p->out);
    }
    if (at->step == STEP_OP) {
        print_operation(p, at);
    } else if (at->step == STEP_CALL) {
        if (!p->has_names)
            fprintf(p->out, "%u:%d:", at->callee->uid, at->callee->errno_values);
        print_call(p, at->callee->name, at);
    } else if (at->step == STEP_COPY || at->step == STEP_RETURN) {
        fputs(at->step == STEP_RETURN ? "return " : "", p->out);
        print_value(p, at->operands.at[0]);
    } else {
        print_call(p, step_names[at->step], at);
    }
    fputs(";\n", p->out);
}

static void print_block(const struct printer *p, struct kernel_block block, int indent);

static void print_instruction(const struct printer *p, const struct kernel_instruction *at,
                              int indent)
{
    fprintf(p->out, "%*s", indent, "");
    if (at->step == STEP_IF || at->step == STEP_BREAK) {
        fputs("if (", p->out);
        print_value(p, at->operands.at[0]);
        fputs(at->step == STEP_IF ? ") {\n" : ") break;\n", p->out);
    } else if (at->step == STEP_LOOP) {
        fputs("for (;;) {\n", p->out);
    } else {
        print_simple(p, at);
    }
    if (at->step != STEP_IF && at->step != STEP_LOOP)
        return;
    print_block(p, at->body, indent + 4);
    if (at->otherwise.count) {
        fprintf(p->out, "%*s} else {\n", indent, "");
        print_block(p, at->otherwise, indent + 4);
    }
    fprintf(p->out, "%*s}\n", indent, "");
}

static void print_block(const struct printer *p, struct kernel_block block, int indent)
{
    FOR_EACH (at, block)
        print_instruction(p, *at, p->has_names ? indent : 0);
}

static char *print_kernel(struct arena *arena, const struct kernel *kernel, bool has_names)
{
    char *text;
    size_t bytes;
    struct printer p = {open_memstream(&text, &bytes), has_names,
                        NEW_ARRAY(arena, bool, kernel->value_count)};
    fputs("bool kernel(", p.out);
    FOR_EACH (argument, kernel->arguments) {
        fputs(argument == kernel->arguments.at ? "" : ", ", p.out);
        print_declared(&p, *argument);
    }
    fputs(")\n{\n", p.out);
    print_block(&p, kernel->body, 4);
    fputs("}\n", p.out);
    FOR_EACH (used, kernel->uses)
        fputs(print_kernel(arena, *used, has_names), p.out);
    fclose(p.out);
    char *kept = arena_copy(arena, text, bytes + 1);
    free(text);
    return kept;
}

char *kernel_text(struct arena *arena, const struct kernel *kernel)
{
    return print_kernel(arena, kernel, true);
}

char *kernel_identity(struct arena *arena, const struct kernel *kernel)
{
    return print_kernel(arena, kernel, false);
}
