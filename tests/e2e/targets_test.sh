#!/bin/bash
# Host lists, judged by Slurm, and the forms of topology dump, judged by ibnetdiscover.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

SLURM=$ROOT/build/judges/slurm

# This subcommand asks no daemon.
slurm_hostnames() {
    local plugins
    plugins=$(find "$SLURM" -name libslurmfull.so -printf '%h' 2>/dev/null) || true
    printf 'ClusterName=test\nSlurmctldHost=localhost\n%s\n' "${plugins:+PluginDir=$plugins}" >slurm.conf
    SLURM_CONF=$PWD/slurm.conf LD_LIBRARY_PATH=$plugins PATH=$PATH:$SLURM/usr/bin \
        scontrol show hostnames "$1"
}

add_random_brackets() {
    local ranges='' first count
    for ((count = RANDOM % 3; count >= 0; count--)); do
        first=$((RANDOM % 120))
        printf -v ranges '%s,%0*d' "$ranges" $((RANDOM % 5)) "$first"
        if ((RANDOM % 3)); then ranges+=-$((first + RANDOM % 12)); fi
    done
    LIST+="[${ranges#,}]"
}

test_host_lists_expand_as_in_slurm() {
    local stems=(dgx gpu-a r1n oss_) item
    RANDOM=7
    LIST='gpu[08-11,20],oss1,r[1-2]n[01-02],n[8-011]'
    for ((item = 0; item < 60; item++)); do
        LIST+=,${stems[RANDOM % 4]}
        add_random_brackets
        if ((RANDOM % 4 == 0)); then LIST+=c && add_random_brackets; fi
    done
    slurm_hostnames "$LIST" >slurm.txt
    "$TOOLS/hostnames" "$LIST" >ours.txt
    (($(wc -l <slurm.txt) > 500)) || fail "Slurm gave only: $(<slurm.txt)"
    diff slurm.txt ours.txt
}

cables() {
    ibqos --topology "$1" show | awk '/^[^ ]/ && /0x/ { node = $1 } /->/ { print node, $0 }' | sort
}

test_a_list_of_ports_gives_the_same_fabric_as_a_dump() {
    start_ibsim "$FABRICS/two-switch.net"
    opensm_once -Q
    on_sim ibnetdiscover >dump.topo
    on_sim ibnetdiscover -p >ports.txt
    sort ports.txt | sed 's/$/\r/' >sorted.txt
    cables dump.topo >wanted
    expect_contains "$(<wanted)" leaf-b
    expect_equal "$(cables ports.txt)" "$(<wanted)"
    expect_equal "$(cables sorted.txt)" "$(<wanted)"
    sed '3s/ (.*//; 3s/ *\x27.*//' ports.txt >cut.txt
    expect_status 2 ibqos --topology cut.txt show
    expect_contains "$OUTPUT" 'cut.txt:3: this line of'
}

test_a_banner_and_a_prompt_are_passed_over_with_a_warning() {
    local lines
    {
        printf '=~=~= terminal log =~=~=\n[root@admin ~]# ibnetdiscover\n'
        cat "$FABRICS/chassis.topo"
        printf 'switch-a1 [standalone: master] # '
    } >captured.topo
    lines=$(grep -c '' captured.topo)
    expect_equal "$(cables captured.topo 2>warnings)" "$(cables "$FABRICS/chassis.topo")"
    expect_contains "$(<warnings)" 'captured.topo:1: passed over "=~=~= terminal log =~=~=" and the lines up to 2'
    expect_contains "$(<warnings)" "captured.topo:$lines: passed over \"switch-a1"
}

test_a_strange_line_inside_a_dump_is_an_error() {
    printf 'Switch 2 "a"\n--More--\nSwitch 2 "b"\n' >paged.topo
    expect_status 2 ibqos --topology paged.topo show
    expect_contains "$OUTPUT" 'paged.topo:2: "--More--" is no line'
}

run_tests
