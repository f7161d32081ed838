#!/bin/sh
# The packages that building and testing need.
#   check               names what is missing for a build, and installs nothing
#   install build|test|kernel|ci
#                       installs what is missing, with apt
#   judges              unpacks OpenSM, ibdmchk, promtool and scontrol under build/, unless installed
#   kernel              unpacks OpenSM, Debian's kernel, its headers, qemu and busybox under build/
set -eu

# pkg-config's name, then Debian's.
libraries='ncursesw:libncurses-dev readline:libreadline-dev libibumad:libibumad-dev
    libibmad:libibmad-dev libibnetdisc:libibnetdisc-dev jansson:libjansson-dev inih:libinih-dev'
# A program, then its Debian package.
test_programs='ibsim:ibsim-utils smpquery:infiniband-diags tmux:tmux jq:jq pgrep:procps
    xz:xz-utils git:git man:man-db dpkg-shlibdeps:dpkg-dev'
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

missing_for_kernel() {
    missing_for_test
    have ip || echo iproute2
}

missing_for_ci() {
    for program in clang clang-format clang-tidy shellcheck; do
        have "$program" || echo "$program"
    done
    have clang && [ -n "$(find "$(clang -print-runtime-dir)" -name '*fuzzer*' 2>/dev/null)" ] ||
        echo libclang-rt-dev
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

check() {
    missing=$(missing_for_build | xargs)
    [ -n "$missing" ] || return 0
    echo "Missing packages: $missing" >&2
    echo "On Debian or Ubuntu 'make setup' installs them. For Fedora see docs/first-contact.md." >&2
    exit 1
}

install_packages() {
    [ $# -gt 0 ] || return 0
    if ! have apt-get; then
        echo "Missing packages: $*" >&2
        echo "There is no apt here to install them. docs/first-contact.md has Fedora's names." >&2
        exit 1
    fi
    echo "Installing: $*"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# Installing these packages would start a subnet manager and a Prometheus server on this host.
# usage: unpack PROGRAM FOLDER PACKAGE...
unpack() {
    program=$1 folder=build/judges/$2
    shift 2
    if have "$program" || [ -d "$folder" ]; then return 0; fi
    if ! have apt-get; then
        echo "The tests need $program; install it, and leave its service disabled." >&2
        exit 1
    fi
    unpack_under "$folder" "$@"
}

# usage: unpack_under FOLDER PACKAGE...
unpack_under() {
    folder=$1
    shift
    echo "Unpacking under $folder, without installing: $*"
    rm -rf "$folder.new"
    mkdir -p "$folder.new"
    (
        cd "$folder.new"
        set -- -qq -o APT::Sandbox::User="$(id -un)" download "$@"
        apt-get "$@" || { as_root apt-get update -qq && apt-get "$@"; }
        for package in *.deb; do dpkg -x "$package" . && rm "$package"; done
    )
    mv "$folder.new" "$folder"
}

# Their names carry version numbers that differ between releases.
opensm_libraries() {
    LC_ALL=C apt-cache depends opensm 2>/dev/null |
        awk '$1 == "Depends:" && $2 ~ /^lib(opensm|osm|wrap)/ { print $2 }'
}

unpack_opensm() {
    if have apt-get && ! have opensm && [ ! -d build/judges/opensm ] &&
        [ -z "$(opensm_libraries)" ]; then
        as_root apt-get update -qq
    fi
    # shellcheck disable=SC2046 # one word a package
    unpack opensm opensm opensm $(opensm_libraries)
}

unpack_other_judges() {
    unpack ibdmchk ibutils ibutils libibdm1
    unpack scontrol slurm slurm-client slurm-wlm-basic-plugins
    if apt-cache show promtool 2>/dev/null | grep -q '^Package: promtool'; then
        unpack prometheus promtool prometheus promtool
    else
        unpack prometheus promtool prometheus
    fi
}

# Such as 6.1.0-18. The rig's driver is written for 6.1.
kernel_version() {
    LC_ALL=C apt-cache depends linux-image-amd64 2>/dev/null |
        sed -n 's/.*Depends: linux-image-\(6\.1\..*\)-amd64$/\1/p'
}

# Installing these would change what this host boots.
unpack_kernel() {
    [ ! -d build/kernel/root ] || return 0
    if have apt-get && [ -z "$(kernel_version)" ]; then as_root apt-get update -qq; fi
    version=$(kernel_version)
    [ -n "$version" ] || { echo "The kernel tests need Debian 12 on x86-64." >&2 && exit 1; }
    # shellcheck disable=SC2046 # one word a package
    unpack_under build/kernel/root "linux-image-$version-amd64" "linux-headers-$version-amd64" \
        "linux-headers-$version-common" linux-kbuild-6.1 busybox-static $({
            printf '%s\n' qemu-system-x86 qemu-system-common qemu-system-data seabios
            LC_ALL=C apt-get -s install --no-install-recommends qemu-system-x86 |
                awk '$1 == "Inst" { print $2 }'
        } | sort -u)
}

# usage: require GOAL MISSING_PACKAGE...
require() {
    goal=$1
    shift
    [ $# = 0 ] || { echo "The tests need: $*. Run 'make setup $goal'." >&2 && exit 1; }
}

# shellcheck disable=SC2046 # one word a package
case "$*" in
check) check ;;
'install build') install_packages $(missing_for_build) ;;
'install test') install_packages $(missing_for_test) ;;
'install kernel') install_packages $(missing_for_kernel) ;;
'install ci') install_packages $(missing_for_ci) ;;
judges)
    require test $(missing_for_test)
    unpack_opensm
    unpack_other_judges
    ;;
kernel)
    require test-kernel $(missing_for_kernel)
    unpack_opensm
    unpack_kernel
    ;;
*) echo "usage: $0 check | install build|test|kernel|ci | judges | kernel" >&2 && exit 2 ;;
esac
