# Prometheus alert rules for `ibqos counters --format prometheus`. List this file under rule_files.
# The thresholds are starting points, for reports every 15 seconds.
groups:
  - name: ibqos
    rules:
      - alert: InfinibandExporterMissing
        expr: absent(ibqos_report_time_seconds)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No ibqos metrics are arriving, so no other InfiniBand alert can fire.

      - alert: InfinibandExporterStale
        expr: time() - ibqos_report_time_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: ibqos on {{ $labels.instance }} has stopped writing its metrics.

      - alert: InfinibandMasterMissing
        expr: ibqos_master_present == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No master subnet manager answers {{ $labels.instance }}.

      - alert: InfinibandLinkDown
        expr: ibqos_link_down
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The link from {{ $labels.node }}/P{{ $labels.port }} to {{ $labels.peer_node }} is down.

      - alert: InfinibandLinkDegraded
        expr: ibqos_link_degraded
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The link from {{ $labels.node }}/P{{ $labels.port }} to {{ $labels.peer_node }} runs narrow or slow.

      - alert: InfinibandLinkFlapping
        expr: increase(ibqos_port_link_downs_total[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The link at {{ $labels.node }}/P{{ $labels.port }} keeps going down.

      - alert: InfinibandSymbolErrors
        expr: increase(ibqos_port_symbol_errors_total[1h]) > 120
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.node }}/P{{ $labels.port }} receives symbol errors. Check its cable.'

      - alert: InfinibandDiscards
        expr: rate(ibqos_port_transmit_discards_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.node }}/P{{ $labels.port }} keeps discarding packets.'

      - alert: InfinibandPortSilent
        expr: ibqos_port_info{source="stale"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.node }}/P{{ $labels.port }} has a link, and gives no counters.'

      - alert: InfinibandCongestion
        expr: ibqos_congestion_root
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Congestion ({{ $labels.kind }}) has its root at {{ $labels.node }}/P{{ $labels.port }}. Run ibqos congestion.

      - alert: InfinibandPortStalled
        expr: |
          rate(ibqos_port_stalled_seconds_total[5m])
            * on (instance, guid, port) group_left (peer_node) ibqos_port_peer_info > 0.5
        for: 30m
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.node }}/P{{ $labels.port }} waits for {{ $labels.peer_node }} {{ $value | humanizePercentage }} of the time.'

      - alert: InfinibandQosDrift
        expr: sum by (instance) (ibqos_port_drift) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Ports whose QoS tables differ from the configuration: {{ $value }}. Run ibqos diff.'
