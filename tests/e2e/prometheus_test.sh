#!/usr/bin/env bash
# The alert rules and the dashboard that are shipped, judged by promtool and a real Prometheus.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

RULES=$ROOT/docs/examples/ibqos-alerts.yml
DASHBOARD=$ROOT/docs/examples/ibqos-dashboard.json

test_every_alert_fires_when_it_should() {
    promtool check rules "$RULES"
    promtool test rules "$ROOT/tests/e2e/alerts.yml"
    expect_equal "$(sed -n 's/^ *- alertname: //p' "$ROOT/tests/e2e/alerts.yml")" \
        "$(sed -n 's/^ *- alert: //p' "$RULES")" 'the list of tested alerts'
}

# Two minutes of the demo, with a lost link, a narrow one, and a VL that has no weight.
export_troubled_demo() {
    cat >script <<'END'
sleep 1
cable leaf3/P10 pull
link gpu24 width 1x --disruptive
set leaf1/P9 low 0:64,1:192
push --force
sleep 15
counters --format prometheus --interval 15 --count 8
END
    ibqos --demo --stepped-clock batch --stop-on-error script >demo.prom
    LAST_REPORT=$(awk '$1 == "ibqos_report_time_seconds" { time = $2 } END { print time }' demo.prom)
}

# Stores each report at its own time, with the label that a scrape adds.
store_reports() {
    awk '/^ibqos_/ { line[count++] = $0 }
        $1 == "ibqos_report_time_seconds" { time = $2 }
        $1 == "ibqos_simulated" {
            for (i = 0; i < count; i++) {
                if (!sub(/\{/, "{instance=\"demo\",", line[i])) sub(/ /, "{instance=\"demo\"} ", line[i])
                print line[i], time
            }
            count = 0
        }
        END { print "# EOF" }' demo.prom >demo.openmetrics
    promtool tsdb create-blocks-from openmetrics --quiet demo.openmetrics data
}

# The kernel picks the port, and the log names it.
start_prometheus() {
    echo "rule_files: ['$RULES']" >prometheus.yml
    prometheus --config.file=prometheus.yml --storage.tsdb.path=data --storage.tsdb.retention.time=100y \
        --web.listen-address=127.0.0.1:0 >prometheus.log 2>&1 &
    stop_at_end $!
    disown
    wait_until grep -q 'Server is ready' prometheus.log
    wait_until grep -q 'Listening on' prometheus.log
    SERVER=http://$(sed -n 's/.*Listening on.* address=\(127\.0\.0\.1:[0-9]*\).*/\1/p' prometheus.log)
}

# usage: values QUERY    A JSON list of its numbers, at the time of the last report.
values() {
    promtool query instant --format=json --time="$LAST_REPORT" "$SERVER" "$1" |
        jq -c '[.[].value[1] | select(. != "NaN") | tonumber]'
}

test_every_query_of_the_dashboard_has_data() {
    local query count=0
    export_troubled_demo
    store_reports
    start_prometheus
    # shellcheck disable=SC2016 # Grafana's variables
    while read -r query; do
        [[ $(values "$query") == '['[0-9]* ]] || fail "no data for: $query"
        count=$((count + 1))
    done < <(jq -r '.panels[].targets[].expr | gsub("\\$instance"; "demo") |
        gsub("\\$__rate_interval"; "1m")' "$DASHBOARD")
    ((count >= 20)) || fail "only $count queries were found"
    query=$(jq -r '.templating.list[].query | capture("label_values\\((?<metric>.*),").metric' "$DASHBOARD")
    expect_equal "$(values "$query")" "[$LAST_REPORT]"

    # The rules' own tests make up their series, so the names are checked here.
    while read -r query; do
        [[ $(values "$query") == '['[0-9]* ]] || fail "the rules name $query, which is not exported"
    done < <(grep -oE 'ibqos_[a-z_]+' "$RULES")
    expect_equal "$(values 'ibqos_link_down{node="leaf3",port="10",peer_node="spine2"}')" '[1]'
    expect_equal "$(values 'ibqos_link_degraded{peer_node="gpu24"}')" '[1]'
    expect_equal "$(values 'ibqos_congestion_root{node="leaf1",port="9",kind="vl-without-weight"}')" '[1]'
    expect_equal "$(values ibqos_master_present)" '[1]'
}

run_tests
