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

run_tests
