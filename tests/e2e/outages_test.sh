#!/bin/bash
# The outages of tests/faults, on ibsim under real OpenSM where the ports' state matters.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

FAULTS=$ROOT/tests/faults

test_a_default_partition_without_ipoib_is_told() {
    cp "$FAULTS/default-partition-without-ipoib/partitions.conf" .
    expect_status 0 ibqos check --fix --partitions partitions.conf
    expect_contains "$OUTPUT" 'partitions.conf:1: warning: Default (pkey 0xffff) has no broadcast group'
    expect_contains "$OUTPUT" 'left to you: 1 finding'
    cmp partitions.conf "$FAULTS/default-partition-without-ipoib/partitions.conf"
}

test_a_slow_port_cannot_join_ipoib() {
    cp "$FAULTS"/port-cannot-join-ipoib/* .
    start_ibsim fabric.net
    opensm_once -P"$PWD/partitions.conf"
    expect_status 1 sim_ibqos --read-only --partitions partitions.conf check --live
    expect_contains "$OUTPUT" 'partitions.conf:1, on slow/P1: error: IPoIB cannot start on slow/P1'
    expect_contains "$OUTPUT" 'needs 10 Gb/s, and the port has 2.5 Gb/s'

    echo 'Default=0x7fff, ipoib, rate=2 : ALL=full;' >partitions.conf
    expect_status 0 sim_ibqos --read-only --partitions partitions.conf check --live
    echo 'Default=0x7fff, ipoib, rate=2, mtu=5 : ALL=full;' >partitions.conf
    expect_status 1 sim_ibqos --read-only --partitions partitions.conf check --live
    expect_contains "$OUTPUT" 'needs MTU 4096, and the least of them has MTU 2048'
}

test_the_fix_takes_lustre_out_of_ipoib() {
    cp "$FAULTS"/ipoib-rule-swallows-lustre/* .
    local files=(-Q -Y qos-policy.conf --partitions partitions.conf)
    local lustre=(path 0x11 0x21 --service-id 0x10603db)
    expect_status 0 ibqos check "${files[@]}"
    expect_contains "$OUTPUT" 'qos-policy.conf:4: warning: This rule never matches with pkey 0x7fff'
    expect_contains "$OUTPUT" 'qos-policy.conf:3: hint: This rule takes more than IPoIB'
    expect_status 0 ibqos "${files[@]}" "${lustre[@]}"
    expect_contains "$OUTPUT" 'with --pkey 0xffff line 3 matches instead and gives SL3'

    expect_status 0 ibqos check --fix "${files[@]}"
    expect_contains "$OUTPUT" '1 fixed and saved, the old files kept as .bak; 0 errors, 0 warnings, 1 hint'
    expect_status 0 ibqos "${files[@]}" "${lustre[@]}" --pkey 0xffff
    expect_contains "$OUTPUT" 'SL 2, pkey 0xffff'
}

test_a_slow_cable_beside_a_fast_one_is_told() {
    expect_status 0 ibqos --topology "$FAULTS/slow-link-unflagged/fabric.topo" check
    expect_contains "$OUTPUT" 'leaf1/P2 to spine/P2 runs 4x DDR 20 Gb/s, where a parallel cable runs 4x EDR'
    expect_contains "$OUTPUT" '0 errors, 1 warning, 0 hints'
}

test_the_working_pkey_is_shown_at_its_index() {
    cp "$FAULTS/pkey-index-0/partitions.conf" .
    local files=(--read-only --partitions partitions.conf)
    start_ibsim "$FABRICS/two-switch.net"
    opensm_once -P"$PWD/partitions.conf"
    expect_status 0 sim_ibqos "${files[@]}" show gpu01
    expect_contains "$OUTPUT" 'pkeys  0:0x7fff limited, 1:0x8021 full'
    expect_status 0 sim_ibqos "${files[@]}" show gpu01 --json
    expect_contains "$(tr -d ' \n' <<<"$OUTPUT")" '{"index":1,"pkey":"0x8021","full":true}]'
    expect_status 0 sim_ibqos "${files[@]}" path gpu01 oss01
    expect_contains "$OUTPUT" 'P_Keys at index 0, 0x7fff and 0x7fff, cannot talk'
    expect_status 0 sim_ibqos "${files[@]}" check --live
    expect_contains "$OUTPUT" 'partitions.conf:2, on 2 ports: warning: Hosts in team (pkey 0x8021) have its key at index 1'

    sed -i 's/0x21,/0x21, indx0,/' partitions.conf
    expect_status 0 sim_ibqos "${files[@]}" check --live
    expect_contains "$OUTPUT" 'holds its full key 0x8021 at index 1, and the limited 0x7fff at index 0'
    opensm_once -P"$PWD/partitions.conf"
    expect_status 0 sim_ibqos "${files[@]}" check --live
    expect_lacks "$OUTPUT" pkey-not-at-index-0
}

test_the_port_view_lists_pkeys() {
    start_terminal 80 24 "$IBQOS" --topology "$FABRICS/two-switch.net" \
        --partitions "$FAULTS/pkey-index-0/partitions.conf"
    wait_screen 'leaf-a'
    type_text ':port gpu01'
    press Enter
    wait_screen 'P_Keys  0:0x7fff limited  1:0x8021'
    wait_screen 'Hosts in team'
}

test_one_slip_is_one_error_and_one_fix() {
    cp "$FAULTS/policy-error-cascade/qos-policy.conf" .
    expect_status 1 ibqos check -Q -Y qos-policy.conf
    expect_contains "$OUTPUT" 'qos-policy.conf:10: error:'
    expect_contains "$OUTPUT" 'fix: write "qos-level-name: DEFAULT"'
    expect_contains "$OUTPUT" '1 error, 0 warnings, 0 hints'
    expect_status 0 ibqos check --fix -Q -Y qos-policy.conf
    expect_equal "$(<qos-policy.conf)" "$(sed '10s/level/level-name:/' qos-policy.conf.bak)"
}

test_fix_leaves_a_policy_that_would_still_be_dropped() {
    sed 's/sl: 0/sl: zero/' "$FAULTS/policy-error-cascade/qos-policy.conf" >qos-policy.conf
    cp qos-policy.conf before
    expect_status 1 ibqos check --fix -Q -Y qos-policy.conf
    expect_contains "$OUTPUT" 'qos-policy.conf is left as it was'
    cmp qos-policy.conf before
    [[ ! -e qos-policy.conf.bak ]] || fail 'the file was saved'
}

test_a_crlf_policy_is_not_in_force_beside_opensm() {
    printf 'qos-ulps\r\ndefault : 3\r\nend-qos-ulps\r\n' >qos-policy.conf
    expect_status 0 ibqos -Q -Y qos-policy.conf path 0x11 0x21 --json
    expect_contains "$(tr -d ' \n' <<<"$OUTPUT")" '"policy":"dropped"'
    expect_contains "$(tr -d ' \n' <<<"$OUTPUT")" '"sl":0'
}

run_tests
