#!/usr/bin/env bash
# `save` and `reload`, with real OpenSM reading what was saved.
# shellcheck source=tests/e2e/lib.sh
source "$(dirname "$0")/lib.sh"

SIMULATED=(--topology "$FABRICS/two-switch.net")

test_opensm_programs_what_was_saved_from_the_live_tables() {
    start_ibsim "$FABRICS/two-switch.net"
    printf 'qos TRUE\nmax_op_vls 3\nqos_ca_vlarb_low 0:32,1:96\nqos_swe_vlarb_high 2:7\n' >original
    opensm_once -F original
    expect_status 0 sim_ibqos save made
    expect_contains "$OUTPUT" 'saved made/opensm.conf; set qos TRUE'

    start_ibsim "$FABRICS/two-switch.net"
    opensm_once -F made/opensm.conf
    expect_equal "$(vlarb_of low -D 0,1 1)" 0:32,1:96,0:0,0:0,0:0,0:0,0:0,0:0
    expect_equal "$(vlarb_of high -D 0 3)" 2:7,0:0,0:0,0:0,0:0,0:0,0:0,0:0
    expect_contains "$(on_sim smpquery -D portinfo 0,1 1 | grep OperVLs)" VL0-3
}

test_opensm_accepts_saved_scopes_and_ibqos_programs_them() {
    start_ibsim "$FABRICS/two-switch.net"
    echo 'qos TRUE' >opensm.conf
    opensm_once -F opensm.conf
    printf 'set leaf-a/P3 low 0:64,1:192\nset leaf-a/P2 sl2vl 0,1\nsave\n' >script
    expect_status 0 sim_ibqos -F opensm.conf batch script
    expect_contains "$OUTPUT" '2 scopes in qos-setup'
    expect_equal "$(<opensm.conf)" $'qos TRUE\n'"qos_policy_file $(pwd -P)/qos-policy.conf"

    opensm_once -F opensm.conf -Y qos-policy.conf
    expect_contains "$(<"$OPENSM_LOG")" 'Loading QoS policy file'
    expect_lacks "$(<"$OPENSM_LOG")" 'ERR AC'
    expect_status 0 sim_ibqos -F opensm.conf apply --force
    expect_equal "$(vlarb_of low -D 0 3)" 0:64,1:192,0:0,0:0,0:0,0:0,0:0,0:0
    expect_lacks "$(vlarb_of low -D 0 2)" 192
}

test_a_pushed_table_changes_one_line() {
    printf '# ours\r\nqos TRUE\r\nqos_ca_vlarb_low 0:64  # hosts\r\nar_sl_mask 1' >opensm.conf
    cp opensm.conf before
    printf 'set ca low 0:128\npush --force\nsave\nsave\n' >script
    expect_status 0 ibqos "${SIMULATED[@]}" -F opensm.conf batch script
    expect_contains "$OUTPUT" 'nothing to save'
    cmp opensm.conf <(sed 's/0:64/0:128/' before)
    cmp opensm.conf.bak before
}

test_no_files_are_made_where_opensm_looks() {
    start_ibsim "$FABRICS/two-switch.net"
    opensm_once -Q
    expect_status 0 sim_ibqos save
    expect_contains "$(<"$IBQOS_OPENSM_DIR/opensm.conf")" 'qos_vlarb_low 0:0,1:4,2:4'
    expect_status 0 sim_ibqos diff
}

test_a_copy_leaves_the_files_alone() {
    echo 'qos TRUE' >opensm.conf
    printf 'set ca limit 4\nsave copy\n' | ibqos "${SIMULATED[@]}" -F opensm.conf batch
    expect_equal "$(<opensm.conf)" 'qos TRUE'
    expect_equal "$(<copy/opensm.conf)" $'qos TRUE\nqos_ca_high_limit 4'
}

test_a_simulation_does_not_save_to_this_hosts_files() {
    printf 'set ca limit 4\nsave\n' >script
    expect_status 0 ibqos --demo batch script
    expect_contains "$OUTPUT" 'goes when it ends'
    [[ ! -e $IBQOS_OPENSM_DIR ]] || fail 'the demo wrote to the folder of the real files'
}

test_read_only_writes_nothing() {
    ! ibqos "${SIMULATED[@]}" --read-only save made || fail 'save ran'
    [[ ! -e made ]] || fail 'the folder was made'
}

test_a_change_on_disk_stops_all_that_goes_by_the_files_until_reload() {
    echo 'qos TRUE' >opensm.conf
    mkfifo commands
    ibqos "${SIMULATED[@]}" -F opensm.conf batch <commands >answers 2>&1 &
    local batch=$!
    exec 3>commands
    echo 'set ca limit 4' >&3
    wait_until grep -q '^ok' answers
    echo 'lmc 0' >>opensm.conf
    printf 'save\ndiff\napply\ncheck\nreload\nsave\n' >&3
    exec 3>&-
    wait "$batch" || true
    expect_equal "$(grep -oE '^(ok|error)' answers | paste -sd' ')" 'ok error error error error ok ok'
    expect_equal "$(grep -c 'has changed on disk' answers)" 4
    expect_equal "$(<opensm.conf)" $'qos TRUE\nlmc 0\nqos_ca_high_limit 4'
}

test_pushes_of_an_earlier_run_are_saved_when_asked() {
    start_ibsim "$FABRICS/two-switch.net"
    printf '# ours\nqos TRUE\nqos_ca_vlarb_low 0:64  # hosts\n' >opensm.conf
    opensm_once -F opensm.conf
    expect_status 0 sim_ibqos -F opensm.conf save --live
    expect_contains "$OUTPUT" 'nothing to save: the files give the ports what they hold'

    printf '%s\n' 'set ca low 0:128' 'set leaf-a/P3 low 0:64,1:64' \
        'set leaf-a/P2 sl2vl 0,1 --input 3' 'push --force' >script
    expect_status 0 sim_ibqos -F opensm.conf batch script
    expect_status 0 sim_ibqos -F opensm.conf save
    expect_contains "$OUTPUT" 'nothing to save'
    expect_contains "$OUTPUT" 'save --live'
    expect_status 1 sim_ibqos -F opensm.conf diff

    expect_status 0 sim_ibqos -F opensm.conf save --live
    expect_contains "$OUTPUT" '2 scopes in qos-setup'
    expect_equal "$(<opensm.conf)" \
        $'# ours\nqos TRUE\nqos_ca_vlarb_low 0:128  # hosts\n'"qos_policy_file $(pwd -P)/qos-policy.conf"
    expect_status 0 sim_ibqos -F opensm.conf diff
}

test_a_key_that_a_script_sets_first_is_staged() {
    printf 'option qos_swe_vlarb_low 0:64,1:128,2:64,3:128\npush\nsave\ndiff\n' >script
    expect_status 0 ibqos --demo batch script
    expect_contains "$OUTPUT" 'push 1 verified: low 0:64,1:128,2:64,3:128 on 48 ports'
}

test_a_read_only_session_follows_the_files() {
    printf '%s\n' diff 'run echo qos_ca_high_limit 4 >>opensm.conf' diff >script
    echo 'qos TRUE' >opensm.conf
    expect_status 1 ibqos "${SIMULATED[@]}" --read-only -F opensm.conf batch script
    expect_contains "$OUTPUT" 'ok: the ports match the files'
    expect_contains "$OUTPUT" 'script:3: 4 ports off the files'
}

test_saving_does_not_turn_qos_on_unasked() {
    echo 'qos FALSE' >opensm.conf
    printf 'qos-ulps\ndefault : 6\nend-qos-ulps\n' >policy
    local batch=(ibqos "${SIMULATED[@]}" -F opensm.conf -Y policy batch)
    expect_status 1 "${batch[@]}" <<<$'set ca limit 4\nsave'
    expect_contains "$OUTPUT" 'programs every port from the files and puts the policy in force'
    expect_equal "$(<opensm.conf)" 'qos FALSE'
    expect_status 0 "${batch[@]}" <<<$'set ca limit 4\nsave --force'
    expect_equal "$(<opensm.conf)" $'qos TRUE\nqos_ca_high_limit 4'
}

test_a_push_on_trial_is_not_saved() {
    echo 'qos TRUE' >opensm.conf
    printf '%s\n' 'set ca limit 4' 'push --confirm 600' save 'run cp opensm.conf seen' confirm save >script
    expect_status 1 ibqos "${SIMULATED[@]}" -F opensm.conf batch script
    expect_contains "$OUTPUT" 'script:3: not saved: the last push waits to be confirmed'
    expect_equal "$(<seen)" 'qos TRUE'
    expect_equal "$(<opensm.conf)" $'qos TRUE\nqos_ca_high_limit 4'
}

test_an_undo_says_that_the_saved_files_would_bring_the_push_back() {
    echo 'qos TRUE' >opensm.conf
    printf '%s\n' 'set ca limit 4' push undo 'set ca limit 4' push save undo save diff >script
    expect_status 0 ibqos "${SIMULATED[@]}" -F opensm.conf batch script
    expect_contains "$OUTPUT" $'push 1 undone: limit 4 on 4 ports\n'
    expect_contains "$OUTPUT" 'push 2 undone: limit 4 on 4 ports; the saved files still have it'
}

test_a_pushed_key_is_saved_whatever_was_taken_back_since() {
    local detour
    for detour in $'flip\nflip' $'option qos_high_limit 9\nrevert all' $'option qos_high_limit 9\nrevert'; do
        echo 'qos TRUE' >opensm.conf
        printf '%s\n' 'option qos_high_limit 4' push "$detour" save diff >script
        expect_status 0 ibqos "${SIMULATED[@]}" -F opensm.conf batch script
        expect_equal "$(<opensm.conf)" $'qos TRUE\nqos_high_limit 4'
    done
}

test_a_pushed_key_is_saved_after_its_old_value_was_typed_and_dropped() {
    printf 'qos TRUE\nqos_high_limit 2\n' >opensm.conf
    printf '%s\n' 'option qos_high_limit 4' push 'option qos_high_limit 2' 'revert all' save diff >script
    expect_status 0 ibqos "${SIMULATED[@]}" -F opensm.conf batch script
    expect_equal "$(<opensm.conf)" $'qos TRUE\nqos_high_limit 4'
}

test_reload_drops_what_the_dropped_edits_staged_and_no_more() {
    echo 'qos TRUE' >opensm.conf
    printf '%s\n' 'set gpu01 limit 2' 'option qos_high_limit 4' 'set ca low 0:64,1:64' \
        'run echo qos_high_limit 7 >>opensm.conf' 'reload --force' save >script
    expect_status 0 ibqos "${SIMULATED[@]}" -F opensm.conf batch script
    expect_contains "$OUTPUT" 'in place of the unpushed edits to 1 port'
    expect_equal "$(<opensm.conf)" $'qos TRUE\nqos_high_limit 7\nqos_ca_vlarb_low 0:64,1:64'
}

test_a_scope_that_is_undone_leaves_no_key_behind() {
    local edit
    for edit in 'low 0:64,1:128' 'sl2vl 0,1 --input 2'; do
        rm -f qos-policy.conf
        echo 'qos TRUE' >opensm.conf
        printf '%s\n' "set leaf-a/P3 $edit" 'push --force' save undo save diff >script
        expect_status 0 ibqos "${SIMULATED[@]}" -F opensm.conf batch script
        expect_equal "$(grep -v '^qos_policy_file' opensm.conf)" 'qos TRUE'
        expect_lacks "$(<qos-policy.conf)" scope
    done
}

test_diff_names_the_inputs_that_differ() {
    printf '%s\n' 'set leaf1/P3 sl2vl 0,1,1,1 --input 1' 'set leaf1/P3 sl2vl 0,1,1,1 --input 4' \
        'set leaf1/P4 sl2vl 0,2,2,2' 'push --force' diff >script
    expect_status 1 ibqos --demo batch script
    expect_contains "$OUTPUT" 'sl2vl from input 1,4 on 1 port: leaf1/P3'
    expect_contains "$OUTPUT" 'sl2vl on 1 port: leaf1/P4'
}

test_a_key_whose_table_is_taken_back_is_not_saved_later() {
    local back key
    for back in $'push\nundo' 'revert all'; do
        for key in qos_high_limit qos_ca_high_limit; do
            printf 'qos TRUE\nqos_high_limit\t0x2  # ours\n' | tee opensm.conf >before
            expect_status 0 ibqos "${SIMULATED[@]}" -F opensm.conf batch <<<"option $key 4"$'\n'"$back"$'\nsave'
            cmp opensm.conf before
        done
    done
    expect_status 0 ibqos "${SIMULATED[@]}" -F opensm.conf batch <<<$'option qos_high_limit --unset\npush\nundo\nsave'
    cmp opensm.conf before
    expect_status 0 ibqos "${SIMULATED[@]}" -F opensm.conf batch <<<$'option qos_high_limit 4\nrevert gpu01\npush\nsave\ndiff'
    expect_contains "$OUTPUT" '1 scope in qos-setup'
    expect_contains "$(<opensm.conf)" $'qos_high_limit\t4'
    expect_status 0 ibqos "${SIMULATED[@]}" -F opensm.conf batch <<<$'set gpu02 limit 9\nsave'
    expect_contains "$OUTPUT" 'the files now differ from 1 port'
}

run_tests
