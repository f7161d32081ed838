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
    expect_contains "$OUTPUT" 'push 1 verified'
    expect_incomplete -Q apply
    expect_incomplete -Q diff
    expect_incomplete check --live
    expect_incomplete sm --once
    expect_equal "$(sim_ibqos -Q apply --json | jq .ok)" false
    expect_equal "$(sim_ibqos -Q diff --json | jq '.unanswered_links > 0')" true
    expect_equal "$(sim_ibqos check --live --json | jq '.unanswered_links > 0')" true
    expect_status 0 sim_ibqos -Q apply all
    expect_status 0 sim_ibqos -Q diff all
}

run_tests
