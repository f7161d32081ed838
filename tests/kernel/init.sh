#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: loads the modules, runs /command and powers off.
[ $$ = 1 ] || { echo 'This is for the guest alone.' >&2 && exit 1; }

prepare() {
    /bin/busybox --install -s /bin
    export PATH=/usr/bin:/bin
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    mount -t devtmpfs dev /dev
    rm /dev/console # where OpenSM would log, for want of a syslog
    ln -s /proc/self/fd /dev/fd
    ln -s /run /var/run
    echo 'root:x:0:0::/:/bin/sh' >/etc/passwd
    # ibsim spins on a full socket, while the bridge may be waiting for it.
    echo 16000000 >/proc/sys/net/core/wmem_default
    echo 10000 >/proc/sys/net/unix/max_dgram_qlen
    for module in configfs ib_core ib_umad ib_cm iw_cm rdma_cm ib_uverbs rdma_ucm ib_ipoib fakeib; do
        insmod "/modules/$module.ko" || return
    done
}

if prepare && bash /command && ! dmesg | grep -A 20 -E 'WARNING:|BUG:|Oops'; then
    echo 'The guest passed.'
fi
poweroff -f
