#!/bin/sh
# The page works in Chromium, with nothing on its console.

cp "$TOP"/docs/examples/network/* .
echo '/* </script><b id="injected">é <!-- */' >>layers.c
$CC -O2 -march=haswell -fplugin="$PLUGIN" -fplugin-arg-tensoropt-report -c layers.c sparse.c main.c
rm main.c # costs only its listing
"$TENSOROPT" report --html page.html . >/dev/null
{ echo '<script>'; cat "$TOP/testsuite/page/steps.js"; echo '</script>'; } >>page.html

if [ "$(id -u)" = 0 ]; then set -- --no-sandbox; fi
timeout 120 chromium "$@" --headless --disable-gpu --no-first-run --disable-background-networking \
    --disable-component-update --user-data-dir="$PWD/profile" --enable-logging=stderr \
    --dump-dom "file://$PWD/page.html" 2>log >/dev/null
grep CONSOLE log | tee console
test "$(wc -l <console)" = 1
grep -q '"PASSED"' console
