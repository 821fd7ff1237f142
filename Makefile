# `make` leaves $(BUILD)/tensoropt.so and $(BUILD)/tensoropt.
# For another GCC: make CC=gcc-11 CXX=g++-11 BUILD=build-11

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O1 -g1
ifeq ($(origin CC),default)
CC := gcc
endif
ifeq ($(origin FC),default)
FC := $(dir $(filter /%,$(CC)))$(subst gcc,gfortran,$(notdir $(CC)))
endif

# Whatever asks the compiler is expanded late, for `make deps` may have yet to install it.
FIRST := $(filter deps,$(MAKECMDGOALS))
GCC_PLUGIN_DIR = $(abspath $(shell $(CC) -print-file-name=plugin))
GCC_SYMBOLS := $(BUILD)/objects/gcc.symbols
WARNINGS := -Wall -Wextra -Werror
COMMON_FLAGS := -I. -D_GNU_SOURCE -DTENSOROPT_VERSION='"$(VERSION)"' $(CPPFLAGS)
C_FLAGS := -std=gnu11 $(COMMON_FLAGS)
CXX_FLAGS = -std=gnu++14 -fno-rtti -fno-exceptions -isystem $(GCC_PLUGIN_DIR)/include $(COMMON_FLAGS)
CODE_FLAGS := $(WARNINGS) -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -MMD -MP
LINK_FLAGS := -Wl,--gc-sections,--as-needed $(LDFLAGS)
LIBRARIES := -lgmp -ljansson -lm
COMMAND_LIBRARIES := -lelf -lgsl -lgslcblas -lisl $(LIBRARIES)
# A GCC with isl built in would override part of a second copy, so the plugin uses that one alone.
PLUGIN_LIBRARIES = $(shell grep -qx isl_ctx_alloc $(GCC_SYMBOLS) || echo -lisl) $(LIBRARIES)

# `make V=1` shows the commands.
SHOW = $(if $(V),,@echo '  $@';)
LINK_PLUGIN = $(SHOW) $(CXX) -shared -Wl,-Bsymbolic $(LINK_FLAGS) $^ $(PLUGIN_LIBRARIES) -o $@
objects = $(patsubst %,$(BUILD)/objects/%.o,$(basename $(1)))
LIBRARY_SOURCES := $(wildcard passes/*.c passes/*/*.c archdb/*.c)
PLUGIN_SOURCES := $(wildcard plugin/*.cc)
COMMAND_SOURCES := $(wildcard cli/*.c)
UNIT_SOURCES := $(wildcard testsuite/unit/*.c)
UNIT_SUPPORT_SOURCES := $(wildcard testsuite/unit/support/*.c)
C_SOURCES := $(LIBRARY_SOURCES) $(COMMAND_SOURCES) $(UNIT_SOURCES) $(UNIT_SUPPORT_SOURCES)
UNIT_TESTS := $(UNIT_SOURCES:testsuite/%.c=$(BUILD)/%)
LIBRARY := $(BUILD)/libpasses.a
PLUGIN := $(BUILD)/tensoropt.so
COMMAND := $(BUILD)/tensoropt

.PHONY: all unit demo clean
.DELETE_ON_ERROR:
.SECONDARY: $(call objects,$(wildcard testsuite/unit/*.c testsuite/readers/*.c) $(UNIT_SUPPORT_SOURCES))

all: $(PLUGIN) $(COMMAND)

$(BUILD)/objects/%.o: %.c | $(FIRST)
	@mkdir -p $(@D)
	$(SHOW) $(CC) $(C_FLAGS) $(CODE_FLAGS) $(CFLAGS) -c $< -o $@

# Reading GCC's headers is most of the work of compiling the plugin.
$(BUILD)/objects/gcc.h.gch: plugin/gcc.h | $(FIRST)
	@test -f '$(GCC_PLUGIN_DIR)/include/gcc-plugin.h' || \
	    { echo "$(CC) has no plugin headers; on Debian, 'make deps' installs them" >&2; exit 1; }
	@mkdir -p $(@D)
	@echo '#include "$<"' >$(basename $@)
	$(SHOW) $(CXX) $(CXX_FLAGS) $(CODE_FLAGS) $(CXXFLAGS) -x c++-header $(basename $@) -o $@

$(GCC_SYMBOLS): $(BUILD)/objects/gcc.h.gch
	@nm -D --defined-only "$$($(CC) -print-prog-name=cc1)" | cut -d' ' -f3 >$@

# With GCC's symbols weak, the plugin loads even into the wrong GCC, and can say what is wrong.
$(BUILD)/objects/%.o: %.cc $(GCC_SYMBOLS)
	@mkdir -p $(@D)
	$(SHOW) $(CXX) $(CXX_FLAGS) $(CODE_FLAGS) $(CXXFLAGS) -include $(BUILD)/objects/gcc.h -c $< -o $@
	@objcopy --weaken-symbols=$(GCC_SYMBOLS) $@

# The preprocessor does not see what EMBED includes.
$(foreach source,$(shell grep -l '^EMBED' $(C_SOURCES) /dev/null),\
    $(eval $(call objects,$(source)): $(shell sed -n 's/^EMBED[^"]*"\(.*\)".*/\1/p' $(source))))

$(LIBRARY): $(call objects,$(LIBRARY_SOURCES))
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcsT $@ $^

$(PLUGIN): $(call objects,$(PLUGIN_SOURCES)) $(LIBRARY)
	$(LINK_PLUGIN)

$(COMMAND): $(call objects,$(COMMAND_SOURCES)) $(LIBRARY)
	$(SHOW) $(CC) $(CFLAGS) $(LINK_FLAGS) $^ $(COMMAND_LIBRARIES) -o $@

$(BUILD)/unit/%: $(BUILD)/objects/testsuite/unit/%.o $(call objects,$(UNIT_SUPPORT_SOURCES)) $(LIBRARY)
	@mkdir -p $(@D)
	$(SHOW) $(CC) $(CFLAGS) $(LINK_FLAGS) $^ $(COMMAND_LIBRARIES) -o $@

# Each test runs from the top of the tree, and passes by exiting with 0.
unit: $(UNIT_TESTS)
	@for test in $^; do $$test || { echo "FAIL: $$test"; exit 1; }; done

demo: $(PLUGIN)
	$(CC) -O3 -march=native -c docs/examples/layer.c -Dlayer=plain_layer -o $(BUILD)/plain_layer.o
	$(CC) -O3 -march=native -c docs/examples/layer.c -fplugin=$(PLUGIN) -o $(BUILD)/layer.o
	@$(CC) -O2 docs/examples/race.c $(BUILD)/plain_layer.o $(BUILD)/layer.o -lm -o $(BUILD)/race
	@$(BUILD)/race

clean:
	rm -rf $(BUILD)

include $(wildcard testsuite/*.mk testsuite/*/*.mk) install.mk .ci/lint.mk
-include $(patsubst %.o,%.d,$(call objects,$(C_SOURCES) $(PLUGIN_SOURCES)))
