#!/bin/sh
# A benchmark for `ibqos tune --run`: one ib_write_bw stream for each class, all at once and to one
# receiver. It prints "NAME Gb/s" for each. The hosts need perftest, and ssh without a password.
#
#   sh ib_write_bw.sh RECEIVER NAME:SL:SENDER...
#   sh ib_write_bw.sh oss01 lustre:1:gpu01 nccl:2:gpu02
#
# DURATION is the seconds of a run. OPTIONS go to both ends, such as "-d mlx5_0 -s 2048"; leave out
# -R, with which the SA chooses the SL and -S does nothing.
set -eu

usage() {
    echo "usage: $0 RECEIVER NAME:SL:SENDER..." >&2
    exit 2
}

[ $# -ge 2 ] || usage
receiver=$1
shift
for stream; do
    case $stream in ?*:[0-9]*:?*) ;; *) usage ;; esac
done
duration=${DURATION:-10}
first_port=18515

# The timeout ends a server that no client comes to.
write_bw() { # HOST TCP-PORT SL [SERVER]
    ssh -o BatchMode=yes -- "$1" "timeout $((duration + 30)) ib_write_bw -F -D $duration" \
        "--report_gbits --output=bandwidth ${OPTIONS:-} -p $2 -S $3 ${4:-}"
}

port=$first_port
for stream; do
    rest=${stream#*:}
    write_bw "$receiver" "$port" "${rest%%:*}" >/dev/null &
    port=$((port + 1))
done
sleep "${STARTUP:-2}"

port=$first_port
clients=
for stream; do
    rest=${stream#*:}
    (
        output=$(write_bw "${rest#*:}" "$port" "${rest%%:*}" "$receiver")
        echo "${stream%%:*} $(echo "$output" | tail -n 1)"
    ) &
    clients="$clients $!"
    port=$((port + 1))
done
for client in $clients; do
    wait "$client"
done
wait
