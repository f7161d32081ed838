# shellcheck shell=bash
# For tests that run `ibqos sm` on ibsim: source this instead of lib.sh.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# usage: start_sm [OPTION...]    Sets $SM_PID and logs to sm.log; returns once the fabric is up,
# or once the log has $SM_READY.
start_sm() {
    : >sm.log
    "${ON_SIM[@]}" "$IBQOS" sm "$@" >sm.log 2>&1 &
    SM_PID=$!
    stop_at_end "$SM_PID"
    disown
    (wait_until grep -q "${SM_READY:-master at}" sm.log) || fail "$(<sm.log)"
}
