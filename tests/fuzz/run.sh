#!/bin/sh
# usage: run.sh 'LIBFUZZER FLAGS' TARGET...
# Starts from tests/fuzz/corpus/TARGET, which also keeps every input that once found a fault.
# New inputs and crashes go to build/fuzz/found/TARGET.
set -eu

flags=$1
shift
for target in "$@"; do
    found=build/fuzz/found/$target
    mkdir -p "$found/corpus"
    # shellcheck disable=SC2086 # the flags are separate words
    if ! "build/fuzz/tests/fuzz/$target" $flags -timeout=20 -artifact_prefix="$found/" \
        "$found/corpus" "tests/fuzz/corpus/$target" >"$found/log" 2>&1; then
        tail -n 60 "$found/log"
        echo "fuzz $target: FAILED"
        exit 1
    fi
    echo "fuzz $target: $(grep '^Done' "$found/log")"
done
