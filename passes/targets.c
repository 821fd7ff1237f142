#include "passes/targets.h"

#include <string.h>

/* Neither has FMA, so that they give the same bits as the function's own target. */
static const char AVX2[] = "avx2";
static const char AVX512[] = "avx512f,avx512vl,avx512bw,avx512dq,avx512vnni";

static void add_target(struct arena *arena, struct targets *targets, struct devices table,
                       const struct processor *processor, const char *attribute)
{
    bool is_tuned_for_zen = !strncmp(processor->tune, "znver", strlen("znver"));
    struct cpu_traits traits = {is_tuned_for_zen ? processor->tune : processor->arch,
                                processor->has_avx2, processor->has_avx512,
                                processor->has_vp2intersect, processor->l1d_kib};
    const struct device *device = archdb_cpu_for(table, &traits);
    int widest = processor->has_avx512 ? 64 : processor->has_avx2 ? 32 : 16;
    int preferred = processor->is_preference_typed ? processor->preferred_vector_bytes : 64;
    struct kernel_target target = {
        .name = processor->has_avx512 ? "AVX-512"
                : processor->has_avx2 ? "AVX2"
                : processor->has_avx  ? "AVX"
                                      : "SSE2",
        .attribute = attribute,
        .vector_bytes = preferred < widest ? preferred : widest,
        .vector_registers = processor->has_avx512 ? 32 : 16,
        .has_fma = processor->has_fma,
        .has_masked_moves = processor->has_avx,
        .has_vnni = processor->has_vnni,
        .has_pool = !processor->is_freestanding,
        .cpu = device->cpu,
    };
    if (!targets->count)
        targets->host = device;
    targets->at[targets->count++] = CLONE(arena, struct kernel_target, &target);
}

struct targets choose_targets(struct arena *arena, struct devices table,
                              const struct processor *processor)
{
    struct targets targets = {0};
    if (processor->has_avx || processor->forbids_avx2 || processor->is_freestanding) {
        add_target(arena, &targets, table, processor, NULL);
        return targets;
    }
    struct processor avx2 = *processor;
    avx2.has_avx = avx2.has_avx2 = true;
    struct processor avx512 = avx2;
    avx512.has_avx512 = avx512.has_vnni = true;
    int preferred = processor->is_preference_typed ? processor->preferred_vector_bytes : 64;
    if (!processor->forbids_avx512 && preferred == 64)
        add_target(arena, &targets, table, &avx512, AVX512);
    add_target(arena, &targets, table, &avx2, AVX2);
    return targets;
}

int gcc_vector_bytes(const struct processor *processor)
{
    int widest = processor->has_avx512 ? 64 : processor->has_avx ? 32 : 16;
    return widest < processor->preferred_vector_bytes ? widest : processor->preferred_vector_bytes;
}
