groups:
  - name: copmht
    rules:
      - alert: CopmhtConsumerStalled
        expr: time() - copmht_last_progress_timestamp_seconds > 300
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The consumer {{ $labels.instance }} has done nothing for five minutes. Is the broker up?

      - alert: CopmhtConsumerMissing
        expr: absent(copmht_last_progress_timestamp_seconds)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No consumer answers, so nothing is tracked.

      - alert: CopmhtProcessDown
        expr: up{job=~"copmht.*"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: CopmhtNotConverging
        expr: |
          sum by (watch) (rate(copmht_advances_total{converged="false"}[1h]))
            / sum by (watch) (rate(copmht_advances_total[1h])) > 0.25
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: EM stops at its cap in over a quarter of the advances of {{ $labels.watch }}. Raise --max-iterations.

      - alert: CopmhtConsumerLagging
        expr: sum by (instance) (copmht_consumer_lag_records) > 10000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over 10,000 records wait for {{ $labels.instance }}. Add consumers, or lengthen --step.

      - alert: CopmhtFeedDead
        expr: copmht_feed_up == 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The feed {{ $labels.feed }} has failed for an hour.

      - alert: CopmhtAllFeedsDead
        expr: max by (instance) (copmht_feed_up) == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} reaches none of its feeds."
