#!/usr/bin/env bash
# Long and shared names, servers and parallel cables on screen.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

test_long_names_keep_what_differs() {
    start_demo 80 24 --topology "$ROOT/tests/fabrics/long-names.topo"
    await_screen 'spine01 .*spine02 .*spine03 .*spine04'
    keys o
    await_screen 'gpu0. mlx5_. +1/1'
    keys Left Left Left
    await_screen '^> . [^ ]*gpu0. +4/4'
    quit_console
}

test_ports_of_nodes_that_share_a_name_differ() {
    start_demo 80 24 --topology "$ROOT/tests/fabrics/same-names.topo"
    await_screen 'P3╭┴─+╮P4'
    keys 3 o
    await_screen 'lid:[0-9]+/P[0-9] .*lid:[0-9]+/P[0-9] +100%'
    quit_console
}

test_parallel_cables_are_one_neighbour() {
    printf '%s\n' 'Hca 1 "a"' '[1] "leaf"[3]' '' 'Switch 3 "leaf"' '[1] "spine"[1]' '[2] "spine"[2]' '' \
        'Switch 2 "spine"' >"$SCRATCH/parallel.net"
    start_demo 80 24 --topology "$SCRATCH/parallel.net"
    await_screen '4x EDR ×2'
    await_screen 'P1-2'
    quit_console
}

run_tests
