# shellcheck shell=bash
# `check --routes`: its time beyond its MADs, and its memory.

# The CPU time of batch's main thread, which runs the command. MADs are another thread's work.
command_seconds() {
    awk -v tick="$(getconf CLK_TCK)" '{ print ($14 + $15) / tick }' \
        "/proc/$BATCH_PROCESS/task/$BATCH_PROCESS/stat"
}

bench_routes() {
    local before
    start_batch
    for _ in $(seq "$REPEATS"); do
        before=$(command_seconds)
        say 'check --routes'
        awk "BEGIN { print $(command_seconds) - $before }"
    done >routes
    # The target is set for 3,888 hosts, and the paths grow with the square of their number.
    report_limit 'check --routes, less MADs' "$(median <routes)" s $((HOSTS > 3888 ? 18 : 2))
    report_limit '  its memory' \
        "$(awk '$1 == "VmHWM:" { print $2 * 1024 / 1e6 }' "/proc/$BATCH_PROCESS/status")" MB 200
    stop_batch
}
