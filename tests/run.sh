#!/bin/bash
# usage: BUILD=build [ONLY=word] [JOBS=n] run.sh TEST...
# Runs test programs and scripts side by side, and shows the output of those that fail.
set -u

# ibqos's own answers start with "ok: " too.
PASSED='^(\[ +OK \] |ok: test_)'
logs=$BUILD/test-logs
mkdir -p "$logs"

run_one() {
    local name log
    name=$(basename "$1")
    log=$logs/$name.log
    local start=$SECONDS
    if timeout -k 10 1200 "$1" >"$log" 2>&1 </dev/null && grep -qE "$PASSED" "$log"; then
        echo "ok    $name ($((SECONDS - start)) s)"
    else
        echo 'FAILED: this test program, as a whole' >>"$log"
        printf 'FAIL  %s\n%s\n' "$name" "$(grep -vE '^\[ +(RUN +|OK )\]|^ibwarn.*sim_connect' "$log" | tail -n 70)"
    fi
}

chosen=()
for test in "$@"; do
    [[ $(basename "$test") == *${ONLY:-}* ]] || continue
    chosen+=("$logs/$(basename "$test").log")
    while (($(jobs -rp | wc -l) >= ${JOBS:-$(nproc)})); do wait -n; done
    run_one "$test" &
done
wait

((${#chosen[@]})) || { echo "no test has '${ONLY:-}' in its name" >&2 && exit 1; }
passed=$(cat "${chosen[@]}" | grep -cE "$PASSED")
failed=$(cat "${chosen[@]}" | grep -cE '^(FAILED: this test program|\[ +SKIPPED \])')
echo "$passed passed, $failed failed"
((failed == 0))
