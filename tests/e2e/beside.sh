# shellcheck shell=bash
# For tests in which ibqos shares a fabric and three files with OpenSM and with other people:
# source this instead of lib.sh.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# shellcheck disable=SC2034 # for the scripts
{
    BUILT_IN=0:0,1:4,2:4,3:4,4:4,5:4,6:4,7:4
    A=0:64,1:192,2:64,3:64,4:64,5:64,6:64,7:64
    B=0:32,1:32,2:128,3:32,4:32,5:32,6:32,7:32
    RULE='policy add ulp any, service-id 0x200 : 2'
    # Where both programs look for the files, from the scratch folder.
    CONF=etc-opensm/opensm.conf POLICY=etc-opensm/qos-policy.conf PARTITIONS=etc-opensm/partitions.conf
}

# smpquery's route and port number.
declare -A ROUTES=([gpu01]='0,1 1' [gpu02]='0,2 1' [oss01]='0,3,1 1' [mds01]='0,3,2 1'
    [leaf-a/P1]='0 1' [leaf-a/P3]='0 3' [leaf-b/P2]='0,3 2')

# ---- OpenSM ----

write_files() {
    mkdir -p "$IBQOS_OPENSM_DIR"
    printf '# ours\nqos TRUE\n' >"$CONF"
    printf 'qos-ulps\ndefault : 0\nany, service-id 0x555 : 1\nend-qos-ulps\n' >"$POLICY"
    echo 'Default=0x7fff, ipoib : ALL=full;' >"$PARTITIONS"
}

# It sweeps only when told to, so that what is on disk and what it has read can differ.
run_opensm() {
    start_opensm -F "$PWD/$CONF" -Y "$PWD/$POLICY" "-P$PWD/$PARTITIONS" -s 0
}

# With the usual three files, unless the test has made an opensm.conf.
bring_up() {
    [[ -e $CONF ]] || write_files
    start_ibsim "$FABRICS/two-switch.net"
    run_opensm
}

restart_opensm() {
    stop_process "$OPENSM_PID"
    run_opensm
}

count_sweeps() {
    grep -c 'SUBNET UP' "$1"
}

has_swept_more_than() {
    (($(count_sweeps "$OPENSM_LOG") > $1))
}

reload_opensm() {
    local sweeps
    sweeps=$(count_sweeps "$OPENSM_LOG")
    kill -HUP "$OPENSM_PID"
    wait_until has_swept_more_than "$sweeps"
}

# ---- Other people ----

add_their_rule() {
    sed -i '/^end-qos-ulps/i any, service-id 0x300 : 3' "$POLICY"
    reload_opensm
    expect_sl 3 --service_id 0x300
}

add_their_partition() {
    echo 'tenant=0x42 : ALL=full;' >>"$PARTITIONS"
    reload_opensm
    expect_sl 0 --pkey 0x8042
}

# ---- What is so ----

# usage: expect_sl SL SAQUERY OPTION...    The SL is empty for no path.
expect_sl() {
    local sl
    sl=$(on_sim saquery PR --sgid fe80::c0:11 --dgid fe80::c0:31 "${@:2}" | sed -n 's/^\s*sl\.*0x//p')
    expect_equal "$sl" "$1" "the SL for '${*:2}'"
}

# usage: expect_low TABLE PORT...
expect_low() {
    local port
    for port in "${@:2}"; do
        # shellcheck disable=SC2086 # two words
        expect_equal "$(vlarb_of low -D ${ROUTES[$port]})" "$1" "the low table of $port"
    done
}

# VLArb and SL2VL of every adapter and of some switch ports.
dump_tables() {
    local route
    # shellcheck disable=SC2086 # two words
    for route in "${ROUTES[@]}"; do
        on_sim smpquery vlarb -D $route
        on_sim smpquery sl2vl -D $route
    done
}

remember_files() {
    rm -rf remembered
    cp -rL "$IBQOS_OPENSM_DIR" remembered
}

# A file that was absent must be absent.
expect_files_as_remembered() {
    diff -ru -x '*.bak' remembered/ "$IBQOS_OPENSM_DIR/" >&2 || fail 'the files have changed'
}

# usage: expect_json FILTER WANTED    Of $OUTPUT, without the lines that are not JSON.
expect_json() {
    expect_equal "$(sed -E '/^(ok|error|ibqos|ibwarn)\b/d' <<<"$OUTPUT" | jq -cr "$1")" "$2" "$1"
}

# ---- ibqos ----

# The program, allowed to reload this test's OpenSM.
beside() {
    sim_ibqos --opensm-pid "$OPENSM_PID" "$@"
}

# usage: run_lines LINE...    In a process of their own; all must succeed.
run_lines() {
    expect_status 0 beside batch <<<"$(printf '%s\n' "$@")"
}

# A `batch` that stays, as a console does, while things happen around it. Sets $SESSION_PID.
open_session() {
    open_session_with --opensm-pid "$OPENSM_PID"
}

# usage: open_session_with OPTION...
open_session_with() {
    mkfifo session.in
    # Opened before the fork: a pipe that nobody holds drops the first line.
    { "${ON_SIM[@]}" "$IBQOS" "$@" batch <&0 & } <>session.in >session.out 2>session.log
    SESSION_PID=$!
    stop_at_end "$SESSION_PID"
    disown
    ask 'show all'
}

has_answered_after() {
    ! has_ended "$SESSION_PID" || fail "the session ended: $(<session.log)"
    grep -qE '^(ok|error)\b' <<<"$(tail -n "+$(($1 + 1))" session.out)"
}

# usage: try LINE    Leaves the session's answer in $OUTPUT, and ok or error in $VERDICT.
try() {
    local lines
    lines=$(wc -l <session.out)
    echo "$1" 1<>session.in
    wait_until has_answered_after "$lines"
    OUTPUT=$(tail -n "+$((lines + 1))" session.out)
    VERDICT=$(grep -m 1 -oE '^(ok|error)\b' <<<"$OUTPUT")
}

# usage: ask LINE...    All must succeed.
ask() {
    local line
    for line; do
        try "$line"
        [[ $VERDICT == ok ]] || fail "'$line' failed:"$'\n'"$OUTPUT"
    done
}

expect_refused() {
    try "$1"
    [[ $VERDICT == error ]] || fail "'$1' did not fail:"$'\n'"$OUTPUT"
}

# ---- A disk that can be filled ----

# Runs the calling test again, in a mount namespace where the files' folder is a small tmpfs.
# Only there does this return.
use_small_disk() {
    if [[ -v SMALL_DISK ]]; then
        ln -s "$SMALL_DISK" "$IBQOS_OPENSM_DIR"
        return
    fi
    unshare -rm true || fail 'this test needs user namespaces, to mount a small disk'
    mkdir disk
    # shellcheck disable=SC2016 # for the inner shell
    SMALL_DISK=$PWD/disk CASE="^${FUNCNAME[1]}\$" unshare -rm \
        sh -c 'mount -t tmpfs -o size=1m tmpfs "$SMALL_DISK" && exec "$0"' "$ROOT/tests/e2e/${0##*/}" >/dev/null ||
        exit 1
    exit 0
}

fill_disk() {
    ! head -c 2M /dev/zero 2>/dev/null >"$SMALL_DISK/filler.bak" || fail 'the disk did not fill'
}
