/* Each case is a loop that driver.c replaces with one step, and the same loop left alone. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int8_t i8;
typedef uint8_t u8;
typedef int16_t i16;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;
typedef float f32;
typedef double f64;

enum { COUNT = 128 };
enum data { ANY, SMALL, POSITIVE, COUNTS };

typedef void loop(long *done, void *r, const void *a, const void *b, const void *c);

static int failures, cases;

static void fill(void *array, const char *type, enum data data)
{
    static const double special[] = {0.0, -0.0, INFINITY, NAN, 1, 1, -1, 2};
    int bytes = atoi(type + 1) / 8;
    for (int i = 0; i < COUNT; i++) {
        i64 bits = data == COUNTS     ? 1 + rand() % (8 * bytes - 1)
                   : data == POSITIVE ? rand() % 120
                   : data == SMALL    ? rand() % 240 - 120
                   : rand() % 2       ? rand() % 3
                                      : (i64)((u64)rand() << 43 ^ (u64)rand() << 21 ^ (u64)rand());
        f64 real = data == ANY && rand() % 2 ? special[rand() % 8] : (f64)bits + 0.3;
        f32 single = (f32)real;
        const void *from = *type != 'f' ? (void *)&bits : bytes == 4 ? (void *)&single : &real;
        memcpy((char *)array + i * bytes, from, bytes);
    }
}

static void compare(const char *name, const char *result, const char *operand, enum data data,
                    loop *written, loop *plain)
{
    cases++;
    for (int round = 0; round < 20; round++) {
        i64 a[COUNT], b[COUNT], c[COUNT], got[COUNT], expected[COUNT];
        fill(a, operand, data == COUNTS ? ANY : data);
        fill(b, operand, data);
        fill(c, operand, data);
        fill(got, result, SMALL);
        memcpy(expected, got, sizeof got);
        long done = 0, unused;
        written(&done, got, a, b, c);
        plain(&unused, expected, a, b, c);
        if (!done || memcmp(got, expected, done * atoi(result + 1) / 8) != 0) {
            printf("wrong: %s %s %s\n", name, result, operand);
            failures++;
            return;
        }
    }
}

#define LOOP(name, R, T, formula)                                                                  \
    static void name(long *done, void *r, const void *a, const void *b, const void *c)             \
    {                                                                                              \
        for (volatile int i = 0; i < COUNT; i++) {                                                 \
            T x = ((const volatile T *)a)[i], y = ((const volatile T *)b)[i];                      \
            T z = ((const volatile T *)c)[i];                                                      \
            R old = ((volatile R *)r)[i];                                                          \
            (void)y, (void)z, (void)old;                                                           \
            ((R *)r)[i] = (R)(formula);                                                            \
            *done = 0;                                                                             \
        }                                                                                          \
    }

#define NUMBERED_CASE(n, step, R, T, data, formula)                                                \
    __attribute__((noipa, tensoropt("arch = " step " " #R " " #T)))                                \
    LOOP(written_##n, R, T, formula) LOOP(plain_##n, R, T, formula)                                \
        __attribute__((constructor)) static void run_##n(void)                                     \
    {                                                                                              \
        compare(step, #R, #T, data, written_##n, plain_##n);                                       \
    }
#define EXPANDED_CASE(...) NUMBERED_CASE(__VA_ARGS__)
#define CASE(...) EXPANDED_CASE(__COUNTER__, __VA_ARGS__)

/* clang-format off */
#define FOR_ANY_TYPE(T, convertible)                                                               \
    CASE("convert", i8, T, convertible, x) CASE("convert", u16, T, convertible, x)                 \
    CASE("convert", i32, T, convertible, x) CASE("convert", u32, T, convertible, x)                \
    CASE("convert", i64, T, convertible, x) CASE("convert", u64, T, convertible, x)                \
    CASE("convert", f32, T, ANY, x) CASE("convert", f64, T, ANY, x)                                \
    CASE("<=", T, T, ANY, x <= y ? x : z) CASE("!=", T, T, ANY, x != y ? x : z)                    \
    CASE("greater", T, T, ANY, x > y ? x : y) CASE("min", T, T, POSITIVE, x < y ? x : y)           \
    CASE("abs", T, T, SMALL, x < 0 ? -x : x)

#define FOR_EACH_SIZE(T)                                                                           \
    CASE("permute", T, T, ANY, x) CASE("any", T, T, ANY, x < y ? x : z)                            \
    CASE("masked", T, T, ANY, x < z ? (x < y ? z : 0) : old)                                       \
    CASE("between", i8, T, ANY, x < y && !(x < z) ? 3 : 5)                                         \
    CASE("between", f32, T, ANY, x < y && !(x < z) ? 3 : 5)                                        \
    CASE("between", f64, T, ANY, x < y && !(x < z) ? 3 : 5)

#define FOR_INTEGER(T)                                                                             \
    FOR_ANY_TYPE(T, ANY) CASE("*", T, T, ANY, (u64)x * (u64)y) CASE("/", T, T, COUNTS, x / y)      \
    CASE("<<", T, T, COUNTS, (u64)x << y) CASE(">>", T, T, COUNTS, x >> y)

#define FOR_SIGNED(T)                                                                              \
    FOR_INTEGER(T) FOR_EACH_SIZE(T) CASE("-", T, T, ANY, (u64)x - (u64)y)                          \
    CASE("neg", T, T, ANY, -(u64)x) CASE("%", T, T, COUNTS, x % y) CASE("~", T, T, ANY, ~x)

#ifdef __FMA__
#define FMA(f, x, y, z) __builtin_fma##f(x, y, z)
#else
#define FMA(f, x, y, z) ((x) * (y) + (z))
#endif

#define FOR_REAL(T, f)                                                                             \
    FOR_ANY_TYPE(T, POSITIVE) FOR_EACH_SIZE(T) CASE("/", T, T, SMALL, x / y)                       \
    CASE("lesser", T, T, ANY, x > y ? y : x) CASE("neg", T, T, ANY, -x)                            \
    CASE("sqrt", T, T, POSITIVE, sqrt##f(x)) CASE("copysign", T, T, ANY, copysign##f(x, y))        \
    CASE("fma", T, T, SMALL, FMA(f, x, y, z)) CASE("==", T, T, ANY, x == y ? x : z)                \
    CASE("isunordered", T, T, ANY, isunordered(x, y) ? x : z)                                      \
    CASE("unlt", T, T, ANY, !(x >= y) ? x : z) CASE("unge", T, T, ANY, !(x < y) ? x : z)

FOR_SIGNED(i8) FOR_SIGNED(i16) FOR_SIGNED(i32) FOR_SIGNED(i64)
FOR_INTEGER(u8) FOR_INTEGER(u16) FOR_INTEGER(u32) FOR_INTEGER(u64)
FOR_REAL(f32, f) FOR_REAL(f64, )
CASE("dot2", i32, i32, ANY, (u32)z + (u32)((i16)x * (i16)y) + (u32)((x >> 16) * (y >> 16)))
    /* clang-format on */

    int main(void)
{
    printf("%d cases, %d wrong\n", cases, failures);
    return failures;
}
