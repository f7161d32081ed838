# For `promtool test rules`: each alert is quiet at first, and then fires for its own series alone.
rule_files: [../../docs/examples/ibqos-alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    alert_rule_test:
      - {alertname: InfinibandExporterMissing, eval_time: 5m, exp_alerts: []}
      - alertname: InfinibandExporterMissing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: 'warning'}
            exp_annotations:
              summary: 'No ibqos metrics are arriving, so no other InfiniBand alert can fire.'

  - interval: 1m
    input_series:
      - series: 'ibqos_report_time_seconds{instance="a"}'
        values: 0x20
      - series: 'ibqos_report_time_seconds{instance="b"}'
        values: 0+60x20
    alert_rule_test:
      - {alertname: InfinibandExporterStale, eval_time: 4m, exp_alerts: []}
      - alertname: InfinibandExporterStale
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: 'warning', instance: 'a'}
            exp_annotations:
              summary: 'ibqos on a has stopped writing its metrics.'

  - interval: 1m
    input_series:
      - series: 'ibqos_master_present{instance="a"}'
        values: 1 0x20
      - series: 'ibqos_master_present{instance="b"}'
        values: 1 0 1x20
    alert_rule_test:
      - {alertname: InfinibandMasterMissing, eval_time: 2m, exp_alerts: []}
      - alertname: InfinibandMasterMissing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: 'critical', instance: 'a'}
            exp_annotations:
              summary: 'No master subnet manager answers a.'

  - interval: 1m
    input_series:
      - series: 'ibqos_link_down{node="leaf1",port="9",peer_node="spine1"}'
        values: 1x20
      - series: 'ibqos_link_down{node="leaf2",port="9",peer_node="spine1"}'
        values: 1 stale
    alert_rule_test:
      - {alertname: InfinibandLinkDown, eval_time: 1m, exp_alerts: []}
      - alertname: InfinibandLinkDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: 'warning', node: 'leaf1', port: '9', peer_node: 'spine1'}
            exp_annotations:
              summary: 'The link from leaf1/P9 to spine1 is down.'

  - interval: 1m
    input_series:
      - series: 'ibqos_link_degraded{node="leaf1",port="9",peer_node="spine1"}'
        values: 1x20
    alert_rule_test:
      - {alertname: InfinibandLinkDegraded, eval_time: 9m, exp_alerts: []}
      - alertname: InfinibandLinkDegraded
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: 'warning', node: 'leaf1', port: '9', peer_node: 'spine1'}
            exp_annotations:
              summary: 'The link from leaf1/P9 to spine1 runs narrow or slow.'

  - interval: 1m
    input_series:
      - series: 'ibqos_port_link_downs_total{node="leaf1",port="9"}'
        values: 7x60 8x9 9x9 10x9
      - series: 'ibqos_port_link_downs_total{node="leaf2",port="9"}'
        values: 7x60 8x30
    alert_rule_test:
      - {alertname: InfinibandLinkFlapping, eval_time: 75m, exp_alerts: []}
      - alertname: InfinibandLinkFlapping
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: 'warning', node: 'leaf1', port: '9'}
            exp_annotations:
              summary: 'The link at leaf1/P9 keeps going down.'

  - interval: 1m
    input_series:
      - series: 'ibqos_port_symbol_errors_total{node="leaf1",port="9"}'
        values: 0+3x60
      - series: 'ibqos_port_symbol_errors_total{node="leaf2",port="9"}'
        values: 5000+1x60
    alert_rule_test:
      - {alertname: InfinibandSymbolErrors, eval_time: 30m, exp_alerts: []}
      - alertname: InfinibandSymbolErrors
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: 'warning', node: 'leaf1', port: '9'}
            exp_annotations:
              summary: 'leaf1/P9 receives symbol errors. Check its cable.'

  - interval: 1m
    input_series:
      - series: 'ibqos_port_transmit_discards_total{node="leaf1",port="9"}'
        values: 0+1x20
      - series: 'ibqos_port_transmit_discards_total{node="leaf2",port="9"}'
        values: 0 500x20
    alert_rule_test:
      - {alertname: InfinibandDiscards, eval_time: 9m, exp_alerts: []}
      - alertname: InfinibandDiscards
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: 'warning', node: 'leaf1', port: '9'}
            exp_annotations:
              summary: 'leaf1/P9 keeps discarding packets.'

  - interval: 1m
    input_series:
      - series: 'ibqos_port_info{node="gpu01",port="1",source="stale"}'
        values: 1x20
      - series: 'ibqos_port_info{node="gpu02",port="1",source="down"}'
        values: 1x20
    alert_rule_test:
      - {alertname: InfinibandPortSilent, eval_time: 9m, exp_alerts: []}
      - alertname: InfinibandPortSilent
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: 'warning', node: 'gpu01', port: '1', source: 'stale'}
            exp_annotations:
              summary: 'gpu01/P1 has a link, and gives no counters.'

  - interval: 1m
    input_series:
      - series: 'ibqos_congestion_root{node="s2",port="5",kind="incast"}'
        values: 1x20
      - series: 'ibqos_congestion_root{node="s1",port="1",kind="incast"}'
        values: 1x4 stale 1x15
    alert_rule_test:
      - {alertname: InfinibandCongestion, eval_time: 9m, exp_alerts: []}
      - alertname: InfinibandCongestion
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: 'warning', node: 's2', port: '5', kind: 'incast'}
            exp_annotations:
              summary: 'Congestion (incast) has its root at s2/P5. Run ibqos congestion.'

  - interval: 1m
    input_series:
      - series: 'ibqos_port_stalled_seconds_total{instance="a",node="s1",guid="0x1",port="1"}'
        values: 0+45x40
      - series: 'ibqos_port_stalled_seconds_total{instance="a",node="s1",guid="0x1",port="2"}'
        values: 0+15x40
      - series: 'ibqos_port_peer_info{instance="a",node="s1",guid="0x1",port="1",peer_node="s2"}'
        values: 1x40
      - series: 'ibqos_port_peer_info{instance="a",node="s1",guid="0x1",port="2",peer_node="s3"}'
        values: 1x40
    alert_rule_test:
      - {alertname: InfinibandPortStalled, eval_time: 25m, exp_alerts: []}
      - alertname: InfinibandPortStalled
        eval_time: 38m
        exp_alerts:
          - exp_labels: {severity: 'info', instance: 'a', node: 's1', guid: '0x1', port: '1', peer_node: 's2'}
            exp_annotations:
              summary: 's1/P1 waits for s2 75% of the time.'

  - interval: 1m
    input_series:
      - series: 'ibqos_port_drift{instance="a",port="1"}'
        values: 1x20
      - series: 'ibqos_port_drift{instance="a",port="2"}'
        values: 1x20
      - series: 'ibqos_port_drift{instance="b",port="1"}'
        values: 0x20
    alert_rule_test:
      - {alertname: InfinibandQosDrift, eval_time: 14m, exp_alerts: []}
      - alertname: InfinibandQosDrift
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: 'warning', instance: 'a'}
            exp_annotations:
              summary: 'Ports whose QoS tables differ from the configuration: 2. Run ibqos diff.'
