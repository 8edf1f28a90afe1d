# Every web process reports the same totals for the fleet, so these rules take the max, never the sum.
groups:
  - name: ordertally
    rules:
      - alert: OrdertallyNotScraped
        expr: max by (job) (up{job="ordertally"}) == 0 or absent(up{job="ordertally"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No web process can be scraped, so the other alerts are blind.
          description: Check that web runs, and that Prometheus sends READ_API_KEY.

      - alert: OrdertallyRedisDown
        expr: max by (job) (ordertally_redis_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Redis does not answer.
          description: Bring Redis back. Workers resume by themselves.

      - alert: OrdertallyRedisRefusesWrites
        expr: max by (job) (ordertally_redis_writable) == 0 and max by (job) (ordertally_redis_up) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: Redis answers but takes no writes.
          description: Run `ordertally doctor`.

      - alert: OrdertallyDataLost
        expr: max by (job) (ordertally_data_lost) == 1
        labels: { severity: critical }
        annotations:
          summary: Redis lost data, so figures may be wrong.
          description: Restore a backup or send the missing events again, then run `ordertally doctor --acknowledge`.

      - alert: OrdertallyRedisMemoryHigh
        expr: max by (job) (ordertally_redis_memory_used_ratio) > 0.85
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Redis has used {{ $value | humanizePercentage }} of its memory.
          description: Give Redis more memory, drain any backlog, or close old days with RETENTION.

      - alert: OrdertallyRedisMayEvict
        expr: max by (job) (ordertally_redis_may_evict) == 1
        labels: { severity: critical }
        annotations:
          summary: Redis would drop the fleet's keys when full.
          description: Set `maxmemory-policy noeviction`.

      - alert: OrdertallyProcessMissing
        expr: max by (job, process) (ordertally_processes) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No {{ $labels.process }} process is running.
          description: Read its log, and start it.

      - alert: OrdertallyQueueLagging
        expr: >-
          max by (job, queue) (ordertally_oldest_waiting_job_age_seconds) > 60
          unless max by (job, queue) (ordertally_queue_paused) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Jobs in {{ $labels.queue }} wait for more than a minute.
          description: Add workers, unless Redis is out of CPU.

      - alert: OrdertallyQueuePaused
        expr: max by (job, queue) (ordertally_queue_paused) == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.queue }} has been paused for an hour."
          description: Run `ordertally resume {{ $labels.queue }}`.

      - alert: OrdertallyEventsFailing
        expr: max by (job, queue) (increase(ordertally_events_total{outcome="failed"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Events have failed in {{ $labels.queue }}.
          description: Run `ordertally dead list --queue {{ $labels.queue }}`.

      - alert: OrdertallyDeadLettersPilingUp
        expr: max by (job, queue) (ordertally_dead_letters) > 50000
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.queue }} nears 100,000 failed jobs, past which the oldest are dropped."
          description: Retry or discard them with `ordertally dead`.

      - alert: OrdertallyJobsStalling
        expr: max by (job, queue) (increase(ordertally_jobs_stalled_total[10m])) > 0
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: Workers of {{ $labels.queue }} keep dying or hanging in the middle of jobs.
          description: Look for out-of-memory kills, CPU limits and a grace period under 25 s.

      - alert: OrdertallyConflicts
        expr: max by (job) (increase(ordertally_conflicts_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: One revision of an order came with different lines.
          description: "`ordertally status` names the orders. Have the producer raise the revision on each edit."

      - alert: OrdertallyUnmatchedOrders
        expr: max by (job) (ordertally_unmatched_orders) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Refunds or cancels have found no purchase in a day.
          description: "`ordertally status` names the orders. Send or import their purchases."

      - alert: OrdertallyMarketLagging
        expr: max by (job) (ordertally_market_lag_seconds) > 10
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The market's answers are more than 10 s behind.
          description: Check that rollup runs and has a core and memory to itself.

      - alert: OrdertallyMarketIncomplete
        expr: max by (job) (ordertally_market_damaged_sellers) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The market leaves out sellers whose keys are damaged.
          description: "`ordertally status` names the sellers and the reasons."

      - alert: OrdertallyFiguresDiffer
        expr: max by (job) (ordertally_differing_sellers) > 0
        labels: { severity: warning }
        annotations:
          summary: A seller's figures differ from a recount of its orders.
          description: "`ordertally status` names the seller. Run `ordertally verify` on it, then with `--repair`."

      - alert: OrdertallySellersUnfinished
        expr: max by (job) (ordertally_unfinished_sellers) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A restore or a rezone has not finished, and events may be waiting for it.
          description: "`ordertally status` names the sellers. If the command has stopped, run it again."

      - alert: OrdertallyShopFailing
        expr: max by (job, seller) (ordertally_shop_state{state=~"failing|needs-secrets|erase-asked"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The shop of seller {{ $labels.seller }} is failing, or needs the operator.
          description: "`ordertally shops` says why, and when a Retry-After ends."

      - alert: OrdertallyShopsStale
        expr: count by (job) (max by (job, seller) (ordertally_shop_state{state="stale"})) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} shops are not being read."
          description: Check that the shop process runs.

      - alert: OrdertallySourceFailing
        expr: max by (job) (ordertally_source_state{state=~"failing|stale"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Orders are not being read from the database.
          description: "`ordertally source` says why. Check that a shop process runs with ORDER_SOURCE."

      - alert: OrdertallyRowsLate
        expr: >-
          max by (job) (ordertally_overdue_rows) > 0
          or max by (job) (histogram_quantile(0.99, rate(ordertally_row_lateness_seconds_bucket[5m]))) > 5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Cached rows are refreshed more than 5 s late.
          description: Add cache-row workers, or speed up the row source.

      - alert: OrdertallyRowLoadsFailing
        expr: max by (job) (rate(ordertally_row_loads_total{outcome="failed"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Rows cannot be loaded, so their cached values grow old.
          description: Read the log of cache-row, or run `ordertally doctor`.
