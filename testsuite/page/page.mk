PAGE_SCRIPTS := $(addprefix passes/report/page/,formulas.js charts.js detail.js table.js)

CHECK_PACKAGES += chromium cmake groff-base procps python3-jsonschema
PACKAGES += $(if $(filter lint%,$(MAKECMDGOALS)),$(if $(shell command -v npx),,npm))

.PHONY: lint-page

lint: lint-page

# The scripts share one scope, so they are linted as one.
lint-page: | $(FIRST)
	cat $(PAGE_SCRIPTS) testsuite/page/steps.js | npx --yes eslint@8.57.1 --stdin --no-eslintrc \
	    --config testsuite/page/eslintrc.json

$(BUILD)/unit/fit: $(call objects,cli/fit.c)
