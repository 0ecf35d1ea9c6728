# promtool test rules alerts_test.yml
rule_files:
  - alerts.yml

tests:
  - name: a busy queue raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="capstan"}', values: 1x30 }
      - { series: 'capstan_entries{queue="q", state="ready"}', values: 50x30 }
      - { series: 'capstan_oldest_ready_age_seconds{queue="q"}', values: 2x30 }
      - { series: 'capstan_claimed_total{queue="q"}', values: 0+100x30 }
      - { series: 'capstan_lapsed_total{queue="q"}', values: 0+1x30 }
      - { series: 'capstan_dead_total{queue="q"}', values: 7x30 }
      - { series: 'capstan_health_ok{check="bloat"}', values: 1x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 30m, exp_samples: [] }

  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="capstan"}', values: 0x30 }
      - { series: 'capstan_entries{queue="never claimed", state="ready"}', values: 50x30 }
      - { series: 'capstan_oldest_ready_age_seconds{queue="q"}', values: 0+60x30 }
      - { series: 'capstan_claimed_total{queue="q"}', values: 0+100x30 }
      - { series: 'capstan_lapsed_total{queue="q"}', values: 0+10x30 }
      - { series: 'capstan_dead_total{queue="new"}', values: _x25 1x5 }
      - { series: 'capstan_health_ok{check="bloat"}', values: 0x30 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="CapstanUnreachable"}', value: 1 }
          - { labels: '{alertname="CapstanWorkPilingUp"}', value: 1 }
          - { labels: '{alertname="CapstanQueueStalled"}', value: 1 }
          - { labels: '{alertname="CapstanWorkDying"}', value: 1 }
          - { labels: '{alertname="CapstanLeasesLapsing"}', value: 1 }
          - { labels: '{alertname="CapstanUnhealthy"}', value: 1 }
