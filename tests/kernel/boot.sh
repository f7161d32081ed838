#!/bin/bash
# usage: [BUILD=build] [CASE=word] boot.sh tests/kernel/NAME_test.sh
# Runs that script in a guest that has no network and no disk, and needs neither KVM nor root.
set -euo pipefail
script=tests/kernel/${1##*/}
cd "$(dirname "$0")/../.."
build=${BUILD:-build} unpacked=$PWD/build/kernel/root
rig=$build/tests/kernel
PATH=$PATH:/usr/sbin:/sbin:$PWD/build/judges/opensm/usr/sbin
[[ -e $rig/driver/fakeib.ko ]] || { echo "Run 'make setup test-kernel' first." >&2 && exit 1; }

work=$(mktemp -d "${TMPDIR:-/tmp}/ibqos-kernel.XXXXXX")
trap 'rm -rf "$work"' EXIT
guest=$work/root

# With their libraries. libgcc_s is loaded when a thread is cancelled, so ldd does not list it.
add_programs() {
    local name paths=() folders
    for name; do paths+=("$(command -v "$name")"); done
    cp "${paths[@]}" "$guest/usr/bin"
    folders=$(find build/judges/opensm/ -name 'lib*.so*' -printf '%h:' 2>/dev/null || true)
    { LD_LIBRARY_PATH=$folders/lib ldd "${paths[@]}" 2>/dev/null || true; } | awk '$2 == "=>" { print $3 }' |
        sort -u | xargs cp -t "$guest/lib" "$(cc -print-file-name=libgcc_s.so.1)"
    cp --parents /lib64/ld-linux-x86-64.so.2 "$guest"
}

fill_guest() {
    mkdir -p "$guest"/{bin,dev,etc,lib,modules,proc,run,sys,tmp,usr/bin,var,ibqos/build}
    cp "$unpacked/bin/busybox" "$guest/bin"
    cp tests/kernel/init.sh "$guest/init"
    add_programs bash grep ip ibsim ibsim-run opensm osmtest perfquery saquery sminfo smpquery \
        "$rig/bridge" "$rig/resolve_route" "$build/ibqos"
    ln -s /usr/bin/ibqos "$guest/ibqos/build"
    cp -r --parents /usr/lib/locale/C.utf8 "$guest"
    cp --parents tests/e2e/{lib,beside}.sh tests/kernel/*.sh tests/fabrics/two-switch.net "$guest/ibqos"
    cp "$rig/driver/fakeib.ko" "$unpacked"/lib/modules/*/kernel/fs/configfs/configfs.ko \
        "$unpacked"/lib/modules/*/kernel/drivers/infiniband/{core/*,ulp/ipoib/*} "$guest/modules"
    printf 'CASE=%q bash %q\n' "${CASE:-}" "/ibqos/$script" >"$guest/command"
}

run_guest() {
    local libraries=$unpacked/usr/lib/x86_64-linux-gnu
    LD_LIBRARY_PATH=$libraries:$unpacked/lib/x86_64-linux-gnu QEMU_MODULE_DIR=$libraries/qemu \
        "$unpacked/usr/bin/qemu-system-x86_64" -L "$unpacked/usr/share/qemu" -L "$unpacked/usr/share/seabios" \
        -accel tcg -m 768 -nodefaults -nic none -display none -serial stdio -no-reboot \
        -kernel "$unpacked"/boot/vmlinuz-* -initrd "$work/initrd" \
        -append 'console=ttyS0 loglevel=3 panic=-1 mitigations=off no_timer_check cryptomgr.notests init_on_alloc=0 ibqos_rig' </dev/null
}

fill_guest
(cd "$guest" && find . | "$unpacked/bin/busybox" cpio -o -H newc -R 0:0) >"$work/initrd" 2>/dev/null
run_guest | sed -u 's/\r$//' | tee "$work/console"
grep -qx 'The guest passed.' "$work/console"
