#!/bin/bash
# The Fabric and Port views, from a key to the tables in the ports.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

test_screens() {
    start_demo 80 24
    expect_screens fabric
    keys 2 +
    expect_screens port
    quit_console
}

# Each busy lane's live share, and its rate on this 100 Gb/s link.
shares_and_rates() {
    screen_text | sed -nE 's/^ VL[0-9]+ [a-z0-9+]* +([0-9.]+)% .* ([0-9.]+) Gb\/s.*/\1 \2/p'
}

test_plus_plus_push_moves_the_traffic_to_the_predicted_shares() {
    start_demo 80 24
    keys 2
    local before drafted
    before=$(shares_and_rates | awk 'NR == 1 { print $2 }')
    keys + +
    drafted=$(screen_text | sed -nE 's/^ VL[0-9]+ [a-z0-9+]* +[0-9.]+% +([0-9.]+)%\*.*/\1/p')
    run_command 'sleep 3'
    expect_equal "$(shares_and_rates | awk 'NR == 1 { print $2 }')" "$before" 'the rate before p'
    keys p
    run_command 'sleep 3'
    expect_equal "$(shares_and_rates | cut -d' ' -f1)" "$drafted" 'the live shares'
    shares_and_rates | awk -v before="$before" '
        ($1 - $2) ^ 2 > 1 || (NR == 1 && $2 < before + 10) { wrong = 1 }
        END { exit wrong || NR < 2 }' || fail "$(screen_text)"
    keys u
    run_command 'sleep 3'
    expect_equal "$(shares_and_rates | awk 'NR == 1 { print $2 }')" "$before" 'the rate after u'
    quit_console
}

low_tables() {
    local lid port
    on_sim ibnetdiscover -p 2>>queries.log | awk -v kind="$1" '$1 == kind && $2 && / - / { print $2, $3 }' |
        while read -r lid port; do vlarb_of low "$lid" "$port"; done 2>>queries.log | sort | uniq -c | xargs
}

# FABRIC, SIZE and SWITCH_PORTS make this run on another fabric.
test_a_push_beside_opensm_reaches_the_switch_ports_alone() {
    local table=0:64,1:192,2:64,3:64,4:64,5:64,6:64,7:64 switches adapters
    start_ibsim "${FABRIC:-$FABRICS/two-switch.net}"
    opensm_once -F /dev/null
    switches=$(low_tables SW) adapters=$(low_tables CA)
    start_console 80 24 "${ON_SIM[@]}" "$IBQOS"
    await_screen "${SIZE:-2 switches, 4 hosts}"
    run_command "set swe low $table"
    await_screen 'not pushed'
    expect_equal "$(low_tables SW)" "$switches" 'the switch ports before p'
    keys p
    expect_equal "$(low_tables SW)" "${switches%% *} $table" 'the switch ports'
    expect_equal "$(low_tables CA)" "$adapters" 'the adapters'
    quit_console
}

test_the_status_bar_names_the_master_and_a_lost_fabric_keeps_the_draft() {
    start_ibsim "$FABRICS/two-switch.net"
    SIM_HOST=mds01 start_opensm -F /dev/null
    start_console 100 24 "${ON_SIM[@]}" "$IBQOS"
    await_screen 'master SM is mds01'
    run_command 'set leaf-a/P1 low 0:64,1:192,2:64,3:64,4:64,5:64,6:64,7:64'
    run_command 'port leaf-a/P1'
    stop_process "$OPENSM_PID" KILL
    stop_process "$IBSIM_PID" KILL
    await_screen 'stale'
    await_screen '192\*'
    quit_console
}

test_quitting_as_master_warns_of_the_sa() {
    start_ibsim "$FABRICS/two-switch.net"
    start_console 80 24 "${ON_SIM[@]}" "$IBQOS" --master
    press q
    await_screen 'no SM and no SA'
    press y
    expect_console_ended 0
}

test_typing_shows_at_once_and_escape_leaves_no_trace() {
    start_demo 80 24
    keys 2
    screen_text >untouched
    press Enter 2 0 0
    await_screen '200\* +4 +live 64'
    await_screen 'VL0( [a-z0-9+]+)? +[0-9.]+% +[0-9.]+%\*'
    press 0 Enter
    await_screen 'the weight is 2000, but the most is 255'
    press Escape
    await screen_is untouched
    type_text '%0=50 1=30 2=20'
    await_screen 'VL0( [a-z0-9+]+)? +[0-9.]+% +50.0%\*'
    keys Enter
    await_screen 'VL1( [a-z0-9+]+)? +[0-9.]+% +30.0%\*'
    keys r C-l
    await screen_is untouched
    quit_console
}

test_every_value_is_editable_in_place() {
    start_demo 80 24
    keys 2 Up Right + Down Left Left + + Down a
    await_screen '^ VL +0 +2\* '
    await_screen 'limit +2\* live 0'
    await_screen '> +1 +0 +64\* +1 +new'
    keys x
    await_screen 'High priority: empty'
    press i 3 Enter
    keys +
    await_screen '^>VL +0 +3\*.* in 3$'
    await_screen '^ VL +0 +2\*.* in 0-2,4-'
    quit_console
}

test_a_lane_with_no_weight_gets_a_hint_and_a_fix() {
    start_demo 80 24
    keys 2 -
    await_screen 'VL0( [a-z0-9+]+)? +[0-9.]+% +blocked\*'
    await_screen '✗ .*SL0.* f: '
    keys f
    screen_lacks 'blocked'
    quit_console
}

test_the_scope_takes_edits_along_and_gives_others_theirs_back() {
    start_demo 80 24
    run_command 'set leaf1/P1 low 0:77,1:64,2:64,3:64'
    keys 2 + s
    await_screen 'scope: this link'
    await_screen '3 (ports|edits)'
    keys s s s
    await_screen 'scope: all [0-9]+ ports'
    keys s
    await_screen '2 (ports|edits)'
    run_command 'port leaf1/P1'
    await_screen ' 77\*'
    quit_console
}

test_busy_lanes_stay_in_sight_before_idle_ones() {
    start_demo 80 24 --demo=srp
    keys 2
    resize_terminal 80 19
    await_screen 'VL[0-9,-]+ out of sight'
    await_screen '^ VL1 .* Gb/s'
    await_screen '^ VL2 .* Gb/s'
    quit_console
}

test_finding_folding_and_down_ports() {
    start_demo 80 24
    press / o s s
    await_screen '─ oss01/P1 → '
    keys Enter n n N
    await_screen '─ oss02/P1 → '
    press / z z z Enter
    await_screen 'zzz'
    press Escape
    await_screen '─ oss02/P1 → '
    keys o
    await_screen '^> +P[0-9]+ +oss02/P1'
    press / spine2/P3
    await_screen '─ spine2/P3 → '
    press Escape
    await_screen '^> +P[0-9]+ +oss02/P1'
    keys z
    await_screen '^> ▸ leaf'
    keys d
    await_screen '^> +P[0-9]+ +no link +Down'
    quit_console
}

test_two_hosts_with_awkward_names() {
    printf 'Hca 1 "計算ノード one with a very long name indeed"\n[1] "b\e[2J"[1]\n\nHca 1 "b\e[2J"\n[1] "計算ノード one with a very long name indeed"[1]\n' >pair.net
    start_demo 80 24 --topology pair.net
    expect_screen fabric-pair
    type_text $':port 計\t\n'
    await_screen '^ …with a very long name indeed/P1'
    quit_console
}

test_wanted_shares_name_the_lanes_that_they_leave_out() {
    start_demo 80 24
    press 2 %
    await_screen 'Wanted shares of VL0-3'
    type_text '0=50 1=30 2=20'
    keys Enter
    await_screen 'SLs that map to VL3 would'
    quit_console
}

test_an_edit_to_a_named_file_is_not_lost_unasked() {
    echo 'qos TRUE' >opensm.conf
    start_demo 80 24 -F opensm.conf
    run_command 'option sweep_interval 20'
    await_screen 'opensm.conf edit not saved'
    echo '# theirs' >>opensm.conf
    await_screen 'opensm.conf changed'
    press q
    await_screen 'The files have edits that are not saved'
    press y
    expect_console_ended 0
}

run_tests
