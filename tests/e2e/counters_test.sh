#!/usr/bin/env bash
# Counters from ibsim in every format, the exporter, and scripts on the demo.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

set_counters() {
    start_ibsim "$FABRICS/two-switch.net"
    opensm_once -Q
    local setting
    for setting in PortCountersExtended.PortXmitData=5000000000 \
        PortCountersExtended.PortRcvData=7000000000 PortCounters.PortXmitWait=777 \
        PortCounters.SymbolErrorCounter=12 PortCounters.PortXmitDiscards=34 \
        PortXmitDiscardDetails.PortSwHOQLifetimeLimitDiscards=30 \
        PortVLXmitWaitCounters.PortVLXmitWaitCounters1=70000 \
        PortVLXmitWaitCounters.PortVLXmitWaitCounters3=4321 \
        PortVLOpData.PortVLOpData2=123456 PortVLOpPackets.PortVLOpPackets2=99; do
        ibsim_say "PerformanceSet \"leaf-a\"[2] $setting"
    done
}

counters() {
    sim_ibqos --read-only counters --interval 0.1 --count 1 "$@"
}

# Each discovery sends a few packets through the port, so perfquery has the last word on its data.
bytes_by_perfquery() {
    local lid words
    lid=$(on_sim smpquery -D portinfo 0 0 | sed -n 's/^Lid:\.*//p')
    words=$(on_sim perfquery -x "$lid" 2 | sed -n "s/^$1:\.*//p")
    ((words >= 5000000000)) || fail "$1 is only $words"
    echo $((4 * words))
}

# usage: csv_cell FILE VL COLUMN
csv_cell() {
    awk -F, -v vl="$2" -v name="$3" 'NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i }
        NR > 1 && $column["vl"] == vl { print $column[name] }' "$1"
}

test_values_come_out_right_in_every_format() {
    set_counters
    counters leaf-a/P2 --format json >out.json
    expect_equal "$(jq -c '[.transmit_bytes, .receive_bytes, .transmit_wait_ticks, .symbol_errors,
        .transmit_discards, .source]' out.json)" \
        "[$(bytes_by_perfquery PortXmitData),$(bytes_by_perfquery PortRcvData),777,12,34,\"totals\"]"
    expect_equal "$(jq -c '.vls | [.[1].saturated, .[1].transmit_wait_ticks, .[3].transmit_wait_ticks,
        .[2].opcode_receive_data, .[2].opcode_receive_packets]' out.json)" \
        '[["transmit_wait_ticks"],null,4321,123456,99]'
    expect_equal "$(jq -c '[.vls[] | has("transmit_bytes"), has("transmit_bps")] | unique' out.json)" '[false]'

    counters leaf-a/P2 --format csv >out.csv
    expect_equal "$(csv_cell out.csv '' transmit_bytes)" "$(bytes_by_perfquery PortXmitData)"
    expect_equal "$(csv_cell out.csv '' transmit_wait_ticks)" 777
    expect_equal "$(csv_cell out.csv 1 transmit_wait_ticks)" saturated
    expect_equal "$(csv_cell out.csv 2 opcode_receive_data)" 123456
    expect_equal "$(csv_cell out.csv 2 transmit_bytes)" ''

    local text labels='node="leaf-a",guid="0x0000000000aa0000",port="2"'
    text=$(counters leaf-a/P2 --format prometheus)
    expect_contains "$text" "ibqos_port_transmit_bytes_total{$labels} $(bytes_by_perfquery PortXmitData)"$'\n'
    expect_contains "$text" "ibqos_port_symbol_errors_total{$labels} 12"$'\n'
    expect_contains "$text" "ibqos_vl_transmit_wait_ticks_total{$labels,vl=\"3\"} 4321"$'\n'
    expect_contains "$text" "ibqos_vl_saturated{$labels,vl=\"1\",field=\"transmit_wait_ticks\"} 1"
    expect_contains "$text" "ibqos_vl_configured_share{$labels,vl=\"0\"}"
    expect_contains "$text" "ibqos_port_drift{$labels} 0"
    expect_contains "$text" "ibqos_port_transmit_discards_hoq_lifetime_total{$labels} 30"$'\n'
    expect_contains "$text" "ibqos_port_peer_info{$labels,peer_node=\"gpu02\""
    expect_lacks "$text" ibqos_vl_transmit_bytes_total
    expect_lacks "$text" ibqos_port_stalled_seconds_total
    promtool check metrics <<<"$text"

    text=$(counters leaf-a/P2 | tr -s ' ')
    expect_contains "$text" " $(bytes_by_perfquery PortXmitData) 777 receive_bytes=280000"
    expect_contains "$text" ' - saturated predicted'
    expect_contains "$text" 'opcode_receive_data=123456'
}

test_promtool_accepts_every_kind_of_device() {
    printf 'Hca 1 "a"\n[1] "b"[1] # "=\\{b} é"\n\nHca 1 "b" # "=\\{b} é"\n[1] "a"[1]\n' >odd.net
    ibqos --topology odd.net --stepped-clock counters --format prometheus >odd.prom
    expect_contains "$(<odd.prom)" 'node="=\\{b} é"'
    promtool check metrics <odd.prom
    ibqos --demo=devices --stepped-clock counters --interval 9 --count 1 --format prometheus >all.prom
    expect_contains "$(<all.prom)" 'ibqos_vl_transmit_bytes_total{node="leaf1"'
    expect_contains "$(<all.prom)" 'ibqos_port_saturated{node="gpu07"'
    promtool check metrics <all.prom
}

test_a_running_opensm_survives_the_probes() {
    start_ibsim "$FABRICS/two-switch.net"
    SIM_HOST=oss01 start_opensm -Q
    # These make a device worth asking for its tick, and for the causes of its discards.
    ibsim_say 'PerformanceSet "oss01"[1] PortCounters.PortXmitWait=777'
    ibsim_say 'PerformanceSet "oss01"[1] PortCounters.PortXmitDiscards=5'
    expect_equal "$(counters --json | jq -sc '[length, (map(.answering) | unique)]')" '[10,[1]]'
    expect_contains "$(printf 'pin oss01\nsample all\nsleep 0.3\n' | sim_ibqos batch)" '10 ports sampled'
    expect_contains "$(on_sim sminfo)" SMINFO_MASTER
    ! has_ended "$OPENSM_PID" || fail 'OpenSM has died'
}

test_the_exporter_sees_the_master_go() {
    start_ibsim "$FABRICS/two-switch.net"
    SIM_HOST=oss01 start_opensm
    local text
    text=$(counters --format prometheus)
    expect_contains "$text" $'\nibqos_master_present 1\n'
    expect_contains "$text" 'ibqos_master_info{node="oss01"'
    stop_process "$OPENSM_PID"
    text=$(counters --format prometheus)
    expect_contains "$text" $'\nibqos_master_present 0\n'
    expect_lacks "$text" ibqos_master_info
}

# usage: errors_after_sweeps SETTING    Three sweeps, the setting on port 24, and what is read next.
errors_after_sweeps() {
    rm -f script out && mkfifo script
    sim_ibqos batch <script >out &
    {
        printf '%s\n' 'counters leaf-a --interval 0.1 --count 2' 'mark swept'
        wait_until grep -qs 'marked: swept' out
        ibsim_say "PerformanceSet \"leaf-a\"[24] PortCounters.$1"
        echo 'counters leaf-a --interval 0.1 --json'
    } >script
    wait $!
    grep '^{' out | jq -c 'select(.port == 24) | [.symbol_errors, .transmit_wait_ticks, .transmit_discards]'
}

# ibsim's sum of a switch's discards sticks at 255.
test_the_sum_of_a_switch_hides_nothing() {
    {
        echo 'Switch 24 "leaf-a"'
        seq 24 | sed 's/.*/[&] "h&"[1]/'
        seq 24 | sed 's/.*/\nHca 1 "h&"\n[1] "leaf-a"[&]/'
    } >star.net
    start_ibsim star.net
    opensm_once
    expect_equal "$(errors_after_sweeps PortXmitWait=9)" '[0,9,0]'
    ibsim_say 'PerformanceSet "leaf-a"[1] PortCounters.PortXmitDiscards=255'
    expect_equal "$(errors_after_sweeps PortXmitDiscards=4)" '[0,9,4]'
}

test_the_exporter_follows_the_files_and_keeps_a_lost_host() {
    start_ibsim "$FABRICS/two-switch.net"
    echo 'qos TRUE' >opensm.conf
    opensm_once -F opensm.conf
    "${ON_SIM[@]}" "$IBQOS" -F opensm.conf counters --format prometheus --interval 0.2 \
        --output out.prom 2>exporter.log &
    stop_at_end $!
    disown
    wait_until grep -qs '^ibqos_port_drift{node="gpu01".* 0$' out.prom
    ibsim_say 'Unlink "leaf-b"[1]'
    echo 'qos_ca_vlarb_low 0:64' >>opensm.conf
    wait_until grep -qs '^ibqos_port_drift{node="gpu01".* 1$' out.prom
    wait_until grep -qs '^ibqos_port_info{node="leaf-b".*port="1",source="down"' out.prom
    wait_until grep -qs '^ibqos_port_link_downs_total{node="leaf-b".*port="1"}' out.prom
    wait_until grep -qs '^ibqos_link_down{node="leaf-b".*port="1",peer_node="oss01"' out.prom
    wait_until grep -qs '^ibqos_port_answering{node="oss01".* 0$' out.prom
}

test_results_keep_marks_maps_and_the_pinned_port_straight() {
    printf '%s\n' 'pin leaf1/P9' 'sleep 3' 'set leaf1/P9 sl2vl 0,1,1,3' push 'mark first' 'sleep 3' \
        'set gpu01 low 0:64,1:64,2:64,3:64' push 'sleep 3' 'results gpu01' >script
    expect_status 0 ibqos --demo --stepped-clock --record session.jsonl batch script
    expect_lacks "${OUTPUT#*gpu01/P1: measured}" first
    expect_status 0 ibqos --replay session.jsonl results
    expect_contains "$OUTPUT" 'leaf1/P9: measured shares'
    expect_contains "$OUTPUT" 'sl2vl 0,1,1,3,'
    expect_contains "$OUTPUT" first
}

test_without_an_sm_it_says_so() {
    start_ibsim "$FABRICS/two-switch.net"
    expect_status 1 counters
    expect_contains "$OUTPUT" 'no subnet manager'
}

test_clearing_touches_only_lane_counters() {
    set_counters
    printf 'pin leaf-a/P2\nsleep 0.1\n' >script
    sim_ibqos batch script
    expect_equal "$(counters leaf-a/P2 --json | jq '.vls[3].transmit_wait_ticks')" 4321
    wait_until lanes_are_cleared
    expect_equal "$(counters leaf-a/P2 --json |
        jq -c '[.transmit_wait_ticks, .symbol_errors, .transmit_bytes >= 20000000000]')" '[777,12,true]'
}

lanes_are_cleared() {
    sim_ibqos --clear-lane-counters batch script
    [[ $(counters leaf-a/P2 --json | jq '.vls[3].transmit_wait_ticks') == 0 ]]
}

is_replaced() {
    [[ -e metrics/ib.prom ]] && ! cmp -s metrics/ib.prom first.prom
}

test_the_exporter_replaces_its_file_until_it_is_stopped() {
    mkdir metrics
    "$IBQOS" --demo=pair --read-only counters --format prometheus --interval 0.1 --output metrics/ib.prom &
    local exporter=$! status=0
    stop_at_end "$exporter"
    wait_until test -e metrics/ib.prom
    ln metrics/ib.prom first.prom
    wait_until is_replaced
    kill -TERM "$exporter"
    wait "$exporter" || status=$?
    expect_equal "$status" 0 'the status'
    expect_equal "$(ls -A metrics)" ib.prom
    expect_equal "$(tail -n 1 first.prom)" 'ibqos_simulated 1'
    expect_status 1 ibqos --demo=pair --stepped-clock counters --output missing/ib.prom
    expect_contains "$OUTPUT" missing/ib.prom
}

test_the_example_script_tabulates_three_settings() {
    { cat "$ROOT/docs/examples/weights.ibqos" && echo 'results --json'; } >script
    expect_status 0 ibqos --demo batch --stop-on-error script
    expect_equal "$(grep -c '^20.* s: [a-z]' <<<"$OUTPUT")" 3 'the rows'
    expect_equal "$(grep '^{' <<<"$OUTPUT" | jq -c '[.results[:3][] |
        [.mark, (.vls[2] | (.predicted_share * 100 | round), (.share - .predicted_share | fabs < 0.01))]]')" \
        '[["as found",20,true],["equal VLs",33,true],["storage first",60,true]]'
}

test_an_interrupt_ends_what_run_started() {
    echo 'run sleep 600 & echo $! >pid; wait' >script
    "$IBQOS" --demo=pair batch script >out &
    local batch=$!
    stop_at_end "$batch"
    wait_until test -s pid
    stop_at_end "$(<pid)"
    stop_process "$batch"
    wait_until has_ended "$(<pid)"
    expect_contains "$(<out)" interrupted
}

run_tests
