#!/bin/bash
# torus_config and the coordinates that follow from it, with OpenSM as the judge.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

write_settings() {
    printf 'qos TRUE\nrouting_engine torus-2QoS,no_fallback\ndump_files_dir %s\n' "$PWD" >opensm.conf
    echo "torus_config $PWD/torus.conf" >>opensm.conf
}

# Prints "X,Y,Z NAME" for each switch. Fails if OpenSM does not route; it is then killed, since it
# would take long to end, and so each call needs a simulator of its own.
opensm_places() {
    rm -f opensm-torus.dump
    prepare_opensm -F opensm.conf
    "${OPENSM[@]}" -F opensm.conf -o -D 0x43 >"$OPENSM_LOG.out" 2>&1 </dev/null &
    local pid=$!
    stop_at_end "$pid"
    disown
    wait_until grep -qE 'SUBNET UP|no routing engine able|ERR 4E' "$OPENSM_LOG"
    grep -q 'SUBNET UP' "$OPENSM_LOG" || kill -KILL "$pid" 2>/dev/null || true
    wait_until has_ended "$pid"
    ! grep -q 'ERR 4E' "$OPENSM_LOG" &&
        sed -nE 's/^switch ([0-9,]+) GUID 0x[0-9a-f]+ \((.*)\)$/\1 \2/p' opensm-torus.dump | sort
}

our_places() {
    sim_ibqos -F opensm.conf show 2>/dev/null | sed -nE 's/^([^ ]+) .*, at ([0-9,]+)$/\2 \1/p' | sort
}

our_errors() {
    { sim_ibqos -F opensm.conf check --live 2>&1 || true; } | sed -n '/torus\.conf[:0-9]* error/p'
}

# usage: judge routes|refuses TEXT    A, X and Y stand for the seed's GUIDs, and \n ends a line.
judge() {
    local verdict=routes
    printf '%b' "$2" | sed 's/\bA\b/0x200000/g; s/\bX\b/0x200010/g; s/\bY\b/0x200001/g' >torus.conf
    start_ibsim "$FABRICS/torus/torus5x5.net"
    opensm_places >theirs || verdict=refuses
    expect_equal "$verdict" "$1" "OpenSM's answer to '$2'"
    if [[ $verdict == routes ]]; then
        expect_equal "$(our_errors)" '' "for '$2' the error"
        expect_equal "$(our_places)" "$(<theirs)" "for '$2' the list of places"
    else
        [[ $(our_errors) ]] || fail "check finds no error in '$2'"
    fi
    stop_process "$IBSIM_PID"
}

test_odd_corners_of_the_file_are_read_as_opensm_reads_them() {
    write_settings
    local size='torus 5 5 1\n' seed='xp_link A X\nyp_link A Y\n'
    judge routes "$size$seed"
    judge routes 'torus 5 5 1\r\n\r\nxp_link A X\r\nyp_link A Y\r\nnext_seed\r\nxp_link 1 2\r\nyp_link 1 3\r\n'
    judge routes ' #x\n\tmesh 5T 0x5t 01 spare\nxp_link A X # note\nyp_link 2097152 Y'
    judge routes "torus 5x 5, 1\n${seed}x_dateline -4\ny_dateline 2\n"
    judge routes "$seed$size"
    judge routes "next_seed\n${size}xm_link A X\nyp_link A Y\nxm_link A 0x200040\n"
    judge routes "${size}xp_link A 9\nyp_link A Y\nnext_seed\n${seed}y_dateline word\n"
    judge routes "$size${seed}port_order 5 5 1 # 2\nmax_changes x\nportgroup_max_ports 2\n"
    judge routes "$size${seed}port_order 0 1 2 3 4 5 9\n"
    judge routes "$size${seed}port_order 9\nport_order 1\n"
    judge routes "$size${seed}zp_link A 9\n"
    judge routes "$size${seed}zp_link X Y\n"
    judge refuses "$size${seed}port_order 300\n"
    judge refuses "\xef\xbb\xbf$size$seed"
    judge refuses "Torus 5 5 1\n$seed"
    judge refuses "torus 5 5\n$seed"
    judge refuses "torus 5 5 0\n$seed"
    judge refuses "$size$size$seed"
    judge refuses "$size"
    judge refuses "x_dateline 0\n$size$seed"
    judge refuses "$size${seed}x_dateline 5\n"
    judge refuses "$size${seed}x_dateline -5\n"
    judge refuses "$size${seed}next_seed\n"
    judge refuses "$size${seed}next_seed\nxp_link A X\n"
    judge refuses "${size}xp_link A X\nyp_link X 0x200011\n"
    judge refuses "${size}xp_link A\nyp_link A Y\n"
    judge refuses "${size}xp_link A 200010\nyp_link A Y\n"
    judge refuses "${size}xp_link A X\nyp_link A Y\nxm_link A 0\n"
    judge refuses "$size${seed}port_order 6\n"
    judge refuses "$size${seed}portgroup_max_ports 1\n"
    judge refuses "$size${seed}max_changes\n"
}

# Where OpenSM leaves a switch out, ibqos may still know its place. SEEDS=1:100 tries more.
test_random_tori_get_the_coordinates_that_opensm_gives() {
    local seed seeds=${SEEDS:-1:7} compared=0
    write_settings
    for seed in $(seq "${seeds%:*}" "${seeds#*:}"); do
        "$TOOLS/random_torus" net "$seed" >fabric.net
        "$TOOLS/random_torus" config "$seed" >torus.conf
        start_ibsim fabric.net
        if opensm_places >theirs; then
            expect_equal "$(comm -13 <(our_places) theirs)" '' "with seed $seed, OpenSM's alone"
            compared=$((compared + 1))
        fi
        stop_process "$IBSIM_PID"
    done
    echo "compared $compared"
    ((2 * compared > ${seeds#*:} - ${seeds%:*} + 1))
}

test_the_file_of_a_running_opensm_is_found() {
    start_ibsim "$FABRICS/torus/torus5x5.net"
    mkdir elsewhere
    sed 's/^torus .*/&\nx_dateline 1/' "$FABRICS/torus/torus-2QoS.conf" >elsewhere/shape
    printf 'qos TRUE\ntorus_config /no/such/file\n' >opensm.conf
    cd elsewhere
    start_opensm -F ../opensm.conf -R torus-2QoS --torus_config shape
    cd ..
    expect_contains "$(sim_ibqos show sw-0-3)" 'sw-0-3 is at 4,3,0 in the 5 x 5 torus'
    expect_contains "$(sim_ibqos check --json || true)" "$SCRATCH/elsewhere/shape"
}

test_a_simulated_fabric_finds_the_file_by_any_path() {
    local named
    mkdir folder
    cp "$FABRICS/torus/torus-2QoS.conf" folder
    for named in '(null)' /etc/opensm/torus-2QoS.conf {,folder/,"$PWD/folder/"}torus-2QoS.conf; do
        printf 'qos TRUE\nrouting_engine torus-2QoS\ntorus_config %s\n' "$named" >folder/opensm.conf
        expect_contains "$(ibqos --topology "$FABRICS/torus/torus5x5.net" -F folder/opensm.conf \
            show --json | tr -d ' \n')" '"coordinates":[4,3,0]'
    done
}

test_check_mends_the_file_so_that_opensm_routes_by_it() {
    write_settings
    printf '\xef\xbb\xbf# lab\r\nx_dateline 1\r\nTorus 5 5 1\r\n%s\r\n%s\r\nport_order 5 # 9 is gone' \
        'xp_lnk 0x200000 0x200010' 'yp_link 0x200000 0000000000200001' >torus.conf
    cp torus.conf before
    expect_status 1 ibqos -F opensm.conf check
    expect_contains "$OUTPUT" "$PWD/torus.conf:4: error: There is no keyword \"xp_lnk\""
    expect_status 1 ibqos -F opensm.conf check --json
    expect_contains "$(tr -d ' \n' <<<"$OUTPUT")" "\"file\":\"$PWD/torus.conf\",\"line\":4,"

    expect_status 1 ibqos -F opensm.conf check --fix
    expect_contains "$OUTPUT" 'name it with --torus-config'
    expect_status 2 ibqos -F opensm.conf --torus-config torus.conf --read-only check --fix
    expect_status 2 ibqos -F opensm.conf --torus-config typo.conf check
    expect_contains "$OUTPUT" 'typo.conf: No such file'
    chmod 444 torus.conf
    expect_status 1 ibqos -F opensm.conf --torus-config torus.conf check --fix </dev/null
    expect_contains "$OUTPUT" 'torus.conf is read-only'
    cmp before torus.conf

    expect_status 0 ibqos -F opensm.conf --torus-config torus.conf check --fix --force
    expect_contains "$OUTPUT" '6 fixed and saved'
    cmp before torus.conf.bak
    start_ibsim "$FABRICS/torus/torus5x5.net"
    expect_contains "$(opensm_places)" '4,0,0 sw-0-0'

    printf 'Torus 5 5 1\nx_link 1 2\n' | tee before >other.conf
    expect_status 1 ibqos -F opensm.conf --torus-config other.conf check --fix
    expect_contains "$OUTPUT" 'torus_config is left as it was'
    cmp before other.conf
}

test_the_checks_view_shows_the_files_own_line() {
    cp "$ROOT"/sm/sim/demos/torus/* .
    echo 'port_order 5 # first' >>torus-2QoS.conf
    start_terminal 80 24 "$IBQOS" --topology fabric.net -F opensm.conf
    wait_screen '25 switches'
    press 5
    wait_screen 'warning syntax, torus-2QoS.conf:13'
    wait_screen '13  port_order 5 # first'
    wait_screen 'check --fix: move the comment'
    press f
    wait_screen 'torus_config has no draft'
}

test_a_saved_folder_routes_the_torus() {
    local net=$FABRICS/torus/torus5x5.net
    expect_status 0 ibqos --demo=torus save demo
    expect_contains "$OUTPUT" demo/torus-2QoS.conf
    expect_contains "$(ibqos --topology "$ROOT/sm/sim/demos/torus/fabric.net" -F demo/opensm.conf \
        sm --once)" 'routed by torus-2QoS'

    mkdir first
    cp "$FABRICS/torus/torus-2QoS.conf" first/shape
    printf 'qos TRUE\nrouting_engine torus-2QoS\ntorus_config shape\n' >first/opensm.conf
    expect_status 0 ibqos --topology "$net" -F first/opensm.conf save second
    rm -r first
    expect_contains "$(ibqos --topology "$net" -F second/opensm.conf sm --once)" 'routed by torus-2QoS'
}

run_tests
