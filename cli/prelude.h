/* What `tensoropt tune` puts before a region's replay (passes/report/replay.h).

   With SURVEY the replay finds out how large its arrays must be: it visits only the ends of each
   loop, ignores conditions, and passes each address to `touch` without following it. */
#include <stdint.h>
#include <stdlib.h>
#include <tgmath.h>

typedef _Bool bool;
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

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define abs(a) _Generic(a, f32 : fabsf(a), f64 : fabs(a), default : (a) < 0 ? -(a) : (a))
#define select(condition, a, b) ((condition) ? (a) : (b))
#define convert(a) (a)
#define bitcast(type, a)                                                                           \
    ((union {                                                                                      \
        __typeof__(a) from;                                                                        \
        type to;                                                                                   \
    }){a})                                                                                         \
        .to
#define unlt(a, b) !isgreaterequal(a, b)
#define unle(a, b) !isgreater(a, b)
#define ungt(a, b) !islessequal(a, b)
#define unge(a, b) !isless(a, b)
#define QUOTIENT(a, b) ((long)(a) / (long)(b))

#ifdef SURVEY
/* Here `extent` holds the made-up address of each array. */
void *(*touch)(const char *address, const char *type);
#define BASE(b) ((char *)extent[b])
#define FOR(i, first, end) for (long n = 0, i = (first); n < 2; n++, i = max(i, (end)-1))
#define WHEN(condition) if ((condition) || 1)
#define AT(type, address) (*(type *)touch(address, #type))
#define ROW(address) (*(char **)touch(address, "row"))
#define SUBSCRIPT(b, index) (touch(BASE(b) + (index), "subscript"), 0)
#define EXTENT(b) 1
#define ALLOCATE(b) BASE(b)
#define RELEASE(pointer)
#undef select
#define select(condition, a, b) ((void)(condition), (void)(a), (b))
#else
#define FOR(i, first, end) for (long i = (first); i < (end); i++)
#define WHEN(condition) if (condition)
#define AT(type, address) (*(type *)(address))
#define ROW(address) (*(char **)(address))
#define SUBSCRIPT(b, index) (index)
#define EXTENT(b) extent[b]
#define ALLOCATE(b) malloc(extent[b])
#define RELEASE(pointer) free(pointer)
#endif
