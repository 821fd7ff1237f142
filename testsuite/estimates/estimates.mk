# `make check-estimates` compares the estimates with clang's figures and with a trace.
# `make bench-profile` measures what the `profile` option costs.

CLANG ?= clang-22
GFX_TARGETS := gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201
CHECK_PACKAGES += ocl-icd-opencl-dev pocl-opencl-icd
PACKAGES += $(if $(filter check-estimates,$(MAKECMDGOALS)),clang-22)

.PHONY: check-estimates check-hip bench-profile

check-estimates: check-hip
	testsuite/estimates/occupancy.py --plugin $(PLUGIN) --gcc $(CC) --clang $(CLANG) \
	    --targets $(GFX_TARGETS) -- testsuite/estimates/nests.c
	testsuite/estimates/occupancy.py --plugin $(PLUGIN) --gcc $(CC) --clang $(CLANG)
	testsuite/estimates/trace.py --plugin $(PLUGIN) --gcc $(CC)

check-hip: $(PLUGIN)
	rm -rf $(BUILD)/hip
	$(CC) -O2 -fplugin=$(abspath $(PLUGIN)) -fplugin-arg-tensoropt-quiet \
	    -fplugin-arg-tensoropt-gpu-kernels=$(BUILD)/hip -S testsuite/estimates/nests.c -o /dev/null
	for kernels in $(BUILD)/hip/*.hip; do \
	    $(CLANG) -x hip --offload-arch=gfx942 --cuda-device-only -nogpuinc -nogpulib -O2 -Werror \
	        -Itestsuite/estimates -S $$kernels -o $$kernels.s || exit; \
	done

OVERHEAD := $(BUILD)/overhead
WITH_PLUGIN = $(CC) -O3 -march=native -fplugin=$(abspath $(PLUGIN)) -fplugin-arg-tensoropt-quiet

$(OVERHEAD): $(wildcard testsuite/estimates/overhead/*) $(PLUGIN)
	$(WITH_PLUGIN) -DNAME=plain -c testsuite/estimates/overhead/regions.c -o $@.plain.o
	$(WITH_PLUGIN) -DNAME=profiled -c testsuite/estimates/overhead/regions.c -o $@.profiled.o \
	    -fplugin-arg-tensoropt-profile=/dev/null
	$(CC) -O2 -fopenmp testsuite/estimates/overhead/main.c $@.plain.o $@.profiled.o -o $@

bench-profile: $(OVERHEAD)
	@$<
