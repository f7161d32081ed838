# shellcheck shell=bash
# The outside judge of routes, for scripts that have sourced lib.sh.

IBUTILS=$ROOT/build/judges/ibutils/usr

# usage: ibdmchk_verdict sa|flat [BITS]
# Prints what ibdmchk makes of the current simulator's tables, multicast included: clean,
# credit-loop or unreachable. It looks for no loop once a path is missing. Each path's SL is the
# SA's answer, or with `flat` 0, and then has BITS set: 8 gives torus-2QoS's second level.
# The dumps and its output, `log`, stay in $SCRATCH/ibdmchk.
ibdmchk_verdict() (
    mkdir -p "$SCRATCH/ibdmchk"
    cd "$SCRATCH/ibdmchk" || exit 1
    lmc=$(on_sim "$TOOLS/dump_routes" "$@" 2>log) || fail "the tables were not dumped: $(<log)"
    libraries=$(find "$IBUTILS/" -name 'libibdmcom.so.1' -printf '%h' 2>/dev/null) || true
    # It crashes after its verdict, so its status says nothing and its output must not be held back.
    ulimit -c 0
    PATH=$PATH:$IBUTILS/bin LD_LIBRARY_PATH=$libraries sh -c '"$@"; true' - stdbuf -oL ibdmchk \
        -s subnet.lst -f fdbs -m mcfdbs -c psl -d sl2vl -l "$lmc" -M >log 2>&1
    case $(<log) in
    *'-E- credit loops in routing'*) echo credit-loop ;;
    *'-I- no credit loops found'*) echo clean ;;
    *'missing paths'*) echo unreachable ;;
    *) fail "ibdmchk gave no verdict:"$'\n'"$(tail -n 20 log)" ;;
    esac
)
