#include "archdb/roofline.h"

#include <math.h>

double figure_rate(struct figure figure)
{
    return figure.value > 0 ? figure.value : NAN;
}

/* The table's peak is that of the multiply-add pipes.  Additions for which there is no product can
   run beside them: (a - b) * (a - b) + sum has three flops for each multiply-add. */
static double gain_from_add_pipes(const struct cpu *cpu, const struct work *work)
{
    if (!cpu || work->additions <= 0.5 ||
        (work->element != ELEMENT_F32 && work->element != ELEMENT_F64))
        return 1;
    double all_pipes = cpu->fma_pipes + cpu->add_pipes;
    double slots = fmax(1 - work->additions, work->additions * cpu->fma_pipes / all_pipes);
    return fmax(0.5 / slots, 1);
}

struct roofline roofline_of(const struct device *device, struct work work)
{
    struct figure vector = device->vector_gflops[work.element];
    struct figure matrix = device->matrix_gflops[work.element];
    if (work.unit == UNIT_USUAL) {
        bool is_narrow = work.element != ELEMENT_F64 && work.element != ELEMENT_F32;
        work.unit = is_narrow && !vector.value && matrix.value ? UNIT_MATRIX : UNIT_VECTOR;
    }
    struct figure peak = work.unit == UNIT_MATRIX ? matrix : vector;
    peak.value *= gain_from_add_pipes(device->cpu, &work);
    struct figure bandwidth = device->gb_per_s[work.level];
    struct roofline roofline = {
        .device = device,
        .work = work,
        .intensity = work.flops == 0 ? 0 : work.flops / work.bytes,
        .peak_gflops = figure_rate(peak),
        .gb_per_s = figure_rate(bandwidth),
        .ridge = figure_rate(peak) / figure_rate(bandwidth),
        .bound = "unknown",
        .attainable_gflops = NAN,
        .seconds = NAN,
    };
    double computing = work.flops == 0 ? 0 : work.flops / roofline.peak_gflops * 1e-9;
    double moving = work.bytes / roofline.gb_per_s * 1e-9;
    if (isnan(computing) || isnan(moving))
        return roofline;
    roofline.bound = computing >= moving && work.flops > 0 ? "compute" : "memory";
    roofline.seconds = fmax(computing, moving);
    roofline.attainable_gflops = fmin(roofline.peak_gflops, roofline.intensity * roofline.gb_per_s);
    roofline.origin =
        work.flops > 0 && peak.origin < bandwidth.origin ? peak.origin : bandwidth.origin;
    return roofline;
}
