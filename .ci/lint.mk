# `make lint` checks all code.  The sources of tests that are written as users write are exempt
# from clang-tidy, and those with dg- comments, whose lines matter, from clang-format too.

LINT_PACKAGES := clang-format clang-tidy flake8 shellcheck
PACKAGES += $(if $(filter lint,$(MAKECMDGOALS)),$(LINT_PACKAGES))

files = $(shell find $(wildcard archdb cli docs passes plugin testsuite) -type f \( $(1) \))
FORMATTED = $(filter-out testsuite/tensoropt.dg/%,$(call files,-name '*.[ch]' -o -name '*.cc'))
TIDIED := $(C_SOURCES) $(PLUGIN_SOURCES) plugin/loader/loader.c testsuite/tensoropt.writer/driver.c \
    $(wildcard testsuite/readers/*.c)

.PHONY: lint lint-text

lint: lint-text $(TIDIED:%=$(BUILD)/tidy/%.ok)

lint-text: | $(FIRST)
	@clang-format --dry-run --Werror $(FORMATTED)
	@flake8 $(call files,-name '*.py')
	@shellcheck .ci/run $(call files,-name '*.sh')

# The object stands for the headers that the source includes.
$(BUILD)/tidy/%.c.ok: $(BUILD)/objects/%.o .clang-tidy
	@mkdir -p $(@D)
	$(SHOW) clang-tidy --quiet $*.c -- $(C_FLAGS) $(WARNINGS) 2>$@.log && touch $@

# The analyzer would spend its time in GCC's headers.
$(BUILD)/tidy/%.cc.ok: $(BUILD)/objects/%.o .clang-tidy
	@mkdir -p $(@D)
	$(SHOW) clang-tidy --quiet --checks='-clang-analyzer-*' $*.cc -- $(CXX_FLAGS) $(WARNINGS) 2>$@.log && touch $@
