# `make check` runs everything.  One suite or test: make dejagnu RUNTESTFLAGS='dg.exp=overlap.c'

WRITER_PLUGIN := $(BUILD)/writer/tensoropt.so
RESULTS := $(BUILD)/testsuite

.PHONY: check dejagnu

$(WRITER_PLUGIN): $(call objects,$(PLUGIN_SOURCES) testsuite/tensoropt.writer/driver.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK_PLUGIN) -Wl,--wrap=optimize_function

-include $(BUILD)/objects/testsuite/tensoropt.writer/driver.d

# runtest exits with 0 after an ERROR, so the verdict comes from its summary.
define run_dejagnu
@mkdir -p $(RESULTS) && rm -f $(RESULTS)/tensoropt.sum
-@cd $(RESULTS) && BUILD='$(abspath $(BUILD))' CC='$(CC)' CXX='$(CXX)' FC='$(FC)' DEJAGNU=/dev/null \
    runtest --tool tensoropt --srcdir '$(CURDIR)/testsuite' $(RUNTESTFLAGS) 2>&1 \
    | grep -E '^(Running .*exp|FAIL|XPASS|ERROR|UNRESOLVED)'
@passed=$$(grep -c '^PASS' $(RESULTS)/tensoropt.sum); \
    failed=$$(grep -cE '^(FAIL|XPASS|ERROR|UNRESOLVED)' $(RESULTS)/tensoropt.sum); \
    test $$failed = 0 || echo "The details are in $(RESULTS)/tensoropt.log"; \
    echo "$$passed passed, $$failed failed"; test $$passed != 0 && test $$failed = 0
endef

check dejagnu: all $(UNIT_TESTS) $(WRITER_PLUGIN)
	$(run_dejagnu)
