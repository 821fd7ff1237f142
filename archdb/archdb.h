/* The device table.  archdb/devices.json holds the built-in devices, and shows the format of the
   files that add to them. */
#ifndef TENSOROPT_ARCHDB_H
#define TENSOROPT_ARCHDB_H

#include "archdb/cpu.h"
#include "archdb/gpu.h"
#include "passes/ir/arena.h"

enum { ARCHDB_MAX_BYTES = 1 << 20, ARCHDB_MAX_DEVICES = 256 };

/* One core of a CPU, or a whole GPU. */
struct device {
    const char *name;         /* "mi300x", "zen4" */
    const char *family, *isa; /* "cdna3" and "gfx942"; "znver4"; or null */
    const char *die;          /* where a kernel runs on only part of it, the device for that part */
    const char *source, *notes;
    bool is_host; /* the CPU to plan and estimate for, whatever -march says */
    struct figure clock_ghz;
    struct figure gb_per_s[LEVEL_COUNT];
    struct figure vector_gflops[ELEMENT_COUNT], matrix_gflops[ELEMENT_COUNT];
    const struct cpu *cpu; /* one of these two is null */
    const struct gpu *gpu;
};

struct devices LIST(const struct device *);

struct devices archdb_builtin(struct arena *arena);
/* These add devices, and override the given fields of those that the table has.  They return an
   error that names the file, the device and the field, or null. */
const char *archdb_read(struct arena *arena, struct devices *table, const char *path);
const char *archdb_parse(struct arena *arena, struct devices *table, const char *path,
                         const char *text, size_t bytes);

struct json_t *archdb_json(struct devices table); /* as a file; a new reference */

/* The device that a kernel runs on, by product, family or instruction set.  Letter case, spaces
   and punctuation are ignored.  Null if there is none. */
const struct device *archdb_find(struct devices table, const char *name);
/* The place in the table of the product with that name, or null. */
const struct device **archdb_named(struct devices table, const char *name);
struct strings archdb_names(struct arena *arena, struct devices table); /* all that it accepts */

/* What a compiler, or CPUID, says of a CPU.  Any field may be zero. */
struct cpu_traits {
    const char *march; /* "znver3" */
    bool has_avx2, has_avx512, has_vp2intersect;
    int l1d_kib;
};

/* Never null: other makers' CPUs, and plain x86-64, get a generic core with their vector width. */
const struct device *archdb_cpu_for(struct devices table, const struct cpu_traits *traits);

const char *level_name(const struct device *device, enum level level); /* "l2", "lds", "hbm" */
/* In bytes, of a CPU's caches; any other level holds everything, which is INFINITY. */
double level_capacity(const struct device *device, enum level level);

#endif
