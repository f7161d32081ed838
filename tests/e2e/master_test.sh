#!/bin/bash
# `ibqos sm` on ibsim, judged by infiniband-diags and by OpenSM.
# MASTER_FABRIC=FILE brings up that topology too.
# shellcheck source=tests/e2e/master.sh
. "$(dirname "$0")/master.sh"

start_tree() {
    "$TOOLS/master_probe" three-levels >tree.net
    start_ibsim tree.net
}

all_links_are_active() {
    local links
    links=$(on_sim iblinkinfo -l | grep LinkUp)
    [[ -n $links ]] && ! grep -qv 'Active/' <<<"$links"
}

routes_are_sound() {
    on_sim "$TOOLS/master_probe" routes >routes.out
}

lid_of() {
    SIM_HOST=$1 on_sim smpquery -D portinfo 0 | sed -n 's/^Lid:\.*//p'
}

expect_running_fabric() {
    all_links_are_active || fail 'a link is not Active'
    routes_are_sound || fail "$(<routes.out)"
    local lids i from to
    mapfile -t lids < <(on_sim ibnetdiscover -p | awk '$2 > 0 { print $2 }' | sort -un)
    for ((i = 0; i < 12; i++)); do
        from=${lids[i * 7 % ${#lids[@]}]} to=${lids[(i * 29 + 3) % ${#lids[@]}]}
        expect_contains "$(on_sim ibtracert "$from" "$to" | tail -n 1)" "lid $to-$to"
    done
    local guid
    guid=$(on_sim ibstat -p | sed 's/^0x0*/0x/')
    expect_contains "$(on_sim sminfo)" "sm guid $guid,"
    expect_contains "$(on_sim sminfo)" SMINFO_MASTER
}

test_a_three_level_tree_comes_up_with_every_link_in_use() {
    start_tree
    start_sm
    expect_running_fabric
    expect_equal "$(<routes.out)" '4692 pairs, 0 unreachable, no cycle, 0 idle'
    stop_process "$SM_PID"
    expect_contains "$(<sm.log)" 'the fabric has no SA now'
}

test_an_engine_that_ibqos_lacks_is_pointed_to_opensm() {
    export SIM_HOST=h-0-0
    start_ibsim "$FABRICS/torus/torus5x5.net"
    echo 'routing_engine dor,no_fallback' >opensm.conf
    start_sm -F opensm.conf
    expect_running_fabric
    expect_contains "$(<sm.log)" 'so it routes by updn; for dor, run OpenSM'
}

test_a_switch_can_be_the_master() {
    start_ibsim "${MASTER_FABRIC:-$FABRICS/two-switch.net}"
    start_sm
    expect_running_fabric
}

test_once_writes_the_tables_and_leaves() {
    start_ibsim "$FABRICS/two-switch.net"
    printf 'qos TRUE\nqos_high_limit 4\nqos_swe_vlarb_low 0:64,1:192\nmax_op_vls 2\n' >opensm.conf
    expect_status 0 sim_ibqos sm --once -F opensm.conf
    expect_contains "$OUTPUT" 'subnet up: 2 switches, 4 hosts, 5 links Active'
    expect_contains "$OUTPUT" 'did not keep the VLHighLimit'
    expect_equal "$(vlarb_of low -D 0 3)" 0:64,1:192,0:0,0:0,0:0,0:0,0:0,0:0
    expect_contains "$(on_sim smpquery -D portinfo 0 3 | grep OperVLs)" VL0-1
    expect_lacks "$(on_sim smpquery -D portinfo 0)" IsSM

    ibsim_say 'Error "oss01"[1] 100 24'
    expect_status 1 sim_ibqos sm --once -F opensm.conf
    expect_contains "$OUTPUT" 'oss01/P1: QoS tables: no answer'
    expect_status 2 sim_ibqos sm --once --read-only
}

test_unlink_and_relink_are_followed_by_routes() {
    start_tree
    printf 'sweep_interval 0\n' >opensm.conf
    start_sm -F opensm.conf
    ibsim_say 'Unlink "leaf0"[4]'
    ibsim_say 'Unlink "spine7"[5]'
    ibsim_say 'Unlink "leaf5"[1]'
    wait_until routes_are_sound
    # The host comes first: only a link between switches rebalances, and that must count the host.
    ibsim_say 'ReLink "leaf5"[1]'
    wait_until all_links_are_active
    ibsim_say 'ReLink "leaf0"[4]'
    ibsim_say 'ReLink "spine7"[5]'
    wait_until all_links_are_active
    wait_until routes_use_every_link
    expect_running_fabric
}

routes_use_every_link() {
    routes_are_sound && grep -q '^4692 pairs.* 0 idle' routes.out
}

multicast_ports_are() {
    [[ $(on_sim ibroute -M "$(lid_of "$1")" | grep '^0xc000' | tr -cd x) == "x$2" ]]
}

test_joins_reach_the_multicast_tables() {
    start_ibsim "$FABRICS/two-switch.net"
    start_sm
    for host in gpu01 oss01 mds01; do
        SIM_HOST=$host on_sim "$TOOLS/master_probe" join >/dev/null
    done
    wait_until multicast_ports_are leaf-b xxx
    wait_until multicast_ports_are leaf-a xx
    expect_contains "$(SIM_HOST=gpu02 on_sim saquery MCMR)" ff12:401b:ffff::ffff:ffff
    SIM_HOST=gpu01 on_sim "$TOOLS/master_probe" leave >/dev/null
    wait_until multicast_ports_are leaf-b xx
}

sl_is() {
    grep -q "sl\.*0x$1\$" <<<"$(on_sim saquery PR --slid 3 --dlid 4)"
}

test_a_hangup_reloads_good_files_only() {
    start_ibsim "$FABRICS/two-switch.net"
    printf 'qos-ulps\ndefault : 1\nend-qos-ulps\n' >policy
    start_sm -Q -Y policy
    sl_is 1
    sed -i 's/1/2/' policy
    kill -HUP "$SM_PID"
    wait_until sl_is 2
    sed -i 's/: 2/3/' policy
    kill -HUP "$SM_PID"
    wait_until grep -q 'the last good files stay in force: .*policy:2' sm.log
    sl_is 2
    rm policy
    kill -HUP "$SM_PID"
    wait_until grep -q 'the last good files stay in force: policy is gone' sm.log
    sl_is 2
}

test_the_log_has_lost_links_and_mistyped_keys() {
    start_ibsim "$FABRICS/two-switch.net"
    echo 'qos TRUE' >opensm.conf
    start_sm -F opensm.conf
    ibsim_say 'Unlink "leaf-b"[1]'
    wait_until grep -q 'the link at leaf-b/P1 went down' sm.log
    ibsim_say 'ReLink "leaf-b"[1]'
    wait_until grep -q 'the link at leaf-b/P1 came up' sm.log
    echo 'qos_vlarb_lwo 0:64' >>opensm.conf
    kill -HUP "$SM_PID"
    wait_until grep -q 'warning: opensm.conf:2: .*qos_vlarb_lwo' sm.log
}

test_a_key_that_a_port_has_no_room_for_gives_no_path() {
    start_ibsim "$FABRICS/two-switch.net"
    echo 'Default=0x7fff : ALL=full;' >partitions
    local i key held
    for i in $(seq 70); do echo "p$i=$((i + 256)) : ALL_CAS=full;"; done >>partitions
    start_sm --partitions partitions
    held=$(on_sim smpquery pkeys "$(lid_of gpu01)")
    expect_contains "$held" 0x8101
    expect_lacks "$held" 0x8146
    for key in 0x8101 0x8146; do
        on_sim saquery PR --slid "$(lid_of gpu01)" --dlid "$(lid_of gpu02)" --pkey "$key" >"path-$key"
    done
    expect_contains "$(<path-0x8101)" PathRecord
    expect_lacks "$(<path-0x8146)" PathRecord
}

test_it_refuses_where_opensm_is_master() {
    start_ibsim "$FABRICS/two-switch.net"
    SIM_HOST=oss01 start_opensm
    for host in gpu01 oss01; do
        SIM_HOST=$host expect_status 2 sim_ibqos sm --once --priority 15
        expect_contains "$OUTPUT" 'a master subnet manager answers at oss01/P1'
    done
}

PEER_SETTINGS=$'sm_key 0x1234\nsminfo_polling_timeout 200\npolling_retry_number 3'

has_been_master_twice() {
    [[ $(grep -c 'master at' sm.log) == 2 ]]
}

test_opensm_takes_over_only_with_a_higher_priority() {
    start_tree
    echo "$PEER_SETTINGS" >opensm.conf
    start_sm --priority 5 -F opensm.conf
    SIM_HOST=h20 start_opensm -p 4 -F opensm.conf
    expect_contains "$(<"$OPENSM_LOG")" 'Entering STANDBY'
    expect_running_fabric
    stop_process "$OPENSM_PID"

    local lid
    lid=$(lid_of h9)
    SIM_HOST=h30 start_opensm -p 6 -F opensm.conf
    wait_until grep -q 'SUBNET UP' "$OPENSM_LOG"
    wait_until grep -q 'yielded to the subnet manager at h30/P1' sm.log
    expect_contains "$(on_sim sminfo)" 'priority 6 state 3 SMINFO_MASTER'
    expect_equal "$(lid_of h9)" "$lid"
    all_links_are_active || fail 'a link is not Active'
    ! has_ended "$SM_PID" || fail 'ibqos did not carry on'
    expect_lacks "$(<"$OPENSM_LOG")" 'ERR 2F'

    stop_process "$OPENSM_PID"
    wait_until has_been_master_twice
    expect_running_fabric
    expect_equal "$(lid_of h9)" "$lid"
}

lids_and_states() {
    on_sim iblinkinfo -l
}

# usage: start_standby [OPTION...]    Beside an OpenSM of priority 3 at oss01.
start_standby() {
    start_ibsim "$FABRICS/two-switch.net"
    echo "$PEER_SETTINGS" >opensm.conf
    SIM_HOST=oss01 start_opensm -p 3 -F opensm.conf
    lids_and_states >before
    SIM_HOST=gpu01 SM_READY='standby to' start_sm --standby -F opensm.conf "$@"
}

test_a_standby_takes_over_when_opensm_stops() {
    start_standby
    expect_contains "$(on_sim sminfo "$(lid_of gpu01)")" SMINFO_STANDBY
    kill -HUP "$SM_PID"
    wait_until grep -q 'the files have been reloaded' sm.log
    expect_contains "$(on_sim sminfo)" 'priority 3 state 3 SMINFO_MASTER'
    stop_process "$OPENSM_PID"
    wait_until grep -q 'master at gpu01/P1' sm.log
    expect_contains "$(on_sim sminfo)" 'priority 0 state 3 SMINFO_MASTER'
    expect_equal "$(lids_and_states)" "$(<before)"
    expect_contains "$(on_sim saquery PR --slid "$(lid_of gpu02)" --dlid "$(lid_of mds01)")" PathRecord
    expect_status 2 sim_ibqos sm --standby --once
}

test_opensm_hands_over_to_a_standby_of_higher_priority() {
    start_standby --priority 9
    wait_until grep -q 'master at gpu01/P1' sm.log
    expect_contains "$(<sm.log)" 'at oss01/P1 has handed over'
    expect_contains "$(on_sim sminfo "$(lid_of oss01)")" SMINFO_STANDBY
    expect_equal "$(lids_and_states)" "$(<before)"
    expect_lacks "$(<"$OPENSM_LOG")" 'ERR 2F'
}

host_is_partitioned() {
    [[ $(on_sim smpquery pkeys "$(lid_of gpu02)") == *0x8010* ]]
}

test_no_partitions_file_erases_keys_only_when_told_to() {
    start_ibsim "$FABRICS/two-switch.net"
    echo 'a=0x10 : ALL_CAS=full;' >partitions
    opensm_once -Ppartitions
    expect_status 2 sim_ibqos sm --once
    expect_contains "$OUTPUT" 'with P_Key 0x8010), and no partitions file was found'
    expect_status 2 sim_ibqos --master show
    host_is_partitioned
    expect_status 0 sim_ibqos sm --once --force
    ! host_is_partitioned || fail '--force kept the key'

    expect_status 0 sim_ibqos sm --once --partitions partitions
    start_terminal 80 24 "${ON_SIM[@]}" "$IBQOS" sm --once
    wait_screen 'Go on without it'
    host_is_partitioned
    press y Enter
    wait_screen 'subnet up'
    ! host_is_partitioned || fail 'a yes kept the key'
}

test_a_standby_does_not_erase_partitions_that_came_later() {
    start_ibsim "$FABRICS/two-switch.net"
    echo "$PEER_SETTINGS" >opensm.conf
    echo 'a=0x10 : ALL_CAS=full;' >partitions
    start_sm -F opensm.conf
    SIM_HOST=oss01 start_opensm -p 3 -F opensm.conf -Ppartitions
    wait_until host_is_partitioned
    wait_until grep -q 'yielded to the subnet manager' sm.log
    stop_process "$OPENSM_PID"
    wait_until grep -q 'does not take over: the fabric is partitioned' sm.log
    host_is_partitioned
}

run_tests
