#!/bin/bash
# usage: SIZES='648 3888' REPEATS=3 PARTS='push sm' bench.sh
# Measures ibqos beside its peers on ibsim. Each repeat runs the peer and then ibqos, and the
# figure is the median of those pairs' ratios. A missed target is reported, and is no failure.
#
# A part is a function: bench_NAME runs at each size, on the running fat-tree of $HOSTS hosts, and
# once_NAME runs once, in a scratch folder of its own. Any other NAME.sh here is sourced, and NAME
# is then a part.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/../e2e/lib.sh"

shopt -s inherit_errexit
PATIENCE=3600
# These always change the screen: the tree, a weight with its checks, and the other views.
KEYS='1jk2+-3456'
VIEW_KEYS='1jk23456'
ALL_PARTS=(start sample push keys memory sm idle)

wanted() {
    [[ ${PARTS:-all} == all || " $PARTS " == *" $1 "* ]]
}

# usage: parts_with PREFIX    The wanted parts that have a function PREFIX_NAME.
parts_with() {
    local part
    for part in "${ALL_PARTS[@]}"; do
        if wanted "$part" && declare -F "$1_$part" >/dev/null; then echo "$part"; fi
    done
}

median() {
    sort -g | awk '{ at[NR] = $1 } END { print (at[int((NR + 1) / 2)] + at[int(NR / 2) + 1]) / 2 }'
}

# usage: timed COMMAND...    Sets $TOOK, in seconds.
timed() {
    local start=$EPOCHREALTIME
    "$@"
    TOOK=$(awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }')
}

# ---- Reporting ----

print_row() {
    printf '%-26s %9s %9s %8s %8s %9s %8s  %s\n' "$@"
}

# usage: verdict VALUE OPERATOR LIMIT
verdict() {
    awk "BEGIN { print ($1 $2 $3) ? \"met\" : \"MISSED\" }"
}

# usage: report_pairs WORK LEAST_RATIO    From the file "pairs": peer's time, ours, and our MADs.
report_pairs() {
    local peer ours ratio mads floor=-
    peer=$(cut -d' ' -f1 pairs | median)
    ours=$(cut -d' ' -f2 pairs | median)
    ratio=$(awk '{ print $1 / $2 }' pairs | median)
    mads=$(awk 'END { print $3 }' pairs)
    [[ $mads == - ]] || floor=$(awk "BEGIN { printf \"%.3f s\", $mads / $MAD_RATE }")
    print_row "$1" "$(printf '%.3f s' "$peer")" "$(printf '%.3f s' "$ours")" \
        "$(printf '%.2fx' "$ratio")" "$(printf '%.2fx' "$2")" "$mads" "$floor" \
        "$(verdict "$ratio" '>=' "$2")"
    rm pairs
}

# usage: report_limit WORK VALUE UNIT LIMIT
report_limit() {
    print_row "$1" - "$(printf '%.1f %s' "$2" "$3")" - "<$4 $3" - - "$(verdict "$2" '<' "$4")"
}

# ---- The fabric and the programs on it ----

write_conf() {
    printf '%s\n' 'qos TRUE' 'qos_sl2vl 0,1,2,3,0,0,0,0,0,0,0,0,0,0,0,0' 'qos_vlarb_high 0:0' \
        "qos_vlarb_low $(low_table "$1")" >opensm.conf
}

low_table() {
    echo "0:64,1:$1,2:64,3:64"
}

fresh_fabric() {
    [[ ! -v IBSIM_PID ]] || stop_process "$IBSIM_PID"
    rm -rf "$XDG_STATE_HOME"
    write_conf 192
    start_ibsim tree.net -N 20000 -S 2048 -P 100000 2> >(sed '/attached as client/d' >&2)
}

start_batch() {
    coproc BATCH { exec "${ON_SIM[@]}" "$IBQOS" -F opensm.conf batch 2>>batch.log; }
    BATCH_PROCESS=$!
    stop_at_end "$BATCH_PROCESS"
    say 'show node00000'
}

stop_batch() {
    local input=${BATCH[1]}
    exec {input}>&-
    wait "$BATCH_PROCESS" || true
}

# usage: say COMMAND...    Each must succeed; the last one's answer is left in $ANSWER.
say() {
    local command
    for command; do
        echo "$command" >&"${BATCH[1]}"
        ANSWER=$(grep -m1 -E '^(ok|error)' <&"${BATCH[0]}")
        [[ $ANSWER == ok* ]] || fail "$command: $ANSWER"
    done
}

mads_in() {
    grep -oE 'mads=[0-9]+' | cut -d= -f2
}

# usage: add_batch_pair COMMAND...    Times them against the peer's $TOOK.
add_batch_pair() {
    local peer=$TOOK before
    say stats
    before=$(mads_in <<<"$ANSWER")
    timed say "$@"
    say stats
    echo "$peer $TOOK $(($(mads_in <<<"$ANSWER") - before))" >>pairs
}

on_screen() {
    "$TOOLS/screen_timer" await ' hosts' "$@" -- "${ON_SIM[@]}" "$IBQOS" -F opensm.conf
}

# ---- The parts ----

bench_start() {
    local ours
    for _ in $(seq "$REPEATS"); do
        timed on_sim ibnetdiscover >/dev/null 2>&1
        ours=$(on_screen)
        echo "$TOOK $ours -" >>pairs
    done
    report_pairs 'start to first screen' 0.8333
}

bench_sample() {
    start_batch
    # The first sweep also finds out what each device can count.
    say 'sample all'
    for _ in $(seq "$REPEATS"); do
        timed peer_sample
        add_batch_pair 'sample all'
    done
    stop_batch
    report_pairs 'sample all' 5
}

# Its status 1 means that it has something to show.
peer_sample() {
    on_sim ibqueryerrors --counters --skip-sl >counters 2>&1 || grep -q 'nodes checked' counters
}

reload_opensm() {
    write_conf "$1"
    kill -HUP "$OPENSM_PID"
    grep -q -m1 'SUBNET UP' <&"$LOG_LINES"
}

# Both start warm, as a running console and a running OpenSM are; each writes a weight of its own.
bench_push() {
    local repeat
    start_opensm -F opensm.conf --sweep 0
    exec {LOG_LINES}< <(exec tail -n 0 -f --pid "$OPENSM_PID" "$OPENSM_LOG")
    start_batch
    say "set all low $(low_table 129)" push
    for repeat in $(seq "$REPEATS"); do
        timed reload_opensm $((192 - repeat))
        # What OpenSM wrote would be a conflict, so this is read before the clock starts.
        say 'show all'
        add_batch_pair "set all low $(low_table $((129 + repeat)))" push
    done
    stop_batch
    stop_process "$OPENSM_PID"
    exec {LOG_LINES}<&-
    report_pairs 'one weight on every port' 4
}

bench_keys() {
    for _ in $(seq "$REPEATS"); do
        on_screen keys "5:$KEYS" | tail -n 1
    done >idle
    report_limit 'key to redraw, p99' "$(median <idle)" ms 16
    for _ in $(seq "$REPEATS"); do
        on_screen type 2ssss await 'scope: all' keys 5:+- | tail -n 1
    done >wide
    report_limit '  a weight on every port' "$(median <wide)" ms 16
    local repeat
    for repeat in $(seq "$REPEATS"); do
        on_screen type ":set all low $(low_table $((65 + repeat)))"$'\r' await 'not pushed' \
            until 'live,' type p keys "0:$VIEW_KEYS" | tail -n 1
    done >pushing
    report_limit '  the same during a push' "$(median <pushing)" ms 16
}

bench_memory() {
    start_batch
    say 'show all --all-inputs' 'sample all' 'sample all'
    report_limit 'memory, every table read' \
        "$(awk '$1 == "VmHWM:" { print $2 * 1024 / 1e6 }' "/proc/$BATCH_PROCESS/status")" MB 200
    stop_batch
}

bench_sm() {
    local peer
    for _ in $(seq "$REPEATS"); do
        fresh_fabric
        timed opensm_once -F opensm.conf
        peer=$TOOK
        fresh_fabric
        timed sim_ibqos -F opensm.conf --stats sm --once >sm.log 2>&1
        echo "$peer $TOOK $(mads_in <sm.log)" >>pairs
    done
    report_pairs 'sm --once with QoS' 2
}

run_size() {
    local part
    "$TOOLS/fat_tree" "$HOSTS" >tree.net
    fresh_fabric
    MAD_RATE=$(for _ in $(seq "$REPEATS"); do on_sim "$TOOLS/mad_rate" 2>>rate.log; done | median)
    printf '\n%s hosts; ibsim answers %.0f MADs a second with 4 in flight\n' "$HOSTS" "$MAD_RATE"
    print_row work peer ibqos faster target MADs floor ''
    [[ $PARTS == sm ]] || opensm_once -F opensm.conf
    for part in $(parts_with bench); do "bench_$part"; done
}

once_idle() {
    printf '\nThe demo\n'
    report_limit 'idle console, of a core' \
        "$("$TOOLS/screen_timer" await ' hosts' rest 2 cpu 20 -- "$IBQOS" --demo | tail -n 1)" % 2
}

# usage: run_apart FUNCTION
run_apart() {
    # Not as a condition, where bash would switch `set -e` off.
    (run_case "$1")
    local status=$?
    ((status == 0)) || exit "$status"
}

for file in "$(dirname "$0")"/*.sh; do
    [[ ! $file -ef $0 ]] || continue
    # shellcheck source=/dev/null
    . "$file"
    # Before sm, which leaves the fabric as ibqos brought it up.
    ALL_PARTS=("${ALL_PARTS[@]::${#ALL_PARTS[@]}-2}" "$(basename "$file" .sh)" sm idle)
done
for part in $PARTS; do
    [[ " all ${ALL_PARTS[*]} " == *" $part "* ]] ||
        { echo "no part is named $part; there are: ${ALL_PARTS[*]}" >&2 && exit 2; }
done

echo "$("$IBQOS" --version) on $(nproc) cores of$(grep -m1 'model name' /proc/cpuinfo | cut -d: -f2)"
echo "Medians of $REPEATS, load average $(cut -d' ' -f1 /proc/loadavg). The fabric is ibsim's, not a real one."
for HOSTS in $SIZES; do
    [[ -z $(parts_with bench) ]] || run_apart run_size
done
for part in $(parts_with once); do run_apart "once_$part"; done
