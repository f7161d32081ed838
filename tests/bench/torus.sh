# shellcheck shell=bash
# Bringing up an 8x8x8 torus with two hosts on each switch, by torus-2QoS.

fresh_torus() {
    [[ ! -v IBSIM_PID ]] || stop_process "$IBSIM_PID"
    rm -rf "$XDG_STATE_HOME"
    start_ibsim torus.net -N 4096 -S 1024 -P 20000 2> >(sed '/attached as client/d' >&2)
}

once_torus() {
    local peer
    "$TOOLS/random_torus" net 8 8 8 2 >torus.net
    "$TOOLS/random_torus" config 8 8 8 2 >torus.conf
    printf '%s\n' 'routing_engine torus-2QoS,no_fallback' "torus_config $PWD/torus.conf" 'qos TRUE' \
        'qos_vlarb_high 0:0' 'qos_vlarb_low 0:64,1:192' \
        'qos_swe_vlarb_low 0:64,1:64,2:64,3:64,4:192,5:192,6:192,7:192' >opensm.conf
    fresh_torus
    MAD_RATE=$(for _ in $(seq "$REPEATS"); do on_sim "$TOOLS/mad_rate" 2>>rate.log; done | median)
    printf '\nAn 8x8x8 torus, 1024 hosts; ibsim answers %.0f MADs a second\n' "$MAD_RATE"
    print_row work peer ibqos faster target MADs floor ''
    for _ in $(seq "$REPEATS"); do
        fresh_torus
        timed opensm_once -F opensm.conf
        peer=$TOOK
        fresh_torus
        timed sim_ibqos -F opensm.conf --stats sm --once >sm.log 2>&1
        echo "$peer $TOOK $(mads_in <sm.log)" >>pairs
    done
    report_pairs 'sm --once, torus-2QoS' 1
}
