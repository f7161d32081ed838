#!/usr/bin/env bash
# The Overview, its congestion trees, and what the status line says of lost links and masters.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

# The marks in the rows of the heat map, which lie between its heading and its legend.
heat_map_has_cells() {
    (($1 == $(screen_text | sed -n '/Switches by/,/ unknown/p' | sed '1d; $d' | cut -c 14- | tr -d ' \n' | wc -c)))
}

test_the_whole_fabric_is_on_one_screen() {
    start_demo 80 24
    run_command 'port gpu01'
    keys 0 C-l
    expect_screens overview
    keys s
    await_screen 'Switches by stall'
    keys s
    await_screen 'Switches by errors'
    keys s Home Down Right
    await_screen '>leaf2 '
    keys Left
    await_screen '^ selected +leaf1/P9 .* 100% full'
    keys Enter
    await_screen '\[1 Fabric\]'
    await_screen '─ leaf1/P9 → spine1/P1'
    keys Escape
    await_screen '\[0 Overview\]'
    quit_console
}

# Each key is one that the screen before it has named.
test_a_newcomer_frees_the_victim_by_following_the_screen() {
    start_demo 80 24 --demo=victim
    keys C-l
    await_screen 'Congestion: Enter opens a tree'
    await_screen '^>! incast at leaf2/P2, the link to oss01'
    expect_screen overview-victim
    keys Enter
    await_screen '^  victim\? .*viz02/P1 +17% +16.7 Gb/s'
    await_screen '^ held back: job 4411 \(alice\), job 4502 \(bob\)'
    await_screen '^ may be a victim: job 4502'
    await_screen '^ f puts this on the prompt'
    expect_screens overview-tree
    press f
    await_screen '^:class set '
    keys Enter
    await_screen '^ q/Esc close'
    keys q
    run_command 'sleep 5'
    await_screen '^  victim\? .*16.7 Gb/s'
    await_screen '^ p pushes what is staged'
    keys p
    run_command 'sleep 5'
    await_screen '^  freed .*viz02/P1 +100% +100.0 Gb/s +up from 16.7 Gb/s'
    keys Down Down Enter
    await_screen '^ leaf2/P1 → viz02/P1 .* link 100% full'
    keys Escape Escape
    await_screen '^ VL1 victims .* 100.0 Gb/s'
    await_screen 'ago +push 1: '
    quit_console
}

test_enter_before_the_verdict_does_not_lead_away_from_the_tree() {
    start_console 80 24 "$IBQOS" --demo=victim --stepped-clock
    await_screen 'no verdict yet'
    keys Enter
    run_command 'sleep 10'
    await_screen '^>! incast'
    keys Up
    await_screen 'Congestion: Esc selects the worst tree'
    keys Escape Enter
    await_screen 'Congestion tree 1 of 1: Esc goes back'
    keys Escape
    await_screen 'Congestion: Enter opens a tree'
    quit_console
}

test_a_branch_keeps_its_name_where_its_link_does_not_fit() {
    sed 's/"s1"/"spine0001"/; s/"s2"/"leaf0002"/; s/\[8\]/[28]/g; s/^Switch.8/Switch 36/' \
        "$FABRICS/victim-flow.net" >long.net
    start_console 80 24 "$IBQOS" --topology long.net --stepped-clock --read-only
    run_command 'sleep 10'
    await_screen '^>! incast'
    keys Enter
    await_screen '^  branch +spine0001/P28 +25%'
    quit_console
}

test_a_host_shows_its_job_and_jobs_complete() {
    start_demo 80 24 --demo=victim
    run_command 'port gpu01'
    keys 1
    await_screen '▸ gpu02 +job 4411 '
    keys 2
    await_screen '^ P_Keys .* job 4411 \(alice\)'
    type_text ':show gpu01,job:45'
    press Tab
    await_screen '^:show gpu01,job:4502'
    press C-u
    type_text 'class set lus'
    press Tab
    await_screen '^:class set lustre='
    press C-c
    quit_console
}

test_many_jobs_and_long_names_are_cut_short() {
    printf '%s\n' '1 a gpu01' '2 b gpu02' '3 c gpu03' '12345678901234567_[1-9] d gpu04' >list
    start_demo 80 24 --demo=victim --jobs-command 'cat list'
    run_command 'port gpu03'
    keys 1
    await_screen '▸ gpu04 job 1234[0-9]*… '
    keys 0 Enter
    await_screen '^ held back: (job [^,]*, ){3}and others'
    quit_console
}

test_every_view_gives_the_stall_and_the_hosts_behind_a_port() {
    local view
    start_demo 80 24 --demo=victim
    keys Enter Down
    for view in 0 1 2 3; do
        keys "$view"
        await_screen 'branch.* 75%,? 150.0 Gb/s'
        keys H
        await_screen '─ through leaf1/P8 '
        await_screen 'viz01'
        keys q
    done
    keys c
    await_screen '^% stalled'
    keys s
    expect_screen traffic-waiting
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
    await heat_map_has_cells "$switches"
    await_screen 'the worst link of each -'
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
    await_screen '^ {14}(▂|▄|▆|█){2}✗'
    await_screen 'unknown  ✗ lost'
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
    start_opensm -p 5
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
