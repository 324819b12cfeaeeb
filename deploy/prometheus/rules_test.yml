# promtool test rules deploy/prometheus/rules_test.yml
rule_files: [rules.yml]

tests:
  - name: a healthy stack, with one slow advance, a burst and a feed's hiccup, raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="copmht-consumer",instance="c"}', values: 1x120 }
      - { series: 'copmht_last_progress_timestamp_seconds{instance="c"}', values: 0+60x120 }
      - { series: 'copmht_advances_total{watch="w",converged="true"}', values: 0+1x120 }
      - { series: 'copmht_advances_total{watch="w",converged="false"}', values: 0x60 1x60 }
      - { series: 'copmht_consumer_lag_records{instance="c",partition="0"}', values: 0x30 50000x10 0x80 }
      - { series: 'copmht_feed_up{instance="p",feed="a"}', values: 1x30 0x40 1x50 }
      - { series: 'copmht_feed_up{instance="p",feed="b"}', values: 1x120 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: [] }

  - name: a consumer stops working, and later dies
    interval: 1m
    input_series:
      - { series: 'copmht_last_progress_timestamp_seconds{instance="c"}', values: 0+60x10 600x20 stale }
      - { series: 'up{job="copmht-consumer",instance="c"}', values: 1x31 0x20 }
    alert_rule_test:
      - { alertname: CopmhtConsumerStalled, eval_time: 14m, exp_alerts: [] }
      - alertname: CopmhtConsumerStalled
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: critical, instance: c }
            exp_annotations: { summary: "The consumer c has done nothing for five minutes. Is the broker up?" }
      - alertname: CopmhtConsumerMissing
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "No consumer answers, so nothing is tracked." }
      - alertname: CopmhtProcessDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical, instance: c, job: copmht-consumer }
            exp_annotations: { summary: c does not answer. }

  - name: half of one watch's advances do not converge
    interval: 1m
    input_series:
      - { series: 'copmht_advances_total{watch="bad",converged="true"}', values: 0+1x60 }
      - { series: 'copmht_advances_total{watch="bad",converged="false"}', values: 0+1x60 }
      - { series: 'copmht_advances_total{watch="good",converged="true"}', values: 0+1x60 }
    alert_rule_test:
      - alertname: CopmhtNotConverging
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: warning, watch: bad }
            exp_annotations: { summary: EM stops at its cap in over a quarter of the advances of bad. Raise --max-iterations. }

  - name: lag adds up over partitions
    interval: 1m
    input_series:
      - { series: 'copmht_consumer_lag_records{instance="c",partition="0"}', values: 6000x30 }
      - { series: 'copmht_consumer_lag_records{instance="c",partition="1"}', values: 6000x30 }
    alert_rule_test:
      - alertname: CopmhtConsumerLagging
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: c }
            exp_annotations: { summary: "Over 10,000 records wait for c. Add consumers, or lengthen --step." }

  - name: one feed never works, and then the other fails too
    interval: 1m
    input_series:
      - { series: 'copmht_feed_up{instance="p",feed="a"}', values: 0x100 }
      - { series: 'copmht_feed_up{instance="p",feed="b"}', values: 1x70 0x30 }
    alert_rule_test:
      - alertname: CopmhtFeedDead
        eval_time: 65m
        exp_alerts:
          - exp_labels: { severity: warning, instance: p, feed: a }
            exp_annotations: { summary: The feed a has failed for an hour. }
      - { alertname: CopmhtAllFeedsDead, eval_time: 65m, exp_alerts: [] }
      - alertname: CopmhtAllFeedsDead
        eval_time: 85m
        exp_alerts:
          - exp_labels: { severity: critical, instance: p }
            exp_annotations: { summary: p reaches none of its feeds. }
