# Plain Prometheus rules. The chart puts its own job name and runbook address in.
groups:
  - name: evenkeel
    rules:
      - alert: EvenkeelNoLeader
        expr: absent(evenkeel_leader{job="evenkeel"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No operator leads, so no group is resized or rolled and no lost pod is replaced."
          runbook_url: docs/runbooks.md#evenkeelnoleader
      - alert: EvenkeelFrozen
        expr: max(evenkeel_frozen{job="evenkeel"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "All changes have been frozen for an hour."
          runbook_url: docs/runbooks.md#evenkeelfrozen
      - alert: EvenkeelActionsFailing
        expr: sum by (action) (increase(evenkeel_actions_total{job="evenkeel", result="error"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The action {{ $labels.action }} keeps failing."
          runbook_url: docs/runbooks.md#evenkeelactionsfailing
      - alert: EvenkeelKafkaUnreadable
        expr: max by (namespace, name) (evenkeel_group_condition{job="evenkeel", condition="KafkaReadable"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} cannot be read from Kafka."
          runbook_url: docs/runbooks.md#evenkeelkafkaunreadable
      - alert: EvenkeelStalled
        expr: >-
          max by (namespace, name) (evenkeel_group_condition{job="evenkeel", condition="Stalled"}) == 1
          unless on (namespace, name) evenkeel_group_rollout_aborted{job="evenkeel"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} cannot reach what its spec asks for."
          runbook_url: docs/runbooks.md#evenkeelstalled
      - alert: EvenkeelRolloutAborted
        expr: max by (namespace, name, reason) (evenkeel_group_rollout_aborted{job="evenkeel"}) == 1
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: "The new revision of {{ $labels.namespace }}/{{ $labels.name }} has failed: {{ $labels.reason }}."
          runbook_url: docs/runbooks.md#evenkeelrolloutaborted
      - alert: EvenkeelPartitionsUnread
        expr: max by (namespace, name) (evenkeel_group_unread_partitions{job="evenkeel"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Records wait and are not being read on {{ $value }} of the partitions of {{ $labels.namespace }}/{{ $labels.name }}."
          runbook_url: docs/runbooks.md#evenkeelpartitionsunread
      - alert: EvenkeelBadRecord
        # The pod changes as the record is tried again, so the alert leaves it out of its labels, and does not start anew.
        expr: max by (namespace, name, topic, partition) (evenkeel_partition_bad_record_offset{job="evenkeel", suspects="1"}) + 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            A record in {{ $labels.topic }}/{{ $labels.partition }} stops {{ $labels.namespace }}/{{ $labels.name }}{{
            range printf "evenkeel_partition_bad_record_offset{namespace=%q,name=%q,topic=%q,partition=%q}" $labels.namespace $labels.name $labels.topic $labels.partition | query
            }} at offset {{ printf "%.0f" .Value }}{{ with .Labels.pod }}, in pod {{ . }}{{ end }}{{ end }}.
          description: >-
            To skip it: evenkeel offsets reset {{ $labels.name }} -n {{ $labels.namespace }}
            --topic {{ $labels.topic }}:{{ $labels.partition }} --to-offset {{ printf "%.0f" $value }} --execute
          runbook_url: docs/runbooks.md#evenkeelbadrecord
      - alert: EvenkeelBadRecordSuspected
        expr: count by (namespace, name) (evenkeel_partition_bad_record_offset{job="evenkeel", suspects!="1"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "A record may stop {{ $labels.namespace }}/{{ $labels.name }}, and {{ $value }} partitions are still suspect."
          runbook_url: docs/runbooks.md#evenkeelbadrecordsuspected
      - alert: EvenkeelLagOffTarget
        expr: max by (namespace, name) (evenkeel_group_condition{job="evenkeel", condition="LagOnTarget"}) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Records of {{ $labels.namespace }}/{{ $labels.name }} wait longer than its target."
          runbook_url: docs/runbooks.md#evenkeellagofftarget
      - alert: EvenkeelLagOld
        expr: >-
          max by (namespace, name) (evenkeel_group_lag_seconds{job="evenkeel"}) > 900
          unless on (namespace, name) evenkeel_group_condition{job="evenkeel", condition="LagOnTarget"}
          unless on (namespace, name) evenkeel_group_desired_replicas{job="evenkeel"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A record of {{ $labels.namespace }}/{{ $labels.name }} has waited for over 15 minutes."
          runbook_url: docs/runbooks.md#evenkeellagold
      - alert: EvenkeelPodOutsideGroup
        expr: max by (namespace, name) (evenkeel_group_condition{job="evenkeel", condition="PodsJoined"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A pod of {{ $labels.namespace }}/{{ $labels.name }} runs but is not in the group."
          runbook_url: docs/runbooks.md#evenkeelpodoutsidegroup
      - alert: EvenkeelRebalancingOften
        expr: sum by (namespace, name, cause) (increase(evenkeel_group_rebalance_causes_total{job="evenkeel", cause=~"DroppedOut|SessionTimeout|Unknown"}[30m])) > 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} keeps rebalancing, for the cause {{ $labels.cause }}."
          runbook_url: docs/runbooks.md#evenkeelrebalancingoften
      - alert: EvenkeelCommitsVanished
        expr: max by (namespace, name) (evenkeel_group_condition{job="evenkeel", condition="CommitsKept"}) == 0
        for: 0m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has lost commits, so it may skip or repeat records."
          runbook_url: docs/runbooks.md#evenkeelcommitsvanished
