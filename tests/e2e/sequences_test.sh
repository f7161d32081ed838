#!/bin/bash
# Seeded sequences of commands and outside events, beside OpenSM. SEEDS=first:last plays others.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

test_any_sequence_beside_opensm_does_what_a_user_expects() {
    local files=(-F "$PWD/opensm.conf" -Y "$PWD/qos-policy.conf" "-P$PWD/partitions.conf")
    start_ibsim "$FABRICS/two-switch.net"
    prepare_opensm "${files[@]}"
    on_sim "$TOOLS/play_sequences" "$IBQOS" "$SCRATCH/$IBSIM_SOCKNAME.console" "$OPENSM_LOG" \
        "${OPENSM[@]}" "${files[@]}" -s 0 || fail "the programs' last words: $(tail -n 5 children.log)"
}

run_tests
