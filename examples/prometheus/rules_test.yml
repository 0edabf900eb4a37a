# promtool test rules rules_test.yml
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="crocoedge",instance="down"}', values: 0x90}
      - {series: 'crocoedge_broker_subscribed{instance="deaf"}', values: 0x90}
      - {series: 'crocoedge_store_state{instance="full",state="blocked"}', values: 1x90}
      - {series: 'crocoedge_store_losses{instance="lossy"}', values: 0x60 1x30}
      - {series: 'crocoedge_output_dropped_alerts_total{instance="dropping",output="cloud"}', values: 0+1x90}
      - {series: 'crocoedge_battery_ratio{instance="flat"}', values: 0.12x90}
      - {series: 'crocoedge_power_tier{instance="flat",tier="low"}', values: 1x90}
      - {series: 'crocoedge_view_missed_deadlines_total{instance="flat",view="v"}', values: 0+1x90}
      - {series: 'crocoedge_failing{instance="failing",part="output",name="cloud"}', values: 1x90}
      - {series: 'crocoedge_stream_last_message_timestamp_seconds{instance="silent",stream="s"}', values: 0x90}
      - {series: 'crocoedge_stream_rejected_total{instance="garbled",stream="s"}', values: 0+5x90}
      - {series: 'crocoedge_stream_messages_total{instance="garbled",stream="s"}', values: 0+10x90}
      - {series: 'crocoedge_view_missed_deadlines_total{instance="late",view="v"}', values: 0+1x90}
      - {series: 'crocoedge_power_tier{instance="late",tier="full"}', values: 1x90}
      - {series: 'crocoedge_upstream_budget_used_bytes{instance="spent"}', values: 9x90}
      - {series: 'crocoedge_upstream_budget_bytes{instance="spent"}', values: 9x90}
      - {series: 'crocoedge_clock_trusted{instance="lost"}', values: 0x90}
      - {series: 'up{job="crocoedge",instance="well"}', values: 1x75 0x5 1x10}
      - {series: 'crocoedge_broker_subscribed{instance="well"}', values: 1x90}
      - {series: 'crocoedge_store_state{instance="well",state="ok"}', values: 1x90}
      - {series: 'crocoedge_store_state{instance="well",state="blocked"}', values: 0x90}
      - {series: 'crocoedge_store_losses{instance="well"}', values: 2x90}
      - {series: 'crocoedge_battery_ratio{instance="well"}', values: 0.9x90}
      - {series: 'crocoedge_power_tier{instance="well",tier="low"}', values: 0x90}
      - {series: 'crocoedge_failing{instance="well",part="store"}', values: 0x90}
      - {series: 'crocoedge_stream_last_message_timestamp_seconds{instance="well",stream="s"}', values: 0+60x90}
      - {series: 'crocoedge_stream_rejected_total{instance="well",stream="s"}', values: 0+1x90}
      - {series: 'crocoedge_stream_messages_total{instance="well",stream="s"}', values: 0+100x90}
    promql_expr_test:
      - expr: crocoedge:trouble
        eval_time: 80m
        exp_samples:
          - {labels: 'crocoedge:trouble{instance="down",severity="critical",why="Down"}', value: 1}
          - {labels: 'crocoedge:trouble{instance="deaf",severity="critical",why="Deaf"}', value: 1}
          - {labels: 'crocoedge:trouble{instance="full",severity="critical",why="StoreFull"}', value: 1}
          - {labels: 'crocoedge:trouble{instance="lossy",severity="critical",why="LostData"}', value: 1}
          - {labels: 'crocoedge:trouble{instance="dropping",severity="critical",why="DroppedAlerts"}', value: 1}
          - {labels: 'crocoedge:trouble{instance="flat",severity="warning",why="BatteryLow"}', value: 1}
          - {labels: 'crocoedge:trouble{instance="failing",severity="warning",why="PartFailing"}', value: 1}
          - {labels: 'crocoedge:trouble{instance="silent",severity="warning",why="StreamSilent"}', value: 1}
          - {labels: 'crocoedge:trouble{instance="garbled",severity="warning",why="Rejects"}', value: 1}
          - {labels: 'crocoedge:trouble{instance="late",severity="warning",why="ViewsLate"}', value: 1}
          - {labels: 'crocoedge:trouble{instance="spent",severity="warning",why="BudgetSpent"}', value: 1}
          - {labels: 'crocoedge:trouble{instance="lost",severity="warning",why="ClockUntrusted"}', value: 1}
    alert_rule_test:
      - eval_time: 80m
        alertname: GatewayBatteryLow
        exp_alerts:
          - exp_labels: {instance: flat, severity: warning}
            exp_annotations: {summary: "flat: the battery is at 12%"}
