# `make bench` prints the tables of docs/performance.md.  `make check-bits` is part of `make check`.

REWRITTEN_HAZARDS := empty live_out no_memory overlap small_stack strides traps
REWRITTEN_WORKLOADS := attention chain conv2d conv2d_f dgemm_vla diffusion diffusion_f linear \
    mlp_struct momentum omp_batches sgemm sgemm_f
WORKLOAD_FOLDERS := $(filter %/,$(wildcard testsuite/workloads/*/))
UNDER_TEST = --plugin $(PLUGIN) --gcc $(CC)

.PHONY: bench check-bits

bench: $(PLUGIN)
	@testsuite/bench/figures.py $(UNDER_TEST) $(BENCH_OPTIONS)

check: check-bits

check-bits: $(PLUGIN)
	testsuite/bench/exact.py testsuite/hazards $(WORKLOAD_FOLDERS) $(UNDER_TEST) \
	    --rewritten $(REWRITTEN_HAZARDS) $(REWRITTEN_WORKLOADS)
