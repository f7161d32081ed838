#!/bin/bash
# The README's walk-throughs: each `$` command runs, and prints the lines that are shown after it.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

# Writes NN.sh and NN.shown for each command of the console blocks.
split_walk_throughs() {
    awk '
        /^```/ { inside = $0 == "```console"; next }
        !inside { next }
        document { print >(name ".sh"); document = $0 != "END"; next }
        /^\$ / {
            name = sprintf("%02d", ++count)
            print substr($0, 3) >(name ".sh")
            printf "" >(name ".shown")
            document = /<</
            next
        }
        { print >(name ".shown") }' "$ROOT/README.md"
}

# A stepped clock gives the same figures on a busy machine.
ibqos() {
    if [[ $1 == --demo* ]]; then
        "$IBQOS" --stepped-clock "$@"
    else
        "$IBQOS" -C no-such-adapter "$@"
    fi
}

# usage: expect_shown NN    A line of three dots stands for any lines.
expect_shown() {
    local line pattern="''"
    while IFS= read -r line; do
        if [[ $line == ... ]]; then pattern+='*'; else pattern+=$(printf '%q' "$line"$'\n'); fi
    done <"$1.shown"
    eval "[[ \$OUTPUT\${OUTPUT:+\$'\n'} == $pattern ]]" || fail "$(cat "$1.sh") printed:"$'\n'"$OUTPUT"
}

test_the_three_jobs_go_as_shown() {
    local script
    split_walk_throughs
    expect_equal "$(grep -c -e 'class set' -e congestion -e 'check --strict' <(cat ./*.sh))" 5
    for script in *.sh; do
        # shellcheck source=/dev/null
        . "./$script" >printed 2>&1
        OUTPUT=$(<printed)
        expect_shown "${script%.sh}"
    done
}

run_tests
