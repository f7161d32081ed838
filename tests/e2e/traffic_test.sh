#!/usr/bin/env bash
# The Traffic view, on the demo and on a recording.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

push_and_wait() {
    run_command 'set leaf1/P9 low 0:64,1:64,2:128,3:64'
    keys p
    run_command "sleep $1"
}

test_a_push_and_a_mark_are_on_the_chart() {
    start_demo 80 24
    keys 3
    push_and_wait 6
    press m
    await_screen '^ ?mark:'
    type_text 'second run'
    keys Enter
    run_command 'sleep 4'
    keys C-l
    expect_screens traffic
    keys b
    expect_screen traffic-before-after
    keys f
    run_command 'sleep 2'
    await_screen '^1( [a-z0-9+]+)? +25.0 Gb/s +25.0% +25.0% +[0-9]+/s +60.0 Gb/s +60.0% +60.0%'
    keys Escape c
    await_screen '^ticks/s'
    keys c z z z
    await_screen ' -2min '
    quit_console
}

test_a_mark_beside_a_push_stays_and_other_ports_say_where_it_went() {
    start_demo 80 24
    keys 3
    run_command 'mark start'
    await_screen 'marked: start'
    push_and_wait 6
    await_screen '◆▼push 1'
    run_command 'port leaf1/P10'
    keys 3
    await_screen '▼elsewhere, push 1'
    keys y
    await_screen 'The last push did not write to this port'
    run_command 'why gpu02'
    await_screen 'oversubscribed link at leaf1/P9'
    keys q
    quit_console
}

test_the_comparison_under_the_chart_keeps_its_last_line() {
    start_demo 160 48
    run_command 'port gpu02'
    keys 3
    run_command 'sleep 3'
    run_command 'set gpu02 low 0:64,1:64,2:128,3:64'
    keys p
    run_command 'sleep 6'
    await_screen 'Gb/s lost +[0-9.]+ Gb/s lost'
    quit_console
}

test_the_list_sorts_filters_pins_and_drills_down() {
    start_demo 80 24
    keys 3 o
    expect_screen traffic-ports
    keys s
    await_screen 'ports by waiting'
    await_screen '^> leaf1/P9 .* root'
    await_screen '^  gpu01/P1 .* held back'
    press /
    await_screen 'filter:'
    type_text 'spine2'
    await_screen '4 ports like spine2'
    keys Enter
    keys s s '*'
    await_screen '^>\*spine2/P2'
    keys Enter
    await_screen '^ spine2/P2 .* pinned'
    keys Escape
    await_screen '4 ports like spine2'
    keys Escape
    await_screen '80 ports by load'
    keys Enter Enter
    await_screen '\[2 Port\]'
    quit_console
}

test_the_list_opens_at_its_top_whichever_port_is_chosen() {
    start_demo 80 24
    run_command 'port login01'
    keys 3 o
    expect_contains "$(screen_text | sed -n 5p)" ' leaf1/P9 '
    keys End
    await screen_lacks '^. leaf1/P9 '
    keys o o
    expect_contains "$(screen_text | sed -n 5p)" ' leaf1/P9 '
    quit_console
}

test_a_half_empty_link_says_why_nothing_moved() {
    start_demo 80 24 --demo=quiet --ascii
    keys 3
    push_and_wait 3
    keys C-l
    expect_screen traffic-quiet-ascii
    keys y
    await_screen 'Why did nothing change'
    await_screen 'The link is not full'
    await_screen 'ib_write_bw -S 1'
    keys b
    await_screen 'The link was not full'
    keys 2
    await_screen 'link 50% full, so weights do not act'
    quit_console
}

test_what_is_not_measured_is_said() {
    start_demo 80 24 --demo=devices
    run_command 'port gpu03'
    keys 3
    await_screen 'predicted: its SL counters do not add up'
    await_screen 'split, if full'
    await_screen 'VL1( [a-z0-9+]+)? +~50.0%'
    await screen_lacks '~[0-9.]+ Gb/s'
    run_command 'port spine1/P3'
    keys 3
    await_screen 'VL0( [a-z0-9+]+)? +saturated'
    await_screen 'C: clear'
    await_screen 'all +20.0 Gb/s'
    press C
    await_screen 'Clear watched'
    keys y
    run_command 'sleep 2'
    await_screen 'VL0( [a-z0-9+]+)? +20.0 Gb/s'
    quit_console
}

test_the_chart_moves_by_itself() {
    start_console 80 24 "$IBQOS" --demo
    press 3
    await_screen '█{3} +(predicted|VL waits)'
    quit_console
}

test_a_recording_plays_pauses_and_seeks() {
    printf '%s\n' 'sleep 15' 'set leaf1/P9 low 0:64,1:64,2:128,3:64' push 'sleep 15' |
        ibqos --demo --stepped-clock --record session.jsonl batch
    head -c -40 session.jsonl >cut.jsonl
    start_console 80 24 "$IBQOS" --replay cut.jsonl
    press 3
    await_screen '(playing|ended) at 0:(0[1-9]|[12][0-9])'
    keys Space
    run_command 'seek 10'
    await_screen 'paused at 0:10'
    await_screen 'VL1( [a-z0-9+]+)? +60.0 Gb/s'
    keys Right
    await_screen 'paused at 0:20'
    await_screen 'VL1( [a-z0-9+]+)? +25.0 Gb/s'
    await_screen '▼push 1'
    keys 6
    await_screen 's ago, push 1: low'
    keys 4
    await_screen 'No files are open'
    keys F7
    await_screen 'paused at 0:10'
    keys F8 3 Left m
    await_screen 'VL1( [a-z0-9+]+)? +60.0 Gb/s'
    await_screen 'mark: not in a replay'
    quit_console
}

run_tests
