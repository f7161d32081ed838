#!/bin/bash
# Installed copies, man pages, completion and the example units.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

# A plain build, whatever the suite itself was started with.
make_in() {
    env -u MAKEFLAGS -u MAKELEVEL -u SANITIZE -u LDFLAGS \
        make -s -j2 -f Makefile -C "$1" BUILD="$SCRATCH/objects" CFLAGS=-O0 "${@:2}" >/dev/null
}

# The suite also runs from the tarball, which has no history to clone.
clone() {
    if [[ -e $ROOT/.git ]]; then
        git -c safe.directory='*' clone -q "$ROOT" "$1"
    else
        mkdir "$1"
        tar -C "$ROOT" --exclude=./build -c . | tar -C "$1" -x
    fi
}

check_copy() {
    local prefix=$1 theme=$2 program=$1/bin/ibqos
    expect_contains "$("$program" --demo show)" leaf4
    (($("$program" learn --list | wc -l) >= 10)) || fail "$program lacks its lessons"
    start_terminal 100 30 "$program" --demo --theme "$theme"
    wait_screen '6 switches, 32 hosts'
    press q
    wait_until test -s terminal.status
    expect_equal "$(<terminal.status)" 0 "the status of $program"
    expect_contains "$(man -M "$prefix/share/man" ibqos)" 'InfiniBand QoS console'
    test -s "$prefix/share/bash-completion/completions/ibqos"
    test -s "$prefix/share/doc/ibqos/docs/simulator.md"
}

# It compiles once, from the tarball; the clone's install finds those objects up to date.
test_installed_copies_run_with_the_sources_gone() {
    clone checkout
    make_in checkout dist
    tar -xf objects/ibqos-*.tar.gz
    mv ibqos-*/ unpacked
    expect_equal "$(diff -r -x .git -x build checkout unpacked || true)" '' 'what the tarball lacks'
    make_in unpacked install PREFIX="$SCRATCH/from tarball"
    make_in checkout install DESTDIR="$SCRATCH/staged" PREFIX=/opt/ib
    make_in checkout deb
    dpkg-deb -x objects/ibqos_*.deb deb
    expect_contains "$(dpkg-deb -f objects/ibqos_*.deb Depends)" libibumad
    expect_lacks "$(dpkg-deb -c objects/ibqos_*.deb)" systemd/
    expect_contains "$(cat staged/opt/ib/share/doc/ibqos/examples/ibqos-sm.service)" \
        'ExecStart=/opt/ib/bin/ibqos sm'

    cp -a staged removed
    make_in checkout uninstall DESTDIR="$SCRATCH/removed" PREFIX=/opt/ib
    expect_equal "$(find removed -type f)" '' 'what uninstall leaves'

    rm -rf checkout unpacked objects
    check_copy "$SCRATCH/from tarball" light
    check_copy "$SCRATCH/staged/opt/ib" high-contrast
    check_copy "$SCRATCH/deb/usr" mono
}

rendered() {
    "$ROOT/src/packaging/man.sh" "$IBQOS" <"$ROOT/docs/man/$1.in" >"$1"
    LC_ALL=C MANWIDTH=200 man --warnings=w -l "$1" 2>warnings
    expect_equal "$(<warnings)" '' "what man says of $1"
}

test_man_pages_have_every_command_and_option() {
    local pages word name
    pages=$(rendered ibqos.1 && rendered ibqos-commands.7)
    while read -r word; do
        grep -qE -- "^ +(-., )?$word( |\[|$)" <<<"$pages" || fail "no man page has an entry for $word"
    done < <(
        { ibqos --help && ibqos help; } | awk '/^  [a-z]/ { print $1 }'
        ibqos --help | grep -E '^  -' | grep -oE -- '--[a-z0-9-]+'
        for name in $(ibqos help | awk '/^  [a-z]/ { print $1 }'); do
            ibqos help "$name" | awk '/^  --/ { print $1 }'
        done
    )
    expect_lacks "$pages" @COMMANDS@
}

test_the_man_pages_examples_run() {
    local example count=0
    while read -r example; do
        PATH=$BUILD:$PATH bash -o pipefail -c "$example" >/dev/null
        count=$((count + 1))
    done < <(rendered ibqos.1 | sed -n '/^EXAMPLES/,/^SEE/p' | grep -E 'ibqos (predict|--demo batch)')
    expect_equal "$count" 2 'the number of examples'
}

completed() {
    COMP_WORDS=("$IBQOS" "$@") COMP_CWORD=$#
    _ibqos "$IBQOS" || true
    echo "${COMPREPLY[*]}"
}

test_completion() {
    local theme
    # shellcheck source=src/packaging/completion.sh
    . "$ROOT/src/packaging/completion.sh"
    touch 'my opensm.conf'
    expect_equal "$(completed pred)" predict
    expect_equal "$(completed --read)" --read-only
    expect_equal "$(completed --demo = tor)" torus
    expect_equal "$(completed --demo sh)" show
    expect_equal "$(completed sm --onc)" --once
    expect_equal "$(completed check -F my)" 'my opensm.conf'
    expect_equal "$(completed --low-turn '')" 'packet entry'
    expect_equal "$(completed -t '')" ''
    expect_contains "$(completed counters --format p)" prometheus
    expect_equal "$(completed learn cre)" credits
    for theme in "$ROOT"/themes/*.theme; do
        expect_contains " $(completed --theme '') " " $(basename "$theme" .theme) "
    done
}

# A unit's own command line, on the demo and with its files here.
start_unit() {
    local words
    # shellcheck disable=SC2162 # a backslash continues the line, as it does for systemd
    read -a words < <(sed -n '/^ExecStart=/,$s/\/var\/lib\/[a-z/-]*\(ibqos\)/\1/;/^ExecStart=/,$p' \
        "$ROOT/src/packaging/$1.service")
    "$IBQOS" --demo --verbose "${words[@]:1}" >"$1.log" 2>&1 &
    stop_at_end $!
}

test_the_example_units_run() {
    start_unit ibqos-exporter
    wait_until grep -qs ibqos_port_transmit_bytes_total ibqos.prom
    kill $! && wait $!
    start_unit ibqos-sm
    wait_until grep -qsi master ibqos-sm.log
    kill $! && wait $!
}

run_tests
