#!/bin/bash
# The Fabric view of a torus.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/screen.sh"

test_the_demo_is_a_grid_that_leads_to_its_switches() {
    start_demo 80 24 --demo=torus
    run_command 'view fabric'
    await_screen '^y0 ┊─75%─>sw-0-0<100%─\[sw-1-0\]─25%─\[sw-2-0\]─────\[sw-3-0\]─────\[sw-4-0\]─75%─┊'
    press Left Down
    await_screen 'sw-4-1 at 4,1,0, 1 host'
    press Enter
    await_screen 'Nodes and links.* sw-4-1/P1'
    press Escape
    await_screen '>sw-4-1<'
    press / h - 3 - 2 Enter
    await_screen '>sw-3-2<'
    click 26 12
    await_screen '>sw-1-3<'
    press t
    await_screen 'Nodes and links'
    quit_console
}

# usage: start_torus SED_SCRIPT    An 8 x 8 x 3 torus, whose net file the script damages.
start_torus() {
    "$TOOLS/random_torus" net 8 8 3 1 | sed -E "$1" >fabric.net
    "$TOOLS/random_torus" config 8 8 3 1 >torus-2QoS.conf
    printf 'qos TRUE\nrouting_engine torus-2QoS\n' >opensm.conf
    start_demo 80 24 --topology fabric.net -F opensm.conf
    run_command 'view fabric'
}

# usage: cut_link A B    Prints a sed script.
cut_link() {
    echo "/^Switch.*\"$1\"/,/^$/{/\"$2\"/d}; /^Switch.*\"$2\"/,/^$/{/\"$1\"/d};"
}

test_losses_show_in_their_plane_and_the_grid_scrolls() {
    start_torus "$(cut_link sw-0-0-1 sw-1-0-1) $(cut_link sw-0-1-1 sw-0-2-1)
        $(cut_link sw-1-3-1 sw-1-3-2) /^(Switch|Hca).*-2-2-1[\"-]/,/^$/d; /\"sw-2-2-1\"/d"
    await_screen '8 x 8 x 3 torus, plane z.; 1 switch absent; 3 links down'
    press / s w - 0 - 0 - 0 Enter '>'
    await_screen '>sw-0-0-1< +✗ +\[sw-1-0-1\]'
    await_screen '\[sw-1-2-1\] +\( absent \)'
    await_screen '\[sw-1-3-1!'
    await_screen '\+x +sw-1-0-1 +no link is up'
    press Right Right Down Down Enter
    await_screen 'No switch is placed at 2,2,1; t shows the tree'
    press End
    await_screen '‹4 .*x7'
    await_screen '^y7 .*>sw-7-7-1<'
    press a
    await_screen 'plane y7'
    await_screen '^z2 .*\[sw-7-7-2\]'
    press Home PageDown Left
    await_screen 'sw-7-0-0 at 7,0,0'
    quit_console
}

test_a_switch_with_no_certain_place_is_named() {
    local next script='/^(Switch|Hca).*-4-4-1["-]/,/^$/d; /"sw-4-4-1"/d;'
    for next in 3-3-0 3-3-2 2-3-1 3-2-1; do
        script+=$(cut_link sw-3-3-1 "sw-$next")
    done
    start_torus "$script"
    await_screen '1 switch not placed'
    await_screen 'leave sw-3-3-1 two places'
    quit_console
}

run_tests
