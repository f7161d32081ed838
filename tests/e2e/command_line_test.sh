#!/bin/bash
# Options, exit status, and the protocol of `batch`.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

test_options_stand_before_or_after_the_command() {
    local before after
    before=$(ibqos --json --mtu 4096 --low 0:64,1:192 --busy=0,1 predict)
    after=$(ibqos predict --low=0:64,1:192 --busy 0,1 --mtu 4096 --json)
    expect_equal "$before" "$after"
    expect_equal "$(jq -c '[.vls[].share]' <<<"$after")" '[0.25,0.75]'
}

test_a_wrong_call_says_what_was_meant() {
    local words message
    while IFS='|' read -r words message; do
        # shellcheck disable=SC2086 # several words
        expect_status 2 ibqos $words
        expect_contains "$OUTPUT" "$message"
    done <<'END'
shwo|did you mean show?
show --read-onyl|did you mean --read-only?
predict --bussy 0|did you mean --busy?
--demo torus|--demo=torus
--demo=nothing show|nothing
--demo show a b|unexpected "b"; usage: show [TARGET]
--demo show -t 0|--timeout must be at least 1
--demo show --state-dir|--state-dir needs a value
--demo --topology x show|choose one fabric
--demo --read-only --master show|--read-only rules out --master
--demo set all limit 1|ibqos batch
show|--demo
END
}

test_a_mistyped_key_is_not_repeated() {
    expect_status 2 ibqos -y 0xsecret show
    expect_lacks "$OUTPUT" secret
}

test_the_key_leaves_the_process_list() {
    coproc BATCH { exec "$IBQOS" --demo -y 0x5ec2e7 batch; }
    stop_at_end "$BATCH_PID"
    echo stats >&"${BATCH[1]}"
    read -r _ <&"${BATCH[0]}"
    expect_contains "$(tr '\0' ' ' <"/proc/$BATCH_PID/cmdline")" '-y xxxxxxxx batch'
}

test_batch_reads_a_script_as_people_save_it() {
    printf '\xef\xbb\xbf# mine\r\n\r\n\t:set "leaf1/P9"\tlimit 3 # why\r\nshow leaf1/P9' >script
    expect_status 0 ibqos --demo batch script
    expect_equal "$(grep -c '^ok' <<<"$OUTPUT")" 2
    expect_contains "$OUTPUT" 'draft  3'
    iconv -t UTF-16 <<<'stats' >wide
    expect_status 2 ibqos --demo batch wide
    expect_contains "$OUTPUT" 'error: wide:1: not plain text'
    printf '# mine\rstats\r' >mac
    expect_status 2 ibqos --demo batch mac
    expect_contains "$OUTPUT" 'error: mac:1: a line ends in a carriage return alone'
}

test_batch_goes_on_after_an_error_unless_told() {
    printf 'show "open\nstats\n' >script
    expect_status 2 ibqos --demo batch script
    expect_equal "$(cut -d: -f1 <<<"$OUTPUT" | xargs)" 'error ok'
    expect_status 2 ibqos --demo batch --stop-on-error script
    expect_equal "$OUTPUT" 'error: script:1: a quote is not closed'
}

test_only_the_last_line_of_an_answer_starts_with_ok_or_error() {
    printf 'Hca 1 "okapi"\n[1] "errors"[1]\n\nHca 1 "errors"\n[1] "okapi"[1]\n' >pair.net
    expect_status 0 ibqos --topology pair.net batch <<<'show'
    expect_contains "$OUTPUT" ' okapi  0x'
    expect_equal "$(grep -cE '^(ok|error)' <<<"$OUTPUT")" 1
}

test_a_script_may_begin_with_an_edit_to_the_files() {
    expect_status 0 ibqos --demo batch <<<$'policy add partition lab=0x42 : ALL=full;\npush\nundo'
    expect_contains "$OUTPUT" 'ok: push 1 undone: partitions'
}

test_a_script_that_leaves_its_push_unconfirmed_fails() {
    expect_status 1 ibqos --demo batch <<<$'set leaf1/P9 limit 3\npush --confirm 60'
    expect_contains "$OUTPUT" 'ended without confirming'
    printf '%s\n' 'set leaf1/P9 limit 3' 'push --confirm 1' \
        'run until grep -q undone said; do sleep 0.05; done' >script
    local status=0
    ibqos --demo batch script >said 2>&1 || status=$?
    expect_equal "$status" 1 'the status'
    expect_contains "$(<said)" 'did not confirm its push in time'
}

test_the_master_names_a_broken_opensm_conf() {
    printf 'qos TRUE\nqos_vlarb_low 0:256,1:64\n' >wrapped.conf
    expect_status 0 ibqos --demo -F wrapped.conf sm --once
    expect_contains "$OUTPUT" 'error: wrapped.conf:2:'
}

test_a_table_to_predict_by_is_fitted_to_the_port() {
    local answer
    answer=$(ibqos --demo predict leaf1/P9 --low 0:64,5:64 --busy 0,1 --json)
    expect_equal "$(jq -c '[.low, .vls[1].share]' <<<"$answer")" '["0:64,1:64",0.5]'
    expect_contains "$answer" 'was folded'
    answer=$(ibqos --demo predict leaf1/P9 --low 0:64,1:64,2:64,3:64,0:64,1:64,2:64,3:64,3:255 --json)
    expect_equal "$(jq '.vls[3].share' <<<"$answer")" 0.25
    expect_lacks "$(ibqos --demo predict leaf1/P9 --low 0:64,1:64,0:0)" 'was folded'
}

test_the_demo_leaves_nothing_behind() {
    ibqos --demo batch <<<$'set leaf1/P9 limit 3\npush\nsave' >/dev/null
    expect_equal "$(find . -mindepth 1 ! -name .pids)" ''
}

test_the_reference_lists_todays_commands() {
    "$ROOT/docs/commands.sh" "$IBQOS" | diff "$ROOT/docs/commands.md" - ||
        fail "run 'make docs/commands.md'"
}

run_tests
