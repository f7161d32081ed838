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
KEYS='1jk2+-034567'
VIEW_KEYS='1jk2034567'
ALL_PARTS=(start show sample push keys memory wire sm idle)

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
    printf '%-28s %9s %9s %8s %8s %9s %8s  %s\n' "$@"
}

# usage: verdict VALUE OPERATOR LIMIT
verdict() {
    awk "BEGIN { print ($1 $2 $3) ? \"met\" : \"MISSED\" }"
}

# usage: by_size SMALL MIDDLE LARGE    The one for this fabric.
by_size() {
    if ((HOSTS < 3888)); then echo "$1"; elif ((HOSTS < 11664)); then echo "$2"; else echo "$3"; fi
}

# usage: report_pairs WORK LEAST_RATIO    From the file "pairs": peer's time, ours, and our MADs.
# A ratio of - is no target.
report_pairs() {
    local peer ours ratio mads floor=- target=- met=
    peer=$(cut -d' ' -f1 pairs | median)
    ours=$(cut -d' ' -f2 pairs | median)
    ratio=$(awk '{ print $1 / $2 }' pairs | median)
    mads=$(awk 'END { print $3 }' pairs)
    [[ $mads == - ]] || floor=$(awk "BEGIN { printf \"%.3f s\", $mads / $MAD_RATE }")
    [[ $2 == - ]] || target=$(printf '%.2fx' "$2") met=$(verdict "$ratio" '>=' "$2")
    print_row "$1" "$(printf '%.3f s' "$peer")" "$(printf '%.3f s' "$ours")" \
        "$(printf '%.2fx' "$ratio")" "$target" "$mads" "$floor" "$met"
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

# usage: start_batch [OPTION...]    Without any, by opensm.conf.
start_batch() {
    (($#)) || set -- -F opensm.conf
    coproc BATCH { exec "${ON_SIM[@]}" "$IBQOS" "$@" batch 2>>batch.log; }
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

# usage: time_screen STEP...
time_screen() {
    "$TOOLS/screen_timer" "$@" -- "${ON_SIM[@]}" "$IBQOS" -F opensm.conf
}

# The same, once discovery is done: only then does the status bar name the adapter.
on_screen() {
    time_screen await ibsim0 "$@"
}

peer_discover() {
    timed on_sim ibnetdiscover >/dev/null 2>&1
}

# ---- The parts ----

bench_start() {
    for _ in $(seq "$REPEATS"); do
        rm -f "$XDG_STATE_HOME"/ibqos/topology-*
        peer_discover
        echo "$TOOK $(time_screen await ' hosts') -" >>pairs
        echo "$TOOK $(time_screen await ' hosts') -" >>second
    done
    report_pairs 'first start, to a screen' 0.8333
    mv second pairs
    report_pairs 'second start, to a screen' "$(by_size - 5 5)"
}

bench_show() {
    local peer port
    port=$(awk -F'"' '/^Switch.*"leaf/ && leaves++ <= 17 { last = $2 } END { print last }' tree.net)/P19
    sim_ibqos -F opensm.conf show "$port" >/dev/null 2>&1
    for _ in $(seq "$REPEATS"); do
        peer_discover
        peer=$TOOK
        timed sim_ibqos -F opensm.conf --stats show "$port" >show.log 2>&1
        echo "$peer $TOOK $(mads_in <show.log)" >>pairs
    done
    report_pairs "show $port" "$(by_size 3 3 20)"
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
    report_pairs 'sample all' "$(by_size 5 8 8)"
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
    report_pairs 'one weight on every port' "$(by_size 2 2 12)"
}

# One console takes the first three in turn. Up from the first weight is the SL2VL row.
bench_keys() {
    local repeat
    for _ in $(seq "$REPEATS"); do
        on_screen keys "5:$KEYS" type 2ssss await 'scope: all' keys 3:+- \
            type gk rest 0.2 keys 3:+- | paste -s
    done >delays
    report_limit 'key in every view, p99' "$(cut -f2 delays | median)" ms 16
    report_limit '  a weight on every port' "$(cut -f4 delays | median)" ms 16
    report_limit '  SL2VL on every port' "$(cut -f5 delays | median)" ms 16
    for _ in $(seq "$REPEATS"); do
        on_screen type $':class set lustre=30 nccl=50\r' await 'not pushed' \
            type 4j rest 0.2 keys 3:+- | tail -n 1
    done >classes
    report_limit "  a class's share" "$(median <classes)" ms 16
    for repeat in $(seq "$REPEATS"); do
        on_screen type ":set all low $(low_table $((65 + repeat)))"$'\r' await 'not pushed' \
            until 'live,' type p keys "0:$VIEW_KEYS" | tail -n 1
    done >pushing
    report_limit '  any view during a push' "$(median <pushing)" ms 16
}

# usage: report_memory WORK    Of the running batch, which it ends.
report_memory() {
    report_limit "$1" \
        "$(awk '$1 == "VmHWM:" { print $2 * 1024 / 1e6 }' "/proc/$BATCH_PROCESS/status")" MB 200
    stop_batch
}

bench_memory() {
    start_batch
    say 'show all --all-inputs' 'sample all' 'sample all'
    report_memory 'memory, every table read'
}

# The program's own simulated fabric, with round trips. These times are assumed, not measured.
bench_wire() {
    local window times=()
    { cat tree.net && printf '#sim %s\n' 'manager node00001' 'wire 5 100 4'; } >wire.net
    for window in 4 32; do
        { cat opensm.conf && echo "max_wire_smps $window"; } >wire.conf
        start_batch --topology wire.net -F wire.conf
        say "set all low $(low_table 129)"
        timed say push
        times+=("$TOOK")
        stop_batch
    done
    echo "${times[*]} -" >pairs
    report_pairs 'simulated push, 4 v 32 SMPs' -
}

# At the largest size a pair takes two minutes, and is steady enough to be run once.
bench_sm() {
    local peer
    for _ in $(seq "$(by_size "$REPEATS" "$REPEATS" 1)"); do
        fresh_fabric
        timed opensm_once -F opensm.conf
        peer=$TOOK
        fresh_fabric
        timed sim_ibqos -F opensm.conf --stats sm --once >sm.log 2>&1
        echo "$peer $TOOK $(mads_in <sm.log)" >>pairs
    done
    report_pairs 'sm --once with QoS' "$(by_size 1.5 1.5 2.3)"
    start_batch --master -F opensm.conf
    say 'sample all' 'sample all' "set all low $(low_table 129)" push
    report_memory 'memory as master'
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
