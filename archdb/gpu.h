/* What limits the waves and workgroups on an AMD GPU.  Zero marks a figure that is unknown. */
#ifndef TENSOROPT_GPU_H
#define TENSOROPT_GPU_H

#include "archdb/figure.h"

enum agpr_file { AGPRS_NONE = 1, AGPRS_SEPARATE, AGPRS_SHARED };

/* Workgroups are placed on four SIMDs that share their LDS: a CU or, on RDNA, a pair of CUs. */
enum { SIMDS_PER_POOL = 4 };
enum { LDS_BANK_BYTES = 4, LDS_MAX_BANKS = 256 };
enum { MAX_VGPRS = 256, MAX_SGPRS = 128, MAX_WORKGROUP_SIZE = 1024 }; /* of any kernel */

struct gpu {
    int compute_units, simds_per_cu, wave_size, max_waves_per_simd;
    int vgprs_per_simd_lane, vgpr_granule;
    enum agpr_file agpr_file;
    int sgprs_per_simd; /* 0 where they set no limit */
    int barriers_per_pool;
    int lds_bytes_per_pool, lds_bytes_per_workgroup, lds_granule_bytes, lds_banks;
    int l2_mib, last_level_cache_mib;
    struct figure link_gb_per_s; /* to the host, each way; a known 0 where they share memory */
    struct figure launch_us;
};

#endif
