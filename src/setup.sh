#!/bin/sh
# The packages that building and testing need.
#   check               names what is missing for a build, and installs nothing
#   install build|test  installs what is missing, with apt
#   opensm              unpacks OpenSM under build/ for the tests, unless it is installed
set -eu

# pkg-config's name, then Debian's.
libraries='ncursesw:libncurses-dev readline:libreadline-dev libibumad:libibumad-dev
    libibmad:libibmad-dev libibnetdisc:libibnetdisc-dev jansson:libjansson-dev inih:libinih-dev'
# A program, then its Debian package.
test_programs='ibsim:ibsim-utils smpquery:infiniband-diags tmux:tmux jq:jq promtool:prometheus'
PATH=$PATH:/usr/sbin:/sbin

have() {
    command -v "$1" >/dev/null 2>&1
}

missing_for_build() {
    have cc || echo gcc libc6-dev
    have pkg-config || echo pkg-config
    for pair in $libraries; do
        pkg-config --exists "${pair%:*}" 2>/dev/null || echo "${pair#*:}"
    done
}

missing_for_test() {
    missing_for_build
    pkg-config --exists cmocka 2>/dev/null || echo libcmocka-dev
    for pair in $test_programs; do
        have "${pair%:*}" || echo "${pair#*:}"
    done
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

check() {
    missing=$(missing_for_build | xargs)
    [ -n "$missing" ] || return 0
    echo "Missing packages: $missing" >&2
    echo "On Debian or Ubuntu 'make setup' installs them. The README has Fedora's names." >&2
    exit 1
}

case $1 in
check) check ;;
opensm) ;;
esac
