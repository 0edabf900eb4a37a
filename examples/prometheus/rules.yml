# Rules for gateways that are scraped under the job "crocoedge". docs/metrics.md explains them.
groups:
  - name: crocoedge
    rules:
      - alert: GatewayDown
        expr: up{job="crocoedge"} == 0
        for: 15m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
      - alert: GatewayDeaf
        expr: crocoedge_broker_subscribed == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is not subscribed to its broker"}
      - alert: GatewayStoreFull
        expr: crocoedge_store_state{state!="ok"} == 1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }}: the store is {{ $labels.state }}"}
      - alert: GatewayLostData
        expr: delta(crocoedge_store_losses[1h]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has lost data"}
      - alert: GatewayDroppedAlerts
        expr: increase(crocoedge_output_dropped_alerts_total[1h]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} drops alerts for {{ $labels.output }}"}
      - alert: GatewayBatteryLow
        expr: crocoedge_battery_ratio and on (job, instance) crocoedge_power_tier{tier=~"low|critical"} == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }}: the battery is at {{ $value | humanizePercentage }}"}
      - alert: GatewayPartFailing
        expr: crocoedge_failing == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }}: an error in {{ $labels.part }} {{ $labels.name }}"}
      - alert: GatewayStreamSilent
        expr: time() - crocoedge_stream_last_message_timestamp_seconds > 3600
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }}: {{ $labels.stream }} has been silent for over an hour"}
      - alert: GatewayRejects
        expr: rate(crocoedge_stream_rejected_total[30m]) > 0.1 * rate(crocoedge_stream_messages_total[30m])
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }}: {{ $labels.stream }} refuses over a tenth of its messages"}
      # In a lower tier, late views are what was asked for.
      - alert: GatewayViewsLate
        expr: increase(crocoedge_view_missed_deadlines_total[1h]) > 0 and on (job, instance) crocoedge_power_tier{tier="full"} == 1
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }}: {{ $labels.view }} misses deadlines on full power"}
      - alert: GatewayBudgetSpent
        expr: crocoedge_upstream_budget_used_bytes >= crocoedge_upstream_budget_bytes
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has spent its upstream budget"}
      - alert: GatewayClockUntrusted
        expr: crocoedge_clock_trusted == 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not know the date"}
      # One series for each gateway in trouble and each reason.
      - record: crocoedge:trouble
        expr: count by (instance, severity, why) (label_replace(ALERTS{alertname=~"Gateway.+", alertstate="firing"}, "why", "$1", "alertname", "Gateway(.+)"))
