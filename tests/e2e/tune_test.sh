#!/usr/bin/env bash
# `tune` as a process: signals, the console, recordings, files, and the example benchmark.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

# Gives figures that call for a push, and then hangs in the step after it.
stalling_benchmark() {
    cat >bench <<'END'
if [ -e ran ]; then echo $$ >pid; exec sleep 600; fi
touch ran; echo 0 25; echo 1 75
END
}

test_a_hang_up_restores_the_start() {
    start_ibsim "$FABRICS/two-switch.net"
    opensm_once -Q
    stalling_benchmark
    local low high tune
    low=$(vlarb_of low -D 0 1)
    high=$(vlarb_of high -D 0 1)
    "${ON_SIM[@]}" "$IBQOS" tune swe 0=70 1=30 --run 'sh bench' >out 2>&1 &
    tune=$!
    stop_at_end "$tune"
    wait_until test -s pid
    stop_at_end "$(<pid)"
    [[ $(vlarb_of low -D 0 1) != "$low" ]] || fail 'nothing was pushed'
    stop_process "$tune" HUP
    expect_contains "$(<out)" 'interrupted; the old tables are back'
    expect_equal "$(vlarb_of low -D 0 1) $(vlarb_of high -D 0 1)" "$low $high"
}

test_esc_restores_the_start() {
    stalling_benchmark
    start_terminal 80 24 "$IBQOS" --demo=pair
    wait_screen left
    type_text ":tune left/P5 0=70 1=30 --run 'sh bench'"
    press Enter
    wait_until test -s pid
    stop_at_end "$(<pid)"
    wait_screen 'step 1 of 8'
    press Escape
    wait_screen 'the old tables are back'
    wait_until has_ended "$(<pid)"
}

test_results_go_to_files_and_survive_in_a_recording() {
    printf '%s\n' 'flow first payload=1500' 'tune left/P5 0=40 1=60' 'run echo iops 12' \
        'results --output r.md' 'results --output r.csv' >script
    expect_status 0 ibqos --demo=pair --stepped-clock --record session.jsonl batch script
    expect_contains "$(<r.md)" '| tune step 1 |'
    expect_contains "$(<r.csv)" '"iops 12"'
    expect_status 0 ibqos --replay session.jsonl results --format csv
    expect_contains "$OUTPUT" '"iops 12",1'
    expect_status 1 ibqos --replay session.jsonl results --output absent/r.md
    expect_contains "$OUTPUT" absent/r.md
}

test_the_example_benchmark_prints_a_line_for_each_class() {
    mkdir bin
    # shellcheck disable=SC2016
    printf '%s\n' '#!/bin/sh' 'shift 3; echo "$*" >>calls' \
        'case $1 in a) echo " 30.5" ;; b) echo 61 ;; down) exit 255 ;; esac' >bin/ssh
    chmod +x bin/ssh
    export PATH=$PWD/bin:$PATH STARTUP=0
    local script=$ROOT/docs/examples/ib_write_bw.sh
    expect_status 0 ibqos --demo=pair tune left/P5 0=1 1=2 --run "sh '$script' sink 0:0:a 1:1:b"
    expect_contains "$OUTPUT" 'before   33.3%   66.7%'
    expect_equal "$(grep -c '^sink .* -p 18516 -S 1 $\|^b .* -p 18516 -S 1 sink$' calls)" 2 'the ends'
    expect_status 255 sh "$script" sink 0:0:a 1:1:down
    expect_status 2 sh "$script" sink a
}

test_a_class_that_is_left_under_its_share_is_named() {
    expect_status 0 ibqos --demo --stepped-clock batch <<'END'
class set storage=40 mpi=20 ipoib=30
push
tune leaf1/P9 storage=90 mpi=10
END
    expect_contains "$OUTPUT" 'but wants 20%'
    expect_lacks "$OUTPUT" 'but wants 40%'
}

run_tests
