#!/bin/sh
# usage: deb.sh FOLDER VERSION MAINTAINER OUTPUT_FOLDER
# Packs what is installed under FOLDER/root. The package starts no service.
set -eu

folder=$1 version=$2 maintainer=$3 output=$4
root=$folder/root
command -v dpkg-shlibdeps >/dev/null || { echo "make deb needs the package dpkg-dev" >&2 && exit 1; }

strip "$root/usr/bin/ibqos"
gzip -9n "$root"/usr/share/man/man*/*
# dpkg-shlibdeps works only in a folder that has a debian/control.
mkdir -p "$folder/debian" "$root/DEBIAN"
: >"$folder/debian/control"
libraries=$(cd "$folder" && dpkg-shlibdeps --warnings=0 -O root/usr/bin/ibqos)

cat >"$root/DEBIAN/control" <<END
Package: ibqos
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${libraries#*=}
Suggests: infiniband-diags, bash-completion
Section: net
Priority: optional
Description: InfiniBand QoS console
 Shows a fabric's topology, each port's SL2VL and VL arbitration tables and
 live per-VL counters; checks, predicts and pushes changes to them, beside
 OpenSM or as the subnet manager. A simulated fabric and lessons are built in.
END
chmod -R u=rwX,go=rX,a-s "$root"
dpkg-deb --root-owner-group --build "$root" "$output"
