#!/bin/bash
# The Changes view, on the demo's stepped clock.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

SCREEN_MASK='s/([0-9]{2}:[0-9]{2}:[0-9]{2}) .{8} (live|undone|unconfirmed)/\1 USER     \2/'

test_the_plan_the_drift_and_the_history() {
    start_demo 80 24
    keys 6
    expect_screens changes-empty
    run_command 'set swe low 0:64,1:128,2:128,3:64'
    keys p
    run_command 'sleep 65'
    run_command 'policy set ulp 1 any, service-id 0x10603dc : 3'
    keys p u
    run_command 'set leaf1 low 0:64,1:192,2:128,3:64'
    run_command 'set gpu01 sl2vl 0,1,1,3'
    run_command 'policy set ulp 1 any, service-id 0x10603dc : 1'
    keys Home
    expect_screens changes-plan
    keys Down x
    await_screen 'dropped the edit to'
    keys End Up
    await_screen '\+ any, service-id 0x10603dc : 3'
    keys Down
    expect_screens changes-history
    keys U
    await_screen 'push 1 undone'
    keys Enter
    await_screen '\[2 Port\]'
    quit_console
}

test_a_push_on_trial_counts_down_and_goes_back() {
    start_demo 80 24
    run_command 'set gpu01 low 0:64,1:64,2:64,3:64'
    keys 6 t
    await_screen ':confirm within 60 s'
    await_screen '^ p push .* c confirm'
    run_command 'sleep 61'
    await_screen ' undone +low'
    run_command 'set gpu01 low 0:64,1:64,2:64,3:64'
    keys t c
    await_screen 'push 2 is confirmed'
    await screen_lacks 'c confirm'
    quit_console
}

test_a_push_that_is_gone_is_not_shown_as_live() {
    printf 'qos TRUE\n' >opensm.conf
    printf 'qos-ulps\ndefault : 0\nend-qos-ulps\n' >qos-policy.conf
    local master=("$IBQOS" --master -F opensm.conf -Y qos-policy.conf)
    start_ibsim "$FABRICS/two-switch.net"
    expect_status 0 on_sim "${master[@]}" batch <<<$'policy add ulp any, service-id 0x200 : 2\npush'
    start_console 160 48 "${ON_SIM[@]}" "${master[@]}"
    keys 6
    await_screen ' 1 .* lost +policy; its lines have been'
    await_screen 'Push 1: lost, pushed '
    quit_console

    start_opensm -F "$PWD/opensm.conf"
    start_console 160 48 "${ON_SIM[@]}" "$IBQOS" -F opensm.conf
    run_command 'set ca low 0:64,1:192'
    keys 6 p
    await_screen ' 2 .* live +low 0:64,1:192 on 4 ports +[│|]'
    local other=(sim_ibqos --state-dir other -F opensm.conf)
    expect_status 0 "${other[@]}" apply gpu01
    await_screen ' 2 .* live +low 0:64,1:192 on 4 ports; lost on 1 port'
    expect_status 0 "${other[@]}" apply
    await_screen ' 2 .* lost +low 0:64,1:192 on 4 ports; lost on 4 ports'
    run_command 'undo --overwrite'
    await_screen ' 2 .* undone +low 0:64,1:192 on 4 ports +[│|]'
    quit_console
}

run_tests
