#!/bin/bash
# A verdict on the whole fabric is no success while part of it does not answer.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

expect_incomplete() {
    expect_status 1 sim_ibqos "$@"
    expect_contains "$(tail -n 1 <<<"$OUTPUT")" 'the fabric is incomplete: nothing answers behind'
}

test_a_silent_switch_fails_every_verdict() {
    start_ibsim "$FABRICS/two-switch.net"
    opensm_once -Q
    ibsim_say 'Error "leaf-b" 100'
    echo 'qos_vlarb_low 0:64,1:64,2:64,3:64,4:64,5:64,6:64,7:64' >opensm.conf
    expect_incomplete -Q -F opensm.conf apply
    expect_contains "$OUTPUT" 'push 1 verified only on the ports that were found'
    expect_incomplete -Q apply
    expect_incomplete -Q diff
    expect_incomplete check --live
    expect_incomplete sm --once
    expect_equal "$(sim_ibqos -Q apply --json | jq .ok)" false
    expect_equal "$(sim_ibqos -Q diff --json | jq '.unanswered_links > 0')" true
    expect_equal "$(sim_ibqos check --live --json | jq '.unanswered_links > 0')" true
    for command in apply diff show; do
        expect_status 0 sim_ibqos -Q "$command" all
        expect_contains "$OUTPUT" 'the fabric is incomplete: nothing answers behind'
    done
    expect_status 0 sim_ibqos -Q apply gpu01
    expect_status 0 sim_ibqos -Q diff gpu01
    start_terminal 80 24 "${ON_SIM[@]}" "$IBQOS"
    wait_screen 'incomplete at 1 port'
}

# STARTS=100 makes it the full measurement.
test_every_start_finds_every_port_though_packets_are_lost() {
    local whole start
    "$TOOLS/fat_tree" 72 >fabric.net
    start_ibsim fabric.net
    opensm_once
    whole=$(sim_ibqos show --json)
    ibsim_say "Error \"$(awk -F'"' '/^Switch/ && !seen++ { print $2 }' fabric.net)\" 1"
    for ((start = 0; start < ${STARTS:-5}; start++)); do
        sim_ibqos show --json >found.json
        diff -u <(jq .nodes <<<"$whole") <(jq .nodes found.json) || fail "start $start missed something"
        expect_equal "$(jq -c .unanswered found.json)" '[]'
    done
}

run_tests
