#!/bin/sh
# Prints the C source that builds the named data files into the program.
set -eu

echo '#include "qos/base/assets.h"'
n=0
for file in "$@"; do
    echo "static const unsigned char text${n}[] = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    n=$((n + 1))
done
echo 'const struct asset assets[] = {'
n=0
for file in "$@"; do
    echo "    {\"$file\", (const char *)text$n},"
    n=$((n + 1))
done
echo '    {0, 0},'
echo '};'
