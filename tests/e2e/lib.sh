# shellcheck shell=bash
# For end-to-end tests. A script sources this, defines test_* functions and ends with run_tests.
# Each function runs under `set -e` in a scratch folder of its own, and whatever it started here
# is stopped when it ends. CASE=word runs only the functions with that word in their name.
#
# It runs under `pipefail` too, so never pipe into a reader that leaves early (head, grep -q, cmp,
# awk's exit): whether the writer then dies of SIGPIPE is a race. `make lint` looks for these.
#
# A test must be harmless on a host with a real adapter. So `ibqos` names an adapter that does not
# exist unless it is given a simulated fabric, and all else goes through `on_sim`, which works only
# once start_ibsim has proved that the preload leads to this test's own simulator.

set -u
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
case ${BUILD:=build} in /*) ;; *) BUILD=$ROOT/$BUILD ;; esac
IBQOS=$BUILD/ibqos
# shellcheck disable=SC2034 # for the scripts
TOOLS=$BUILD/tests/tools FABRICS=$ROOT/tests/fabrics CASES=$ROOT/tests/cases

export PATH=$PATH:/usr/sbin:/sbin:$ROOT/build/judges/opensm/usr/sbin:$ROOT/build/judges/promtool/usr/bin
export LC_ALL=C.UTF-8 INPUTRC=/dev/null TZ=UTC
unset TMUX NO_COLOR SIM_HOST IBSIM_SERVER_NAME IBSIM_SERVER_PORT EDITOR VISUAL
# ibsim's preload reads past its replies, and libibnetdisc leaks.
export ASAN_OPTIONS=verify_asan_link_order=0:suppressions=$ROOT/tests/e2e/asan.supp:exitcode=99
export LSAN_OPTIONS=suppressions=$ROOT/tests/e2e/lsan.supp:print_suppressions=0
export TSAN_OPTIONS=suppressions=$ROOT/tests/e2e/tsan.supp:halt_on_error=1
PRELOAD=$(sed -n 's/^sim_so=//p' "$(command -v ibsim-run)")
OPENSM_LIBRARIES=$(find "$ROOT/build/judges/opensm/" -name 'lib*.so*' -printf '%h\n' 2>/dev/null |
    sort -u | paste -sd:)

# ---- Assertions ----

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    exit 1
}

# usage: expect_equal ACTUAL WANTED [WHAT]
expect_equal() {
    [[ $1 == "$2" ]] || fail "${3:-the value} is '$1', not '$2'"
}

# usage: expect_contains TEXT PART
expect_contains() {
    [[ $1 == *"$2"* ]] || fail "no '$2' in:"$'\n'"$1"
}

expect_lacks() {
    [[ $1 != *"$2"* ]] || fail "unwanted '$2' in:"$'\n'"$1"
}

# usage: expect_status N COMMAND...    Leaves both of its outputs in $OUTPUT.
expect_status() {
    local wanted=$1 status=0
    shift
    OUTPUT=$("$@" 2>&1) || status=$?
    ((status == wanted)) || fail "'$*' ended with $status, not $wanted:"$'\n'"$OUTPUT"
}

# usage: wait_until COMMAND...    The limit is generous, for a busy machine and the sanitizers.
wait_until() {
    local deadline=$((SECONDS + ${PATIENCE:-120}))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*"
        sleep 0.05
    done
}

# ---- Processes ----

# Has a process that this test started stopped when the test ends.
stop_at_end() {
    echo "$1" >>"$SCRATCH/.pids"
}

has_ended() {
    [[ ! -e /proc/$1 ]] || grep -qs '^State:.Z' "/proc/$1/status"
}

# usage: stop_process PID [SIGNAL]
stop_process() {
    kill -s "${2:-TERM}" "$1" 2>/dev/null || true
    wait_until has_ended "$1"
}

# The program, away from any real adapter.
ibqos() {
    case " $* " in
    *' --demo'* | *' --topology'* | *' --replay'*) "$IBQOS" "$@" ;;
    *) "$IBQOS" -C no-such-adapter "$@" ;;
    esac
}

# ---- ibsim and OpenSM ----

# usage: start_ibsim NETFILE [IBSIM OPTION...]
# Sets $IBSIM_SOCKNAME, $IBSIM_PID and the array $ON_SIM. A second call starts a second fabric, and
# `use_ibsim NAME` goes back to an earlier $IBSIM_SOCKNAME. SIM_HOST picks a client's node.
start_ibsim() {
    local net=$1 name=ibqos-$BASHPID-$RANDOM$RANDOM
    shift
    mkfifo "$SCRATCH/$name.console"
    IBSIM_SOCKNAME=$name ibsim -s "$@" "$net" <>"$SCRATCH/$name.console" >"$SCRATCH/$name.log" 2>&1 &
    IBSIM_PID=$!
    stop_at_end "$IBSIM_PID"
    disown
    wait_until ibsim_is_up "$name"
    use_ibsim "$name"
    local adapter
    adapter=$(on_sim timeout 60 ibstat -s)
    [[ $adapter == *"CA 'ibsim0'"* && $adapter == *simulator* && $(grep -c "^[A-Z].* '" <<<"$adapter") == 1 ||
        $adapter == *"Switch 'ibsim0'"*simulator* ]] || {
        unset ON_SIM
        fail "the preload does not lead to a simulator alone: $adapter"
    }
}

ibsim_is_up() {
    ! has_ended "$IBSIM_PID" || fail "ibsim ended: $(tail -n 5 "$SCRATCH/$1.log")"
    grep -q "@$1:ctl" /proc/net/unix
}

use_ibsim() {
    export IBSIM_SOCKNAME=$1
    ON_SIM=(env "LD_PRELOAD=$PRELOAD" "IBSIM_SOCKNAME=$1" "LD_LIBRARY_PATH=$OPENSM_LIBRARIES")
}

# usage: on_sim COMMAND...    For a background process use "${ON_SIM[@]}" COMMAND &, so that $! is it.
on_sim() {
    [[ -v ON_SIM ]] || fail 'no simulator has been started'
    "${ON_SIM[@]}" "$@"
}

# The program, on ibsim.
sim_ibqos() {
    on_sim "$IBQOS" "$@"
}

# usage: ibsim_say 'Unlink "leaf-a"[3]'    Returns once ibsim has done it.
ibsim_say() {
    local mark=mark$RANDOM$RANDOM
    printf '%s\n# %s\n' "$1" "$mark" >"$SCRATCH/$IBSIM_SOCKNAME.console"
    wait_until grep -q "$mark" "$SCRATCH/$IBSIM_SOCKNAME.log"
}

# Its cache and $OPENSM_LOG belong to the current simulator. It reads none of this host's files.
prepare_opensm() {
    [[ -v ON_SIM ]] || fail 'no simulator has been started'
    local folder=$SCRATCH/$IBSIM_SOCKNAME.opensm
    mkdir -p "$folder"
    OPENSM_LOG=$folder/log
    : >"$OPENSM_LOG"
    OPENSM=("${ON_SIM[@]}" "OSM_CACHE_DIR=$folder" "OSM_TMP_DIR=$folder" opensm -d2 -f "$OPENSM_LOG")
    [[ " $* " == *' -F '* ]] || OPENSM+=(-F /dev/null)
    [[ " $* " == *' -Y '* ]] || OPENSM+=(-Y "$folder/absent")
    [[ " $* " == *' -P '* || " $* " == *' -P'* ]] || OPENSM+=("-P$folder/absent")
}

# usage: opensm_once [OPENSM OPTION...]    Brings the fabric up and ends.
opensm_once() {
    prepare_opensm "$@"
    "${OPENSM[@]}" -o "$@" >"$OPENSM_LOG.out" 2>&1 || true
    grep -q 'SUBNET UP' "$OPENSM_LOG" || fail "OpenSM failed: $(tail -n 5 "$OPENSM_LOG" "$OPENSM_LOG.out")"
}

# usage: start_opensm [OPENSM OPTION...]    Sets $OPENSM_PID; returns once it is master or standby.
start_opensm() {
    prepare_opensm "$@"
    "${OPENSM[@]}" "$@" >"$OPENSM_LOG.out" 2>&1 </dev/null &
    OPENSM_PID=$!
    stop_at_end "$OPENSM_PID"
    disown
    wait_until grep -qE 'SUBNET UP|Entering STANDBY' "$OPENSM_LOG"
}

# usage: vlarb_of low|high SMPQUERY ARGUMENT...    A table by smpquery, as "0:64,1:192,...".
vlarb_of() {
    local table=$1
    shift
    on_sim smpquery vlarb "$@" | awk -F'|' -v table="$table" '
        function number(hex, digit, value) {
            gsub(/0x| /, "", hex)
            for (digit = 1; digit <= length(hex); digit++)
                value = 16 * value + index("0123456789ABCDEF", toupper(substr(hex, digit, 1))) - 1
            return value
        }
        /priority VL Arbitration/ { wanted = tolower($0) ~ table }
        wanted && /^VL/ { for (i = 2; i < NF; i++) vl[i] = number($i) }
        wanted && /^WEIGHT/ { for (i = 2; i < NF; i++) out = out (out ? "," : "") vl[i] ":" number($i) }
        END { print out }'
}

# ---- tmux ----

tmux_here() {
    tmux -S "$SCRATCH/tmux" -f /dev/null -u "$@"
}

# usage: start_terminal COLUMNS ROWS COMMAND...
# When the command ends, its status is in $SCRATCH/terminal.status and the screen stays.
# It is stopped with the test, since a hang-up does not end one that waits on a dead ibsim.
start_terminal() {
    local columns=$1 rows=$2
    shift 2
    tmux_here kill-session -t test 2>/dev/null || true
    rm -f "$SCRATCH/terminal.status"
    # shellcheck disable=SC2016 # for the inner shell
    tmux_here start-server \; set -g exit-empty off \; set -g status off \; set -g escape-time 0 \; \
        set -g default-terminal screen-256color \; \
        new-session -d -s test -x "$columns" -y "$rows" -c "$PWD" \
        bash -c 'trap : INT; (echo $BASHPID >>"$1/.pids" && exec "${@:2}")
            echo $? >"$1/terminal.status"; exec cat' - "$SCRATCH" "$@"
}

# usage: press KEY...    By tmux's names: Enter, Escape, Up, C-c, +.
press() {
    tmux_here send-keys -t test -- "$@"
}

type_text() {
    tmux_here send-keys -t test -l -- "$1"
}

# shellcheck disable=SC2120 # some scripts pass capture-pane's options
screen_text() {
    tmux_here capture-pane -t test -p "$@"
}

screen_has() {
    grep -qE -- "$1" <<<"$(screen_text)"
}

# usage: wait_screen EXTENDED_REGEX
wait_screen() {
    (wait_until screen_has "$1") || fail $'the screen is:\n'"$(screen_text)"
}

# ---- Running ----

end_case() {
    local status=$? pid
    [[ ! -S $SCRATCH/tmux ]] || tmux_here kill-server 2>/dev/null || true
    for pid in $(tac "$SCRATCH/.pids"); do
        # Its number may have gone to another process since; ours have the mark.
        ! grep -qsz "^IBQOS_TEST_CASE=$SCRATCH$" "/proc/$pid/environ" || kill -KILL "$pid" 2>/dev/null || true
    done
    cd /
    rm -rf "$SCRATCH" 2>/dev/null || { sleep 1 && rm -rf "$SCRATCH"; }
    exit "$status"
}

run_case() {
    SCRATCH=$(mktemp -d "${TMPDIR:-/tmp}/ibqos-test.XXXXXX") || exit 1
    : >"$SCRATCH/.pids"
    trap end_case EXIT
    trap 'exit 1' INT TERM
    trap 'echo "FAILED: ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
    cd "$SCRATCH" || exit 1
    export IBQOS_TEST_CASE=$SCRATCH HOME=$SCRATCH TMPDIR=$SCRATCH OSM_CACHE_DIR=$SCRATCH
    export IBQOS_OPENSM_DIR=$SCRATCH/etc-opensm XDG_STATE_HOME=$SCRATCH/state XDG_CONFIG_HOME=$SCRATCH/config
    set -eE -o pipefail
    "$1"
}

run_tests() {
    local name failures=0 status
    for name in $(compgen -A function test_ | grep -- "${CASE:-}"); do
        # Not as a condition, where bash would switch `set -e` off.
        (run_case "$name")
        status=$?
        if ((status)); then
            echo "not ok: $name"
            failures=$((failures + 1))
        else
            echo "ok: $name"
        fi
    done
    ((failures == 0))
}
