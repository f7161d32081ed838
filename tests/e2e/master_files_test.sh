#!/bin/bash
# Which files count: the running OpenSM's, the name map that it follows, and what its SA says.
# shellcheck source=tests/e2e/beside.sh
. "$(dirname "$0")/beside.sh"

# usage: start_with FAULT OPENSM_OPTION...    OpenSM runs in a folder that is not ours.
start_with() {
    cp -r "$ROOT/tests/faults/$1" theirs
    start_ibsim "$FABRICS/two-switch.net"
    cd theirs || return
    start_opensm "${@:2}"
    cd ..
}

# usage: expect_path_sl SL OPTION...
expect_path_sl() {
    expect_sl "$1" --pkey 0xffff
    expect_status 0 sim_ibqos --read-only "${@:2}" path 0xc00011 0xc00031 --pkey 0xffff --json
    expect_json '[.sl, .sa.sl, .sa.agrees]' "[$1,$1,true]"
}

test_the_masters_command_line_names_the_files() {
    start_with opensm-files-elsewhere -F opensm.conf -Y qos-policy.conf
    expect_path_sl 3
    expect_json '.files[0] | [.path, .state]' "[\"$PWD/theirs/opensm.conf\",\"read\"]"
    expect_status 0 sim_ibqos -v predict
    expect_contains "$OUTPUT" "read    $PWD/theirs/qos-policy.conf"
    expect_status 0 sim_ibqos files
    expect_contains "$OUTPUT" "OpenSM (process $OPENSM_PID)"

    run_lines "set all low $A" push save
    expect_lacks "$OUTPUT" warning
    [[ ! -e $IBQOS_OPENSM_DIR ]] || fail 'it saved where OpenSM does not look'
    stop_process "$OPENSM_PID"
    opensm_once -F theirs/opensm.conf
    expect_low "$A" gpu01 leaf-a/P3
}

test_other_fabrics_and_other_hosts_do_not_count() {
    start_with opensm-files-elsewhere -F opensm.conf -Y qos-policy.conf
    expect_status 0 ibqos files
    expect_lacks "$OUTPUT" theirs
    SIM_HOST=oss01 expect_status 0 sim_ibqos path gpu01 oss01 --pkey 0xffff
    expect_contains "$OUTPUT" 'The running SA disagrees: it gives SL 3'
    expect_contains "$OUTPUT" "None of the master's files was found"
    SIM_HOST=oss01 expect_status 0 sim_ibqos save --live
    expect_contains "$OUTPUT" 'warning: the master SM is on leaf-a/P0'
    start_ibsim "$FABRICS/two-switch.net"
    expect_status 0 sim_ibqos files
    expect_lacks "$OUTPUT" theirs
}

test_files_that_the_master_does_not_read() {
    start_with opensm-files-elsewhere -F opensm.conf -Y qos-policy.conf
    cp theirs/opensm.conf copy.conf
    expect_status 0 sim_ibqos -F copy.conf path gpu01 oss01 --pkey 0xffff --json
    expect_json '[.sl, .sa.sl, .sa.agrees]' '[0,3,false]'
    expect_status 0 sim_ibqos -F copy.conf batch <<<"set all low $A"$'\nsave'
    expect_contains "$OUTPUT" "will not read copy.conf: it reads $PWD/theirs/opensm.conf"
    ln -s theirs/opensm.conf link.conf
    expect_status 0 sim_ibqos -F link.conf batch <<<"set all low $A"$'\nsave'
    expect_lacks "$OUTPUT" warning
}

test_its_switches_count_and_an_absent_file_is_told() {
    mkdir theirs
    echo 'qos_high_limit 0' >theirs/opensm.conf
    start_ibsim "$FABRICS/two-switch.net"
    start_opensm -F "$PWD/theirs/opensm.conf" -Y "$PWD/theirs/none.conf" --qos -R ar_updn,minhop
    expect_status 0 sim_ibqos diff --json
    expect_json .qos true
    expect_status 0 sim_ibqos path gpu01 oss01
    expect_contains "$OUTPUT" 'one of several'
    expect_status 0 sim_ibqos check
    expect_contains "$OUTPUT" "was started with $PWD/theirs/none.conf, but there is no such file"
    expect_status 1 sim_ibqos check --strict --json
    expect_json '[.files[].state]' '["read","absent","absent"]'
}

test_names_come_from_the_masters_map() {
    start_with policy-names-through-name-map -F opensm.conf -Y qos-policy.conf
    expect_path_sl 2
    expect_status 0 sim_ibqos check --live
    expect_lacks "$OUTPUT" unknown-guid
}

test_a_mapped_node_loses_its_description() {
    start_with policy-names-through-name-map -F opensm.conf -Y old-name.conf
    expect_path_sl 0
    expect_status 0 sim_ibqos check --live
    expect_contains "$OUTPUT" 'name in node_name_map_name'
}

test_our_own_map_changes_no_match() {
    start_with policy-names-through-name-map -F no-map.conf -Y qos-policy.conf
    expect_path_sl 0 --node-name-map theirs/names.map
}

test_one_bad_line_drops_the_map() {
    cp -r "$ROOT/tests/faults/policy-names-through-name-map/." .
    echo 'gpu01 0xc00010' >>names.map
    start_ibsim "$FABRICS/two-switch.net"
    start_opensm -F opensm.conf -Y old-name.conf
    expect_path_sl 2
    expect_status 1 sim_ibqos check --strict
    expect_contains "$OUTPUT" 'names.map:2: the line does not start with a GUID'
    rm names.map
    expect_status 1 sim_ibqos check --strict
    expect_contains "$OUTPUT" "There is no file $PWD/names.map"
}

run_tests
