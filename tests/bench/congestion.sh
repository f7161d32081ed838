# shellcheck shell=bash
# The diagnosis of congestion after its sweep. ibsim carries no traffic, so this is on ibqos's own
# simulated fabric, and by CPU time.

once_congestion() {
    local hosts figures whole hold smps trees waiting
    for hosts in $SIZES; do
        "$TOOLS/fat_tree" "$hosts" >tree.net
        figures=$("$TOOLS/congestion_timer" tree.net $((hosts / 2 < 900 ? hosts / 2 : 900)))
        read -r whole hold smps trees waiting <<<"$figures"
        printf '\n%s hosts, simulated: %s congestion trees and %s waiting ports; %s SMPs for their tables\n' \
            "$hosts" "$trees" "$waiting" "$smps"
        report_limit 'diagnosis, CPU' "$whole" ms 500
        report_limit '  longest hold of the lock' "$hold" ms 8
    done
}
