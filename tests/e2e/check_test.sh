#!/bin/bash
# `check` from the shell: its statuses, its JSON, its fixes, and ports that real OpenSM programmed.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

test_status_tells_errors_from_warnings() {
    expect_status 0 ibqos check -F "$CASES/limit-255-starves-low/opensm.conf"
    expect_contains "$OUTPUT" 'opensm.conf:2: warning: Limit 255'
    expect_status 1 ibqos check -F "$CASES/does-srp-starve/opensm.conf"
    expect_contains "$OUTPUT" 'opensm.conf:5: error: SL0 maps to VL0, which has no weight: its traffic stalls. [no-weight]
    fix: add 0:1'
    expect_status 2 ibqos check -F absent.conf
    expect_status 2 ibqos check --live -F "$CASES/does-srp-starve/opensm.conf"
}

test_files_that_lie_unread_beside_opensm_conf_are_named() {
    mkdir repo
    cp "$CASES"/ipoib-sl-4/*.conf repo
    OUTPUT=$(ibqos check -F repo/opensm.conf --partitions repo/partitions.conf 2>&1)
    expect_contains "$OUTPUT" 'repo/qos-policy.conf was not read: name it with -Y'
    expect_lacks "$OUTPUT" --partitions
}

test_json_has_the_promised_fields() {
    cp "$CASES/does-srp-starve/opensm.conf" 'a "b".conf'
    expect_status 1 ibqos check --json --topology "$FABRICS/two-switch.net" -F 'a "b".conf'
    local flat
    flat=$(tr -d '\n' <<<"$OUTPUT" | sed -E 's/([:,[{]) +/\1/g')
    expect_contains "$flat" '{"findings":[{"rule":"no-weight","severity":"error","file":"a \"b\".conf","line":5,"message":"SL0 maps'
    expect_contains "$flat" '"fix":"add 0:1","port_count":10,'
    expect_contains "$flat" '"fix":null'
}

test_fix_repeats_until_stable_and_keeps_a_backup() {
    cp "$CASES"/ipoib-sl-4/*.conf .
    chmod 640 partitions.conf
    local files=(-F opensm.conf -Y qos-policy.conf --partitions partitions.conf)
    expect_status 2 ibqos check --fix --read-only "${files[@]}"
    cmp partitions.conf "$CASES/ipoib-sl-4/partitions.conf"

    expect_status 0 ibqos check --fix "${files[@]}"
    expect_contains "$OUTPUT" '2 fixed and saved'
    expect_equal "$(head -n 1 partitions.conf)" 'default=0x7fff, ipoib, sl=4 : ALL=full;'
    expect_equal "$(stat -c %a partitions.conf)" 640
    expect_status 0 ibqos check --fix "${files[@]}"
    expect_equal "$OUTPUT" 'ibqos: 0 errors, 0 warnings, 0 hints'
    cmp partitions.conf.bak "$CASES/ipoib-sl-4/partitions.conf"
    [[ ! -e opensm.conf.bak ]] || fail 'an unchanged file was saved'
}

test_fix_does_not_write_a_misreading_back() {
    local table
    for table in 0:25%,1:75% '0:64,1:1 92' 0:64,1:l92 64,192 0:0.25,1:0.75; do
        printf '%s\n' 'qos TRUE' 'qos_vlarb_high 0:0' 'qos_sl2vl 0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0' \
            "qos_vlarb_low $table" >opensm.conf
        expect_status 1 ibqos check --fix -F opensm.conf
        expect_contains "$OUTPUT" 'once you have mended opensm.conf:4'
        expect_contains "$(<opensm.conf)" "qos_vlarb_low $table"
    done
}

test_fix_does_not_overrule_qos_false() {
    printf 'qos FALSE\nqos_high_limit 4\n' >opensm.conf
    expect_status 0 ibqos check --fix -F opensm.conf
    expect_contains "$OUTPUT" 'overrule qos FALSE'
    expect_contains "$(<opensm.conf)" 'qos FALSE'
}

test_fix_writes_only_the_files_that_are_named() {
    cp "$CASES"/ipoib-sl-1/*.conf .
    echo 'Default=0x7fff, ipoib : ALL=full;' >live-partitions.conf
    echo "partition_config_file $PWD/live-partitions.conf" >>opensm.conf
    expect_status 0 ibqos check --fix -F opensm.conf -Y qos-policy.conf
    expect_contains "$OUTPUT" 'fix: put sl=4 on Default'
    expect_contains "$OUTPUT" 'name it with --partitions'
    expect_lacks "$(<live-partitions.conf)" 'sl=4'

    : >new.conf
    expect_status 0 ibqos check --fix -F opensm.conf -Y qos-policy.conf --partitions new.conf
    expect_equal "$(<new.conf)" 'Default=0x7fff, ipoib, sl=4 : ALL=full;'
}

test_a_live_fix_leaves_the_ports_and_says_that_they_differ() {
    cp "$CASES/lane-with-no-weight/opensm.conf" .
    expect_status 0 ibqos check --fix --topology "$FABRICS/two-switch.net" -F opensm.conf
    expect_contains "$OUTPUT" 'has low 1:96,2:0, but the files give 1:96,2:96,3:96'
}

test_live_sees_the_tables_that_opensm_left_behind() {
    local case=$CASES/stale-tables-after-off
    start_ibsim "$FABRICS/two-switch.net"
    opensm_once -F "$case/opensm-before.conf"
    expect_status 0 sim_ibqos check --live -F "$case/opensm-before.conf"
    expect_lacks "$OUTPUT" ports-differ
    expect_contains "$OUTPUT" 'at MTU 2048'

    opensm_once -F "$case/opensm.conf"
    expect_status 0 sim_ibqos check --live -F "$case/opensm.conf"
    expect_contains "$OUTPUT" 'on 10 ports: warning: The port has low 0:200,1:40, but the files give'
    expect_contains "$OUTPUT" 'on 10 ports: hint: SL2-15 map to VL15'
}

test_live_finds_no_fault_in_a_torus_that_opensm_routed() {
    cp "$FABRICS"/torus/* .
    start_ibsim torus5x5.net
    SIM_HOST=h-0-0 opensm_once -F opensm.conf
    expect_status 0 sim_ibqos check --live -F opensm.conf
    expect_lacks "$OUTPUT" '[torus-'
    expect_lacks "$OUTPUT" ports-differ
    expect_lacks "$OUTPUT" '[link-'

    expect_status 0 sim_ibqos check --live
    expect_lacks "$OUTPUT" unreached-vl
    expect_status 0 sim_ibqos save copy
    expect_contains "$OUTPUT" 'SL2VL is left out'
    expect_contains "$(cat copy/*)" vlarb
    expect_lacks "$(cat copy/*)" sl2vl
}

test_live_reads_the_row_of_every_input() {
    "$TOOLS/fat_tree" 36 >tree.net
    start_ibsim tree.net
    echo 'qos TRUE' >opensm.conf
    opensm_once -F opensm.conf
    local leaf
    leaf=$(sim_ibqos show | awk '/switch, level 1/ && !found++ { print $1 }')
    printf 'set %s/P3 sl2vl 15,15,15,15 --input 11\npush --force\n' "$leaf" >script
    expect_status 0 sim_ibqos batch script
    expect_status 1 sim_ibqos check --live -F opensm.conf
    expect_contains "$OUTPUT" "$leaf/P3"
}

test_the_manuals_batch_example_runs() {
    sed -n "/^ibqos --demo batch/,/^END/{//!p}" "$ROOT/docs/policy.md" >script
    echo 'path gpu01 oss01' >>script
    expect_status 0 ibqos --demo batch script
    expect_equal "$(grep -c '^ok' <<<"$OUTPUT")" "$(wc -l <script)" 'the number of answers'
    expect_contains "$OUTPUT" 'SL3'
}

test_fix_neither_bounces_links_nor_opens_a_partition() {
    printf 'qos TRUE\nmax_op_vls 3\nqos_max_vls 2\n' >opensm.conf
    printf 'Default=0x7fff, ipoib : ALL=full;\nx=0x5 : ALL;\n' >partitions.conf
    local before
    before=$(cat opensm.conf partitions.conf)
    expect_status 0 ibqos check --fix -F opensm.conf --partitions partitions.conf
    expect_contains "$OUTPUT" 'left to you: 2 findings'
    expect_equal "$(cat opensm.conf partitions.conf)" "$before"
}

run_tests
