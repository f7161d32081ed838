#!/usr/bin/env bash
# The Overview, its congestion trees, and what the status line says of lost links and masters.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

# The marks in the rows of the heat map, which lie between its heading and its legend.
count_cells() {
    screen_text | sed -n '/Switches by/,/ unknown/p' | sed '1d; $d' | cut -c 14- | tr -d ' \n' | wc -c
}

test_the_whole_fabric_is_on_one_screen() {
    start_demo 80 24
    keys 0 C-l
    expect_screens overview
    keys s
    await_screen 'Switches by stall'
    keys s
    await_screen 'Switches by errors'
    keys s Home Down Right
    await_screen '>leaf2 '
    await_screen '^ selected +leaf2/P9 '
    keys Enter
    await_screen '\[1 Fabric\]'
    await_screen '─ leaf2/P9 → spine1/P2'
    keys Escape
    await_screen '\[0 Overview\]'
    quit_console
}

test_read_only_opens_on_it_and_unknown_is_not_idle() {
    start_console 80 24 "$IBQOS" --demo --stepped-clock --read-only --ascii --theme mono
    await_screen '\[0 Overview\]'
    await_screen 'leaf1 +\? '
    await_screen 'Hosts receive \(unknown\)'
    run_command 'sleep 10'
    keys C-l
    expect_screen overview-ascii
    quit_console
}

test_a_large_fabric_is_folded_and_says_so() {
    "$TOOLS/fat_tree" 1944 >tree.net
    start_console 160 48 "$IBQOS" --topology tree.net --stepped-clock --read-only --ascii
    local switches
    switches=$(grep -c '^Switch' tree.net)
    resize_terminal 80 30
    await_screen 'the worst link of each -'
    (($(count_cells) % switches == 0)) || fail "not a cell for each of $switches: $(screen_text)"
    resize_terminal 60 16
    await_screen 'the worst link of [0-9]+ switches'
    run_command 'sleep 3'
    await_screen '^ leaves [0-9]+ +[-+*.]*#'
    await_screen '^ worst .* 100% full'
    quit_console
}

test_a_lost_link_shows_in_every_view_until_it_is_back() {
    local view
    start_demo 80 24
    run_command 'set leaf1/P9 limit 7'
    run_command 'cable gpu03 pull'
    run_command 'sleep 4'
    for view in 1 2 3 4 5 6 0; do
        keys "$view"
        expect_contains "$(screen_text | sed -n 1p)" '1 link lost'
        expect_contains "$(screen_text | tail -n 1)" ': command'
    done
    await_screen '✗ leaf1/P3 - gpu03/P1 lost'
    await_screen 'ago +the link at leaf1/P3 went down'
    keys End PgUp Enter
    await_screen '─ leaf1/P3 → no link'
    run_command 'cable leaf1/P3 plug'
    run_command 'sleep 4'
    await screen_lacks 'link lost'
    quit_console
}

test_many_lost_links_get_a_page() {
    local port
    start_demo 80 24
    for port in 2 3 4 5 6 7 8; do run_command "cable leaf2/P$port pull"; done
    run_command 'sleep 4'
    keys 0 End PgUp
    await_screen '>✗ in all, 7 links lost, 0 degraded'
    keys Enter
    await_screen '─ 7 links lost'
    [[ $(screen_text | grep -c ' lost [0-9]*s ago') == 7 ]] || fail "$(screen_text)"
    quit_console
}

test_another_master_that_falls_silent_or_goes_shows_in_the_status_line() {
    start_ibsim "$ROOT/tests/fabrics/two-switch.net"
    start_opensm
    start_console 80 24 "${ON_SIM[@]}" "$IBQOS" --read-only
    await_screen '^ ibqos .* master SM is '
    keys 3
    stop_process "$OPENSM_PID"
    await_screen '^ .*(no master SM seen|master SM silent).* read-only'
    keys 0
    await_screen '✗ (no master SM seen|master SM .* does not answer)'
    quit_console
}

run_tests
