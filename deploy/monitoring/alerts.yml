# Prometheus alert rules for daemons that are scraped as the job "pixseed". docs/monitoring.md says what to do
# about each.
groups:
  - name: pixseed
    rules:
      - alert: PixseedDown
        expr: up{job="pixseed"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: PixseedStuck
        expr: pixseed_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has events, and none is ending."
      - alert: PixseedNotReady
        expr: pixseed_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no worker up, or is slow to start or stop."
      - alert: PixseedNoConditions
        expr: increase(pixseed_event_reasons_total{reason="no_conditions"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gets events for which no conditions are valid."
      - alert: PixseedReloadRefused
        expr: pixseed_conditions_reload_refused == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused new conditions, and serves with the old ones."
      - alert: PixseedMixedConditions
        expr: count by (job) (count by (job, catalog) (pixseed_info)) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The nodes of {{ $labels.job }} have loaded different conditions."
      - alert: PixseedEventErrors
        expr: |
          sum by (job, instance) (rate(pixseed_events_total{status="error"}[5m]))
            / sum by (job, instance) (rate(pixseed_events_total[5m])) > 0.001
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the events on {{ $labels.instance }} fail."
      - alert: PixseedEventsDegraded
        expr: |
          sum by (job, instance) (rate(pixseed_events_total{status="degraded"}[5m]))
            / sum by (job, instance) (rate(pixseed_events_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the events on {{ $labels.instance }} lose some data."
      - alert: PixseedFedDropsData
        expr: |
          sum by (job, fed) (rate(pixseed_fed_drops_total[5m]))
            / on (job) group_left sum by (job) (rate(pixseed_events_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "FED {{ $labels.fed }} loses data {{ $value | humanize }} times in an event."
      - alert: PixseedFallingBehind
        expr: pixseed_oldest_event_seconds > 5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Events wait {{ $value | humanizeDuration }} on {{ $labels.instance }}."
      - alert: PixseedRepliesPileUp
        expr: pixseed_reply_bytes / pixseed_reply_limit_bytes > 0.4
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Unread results fill the memory of {{ $labels.instance }}."
      - alert: PixseedPushBlocked
        expr: pixseed_push_waiting > 0 and rate(pixseed_pushed_total[2m]) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No consumer takes the results of {{ $labels.instance }}."
      - alert: PixseedWorkerRestarts
        expr: increase(pixseed_worker_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps replacing workers."
      - alert: PixseedGpuRetired
        expr: pixseed_gpus_retired > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has given up a GPU, and runs on the CPU."
      - alert: PixseedGpuMismatch
        expr: increase(pixseed_gpu_mismatches_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "A GPU of {{ $labels.instance }} gave other bytes than the CPU."
      - alert: PixseedErrorStreamLosing
        expr: increase(pixseed_error_stream_events_total{result=~"over_quota|write_failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot keep its failed events."
      - alert: PixseedWorkspaceOutgrown
        expr: |
          sum by (job, instance) (rate(pixseed_workspace_outgrown_total[5m]))
            / sum by (job, instance) (rate(pixseed_events_total[5m])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the events on {{ $labels.instance }} need the large workspace."
