#!/bin/bash
# Run by `make pictures`.
# shellcheck source=tests/e2e/screen.sh
. "$(dirname "$0")/../tests/e2e/screen.sh"

# A push some seconds ago, and the next edit under way.
play_scene() {
    keys 2
    run_command 'sleep 12'
    keys + + p
    run_command 'sleep 5'
    keys Down - C-l
}

take_readme_pictures() {
    start_demo 156 30
    play_scene
    take_picture "$ROOT/docs/console.svg"
    resize_terminal 80 24
    settle
    masked_screen >"$ROOT/docs/console.txt"
}

take_overview_picture() {
    start_demo 100 27 --demo=victim
    keys C-l
    take_picture "$ROOT/docs/overview.svg"
}

take_classes_picture() {
    start_demo 100 24
    keys 4
    run_command 'class set storage=50 mpi=30 ipoib=10'
    keys q p
    run_command 'sleep 5'
    keys C-l
    take_picture "$ROOT/docs/classes.svg"
}

take_every_view() {
    local theme size view
    mkdir -p "$PICTURES"
    for theme in dark light; do
        for size in 80x24 160x48; do
            start_demo "${size%x*}" "${size#*x}" --theme "$theme"
            play_scene
            for view in 0 1 2 3 4 5 6 7; do
                keys "$view"
                take_picture "$PICTURES/$theme-$size-$view.svg"
            done
        done
    done
}

take_pictures() {
    take_readme_pictures
    take_overview_picture
    take_classes_picture
    [[ -z ${PICTURES:-} ]] || take_every_view
}

run_case take_pictures
