# For `promtool test rules`. Each alert is quiet at first, and then fires for what it should alone.
rule_files: [../charts/evenkeel/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'evenkeel_leader{job="evenkeel", pod="a"}', values: 1x10 0x30}
      - {series: 'evenkeel_leader{job="evenkeel", pod="b"}', values: 0x40}
    alert_rule_test:
      - {alertname: EvenkeelNoLeader, eval_time: 14m}
      - alertname: EvenkeelNoLeader
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No operator leads, so no group is resized or rolled and no lost pod is replaced."
              runbook_url: docs/runbooks.md#evenkeelnoleader
  - interval: 1m
    input_series:
      - {series: 'evenkeel_frozen{job="evenkeel"}', values: 1x70}
    alert_rule_test:
      - {alertname: EvenkeelFrozen, eval_time: 50m}
      - alertname: EvenkeelFrozen
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "All changes have been frozen for an hour."
              runbook_url: docs/runbooks.md#evenkeelfrozen
  - interval: 1m
    input_series:
      - {series: 'evenkeel_actions_total{job="evenkeel", action="create", result="error"}', values: 0+1x30}
      - {series: 'evenkeel_actions_total{job="evenkeel", action="stop", result="error"}', values: 0 1x30}
    alert_rule_test:
      - {alertname: EvenkeelActionsFailing, eval_time: 14m}
      - alertname: EvenkeelActionsFailing
        eval_time: 17m
        exp_alerts:
          - exp_labels: {action: create, severity: warning}
            exp_annotations:
              summary: "The action create keeps failing."
              runbook_url: docs/runbooks.md#evenkeelactionsfailing
  - interval: 1m
    input_series:
      - {series: 'evenkeel_group_condition{job="evenkeel", namespace="shop", name="orders", condition="KafkaReadable"}', values: 1x4 0x30}
    alert_rule_test:
      - {alertname: EvenkeelKafkaUnreadable, eval_time: 14m}
      - alertname: EvenkeelKafkaUnreadable
        eval_time: 16m
        exp_alerts:
          - exp_labels: {namespace: shop, name: orders, severity: warning}
            exp_annotations:
              summary: "shop/orders cannot be read from Kafka."
              runbook_url: docs/runbooks.md#evenkeelkafkaunreadable
  - interval: 1m
    input_series:
      - {series: 'evenkeel_group_condition{job="evenkeel", namespace="shop", name="orders", condition="Stalled"}', values: 0x4 1x30}
    alert_rule_test:
      - {alertname: EvenkeelStalled, eval_time: 9m}
      - alertname: EvenkeelStalled
        eval_time: 11m
        exp_alerts:
          - exp_labels: {namespace: shop, name: orders, severity: warning}
            exp_annotations:
              summary: "shop/orders cannot reach what its spec asks for."
              runbook_url: docs/runbooks.md#evenkeelstalled
  - interval: 1m
    input_series:
      - {series: 'evenkeel_group_condition{job="evenkeel", namespace="shop", name="orders", condition="Stalled"}', values: 0x4 1x15}
      - {series: 'evenkeel_group_rollout_aborted{job="evenkeel", namespace="shop", name="orders", reason="TooSlow"}', values: _x5 1x15}
    alert_rule_test:
      - {alertname: EvenkeelRolloutAborted, eval_time: 4m}
      - {alertname: EvenkeelStalled, eval_time: 15m}
      - alertname: EvenkeelRolloutAborted
        eval_time: 5m
        exp_alerts:
          - exp_labels: {namespace: shop, name: orders, reason: TooSlow, severity: warning}
            exp_annotations:
              summary: "The new revision of shop/orders has failed: TooSlow."
              runbook_url: docs/runbooks.md#evenkeelrolloutaborted
  - interval: 1m
    input_series:
      - {series: 'evenkeel_group_condition{job="evenkeel", namespace="shop", name="orders", condition="LagOnTarget"}', values: 0x5 1 0x30}
    alert_rule_test:
      - {alertname: EvenkeelLagOffTarget, eval_time: 15m}
      - alertname: EvenkeelLagOffTarget
        eval_time: 18m
        exp_alerts:
          - exp_labels: {namespace: shop, name: orders, severity: critical}
            exp_annotations:
              summary: "Records of shop/orders wait longer than its target."
              runbook_url: docs/runbooks.md#evenkeellagofftarget
  - interval: 1m
    input_series:
      - {series: 'evenkeel_group_lag_seconds{job="evenkeel", namespace="shop", name="orders"}', values: 0+60x60}
      - {series: 'evenkeel_group_lag_seconds{job="evenkeel", namespace="shop", name="asleep"}', values: 0+60x60}
      - {series: 'evenkeel_group_desired_replicas{job="evenkeel", namespace="shop", name="asleep"}', values: 0x60}
      - {series: 'evenkeel_group_lag_seconds{job="evenkeel", namespace="shop", name="patient"}', values: 0+60x60}
      - {series: 'evenkeel_group_condition{job="evenkeel", namespace="shop", name="patient", condition="LagOnTarget"}', values: 1x60}
    alert_rule_test:
      - {alertname: EvenkeelLagOld, eval_time: 19m}
      - alertname: EvenkeelLagOld
        eval_time: 22m
        exp_alerts:
          - exp_labels: {namespace: shop, name: orders, severity: warning}
            exp_annotations:
              summary: "A record of shop/orders has waited for over 15 minutes."
              runbook_url: docs/runbooks.md#evenkeellagold
  - interval: 1m
    input_series:
      - {series: 'evenkeel_group_condition{job="evenkeel", namespace="shop", name="orders", condition="PodsJoined"}', values: 1x4 0x30}
    alert_rule_test:
      - {alertname: EvenkeelPodOutsideGroup, eval_time: 14m}
      - alertname: EvenkeelPodOutsideGroup
        eval_time: 16m
        exp_alerts:
          - exp_labels: {namespace: shop, name: orders, severity: warning}
            exp_annotations:
              summary: "A pod of shop/orders runs but is not in the group."
              runbook_url: docs/runbooks.md#evenkeelpodoutsidegroup
  - interval: 1m
    input_series:
      - {series: 'evenkeel_group_rebalance_causes_total{job="evenkeel", namespace="shop", name="orders", cause="DroppedOut"}', values: 1+1x30}
      - {series: 'evenkeel_group_rebalance_causes_total{job="evenkeel", namespace="shop", name="orders", cause="Resize"}', values: 1+1x30}
    alert_rule_test:
      - {alertname: EvenkeelRebalancingOften, eval_time: 5m}
      - alertname: EvenkeelRebalancingOften
        eval_time: 12m
        exp_alerts:
          - exp_labels: {namespace: shop, name: orders, cause: DroppedOut, severity: warning}
            exp_annotations:
              summary: "shop/orders keeps rebalancing, for the cause DroppedOut."
              runbook_url: docs/runbooks.md#evenkeelrebalancingoften
  - interval: 1m
    input_series:
      - {series: 'evenkeel_group_condition{job="evenkeel", namespace="shop", name="orders", condition="CommitsKept"}', values: 1x4 0x30}
    alert_rule_test:
      - {alertname: EvenkeelCommitsVanished, eval_time: 4m}
      - alertname: EvenkeelCommitsVanished
        eval_time: 6m
        exp_alerts:
          - exp_labels: {namespace: shop, name: orders, severity: critical}
            exp_annotations:
              summary: "shop/orders has lost commits, so it may skip or repeat records."
              runbook_url: docs/runbooks.md#evenkeelcommitsvanished
  - interval: 1m
    input_series:
      - {series: 'evenkeel_group_unread_partitions{job="evenkeel", namespace="shop", name="orders"}', values: 0x4 1 3x4 0x10}
      - {series: 'evenkeel_group_unread_partitions{job="evenkeel", namespace="shop", name="brief"}', values: 0x5 1 1 0x10}
    alert_rule_test:
      - {alertname: EvenkeelPartitionsUnread, eval_time: 6m}
      - alertname: EvenkeelPartitionsUnread
        eval_time: 7m
        exp_alerts:
          - exp_labels: {namespace: shop, name: orders, severity: critical}
            exp_annotations:
              summary: "Records wait and are not being read on 3 of the partitions of shop/orders."
              runbook_url: docs/runbooks.md#evenkeelpartitionsunread
      - {alertname: EvenkeelPartitionsUnread, eval_time: 12m}
  - interval: 1m
    input_series:
      - {series: 'evenkeel_partition_bad_record_offset{job="evenkeel", namespace="shop", name="orders", topic="orders", partition="5", pod="orders-1", suspects="1"}', values: _x2 20400000x10}
      - {series: 'evenkeel_partition_bad_record_offset{job="evenkeel", namespace="shop", name="audit", topic="audit", partition="0", suspects="2"}', values: 7x10}
      - {series: 'evenkeel_partition_bad_record_offset{job="evenkeel", namespace="shop", name="audit", topic="audit", partition="1", suspects="2"}', values: 9x10}
    alert_rule_test:
      - {alertname: EvenkeelBadRecord, eval_time: 2m}
      - {alertname: EvenkeelBadRecordSuspected, eval_time: 2m}
      - alertname: EvenkeelBadRecord
        eval_time: 5m
        exp_alerts:
          - exp_labels: {namespace: shop, name: orders, topic: orders, partition: "5", severity: critical}
            exp_annotations:
              summary: "A record in orders/5 stops shop/orders at offset 20400000, in pod orders-1."
              description: "To skip it: evenkeel offsets reset orders -n shop --topic orders:5 --to-offset 20400001 --execute"
              runbook_url: docs/runbooks.md#evenkeelbadrecord
      - alertname: EvenkeelBadRecordSuspected
        eval_time: 5m
        exp_alerts:
          - exp_labels: {namespace: shop, name: audit, severity: critical}
            exp_annotations:
              summary: "A record may stop shop/audit, and 2 partitions are still suspect."
              runbook_url: docs/runbooks.md#evenkeelbadrecordsuspected
