#!/bin/bash
# Beside OpenSM, through ib_umad.
# shellcheck source=tests/kernel/lib.sh
. "$(dirname "$0")/lib.sh"

SETS='class=(01|81|04) method=02'
MOVE='policy set ulp 1 any, service-id 0x555 : 3'

# usage: start_beside [LINE OF opensm.conf...]    OpenSM is on gpu01, and sweeps only when told to.
start_beside() {
    start_fabric
    printf '%s\n' "$@" >>"$CONF"
    opensm_on gpu01 -s 0
}

# usage: push_on HOST LINE [OPTION...]
push_on() {
    printf '%s\npush\n' "$2" | ibqos_on "$1" "${@:3}" batch
}

# usage: expect_limit LIMIT    On an adapter and on a switch.
expect_limit() {
    expect_equal "$(smpquery -C gpu01 -D portinfo 0,1,2 1 | sed -n 's/^VLHighLimit:\.*//p')" "$1" "gpu02's limit"
    expect_equal "$(smpquery -C gpu01 -D portinfo 0,1 3 | sed -n 's/^VLHighLimit:\.*//p')" "$1" "leaf-a/P3's limit"
}

trunk_weights() {
    vlarb_of low -C gpu01 -D 0,1 3
}

service_sl() {
    saquery -C oss01 PR --sgid fe80::c0:21 --dgid fe80::c0:31 --service_id 0x555 | sed -n 's/^\s*sl\.*0x//p'
}

test_reading_agrees_with_the_diags_and_read_only_sends_no_set() {
    start_beside "qos_vlarb_low $A" 'qos_high_limit 6'
    expect_limit 6
    expect_traced "^gpu01 sent .* $SETS"
    clear_trace
    expect_status 0 ibqos_on oss01 --read-only show
    expect_contains "$OUTPUT" mds01
    expect_status 0 ibqos_on oss01 --read-only show leaf-a/P3
    expect_contains "$OUTPUT" 192
    expect_status 0 ibqos_on oss01 --read-only diff
    expect_status 0 ibqos_on oss01 --read-only counters
    expect_contains "$OUTPUT" leaf-a/P3
    expect_traced '^oss01 sent .* class=04 method=01'

    echo "qos_vlarb_low $B" >>"$CONF"
    expect_status 1 ibqos_on oss01 --read-only diff
    expect_status 2 push_on oss01 "set all low $B" --read-only
    expect_contains "$OUTPUT" read-only
    expect_not_traced "^oss01 sent .* $SETS"
    expect_equal "$(trunk_weights)" "$A"
}

test_counters_are_the_ports_own() {
    start_beside
    ibsim_say 'PerformanceSet "leaf-a"[3] PortCounters.PortXmitDiscards=4321'
    expect_status 0 ibqos_on gpu02 counters leaf-a/P3 --format json
    expect_contains "$OUTPUT" 4321
}

test_apply_and_undo_reach_tables_and_limits() {
    start_beside "qos_vlarb_low $A" 'qos_high_limit 6'
    sed -i "s/$A/$B/; s/limit 6/limit 9/" "$CONF"
    expect_status 0 ibqos_on gpu01 apply
    expect_contains "$OUTPUT" verified
    expect_equal "$(trunk_weights)" "$B"
    expect_limit 9
    # What OpenSM makes of the same file is what ibqos made of it.
    reload_opensm
    expect_status 0 ibqos_on gpu01 diff
    expect_status 0 ibqos_on gpu01 undo
    expect_equal "$(trunk_weights)" "$A"
    expect_limit 6
}

test_opensm_is_found_by_its_issm_device_and_takes_a_policy() {
    start_beside
    expect_status 1 push_on gpu01 "$MOVE"
    expect_contains "$OUTPUT" "--opensm-pid $OPENSM_PID"
    expect_status 1 push_on gpu01 "$MOVE" --opensm-pid "$IBSIM_PID"
    expect_contains "$OUTPUT" "process $IBSIM_PID is not the OpenSM"
    expect_equal "$(service_sl)" 1

    expect_status 0 push_on gpu01 "$MOVE" --opensm-pid "$OPENSM_PID"
    expect_contains "$OUTPUT" 'the SA now gives SL 3'
    expect_equal "$(service_sl)" 3
    expect_status 0 ibqos_on gpu01 --opensm-pid "$OPENSM_PID" undo
    expect_equal "$(service_sl)" 1
}

has_limit() {
    (expect_limit "$1") 2>/dev/null
}

test_a_limit_pushed_with_a_policy_outlasts_the_reload() {
    start_beside 'qos_high_limit 6'
    expect_status 0 push_on gpu01 "$MOVE"$'\nset all limit 9' --opensm-pid "$OPENSM_PID"
    expect_contains "$OUTPUT" verified
    eventually has_swept_more_than 1
    expect_limit 9
    # It was not saved, so a reload that ibqos does not see puts the file's back.
    reload_opensm
    expect_limit 6
}

test_gmps_use_the_default_pkey_wherever_it_is_and_the_sms_sl() {
    start_fabric
    echo 'sm_sl 2' >>"$CONF"
    echo 'lab=0x0001, indx0 : 0xc00021=full, 0xc00031=full;' >>"$PARTITIONS"
    opensm_on gpu01 -s 0
    expect_equal "$(port_attribute gpu02 pkeys/0)" 0x8001
    clear_trace
    expect_status 0 ibqos_on gpu02 counters
    expect_sent '^gpu02 sent .* class=04' pkey=ffff
    expect_status 0 push_on gpu02 "$MOVE" --reload-command "kill -HUP $OPENSM_PID"
    expect_contains "$OUTPUT" 'the SA now gives SL 3'
    expect_sent '^gpu02 sent .* class=03' pkey=ffff
    # The kernel asks the SA too, but for no path here.
    expect_sent '^gpu02 sent .* class=03 .*attribute=0035' sl=2
}

test_a_split_adapter_sends_smps_and_gmps_by_its_two_devices() {
    start_fabric gpu02:split
    opensm_on gpu01 -s 0
    # The diags of Debian 12 open one device, so they show that only one has the SMI.
    expect_status 255 smpquery -C gpu02 -D nodeinfo 0,1
    expect_status 0 smpquery -C smi_gpu02 -D nodeinfo 0,1
    local device
    for device in gpu02 smi_gpu02; do
        clear_trace
        expect_status 0 ibqos_on "$device" counters leaf-a/P3
        expect_traced '^gpu02 sent .* class=04'
        expect_not_traced '^gpu02 dropped'
    done
    expect_status 0 push_on gpu02 "set all low $B"
    expect_equal "$(trunk_weights)" "$B"
}

run_tests
