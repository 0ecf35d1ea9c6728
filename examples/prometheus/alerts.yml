# The thresholds suit jobs that should start within minutes. docs/monitoring.md says what to do about each alert.
groups:
  - name: capstan
    rules:
      - alert: CapstanUnreachable
        expr: up{job="capstan"} == 0
        for: 2m
        labels:
          severity: page
        annotations:
          summary: The dashboard is down or cannot reach its database.

      - alert: CapstanWorkPilingUp
        expr: capstan_oldest_ready_age_seconds > 600
        for: 5m
        labels:
          severity: page
        annotations:
          summary: Work in {{ $labels.queue }} has been ready for more than ten minutes.

      - alert: CapstanQueueStalled
        expr: |
          capstan_entries{state="ready"} > 0
          unless ignoring (state) increase(capstan_claimed_total[10m]) > 0
        for: 10m
        labels:
          severity: page
        annotations:
          summary: Nothing is being claimed from {{ $labels.queue }}, though work is ready.

      - alert: CapstanWorkDying
        # A series that is born above zero shows no increase, hence the second half.
        expr: |
          increase(capstan_dead_total[10m]) > 0
          or (capstan_dead_total > 0 unless capstan_dead_total offset 10m)
        labels:
          severity: ticket
        annotations:
          summary: Work in {{ $labels.queue }} has ended dead.

      - alert: CapstanLeasesLapsing
        expr: rate(capstan_lapsed_total[10m]) > 0.05 * rate(capstan_claimed_total[10m])
        for: 10m
        labels:
          severity: ticket
        annotations:
          summary: More than one lease in twenty lapses in {{ $labels.queue }}.

      - alert: CapstanUnhealthy
        expr: capstan_health_ok == 0
        for: 5m
        labels:
          severity: ticket
        annotations:
          summary: The check {{ $labels.check }} fails; capstan.health() says why.
