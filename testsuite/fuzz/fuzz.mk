# Generated programs, other people's tests, sanitizers and libFuzzer: see docs/testing.md.

FUZZ_FIRST ?= 1000
FUZZ_COUNT ?= 20000
FUZZ_SECONDS ?= 60
CLANG ?= clang-22
FUZZ = testsuite/fuzz/fuzz.py --gcc $(CC) --failures $(BUILD)/fuzz
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZED := $(BUILD)/sanitized
READERS := $(patsubst testsuite/%.c,$(BUILD)/%,$(wildcard testsuite/readers/*.c))

.PHONY: check-generated fuzz fuzz-csmith check-sanitized fuzz-readers run-readers

check: check-generated

check-generated: $(PLUGIN)
	$(FUZZ) --plugin $(PLUGIN) --count 220 --no-shrink testsuite/fuzz/found/*.case

fuzz: $(PLUGIN)
	$(FUZZ) --plugin $(PLUGIN) --first $(FUZZ_FIRST) --count $(FUZZ_COUNT)

fuzz-csmith: $(PLUGIN)
	testsuite/fuzz/foreign.py --plugin $(PLUGIN) --gcc $(CC) --csmith 2000

check-sanitized:
	$(MAKE) BUILD=$(SANITIZED) CFLAGS='$(SANITIZE)' LDFLAGS='$(SANITIZE)' all unit
	$(FUZZ) --plugin $(SANITIZED)/tensoropt.so --sanitized --count 110 --no-shrink

fuzz-readers:
	$(MAKE) BUILD=$(BUILD)/libfuzzer CC=$(CLANG) WARNINGS= \
	    CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' run-readers

$(BUILD)/readers/%: $(BUILD)/objects/testsuite/readers/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(SHOW) $(CC) $(CFLAGS) -fsanitize=fuzzer $(LINK_FLAGS) $^ $(COMMAND_LIBRARIES) -o $@

# A reader starts from the samples in the folder of its name, and keeps what it finds beside itself.
run-readers: $(READERS)
	@for reader in $^; do \
	    samples=testsuite/readers/$${reader##*/}; test -d $$samples || samples=; \
	    mkdir -p $$reader.corpus; \
	    $$reader -max_total_time=$(FUZZ_SECONDS) -timeout=5 -rss_limit_mb=2048 \
	        -artifact_prefix=$$reader. $$reader.corpus $$samples 2>$$reader.log \
	        || { tail -n 40 $$reader.log; echo "FAIL: $$reader"; exit 1; }; \
	    echo "$$reader: $$(tail -n 1 $$reader.log)"; \
	done
