#!/bin/bash
# The drawn cases of congestion, with counters set by hand on ibsim and OpenSM's routes.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

# Words of data a sample: more than any link carries, and a trickle.
FULL=100000000000
SOME=1000000

# h1 to h3 are on ports 1 to 3 of s1, and h4 to h7 on ports 1 to 4 of s2. Port 8 joins them.
write_net() {
    local n
    printf 'Switch 8 "s1"\n'
    for n in 1 2 3; do printf '[%d] "h%d"[1]\n' "$n" "$n"; done
    printf '[8] "s2"[8]\n\nSwitch 8 "s2"\n'
    for n in 1 2 3 4; do printf '[%d] "h%d"[1]\n' "$n" $((n + 3)); done
    printf '[8] "s1"[8]\n'
    for n in 1 2 3; do printf '\nHca 1 "h%d"\n[1] "s1"[%d]\n' "$n" "$n"; done
    for n in 1 2 3 4; do printf '\nHca 1 "h%d"\n[1] "s2"[%d]\n' $((n + 3)) "$n"; done
}

# usage: begin [LOW_TABLE]
begin() {
    write_net >drawn.net
    printf '%s\n' 'qos TRUE' 'qos_sl2vl 0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0' 'qos_vlarb_high 0:0' \
        "qos_vlarb_low ${1:-0:64,1:64}" >opensm.conf
    start_ibsim drawn.net
    opensm_once -F opensm.conf
    coproc BATCH {
        exec "${ON_SIM[@]}" "$IBQOS" --read-only --interval 0.1 --least-ticks 1000 batch 2>batch.log
    }
    stop_at_end "$!"
    ROUND=0
}

# Leaves the output in $OUTPUT, and fails if the command does.
ask() {
    local line
    OUTPUT=
    echo "$1" >&"${BATCH[1]}"
    while read -r line <&"${BATCH[0]}"; do
        [[ $line != ok* && $line != error* ]] || break
        OUTPUT+=$line$'\n'
    done
    [[ $line == ok* ]]
}

# usage: grow NODE/PORT=WORDS[,waits]...    One more sample, and whether there is a verdict.
grow() {
    local each port words
    ROUND=$((ROUND + 1))
    for each; do
        port="\"${each%%/*}\"[$(tr -cd 0-9 <<<"${each:2:2}")]"
        words=$(tr -cd 0-9 <<<"${each#*=}")
        ibsim_say "PerformanceSet $port PortCountersExtended.PortXmitData=$((ROUND * words))"
        [[ $each != *,waits ]] ||
            ibsim_say "PerformanceSet $port PortCounters.PortXmitWait=$((ROUND * 1000000))"
    done
    # Shorter samples would be put together.
    sleep 0.1
    ask sample
    ask 'congestion --sampled --json' && ((ROUND > 5))
}

# usage: expect_trees WANTED    A line a root: where, kind, branches, senders and victims.
expect_trees() {
    expect_equal "$(jq -r '.roots[] | ["\(.node)/\(.port)", .kind,
        ([.branches[] | "\(.node)/\(.port)"], .senders, .victims | sort | join(","))] | join(" ")' \
        <<<"$OUTPUT")" "$1"
}

test_an_incast_has_its_root_at_the_port_that_does_not_wait() {
    begin
    wait_until grow "s2/2=$FULL" "s2/1=$SOME" "s1/8=$SOME,waits" h{1,2,3,6,7}/1="$SOME,waits"
    expect_trees 's2/2 incast s1/8 h1,h2,h3,h6,h7 h4'
    expect_equal "$(jq -c '.roots[0] | [.sure, .lost_bps, .branches[0].stall]' <<<"$OUTPUT")" \
        '[false,null,null]' 'what ibsim, which tells no tick, cannot give'
    ask 'congestion --sampled'
    expect_contains "$OUTPUT" 'May be incast at s2/P2, the link to h5'
    expect_contains "$OUTPUT" 'ticks/s'
}

test_a_full_trunk_is_oversubscribed() {
    begin
    wait_until grow "s1/8=$FULL" s2/{1,2}="$SOME" h{1,2}/1="$SOME,waits"
    expect_trees 's1/8 oversubscribed  h1,h2 '
}

test_a_port_that_waits_for_its_host_is_a_slow_receiver() {
    begin
    wait_until grow "s2/2=$SOME,waits" "s2/1=$SOME" "s1/8=$SOME,waits" h{1,2}/1="$SOME,waits"
    expect_trees 's2/2 slow-receiver s1/8 h1,h2 h4'
}

test_a_sender_that_waits_and_sends_nothing_has_a_vl_without_weight() {
    begin 0:64
    wait_until grow h1/1=0,waits
    expect_trees 'h1/1 vl-without-weight  h1 '
    expect_equal "$(jq -r '.roots[0].command' <<<"$OUTPUT")" 'set h1/P1 low 0:64,1:64'
}

test_full_links_are_no_roots_and_lone_waiting_is_unexplained() {
    begin
    wait_until grow {h1/1,s1/8,s2/2}="$FULL"
    expect_equal "$(jq -r .summary <<<"$OUTPUT")" 'no congestion'
    for _ in 1 2 3 4 5; do grow h1/1=0 "s2/8=$SOME,waits"; done
    expect_trees ''
    expect_equal "$(jq -r '.unexplained[] | "\(.node)/\(.port)"' <<<"$OUTPUT")" s2/8
}

run_tests
