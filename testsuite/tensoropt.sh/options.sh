#!/bin/sh
# A mistaken option is an error that names the nearest valid one.

compile() {
    $CC -fplugin="$PLUGIN" "-fplugin-arg-tensoropt-$1" -c -x c /dev/null -o empty.o 2>log
}

refuses() {
    if compile "$1"; then exit 1; fi
    grep -F "$2" log
}

refuses verbos "unknown option 'verbos'; did you mean 'verbose'?"
refuses analyse-only "did you mean 'analyze-only'?"
refuses gpu "did you mean 'gpu-kernels'?"
refuses arch=zen4,mi300z "unknown device 'mi300z' in 'arch'; did you mean 'mi300"
refuses quiet=1 "'quiet' takes no value"
refuses manifest "'manifest' needs a value, as in manifest=FILE"
refuses sizes=n "should read NAME=NUMBER"
refuses sizes=n=-1 "needs a whole number"
refuses sizes=n=99999999999999999999 "needs a whole number"
refuses archdb=missing.json missing.json
refuses report=missing/report.json missing/report.json

compile 'arch=ZEN4, GFX942'
compile help
grep -F 'gpu-kernels=DIR' log
compile report
grep -F '"format"' empty.tensoropt.json
readelf -p .tensoropt empty.o | grep -F '"format"'
