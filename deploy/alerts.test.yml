# promtool test rules deploy/alerts.test.yml
# A sample a minute. Each check lists every alert that fires at that time, so a false one fails it too.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy fleet raises nothing
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_redis_up{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_redis_writable{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_redis_memory_used_ratio{job="ordertally"}'
        values: 0.8x200
      - series: 'ordertally_processes{job="ordertally",process="vote"}'
        values: 1x200
      - series: 'ordertally_oldest_waiting_job_age_seconds{job="ordertally",queue="purchase"}'
        values: 50x200
      - series: 'ordertally_events_total{job="ordertally",queue="purchase",outcome="applied"}'
        values: 0+100x200
      - series: 'ordertally_events_total{job="ordertally",queue="purchase",outcome="failed"}'
        values: 7x200
      - series: 'ordertally_dead_letters{job="ordertally",queue="purchase"}'
        values: 7x200
      - series: 'ordertally_conflicts_total{job="ordertally"}'
        values: 3x200
      - series: 'ordertally_row_lateness_seconds_bucket{job="ordertally",le="1"}'
        values: 0+60x200
      - series: 'ordertally_row_lateness_seconds_bucket{job="ordertally",le="+Inf"}'
        values: 0+60x200
    promql_expr_test:
      - expr: &firing count by (alertname, queue, process) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples: []

  - name: lost data is raised at once, until it is acknowledged
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x20
      - series: 'ordertally_data_lost{job="ordertally"}'
        values: 0 0 1x9 0x5
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - { labels: '{alertname="OrdertallyDataLost"}', value: 1 }
      - expr: *firing
        eval_time: 13m
        exp_samples: []

  - name: one web process is enough, and none is not
    interval: 1m
    input_series:
      - series: 'up{job="ordertally",instance="a"}'
        values: 0x10
      - series: 'up{job="ordertally",instance="b"}'
        values: 1x4 0x5
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyNotScraped"}' }
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyNotScraped"}' }

  - name: Redis fills up, refuses writes, then goes away
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_redis_memory_used_ratio{job="ordertally"}'
        values: 0.9x15 stale
      - series: 'ordertally_redis_writable{job="ordertally"}'
        values: 1x10 0x20
      - series: 'ordertally_redis_up{job="ordertally"}'
        values: 1x15 0x15
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyRedisMemoryHigh"}' }
      - expr: *firing
        eval_time: 14m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyRedisMemoryHigh"}' }
          - { value: 1, labels: '{alertname="OrdertallyRedisRefusesWrites"}' }
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyRedisDown"}' }

  - name: a Redis that may evict is raised at once
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x5
      - series: 'ordertally_redis_may_evict{job="ordertally"}'
        values: 1x5
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyRedisMayEvict"}' }

  - name: a restart is no missing process
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_processes{job="ordertally",process="vote"}'
        values: 1 0 1 1 0x10
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyProcessMissing",process="vote"}' }

  - name: lag in a paused queue is expected, a long pause is not
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_oldest_waiting_job_age_seconds{job="ordertally",queue="purchase"}'
        values: 90x10 0x80
      - series: 'ordertally_oldest_waiting_job_age_seconds{job="ordertally",queue="vote"}'
        values: 0+60x90
      - series: 'ordertally_queue_paused{job="ordertally",queue="vote"}'
        values: 1x90
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyQueueLagging",queue="purchase"}' }
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyQueuePaused",queue="vote"}' }

  - name: failures
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_events_total{job="ordertally",queue="purchase",outcome="failed"}'
        values: 0 0 1x60
      - series: 'ordertally_dead_letters{job="ordertally",queue="vote"}'
        values: 0x20 60000x40
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyEventsFailing",queue="purchase"}' }
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyDeadLettersPilingUp",queue="vote"}' }

  - name: one killed worker passes, steady stalling does not
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_jobs_stalled_total{job="ordertally",queue="purchase"}'
        values: 0 200x60
      - series: 'ordertally_jobs_stalled_total{job="ordertally",queue="vote"}'
        values: 0+1x60
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyJobsStalling",queue="vote"}' }

  - name: doubtful orders
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_conflicts_total{job="ordertally"}'
        values: 0 1x120
      - series: 'ordertally_unmatched_orders{job="ordertally"}'
        values: 2x120
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyConflicts"}' }
      - expr: *firing
        eval_time: 90m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyUnmatchedOrders"}' }

  - name: figures that differ until they are repaired
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_differing_sellers{job="ordertally"}'
        values: 0x3 1x10 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyFiguresDiffer"}' }
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: a restore that stops, and is run again
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_unfinished_sellers{job="ordertally"}'
        values: 3x20 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 18m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallySellersUnfinished"}' }
      - expr: *firing
        eval_time: 25m
        exp_samples: []

  - name: rows that are not loaded, then loaded late, then failing
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x200
      - series: 'ordertally_overdue_rows{job="ordertally"}'
        values: 9x10 0x80
      - series: 'ordertally_row_lateness_seconds_bucket{job="ordertally",le="5"}'
        values: 0x90
      - series: 'ordertally_row_lateness_seconds_bucket{job="ordertally",le="30"}'
        values: 0x20 0+60x20 1200x50
      - series: 'ordertally_row_lateness_seconds_bucket{job="ordertally",le="+Inf"}'
        values: 0x20 0+60x20 1200x50
      - series: 'ordertally_row_loads_total{job="ordertally",outcome="failed"}'
        values: 0x50 0+5x40
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyRowsLate"}' }
      - expr: *firing
        eval_time: 15m
        exp_samples: []
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyRowsLate"}' }
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyRowLoadsFailing"}' }

  - name: a market that is briefly behind, then for long, then without a seller
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x60
      - series: 'ordertally_market_lag_seconds{job="ordertally"}'
        values: 40x2 0x7 60x10 0x40
      - series: 'ordertally_market_damaged_sellers{job="ordertally"}'
        values: 0x30 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples: []
      - expr: *firing
        eval_time: 19m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyMarketLagging"}' }
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyMarketIncomplete"}' }

  - name: a shop that fails briefly, then for long, and then is polled no more
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x120
      - series: 'ordertally_shop_state{job="ordertally",seller="s",platform="woocommerce",state="failing"}'
        values: 1x3 stale _x9 1x15 stale
      - series: 'ordertally_shop_state{job="ordertally",seller="new",platform="shopify",state="waiting"}'
        values: 1x120
      - series: 'ordertally_shop_state{job="ordertally",seller="s",platform="woocommerce",state="stale"}'
        values: _x100 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: []
      - expr: *firing
        eval_time: 27m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyShopFailing"}' }
      - expr: *firing
        eval_time: 60m
        exp_samples: []
      - expr: *firing
        eval_time: 115m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallyShopsStale"}' }

  - name: a database that loads, fails, and then is read no more
    interval: 1m
    input_series:
      - series: 'up{job="ordertally"}'
        values: 1x30
      - series: 'ordertally_source_state{job="ordertally",state="loading"}'
        values: 1x9 stale
      - series: 'ordertally_source_state{job="ordertally",state="failing"}'
        values: _x10 1x2 stale
      - series: 'ordertally_source_state{job="ordertally",state="stale"}'
        values: _x13 1x17
    promql_expr_test:
      - expr: *firing
        eval_time: 13m
        exp_samples: []
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { value: 1, labels: '{alertname="OrdertallySourceFailing"}' }
