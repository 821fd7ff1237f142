# Dependencies, installation and packages.

PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
LIBDIR = $(PREFIX)/lib
DATADIR = $(PREFIX)/share
# As GCC tells its plugins.
GCC_VERSION = $(shell sed -n 's/.* basever\[\] = "\(.*\)";/\1/p' '$(GCC_PLUGIN_DIR)/include/plugin-version.h')
INSTALLED_PLUGIN = $(LIBDIR)/tensoropt/$(GCC_VERSION)/tensoropt.so
LOADER := $(BUILD)/loader/libtensoropt.so
LIBRARY_PATH_FILE := /etc/ld.so.conf.d/tensoropt.conf
LDCONFIG := PATH="$$PATH:/sbin" ldconfig
RELEASE := tensoropt-$(VERSION)

BUILD_PACKAGES := gcc g++ libisl-dev libgmp-dev libjansson-dev libelf-dev libgsl-dev
CHECK_PACKAGES += dejagnu gfortran python3 qemu-user ccache
BENCH_PACKAGES += python3 gfortran clang-22 libpolly-22-dev libomp-22-dev libopenblas-serial-dev
PACKAGES += $(BUILD_PACKAGES) $(EXTRA_PACKAGES) \
    $(if $(filter check% dejagnu fuzz%,$(MAKECMDGOALS)),$(CHECK_PACKAGES)) \
    $(if $(filter bench,$(MAKECMDGOALS)),$(BENCH_PACKAGES)) $(if $(filter deb,$(MAKECMDGOALS)),debhelper build-essential git)

.PHONY: deps install uninstall dist deb

apt_install = missing=$$(for package in $(1); do \
    dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; done); \
    root=$$(test $$(id -u) = 0 || echo sudo); \
    test -z "$$missing" || { $$root apt-get update && $$root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends $$missing; }

# Installs what the other goals on the command line need.
deps:
	@$(call apt_install,$(sort $(PACKAGES)))
	@test -f "$$($(CC) -print-file-name=plugin)/include/gcc-plugin.h" || \
	    { $(call apt_install,gcc-$$($(CC) -dumpversion)-plugin-dev); }

# ldconfig indexes only files named lib*, but does so under their soname.
$(LOADER): $(call objects,plugin/loader/loader.c)
	@mkdir -p $(@D)
	$(SHOW) $(CC) -shared -Wl,-soname,tensoropt.so $(LINK_FLAGS) $^ -ldl -o $@

install: all $(LOADER)
	install -D $(COMMAND) '$(DESTDIR)$(BINDIR)/tensoropt'
	install -Dm644 $(PLUGIN) '$(DESTDIR)$(INSTALLED_PLUGIN)'
	install -Dm644 $(LOADER) '$(DESTDIR)$(LIBDIR)/libtensoropt.so'
	ln -sf libtensoropt.so '$(DESTDIR)$(LIBDIR)/tensoropt.so'
	install -Dm644 -t '$(DESTDIR)$(DATADIR)/man/man1' docs/tensoropt.1
	install -Dm644 -t '$(DESTDIR)$(DATADIR)/doc/tensoropt' README.md CHANGELOG.md
	cp -R docs '$(DESTDIR)$(DATADIR)/doc/tensoropt'
	@{ mkdir -p '$(DESTDIR)$(GCC_PLUGIN_DIR)' && \
	    ln -sf '$(INSTALLED_PLUGIN)' '$(DESTDIR)$(GCC_PLUGIN_DIR)/tensoropt.so'; } || \
	    echo "Without that link, write -fplugin=tensoropt.so and not -fplugin=tensoropt."
ifndef DESTDIR
	@if test $$(id -u) != 0; then \
	    echo "For -fplugin=tensoropt.so, add $(LIBDIR) to LD_LIBRARY_PATH."; \
	elif $(LDCONFIG) && ! $(LDCONFIG) -p | grep -qF '=> $(LIBDIR)/tensoropt.so'; then \
	    echo '$(LIBDIR)' >$(LIBRARY_PATH_FILE) && $(LDCONFIG); \
	fi
endif

# What all versions of GCC share goes with the last of their plugins.
uninstall:
	test "$$(readlink '$(DESTDIR)$(GCC_PLUGIN_DIR)/tensoropt.so')" != '$(INSTALLED_PLUGIN)' || \
	    rm '$(DESTDIR)$(GCC_PLUGIN_DIR)/tensoropt.so'
	rm -f '$(DESTDIR)$(INSTALLED_PLUGIN)'
	@rmdir '$(DESTDIR)$(LIBDIR)/tensoropt/$(GCC_VERSION)' '$(DESTDIR)$(LIBDIR)/tensoropt' 2>/dev/null || true
	test -d '$(DESTDIR)$(LIBDIR)/tensoropt' || rm -rf '$(DESTDIR)$(BINDIR)/tensoropt' \
	    '$(DESTDIR)$(LIBDIR)/libtensoropt.so' '$(DESTDIR)$(LIBDIR)/tensoropt.so' \
	    '$(DESTDIR)$(DATADIR)/man/man1/tensoropt.1' '$(DESTDIR)$(DATADIR)/doc/tensoropt'
ifndef DESTDIR
	@test $$(id -u) != 0 || test -d '$(LIBDIR)/tensoropt' || \
	    { ! grep -qsxF '$(LIBDIR)' $(LIBRARY_PATH_FILE) || rm $(LIBRARY_PATH_FILE); $(LDCONFIG); }
endif

# Of the last commit.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=$(RELEASE)/ -o $(BUILD)/$(RELEASE).tar.gz HEAD

deb: dist | $(FIRST)
	rm -rf $(BUILD)/$(RELEASE)
	tar -C $(BUILD) -xf $(BUILD)/$(RELEASE).tar.gz
	cd $(BUILD)/$(RELEASE) && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign
