#!/bin/bash
# NVIDIA's opensm.conf. Its SM is not at hand, so upstream OpenSM only brings the fabric up.
# shellcheck source=tests/e2e/beside.sh
. "$(dirname "$0")/beside.sh"

REST=0:0,0:0,0:0,0:0,0:0,0:0

use_vendors_file() {
    cp "$ROOT/tests/faults/nvidia-sw2sw-overwritten/opensm.conf" .
    printf '%s\n' "$@" >>opensm.conf
}

simulated() {
    ibqos --topology "$FABRICS/two-switch.net" -F opensm.conf "$@"
}

test_ports_between_switches_follow_their_own_keys() {
    use_vendors_file
    start_ibsim "$FABRICS/two-switch.net"
    opensm_once -F opensm.conf
    expect_status 1 sim_ibqos -F opensm.conf diff
    expect_contains "$OUTPUT" 'low on 2 ports: leaf-a/P3, leaf-b/P3'
    expect_status 0 sim_ibqos -F opensm.conf apply
    expect_low "0:64,1:192,$REST" leaf-a/P3
    expect_low "0:64,1:64,$REST" leaf-a/P1 gpu01
    expect_status 0 sim_ibqos -F opensm.conf diff
    expect_status 0 ibqos -F opensm.conf predict --json
    expect_json '[.groups[] | [.port_types, .vls[1].share]]' '[[["ca","swe","sw0","rtr"],0.5],[["sw2sw"],0.75]]'
}

# usage: expect_saved TARGET 'KEY VALUE'...    The low tables in the file afterwards.
expect_saved() {
    expect_status 0 simulated batch <<<"set $1 low 0:128,1:64"$'\npush\nsave\ndiff'
    expect_lacks "$OUTPUT" scope
    expect_equal "$(grep vlarb_low opensm.conf | sort)" "$(printf '%s\n' "${@:2}" | sort)"
}

test_save_writes_the_key_that_counts() {
    use_vendors_file
    expect_saved sw2sw 'qos_vlarb_low 0:64,1:64' 'qos_sw2sw_vlarb_low 0:128,1:64'
    use_vendors_file
    expect_saved swe 'qos_vlarb_low 0:64,1:64' 'qos_swe_vlarb_low 0:128,1:64' 'qos_sw2sw_vlarb_low 0:128,1:64'
    printf 'qos TRUE\nqos_sw2sw_vlarb_low (null)\n' >opensm.conf
    expect_saved swe 'qos_swe_vlarb_low 0:128,1:64' 'qos_sw2sw_vlarb_low (null)'
    printf 'qos TRUE\nqos_vlarb_low 0:64,1:64\nhbf_seed 0\n' >opensm.conf
    expect_saved $'swe low 0:128,1:64\nset sw2sw low 0:64,1:64\nset leaf-a/P1' 'qos_vlarb_low 0:64,1:64' 'qos_swe_vlarb_low 0:128,1:64' 'qos_sw2sw_vlarb_low 0:64,1:64'

    echo 'qos TRUE' >opensm.conf
    expect_status 0 simulated batch <<<$'set sw2sw low 0:128,1:64\nsave'
    expect_lacks "$(<opensm.conf)" sw2sw
}

test_an_edit_of_a_key_reaches_its_ports_alone() {
    use_vendors_file
    expect_status 0 simulated batch <<<$'policy set option qos_sw2sw_vlarb_low 0:192,1:64\npush\npolicy'
    expect_contains "$OUTPUT" 'on 2 ports'
    expect_contains "$OUTPUT" 'option qos_sw2sw_vlarb_low  0:192,1:64'
}

test_a_link_runs_the_lesser_cap_of_its_ends() {
    printf 'qos TRUE\nmax_op_vls 2\nmax_op_vls_sw 3\n' >opensm.conf
    expect_status 0 simulated show leaf-a --json
    expect_json '[.ports[] | select(.port == 1 or .port == 3) | .vls]' '[2,4]'
    expect_status 0 ibqos -F opensm.conf predict --json
    expect_json '[.groups[] | [.port_types, (.vls | length)]]' '[[["ca","swe","rtr"],2],[["sw0","sw2sw"],4]]'
    echo 'max_op_vls_ca 8' >>opensm.conf
    expect_status 1 ibqos -F opensm.conf check --strict
    expect_contains "$OUTPUT" 'max_op_vls_ca is a code, not a count'
}

test_the_template_gives_one_hint() {
    expect_status 0 ibqos check --strict --json -F "$ROOT/tests/faults/nvidia-template-noise/opensm.conf"
    expect_json '[.findings[].rule]' '["nvidia-key"]'
    expect_lacks "$OUTPUT" 'did you mean'
}

test_adaptive_routing() {
    use_vendors_file 'routing_engine ar_ftree,ar_updn' 'ar_sl_mask 0xfffd'
    printf 'qos-ulps\ndefault : 0\nany, service-id 5 : 1\nend-qos-ulps\n' >policy.conf
    expect_status 0 simulated -Y policy.conf path gpu01 oss01
    expect_contains "$OUTPUT" 'one of several'
    expect_status 0 simulated -Y policy.conf path gpu01 oss01 --service-id 5
    expect_lacks "$OUTPUT" 'one of several'
    expect_status 0 ibqos -F opensm.conf -Y policy.conf check
    expect_contains "$OUTPUT" 'ar_sl_mask 0xfffd leaves out SL1'
    echo 'ar_mode 0' >>opensm.conf
    expect_status 0 simulated -Y policy.conf batch <<<$'path gpu01 oss01\ncheck'
    expect_lacks "$OUTPUT" adaptively
}

test_caps_overrule_predictions() {
    use_vendors_file 'enhanced_qos_policy_file limits.conf'
    printf 'BW_NAMES\nslow = 50\nfast = 900000\nBW_RULES\n0xc00011 = 0:slow\ndefault = 0:fast\n' >limits.conf
    expect_status 0 simulated path gpu01 oss01
    expect_contains "$OUTPUT" '(line 5) caps SL0 at 50'
    expect_status 0 simulated predict ca
    expect_contains "$OUTPUT" 'on gpu01/P1, which overrules'
    expect_lacks "$OUTPUT" '(line 6)'
    expect_status 0 simulated path gpu02 oss01
    expect_lacks "$OUTPUT" caps
    expect_status 0 ibqos -F opensm.conf predict
    expect_contains "$OUTPUT" "overrules VL0's 50.0% on links faster than 100"

    echo '0xc00021 = 16:slow' >>limits.conf
    expect_status 1 ibqos -F opensm.conf check
    expect_contains "$OUTPUT" 'limits.conf:7: "16" is not an SL'
    expect_status 0 simulated apply
}

test_a_cap_under_a_wanted_share_fails_a_strict_check() {
    use_vendors_file 'enhanced_qos_policy_file limits.conf'
    printf 'BW_NAMES\nenough = 30000\nless = 29000\nBW_RULES\ndefault = 1:enough\n' >limits.conf
    : >policy.conf
    expect_status 0 simulated -Y policy.conf batch <<<$'class set nccl=30\nsave'
    expect_status 0 simulated -Y policy.conf check
    expect_lacks "$OUTPUT" class-capped
    echo '0xc00011 = 1:less' >>limits.conf
    expect_status 1 simulated -Y policy.conf check --strict
    expect_contains "$OUTPUT" 'which is 30.0 Gb/s on gpu01/P1, but'
    expect_contains "$OUTPUT" 'limits.conf:6 caps SL1 at 29.0 Gb/s. [class-capped]'
}

test_caps_overrule_a_class_and_the_port_view() {
    use_vendors_file 'enhanced_qos_policy_file limits.conf'
    printf 'BW_NAMES\nslow = 50\nfast = 900000\nBW_RULES\n0xc00011 = 0:slow\ndefault = 0:fast\n' >limits.conf
    expect_status 0 simulated class
    expect_contains "$OUTPUT" 'caps SL0 at 50 Mb/s on gpu01/P1, which overrules the 25.0 Gb/s (25.0%)'
    expect_lacks "$OUTPUT" '(line 6)'
    expect_status 0 simulated class --json
    expect_json '.warnings | length' 1
    expect_status 0 ibqos -F opensm.conf class
    expect_contains "$OUTPUT" "overrules VL0's 25.0% on links faster than 200"

    start_terminal 80 24 "$IBQOS" --topology "$FABRICS/two-switch.net" -F opensm.conf
    wait_screen 'leaf-a'
    type_text ':port gpu01'
    press Enter
    wait_screen 'caps SL0 at 50 Mb/s on gpu01/P1'
    type_text ':port gpu02'
    press Enter
    wait_screen 'No findings on this port'
    press 4
    wait_screen 'caps SL0 at 50 Mb/s on gpu01/P1'
}

run_tests
