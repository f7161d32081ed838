#!/bin/bash
# The SA through the kernel's RMPP, and masters that share a fabric or a port.
# shellcheck source=tests/kernel/lib.sh
. "$(dirname "$0")/lib.sh"

# usage: expect_records COUNT SAQUERY ARGUMENT...
expect_records() {
    expect_status 0 saquery "${MAD_TIMEOUT[@]}" "${@:2}"
    expect_equal "$(grep -c 'Record dump' <<<"$OUTPUT" || true)" "$1" "the number of records for '${*:2}'"
}

scenario_answers_of_many_segments_arrive_whole() {
    start_fabric
    start_master
    expect_records 6 -C oss01 NR
    expect_records 6 -C gpu01 NR
    expect_records 0 -C oss01 NR 99
    clear_trace
    expect_records 36 -C oss01 -p
    expect_traced '^gpu01 sent .* method=92 attribute=0035 status=0000 segment=12$'
}

# usage: is_master HOST    By every host's SM LID, and by its own word.
is_master() {
    local host lid
    lid=$(port_attribute "$1" lid)
    for host in "${HOSTS[@]}"; do
        [[ $(<"/sys/class/infiniband/$host/ports/1/sm_lid") == "$lid" ]] || return
    done
    [[ $(sminfo -C gpu02 2>&1) == *SMINFO_MASTER* ]]
}

is_standby() {
    [[ $(sminfo -C gpu02 "$(port_attribute "$1" lid)" 2>&1) == *SMINFO_STANDBY* ]]
}

lids() {
    cat /sys/class/infiniband/*/ports/1/lid
}

scenario_it_yields_and_takes_over_again_with_no_link_bounced() {
    start_fabric
    printf 'sm_key 0x1234\nsminfo_polling_timeout 1000\nsweep_interval 2\n' >>"$CONF"
    start_master
    local before
    before=$(lids)
    dmesg -c >events
    opensm_on oss01 -p 5
    eventually is_master oss01
    eventually is_standby gpu01
    stop_process "$OPENSM_PID" KILL
    eventually is_master gpu01
    expect_equal "$(lids)" "$before" 'the LIDs'
    expect_lacks "$(dmesg)" 'port error'
}

test_a_second_sm_on_a_port_is_refused_until_the_first_has_gone() {
    start_fabric
    MASTER=ibqos start_master
    expect_status 2 ibqos_on gpu01 sm
    eventually is_master gpu01
    stop_process "$MASTER_PID"
    opensm_on gpu01
    expect_status 2 ibqos_on oss01 sm
    eventually is_master gpu01
}

test_a_split_adapter_can_be_the_master() {
    start_fabric gpu01:split
    start_ipoib
    MASTER=ibqos start_master
    eventually has_carrier ib0 "${HOSTS[@]}"
    eventually pings gpu02 10.0.0.1
    expect_records 6 -C oss01 NR
}

run_scenarios
