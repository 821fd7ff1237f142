PAGE_SCRIPTS := $(addprefix passes/report/page/,formulas.js charts.js detail.js table.js)

.PHONY: lint-page

# The scripts share one scope, so they are linted as one.
lint-page:
	cat $(PAGE_SCRIPTS) testsuite/page/steps.js | npx --yes eslint@8.57.1 --stdin --no-eslintrc \
	    --config testsuite/page/eslintrc.json

$(BUILD)/unit/fit: $(call objects,cli/fit.c)
