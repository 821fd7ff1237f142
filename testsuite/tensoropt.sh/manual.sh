#!/bin/sh
# The commands in docs/reports.md and docs/tuning.md work as they stand.

mkdir bin
ln -s "$TENSOROPT" bin/tensoropt
ln -s "$(command -v "$CC")" bin/gcc
ln -s gcc bin/cc
export PATH="$PWD/bin:$PATH" LD_LIBRARY_PATH="$BUILD" CC=gcc MAKEFLAGS=

for page in reports tuning; do
    cp -R "$TOP/docs/examples/network" $page
    sed -n '/^.\{3\}sh$/,/^.\{3\}$/p' "$TOP/docs/$page.md" | sed '/^.\{3\}\(sh\)\{0,1\}$/d' >$page.sh
    (cd $page && sh -eux ../$page.sh) >$page.log 2>&1 || { cat $page.log; exit 1; }
done

test -s reports/report.html
test "$(grep -c 'layers.c:10  layer: matmul' reports.log)" = 2
grep '^0 lost, 0 gained' reports.log
(cd reports && cmake -B target -DCMAKE_BUILD_TYPE=Release -DTENSOROPT=ON && make -C target report)
test -s reports/target/report.html

grep -F '50 x' tuning.log | grep 'GFLOP/s'
grep 'Weights for host fitted' tuning.log
grep 'host (measured rates)' tuning.log
test "$(grep -E '^[0-9.]+ [0-9.]+$' tuning.log | sort -u | wc -l)" = 1

# The man page has each option of each command.
groff -man -ww -Tascii -P-cbou "$TOP/docs/tensoropt.1" >man.txt 2>warnings
test ! -s warnings
for command in $(tensoropt --help | sed -n 's/^  \([a-z]*\)  .*/\1/p'); do
    for option in $(tensoropt "$command" --help | grep -o -- ' --[a-z]\+'); do
        grep -q -- "$option" man.txt
    done
done
