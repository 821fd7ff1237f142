#include "passes/estimate/gpu_text.h"

#include "passes/analyse/privatise.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The keywords of C++ and OpenCL that C and Fortran lack or allow, and the printer's own names. */
static const char reserved[] =
    " auto bool break case catch char class const constant continue default delete do double else"
    " enum explicit export extern false float for friend generic global goto half if inline int"
    " kernel local long namespace new not operator or and xor pipe private protected public "
    "register"
    " restrict return short signed sizeof static struct switch template this throw true try typedef"
    " typename uchar uint ulong union unsigned ushort using virtual void volatile while barrier"
    " thread thread_x thread_y group rest x0 y0 x_at y_at first end step slot tx ty groups"
    " sqrt exp log pow fabs fma erf tanh"
    " BARRIER BUFFER EACH FLOOR_DIV GLOBAL GROUP GROUPS KERNEL LAUNCH LDS MAX MIN THREAD ";

static bool is_taken(const struct gpu_printer *printer, const char *name)
{
    FOR_EACH (variable, printer->variables)
        if (!strcmp((*variable)->name, name))
            return true;
    return strstr(reserved, arena_format(printer->arena, " %s ", name));
}

/* "a->rows" becomes "a_rows". */
static const char *fresh_name(struct gpu_printer *printer, const char *wanted)
{
    char *base = arena_format(printer->arena, "%.40s", wanted ? wanted : ""), *end = base;
    for (const char *c = base; *c; c++)
        if (isalpha((unsigned char)*c) || (end > base && isdigit((unsigned char)*c)))
            *end++ = *c;
        else if (end > base && end[-1] != '_')
            *end++ = '_';
    end[-(end > base && end[-1] == '_')] = '\0';
    const char *name = *base ? base : "v";
    for (int copy = 2; is_taken(printer, name); copy++)
        name = arena_format(printer->arena, "%s_%d", *base ? base : "v", copy);
    return name;
}

static struct variable *find_variable(struct gpu_printer *printer, struct variable wanted)
{
    FOR_EACH (variable, printer->variables)
        if ((*variable)->subject == wanted.subject && (*variable)->argument == wanted.argument) {
            (*variable)->is_used = true;
            return *variable;
        }
    wanted.name = fresh_name(printer, wanted.origin);
    wanted.is_used = true;
    PUSH(printer->arena, printer->variables, CLONE(printer->arena, struct variable, &wanted));
    return printer->variables.at[printer->variables.count - 1];
}

struct variable *gpu_variable(struct gpu_printer *printer, const void *subject, const char *name,
                              enum role role, enum scalar type)
{
    return find_variable(
        printer, (struct variable){.subject = subject, .origin = name, .role = role, .type = type});
}

struct variable *gpu_symbol(struct gpu_printer *printer, const struct symbol *symbol)
{
    return gpu_variable(printer, symbol, symbol->name,
                        symbol->kind == SYMBOL_COUNTER ? ROLE_LOCAL : ROLE_VALUE, SCALAR_I64);
}

const char *gpu_type_name(enum scalar type)
{
    static const char *const names[] = {"unsigned char",  "signed char", "unsigned char", "short",
                                        "unsigned short", "int",         "unsigned",      "long",
                                        "unsigned long",  "float",       "double"};
    return names[type];
}

static const char *call_text(struct gpu_printer *printer, const char *function,
                             const struct poly *a, const struct poly *b)
{
    const char *left = gpu_poly_text(printer, a);
    return arena_format(printer->arena, "%s(%s, %s)", function, left, gpu_poly_text(printer, b));
}

static const char *symbol_source(struct gpu_printer *printer, const struct symbol *symbol)
{
    struct arena *arena = printer->arena;
    if (symbol->right)
        return call_text(printer,
                         symbol->kind == SYMBOL_QUOTIENT ? "FLOOR_DIV"
                         : symbol->kind == SYMBOL_MIN    ? "MIN"
                                                         : "MAX",
                         symbol->left, symbol->right);
    if (symbol->kind == SYMBOL_LOADED && symbol_varies(symbol))
        return gpu_memory_text(printer, symbol->left, symbol->type);
    if (symbol->expr)
        return arena_format(arena, "(long)%s", gpu_expr_text(printer, symbol->expr));
    if (!symbol->is_address)
        return gpu_symbol(printer, symbol)->name;
    return arena_format(arena, "(long)%s",
                        gpu_variable(printer, symbol, symbol->name, ROLE_BUFFER, SCALAR_U8)->name);
}

static const char *name_symbol(const struct symbol *symbol, void *printer)
{
    return symbol_source(printer, symbol);
}

const char *gpu_poly_text(struct gpu_printer *printer, const struct poly *poly)
{
    return poly_text_with(poly, name_symbol, printer);
}

/* As base[index] if the address has one base, of this type; otherwise through a cast. */
const char *gpu_memory_text(struct gpu_printer *printer, const struct poly *address,
                            enum scalar type)
{
    struct arena *arena = printer->arena;
    const struct poly *index = poly_constant(arena, 0);
    struct symbol *base = NULL;
    bool is_plain = true;
    FOR_EACH (term, *address) {
        struct term elements = *term;
        elements.coefficient /= scalar_bytes(type);
        if (!base && term->degree == 1 && term->coefficient == 1 && term->factor[0]->is_address)
            base = term->factor[0];
        else if (term->coefficient % scalar_bytes(type))
            is_plain = false;
        else
            index = poly_add(index, poly_term(arena, &elements));
    }
    const char *cast = arena_format(arena, "(GLOBAL %s *)", gpu_type_name(type));
    if (!base || !is_plain)
        return arena_format(arena, "(*%s(%s))", cast, gpu_poly_text(printer, address));
    const struct variable *buffer =
        symbol_varies(base) || base->expr
            ? NULL
            : gpu_variable(printer, base, base->name, ROLE_BUFFER, type);
    const char *array = buffer && buffer->type == type
                            ? buffer->name
                            : arena_format(arena, "(%s%s)", cast, symbol_source(printer, base));
    return arena_format(arena, "%s[%s]", array, gpu_poly_text(printer, index));
}

const char *gpu_access_text(struct gpu_printer *printer, const struct access *access)
{
    const struct gpu_kernel *kernel = printer->kernel;
    const struct tensor *tensor = access->tensor;
    if (tensors_hold(kernel->registers, tensor))
        return arena_format(
            printer->arena, "%s%s",
            gpu_variable(printer, tensor, tensor->name, ROLE_LOCAL, tensor->type)->name,
            kernel->each[ALONG_X] * kernel->each[ALONG_Y] > 1 ? "[ty][tx]" : "");
    const struct staging *staging = find_staging(kernel, printer->statement, access);
    if (!staging)
        return gpu_memory_text(printer, access->address, tensor->type);
    const char *position = staging->axis == ALONG_X ? "x_at" : "y_at";
    return arena_format(printer->arena, "%s[%s][%s]",
                        gpu_variable(printer, staging, NULL, ROLE_LOCAL, tensor->type)->name,
                        staging->has_row_for_each_position ? position : "step",
                        staging->has_row_for_each_position ? "step" : position);
}

static const char *constant_text(struct arena *arena, const struct expr *expr)
{
    double real = expr->constant.real;
    if (!scalar_is_float(expr->type))
        return arena_format(arena,
                            expr->constant.integer == INT64_MIN ? "(%s)0x%" PRIx64
                            : expr->type == SCALAR_I32          ? "%.0s%" PRId64
                                                                : "(%s)%" PRId64,
                            gpu_type_name(expr->type), expr->constant.integer);
    bool is_single = expr->type == SCALAR_F32;
    if (!isfinite(real))
        return arena_format(arena, "%s__builtin_%s%s(%s)", real < 0 ? "-" : "",
                            isnan(real) ? "nan" : "inf", is_single ? "f" : "",
                            isnan(real) ? "\"\"" : "");
    const char *digits;
    for (int precision = is_single ? 6 : 15;; precision++) {
        digits = arena_format(arena, "%.*g", precision, real);
        if (precision == 17 || (is_single ? strtof(digits, NULL) : strtod(digits, NULL)) == real)
            break;
    }
    return arena_format(arena, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0",
                        is_single ? "f" : "");
}

static const char *library_call(struct gpu_printer *printer, const char *name,
                                struct strings operands)
{
    const char *prefix = "__builtin_";
    name += strncmp(name, prefix, strlen(prefix)) ? 0 : strlen(prefix);
    if (!strings_hold(printer->functions, name))
        PUSH(printer->arena, printer->functions, name);
    return arena_format(printer->arena, "%s(%s)", name,
                        strings_join(printer->arena, operands, ", "));
}

static const char *operation_text(struct gpu_printer *printer, const struct expr *expr,
                                  struct strings operands)
{
    static const char *const patterns[] = {[OP_MIN] = "MIN(%s, %s)",
                                           [OP_MAX] = "MAX(%s, %s)",
                                           [OP_UNORDERED] = "__builtin_isunordered(%s, %s)",
                                           [OP_UNLT] = "!(%s >= %s)",
                                           [OP_UNLE] = "!(%s > %s)",
                                           [OP_UNGT] = "!(%s <= %s)",
                                           [OP_UNGE] = "!(%s < %s)",
                                           [OP_NEG] = "(- %s)",
                                           [OP_ABS] = "MAX(%1$s, - %1$s)",
                                           [OP_NOT] = "~%s",
                                           [OP_CONVERT] = "%s",
                                           [OP_SELECT] = "(%s ? %s : %s)"};
    struct arena *arena = printer->arena;
    const char *type = gpu_type_name(expr->type), *const *at = operands.at;
    enum op op = expr->op;
    if (op == OP_SQRT || op == OP_COPYSIGN || op == OP_FMA ||
        (op == OP_ABS && scalar_is_float(expr->type)))
        return library_call(printer,
                            arena_format(arena, "%s%s", op == OP_ABS ? "fabs" : op_name(op),
                                         expr->type == SCALAR_F32 ? "f" : ""),
                            operands);
    if (op == OP_BITCAST)
        return arena_format(arena, "__builtin_bit_cast(%s, %s)", type, at[0]);
    if (op == OP_NOT && expr->type == SCALAR_BOOL)
        return arena_format(arena, "!%s", at[0]);
    const char *text = (int)op < COUNT_OF(patterns) && patterns[op]
                           ? arena_format(arena, patterns[op], at[0], at[1], at[2])
                           : arena_format(arena, "(%s %s %s)", at[0], op_name(op), at[1]);
    bool is_promoted = expr->type != SCALAR_BOOL && scalar_bytes(expr->type) < 4;
    return op == OP_CONVERT || is_promoted ? arena_format(arena, "(%s)%s", type, text) : text;
}

const char *gpu_expr_text(struct gpu_printer *printer, const struct expr *expr)
{
    const char *texts[MAX_OPERANDS] = {"", "", "", ""};
    struct strings operands = {texts, expr->arity, MAX_OPERANDS};
    for (int i = 0; i < expr->arity; i++)
        texts[i] = gpu_expr_text(printer, expr->operand[i]);
    switch (expr->kind) {
    case EXPR_CONSTANT: return constant_text(printer->arena, expr);
    case EXPR_ARGUMENT:
        return find_variable(printer, (struct variable){.argument = expr->argument,
                                                        .origin = expr->name,
                                                        .type = expr->type})
            ->name;
    case EXPR_INDEX:
        return arena_format(printer->arena, "(%s)(%s)", gpu_type_name(expr->type),
                            gpu_poly_text(printer, expr->index));
    case EXPR_READ: return gpu_access_text(printer, expr->access);
    case EXPR_CALL: return library_call(printer, expr->callee->name, operands);
    default: return operation_text(printer, expr, operands);
    }
}
