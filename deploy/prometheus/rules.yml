groups:
  - name: reelwatch
    rules:
      - alert: ReelwatchWorkerDown
        expr: up{job="reelwatch"} == 0 or absent(up{job="reelwatch"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Prometheus cannot scrape a worker, or finds none.

      - alert: ReelwatchWorkerStuck
        expr: reelwatch_healthy == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The worker is stuck. Its /healthz says how.

      - alert: ReelwatchWorkerNotReady
        expr: reelwatch_ready == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The worker is not monitoring. Its /readyz says why.

      - alert: ReelwatchSeesNothing
        expr: sum by (job) (rate(reelwatch_video_seconds_total[5m])) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker is monitoring any video.

      # A worker whose partitions hold no stream is idle, and not at fault.
      - alert: ReelwatchWorkerSeesNothing
        expr: >
          rate(reelwatch_video_seconds_total[5m]) == 0
          and (reelwatch_backlog_records > reelwatch_partitions or rate(reelwatch_dead_letters_total[5m]) > 0)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Records come to the worker, but it monitors no video.

      - alert: ReelwatchCatalogEmpty
        expr: reelwatch_catalog_references == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The catalog is empty, so nothing can match.

      - alert: ReelwatchCatalogBehind
        expr: reelwatch_catalog_lag_records > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The worker does not yet look for the newest references.

      - alert: ReelwatchCatalogNotWhole
        expr: reelwatch_catalog_whole == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The catalog lacks a reference, so no stream counts as watched. The worker's /readyz names it.

      - alert: ReelwatchCatalogNotCurrent
        expr: reelwatch_catalog_current == 0 and reelwatch_partitions > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The worker holds its segments until its catalog is current. Its /readyz says why it is not.

      - alert: ReelwatchStreamDown
        expr: max by (job, stream) (reelwatch_stream_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The stream is not being watched.

      - alert: ReelwatchGaps
        expr: sum without (reason) (increase(reelwatch_stream_gap_seconds_total[15m])) > 30
        labels: { severity: warning }
        annotations:
          summary: More than 30 s of video went unwatched in 15 minutes.

      - alert: ReelwatchLagging
        expr: histogram_quantile(0.95, rate(reelwatch_lag_seconds_bucket[5m])) > 30
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Alerts come more than 30 s after their segments.

      - alert: ReelwatchDeadLetters
        expr: increase(reelwatch_dead_letters_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: Records could not be used. The dead-letter topic has them, with the cause.

      - alert: ReelwatchMonitorRestarts
        expr: increase(reelwatch_monitor_restarts_total[15m]) > 2
        labels: { severity: warning }
        annotations:
          summary: Monitor processes keep dying or hanging.
