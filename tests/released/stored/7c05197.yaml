claims:
  claims:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      annotations:
        pv.kubernetes.io/bind-completed: yes
        pv.kubernetes.io/bound-by-controller: yes
      creationTimestamp: 2027-01-02T07:31:17Z
      finalizers:
      - kubernetes.io/pvc-protection
      labels:
        kafka.evenkeel.dev/group: upgrade-claims-774c86
        kafka.evenkeel.dev/volume: '0'
      name: state-upgrade-claims-774c86-0
      namespace: upgrade-claims-774c86
      resourceVersion: '580'
      uid: d98ca076-4591-4cfb-8261-4fdde46aa441
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
      storageClassName: upgrade-claims-774c86
      volumeMode: Filesystem
      volumeName: upgrade-claims-774c86-1
    status:
      accessModes:
      - ReadWriteOnce
      capacity:
        storage: 1Gi
      phase: Bound
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      annotations:
        pv.kubernetes.io/bind-completed: yes
        pv.kubernetes.io/bound-by-controller: yes
      creationTimestamp: 2027-01-02T07:31:17Z
      finalizers:
      - kubernetes.io/pvc-protection
      labels:
        kafka.evenkeel.dev/group: upgrade-claims-774c86
        kafka.evenkeel.dev/volume: '1'
      name: state-upgrade-claims-774c86-1
      namespace: upgrade-claims-774c86
      resourceVersion: '570'
      uid: f8b29609-bbbc-4757-a929-f8bf75048304
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
      storageClassName: upgrade-claims-774c86
      volumeMode: Filesystem
      volumeName: upgrade-claims-774c86-0
    status:
      accessModes:
      - ReadWriteOnce
      capacity:
        storage: 1Gi
      phase: Bound
  pods:
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/handover: Cold
      creationTimestamp: 2027-01-02T07:31:17Z
      generation: 1
      labels:
        apps.kubernetes.io/pod-index: '0'
        kafka.evenkeel.dev/group: upgrade-claims-774c86
        kafka.evenkeel.dev/revision: 95ccf313e9
        kafka.evenkeel.dev/seat: '0'
        kafka.evenkeel.dev/volume: '0'
        pod-template-hash: 95ccf313e9
      name: upgrade-claims-774c86-e3344-0-p1
      namespace: upgrade-claims-774c86
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-claims-774c86
        uid: e3344301-af3b-43bb-83f8-7e0a2c30790a
      resourceVersion: '662'
      uid: e74873dd-57f6-411d-a061-bf5f2d759ed6
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-claims-774c86
                  kafka.evenkeel.dev/revision: 95ccf313e9
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-claims-774c86
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-claims-774c86-e3344-0-p1
        - name: EVENKEEL_INSTANCE_ID
          value: upgrade-claims-774c86-e3344-0
        - name: EVENKEEL_TOPICS
          value: upgrade-claims-774c86-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /state
          name: state
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-7cs28
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 600
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-claims-774c86
            kafka.evenkeel.dev/revision: 95ccf313e9
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-claims-774c86
          type: Directory
        name: journal
      - name: state
        persistentVolumeClaim:
          claimName: state-upgrade-claims-774c86-0
      - name: kube-api-access-7cs28
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:19Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:17Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:19Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:19Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:17Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://05ffb3efe6f1fb41e8960c9adf18864b79c6e8fd1a20db73fc269d85c18cd2b5
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:18Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /state
          name: state
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-7cs28
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.11
      podIPs:
      - ip: 10.88.0.11
      qosClass: BestEffort
      startTime: 2027-01-02T07:31:17Z
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/handover: Cold
      creationTimestamp: 2027-01-02T07:31:17Z
      generation: 1
      labels:
        apps.kubernetes.io/pod-index: '1'
        kafka.evenkeel.dev/group: upgrade-claims-774c86
        kafka.evenkeel.dev/revision: 95ccf313e9
        kafka.evenkeel.dev/seat: '1'
        kafka.evenkeel.dev/volume: '1'
        pod-template-hash: 95ccf313e9
      name: upgrade-claims-774c86-e3344-1-p1
      namespace: upgrade-claims-774c86
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-claims-774c86
        uid: e3344301-af3b-43bb-83f8-7e0a2c30790a
      resourceVersion: '627'
      uid: d2a67bd3-1618-42bd-91a5-52edae0a2f76
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-claims-774c86
                  kafka.evenkeel.dev/revision: 95ccf313e9
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-claims-774c86
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-claims-774c86-e3344-1-p1
        - name: EVENKEEL_INSTANCE_ID
          value: upgrade-claims-774c86-e3344-1
        - name: EVENKEEL_TOPICS
          value: upgrade-claims-774c86-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /state
          name: state
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-tz494
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 600
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-claims-774c86
            kafka.evenkeel.dev/revision: 95ccf313e9
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-claims-774c86
          type: Directory
        name: journal
      - name: state
        persistentVolumeClaim:
          claimName: state-upgrade-claims-774c86-1
      - name: kube-api-access-tz494
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:18Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:17Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:18Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:18Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:17Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://73e39abeddf7e55a56a54ad9f97defe2a0bc5890928434835a65e62d157481e6
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:18Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /state
          name: state
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-tz494
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.10
      podIPs:
      - ip: 10.88.0.10
      qosClass: BestEffort
      startTime: 2027-01-02T07:31:17Z
  resource:
    apiVersion: kafka.evenkeel.dev/v1alpha1
    kind: ConsumerGroup
    metadata:
      annotations:
        kubectl.kubernetes.io/last-applied-configuration: |
          {"apiVersion":"kafka.evenkeel.dev/v1alpha1","kind":"ConsumerGroup","metadata":{"annotations":{},"name":"upgrade-claims-774c86","namespace":"upgrade-claims-774c86"},"spec":{"consumer":{"assignor":"CooperativeSticky"},"kafka":{"bootstrapServers":"10.88.0.1:9092"},"rollout":{"batchSize":1,"handover":"Cold"},"scaling":{"maxReplicas":2},"template":{"spec":{"containers":[{"env":[{"name":"LAB_JOURNAL","value":"/journal"}],"image":"localhost/lab-librdkafka:dev","imagePullPolicy":"Never","name":"app","volumeMounts":[{"mountPath":"/journal","name":"journal"},{"mountPath":"/state","name":"state"}]}],"terminationGracePeriodSeconds":600,"volumes":[{"hostPath":{"path":"/var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-claims-774c86","type":"Directory"},"name":"journal"}]}},"topics":["upgrade-claims-774c86-orders"],"volumeClaimTemplates":[{"metadata":{"name":"state"},"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}},"storageClassName":"upgrade-claims-774c86"}}]}}
      creationTimestamp: 2027-01-02T07:31:17Z
      generation: 2
      name: upgrade-claims-774c86
      namespace: upgrade-claims-774c86
      resourceVersion: '899'
      uid: e3344301-af3b-43bb-83f8-7e0a2c30790a
    spec:
      consumer:
        assignor: CooperativeSticky
      kafka:
        bootstrapServers: 10.88.0.1:9092
      replicas: 2
      rollout:
        batchSize: 1
        handover: Cold
        minReadySeconds: 0
        onFailure: Rollback
        paused: false
        progressDeadlineSeconds: 600
        restartOnConfigChange: false
        revisionHistoryLimit: 10
        strategy: Rolling
      scaling:
        maxReplicas: 2
        minReplicas: 1
        mode: Auto
      template:
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            volumeMounts:
            - mountPath: /journal
              name: journal
            - mountPath: /state
              name: state
          terminationGracePeriodSeconds: 600
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-claims-774c86
              type: Directory
            name: journal
      topics:
      - upgrade-claims-774c86-orders
      volumeClaimTemplates:
      - metadata:
          name: state
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Gi
          storageClassName: upgrade-claims-774c86
    status:
      assignor: cooperative-sticky
      conditions:
      - lastTransitionTime: 2027-01-02T07:31:19Z
        message: ''
        observedGeneration: 2
        reason: Running
        status: 'True'
        type: Ready
      - lastTransitionTime: 2027-01-02T07:31:19Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'False'
        type: Reconciling
      - lastTransitionTime: 2027-01-02T07:31:17Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'False'
        type: Stalled
      - lastTransitionTime: 2027-01-02T07:31:17Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: KafkaReadable
      - lastTransitionTime: 2027-01-02T07:31:17Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: CommitsKept
      - lastTransitionTime: 2027-01-02T07:31:27Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: MembersBusy
      - lastTransitionTime: 2027-01-02T07:31:27Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: SettingsMatch
      - lastTransitionTime: 2027-01-02T07:31:17Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: PodsJoined
      - lastTransitionTime: 2027-01-02T07:31:17Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: ReplicasOwned
      - lastTransitionTime: 2027-01-02T07:31:17Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: AbleToScale
      desiredReplicas: 2
      goodRevision: 95ccf313e9
      idleMembers: 0
      lag: 6
      lagSeconds: 0
      members: 2
      membersPerPod: 1
      nextSeat: 2
      observedGeneration: 2
      operator: evenkeel/evenkeel
      otherMembers: 0
      partitions: 6
      readyReplicas: 2
      rebalances:
      - at: 2027-01-02T07:31:27.618252093Z
        cause: Resize
        message: Evenkeel resized the group from 0 to 2 pods
      replicas: 2
      revision: 95ccf313e9
      rollout:
        revision: 95ccf313e9
        state: Stable
        unassignedTopics: []
      seats:
      - number: 0
        phase: Held
        pod: upgrade-claims-774c86-e3344-0-p1
        revision: 95ccf313e9
        since: 2027-01-02T07:31:32.639661601Z
        volume: 0
      - number: 1
        phase: Held
        pod: upgrade-claims-774c86-e3344-1-p1
        revision: 95ccf313e9
        since: 2027-01-02T07:31:32.639661601Z
        volume: 1
      selector: kafka.evenkeel.dev/group=upgrade-claims-774c86
      sizeReason: 6 partitions can keep 6 members busy under cooperative-sticky; maxReplicas is 2
      state: Stable
      targetReplicas: 2
      updatedReplicas: 2
  revisions:
  - apiVersion: apps/v1
    data:
      bootstrapServers: 10.88.0.1:9092
      consumer:
        assignor: CooperativeSticky
      handover: Cold
      template:
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            volumeMounts:
            - mountPath: /journal
              name: journal
            - mountPath: /state
              name: state
          terminationGracePeriodSeconds: 600
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-claims-774c86
              type: Directory
            name: journal
      topicPattern: null
      topics:
      - upgrade-claims-774c86-orders
      volumeClaimTemplates:
      - metadata:
          name: state
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Gi
          storageClassName: upgrade-claims-774c86
    kind: ControllerRevision
    metadata:
      annotations:
        kafka.evenkeel.dev/seats-below: '1000'
      creationTimestamp: 2027-01-02T07:31:17Z
      labels:
        kafka.evenkeel.dev/group: upgrade-claims-774c86
        kafka.evenkeel.dev/revision: 95ccf313e9
      name: upgrade-claims-774c86-e3344-95ccf313e9
      namespace: upgrade-claims-774c86
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-claims-774c86
        uid: e3344301-af3b-43bb-83f8-7e0a2c30790a
      resourceVersion: '558'
      uid: 28bf8df6-7cb8-4976-ad95-81e2ac03c2d5
    revision: 1
large:
  resource:
    apiVersion: kafka.evenkeel.dev/v1alpha1
    kind: ConsumerGroup
    metadata:
      annotations:
        kubectl.kubernetes.io/last-applied-configuration: |
          {"apiVersion":"kafka.evenkeel.dev/v1alpha1","kind":"ConsumerGroup","metadata":{"annotations":{},"name":"large-5aa1c7","namespace":"large-5aa1c7"},"spec":{"consumer":{"assignor":"CooperativeSticky"},"kafka":{"bootstrapServers":"10.88.0.1:9092"},"scaling":{"maxReplicas":101},"template":{"spec":{"containers":[{"env":[{"name":"LAB_JOURNAL","value":"/journal"}],"image":"localhost/lab-librdkafka:dev","imagePullPolicy":"Never","name":"app","volumeMounts":[{"mountPath":"/journal","name":"journal"}]}],"nodeSelector":{"no":"such"},"volumes":[{"hostPath":{"path":"/var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/large-5aa1c7","type":"Directory"},"name":"journal"}]}},"topics":["large-5aa1c7-orders"]}}
      creationTimestamp: 2027-01-02T07:31:55Z
      generation: 2
      name: large-5aa1c7
      namespace: large-5aa1c7
      resourceVersion: '1187'
      uid: 0b89e59f-0499-4e7e-9c9a-f40151fd2109
    spec:
      consumer:
        assignor: CooperativeSticky
      kafka:
        bootstrapServers: 10.88.0.1:9092
      replicas: 101
      rollout:
        batchSize: 25%
        minReadySeconds: 0
        onFailure: Rollback
        paused: false
        progressDeadlineSeconds: 600
        restartOnConfigChange: false
        revisionHistoryLimit: 10
        strategy: Rolling
      scaling:
        maxReplicas: 101
        minReplicas: 1
        mode: Auto
      template:
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            volumeMounts:
            - mountPath: /journal
              name: journal
          nodeSelector:
            no: such
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/large-5aa1c7
              type: Directory
            name: journal
      topics:
      - large-5aa1c7-orders
    status:
      conditions:
      - lastTransitionTime: 2027-01-02T07:31:55Z
        message: 'Going to 101 pods: pod large-5aa1c7-0b89e-0-p1 cannot start (Unschedulable: 0/1 nodes are available: 1 node(s) didn''t match Pod''s node affinity/selector. no new claims to deallocate, preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.)'
        observedGeneration: 2
        reason: WaitingForPods
        status: 'False'
        type: Ready
      - lastTransitionTime: 2027-01-02T07:31:55Z
        message: 'Going to 101 pods: pod large-5aa1c7-0b89e-0-p1 cannot start (Unschedulable: 0/1 nodes are available: 1 node(s) didn''t match Pod''s node affinity/selector. no new claims to deallocate, preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.)'
        observedGeneration: 2
        reason: WaitingForPods
        status: 'True'
        type: Reconciling
      - lastTransitionTime: 2027-01-02T07:31:55Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'False'
        type: Stalled
      - lastTransitionTime: 2027-01-02T07:31:55Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: KafkaReadable
      - lastTransitionTime: 2027-01-02T07:31:55Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: CommitsKept
      - lastTransitionTime: 2027-01-02T07:31:55Z
        message: ''
        observedGeneration: 2
        reason: NotKnownYet
        status: Unknown
        type: MembersBusy
      - lastTransitionTime: 2027-01-02T07:31:55Z
        message: ''
        observedGeneration: 2
        reason: NotKnownYet
        status: Unknown
        type: SettingsMatch
      - lastTransitionTime: 2027-01-02T07:31:55Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: PodsJoined
      - lastTransitionTime: 2027-01-02T07:31:55Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: ReplicasOwned
      - lastTransitionTime: 2027-01-02T07:31:55Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: AbleToScale
      desiredReplicas: 101
      idleMembers: 0
      lag: 0
      lagSeconds: 0
      members: 0
      observedGeneration: 2
      operator: evenkeel/evenkeel
      otherMembers: 0
      packedSeats: eJzF271u1EAUQOF3cZ1FvvM/+wC8AFREKTbBhJVgE20CDeLdcSq6U56045F8qk/W+M5trHFz+2e5/Pp5v12X43qzPD99XY7Lj9P1cTvU0yke+mG9H3M7rIfnWPbn308v277j0+vp+nq+PO5LL+fLw9tSWtO+OQ5r+rz2Y45jrR/m7GMtY8aXfeN1+31+OT9d9r2n+Dbu1217mPv6+e2VH6/btvy9+R8TEBN2TIKYZMdkiMl2TIGYYsdUiKl2TIOYZsd0iOl2zICYYcdMiJk6ekRw+AYjwrrCQQyH7nAQxKFLHERx6BYHYRy6xkEch+5xEMihixxEcugmB6EcusqJVE66yolUTv63MX4c6yonUjnpKidSOekqJ1I56SonUjnpKidSOekqJ1I56SonUjnpKmdSOesqZ1I56ypnUjn7ZxZ4aKGrnEnlrKucSeWsq5xJ5ayrnEnlrKucSeWsq5xJ5ayrXEjloqtcSOWiq1xI5aKrXEjl4p8l42GyrnIhlYuuciGVi65yIZWLrnIhlYuuciGVi65yJZWrrnIllauuciWVq65yJZWrrnIllav/jw9/8ukqV1K56ipXUrnqKldSueoqV1K56io3UrnpKjdSuekqN1K56So3UrnpKjdSuekqN1K5+bMXOHyhq9xI5aar3EjlpqvcSOWmq9xJ5a6r3EnlrqvcSeWuq9xJ5a6r3EnlrqvcSeWuq9xJ5e7PxOFQnK5yJ5W7rnInlbuu8iCVh67yIJWHrvIglYeu8iCVh67yIJWHrvIglYeu8iCVh67yIJWHP6uMw8q6yoNUHrrKk1SeusqTVJ66ypNUnrrKk1SeusqTVJ66ypNUnrrKk1SeusqTVJ66ypNUnv4dErxE8g63SPgaiePy3d0/a2vRUQ==
      partitions: 101
      progressedAt: 2027-01-02T07:31:55.997804891Z
      readyReplicas: 0
      replicas: 101
      revision: a1f8b0eec9
      rollout:
        revision: a1f8b0eec9
        state: Stable
      selector: kafka.evenkeel.dev/group=large-5aa1c7
      sizeReason: 101 partitions can keep 101 members busy under cooperative-sticky
      state: Dead
      targetReplicas: 101
      updatedReplicas: 101
relay:
  claims: []
  pods:
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        config.linkerd.io/skip-inbound-ports: '19742'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: 971f4618-11fe-4781-a9e3-17a79af15b1f
        kafka.evenkeel.dev/handover: Warm
        kafka.evenkeel.dev/prompt-grace-seconds: '602'
      creationTimestamp: 2027-01-02T07:31:16Z
      generation: 1
      labels:
        kafka.evenkeel.dev/group: upgrade-relay-d37814
        kafka.evenkeel.dev/revision: e9efd3b551
        kafka.evenkeel.dev/seat: '0'
        pod-template-hash: e9efd3b551
      name: upgrade-relay-d37814-12994-0-p1
      namespace: upgrade-relay-d37814
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-relay-d37814
        uid: 12994e23-c8ec-4d61-85a5-88a37401376c
      resourceVersion: '752'
      uid: 971f4618-11fe-4781-a9e3-17a79af15b1f
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-relay-d37814
                  kafka.evenkeel.dev/revision: e9efd3b551
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 127.0.0.1:19092
        - name: EVENKEEL_SECURITY_PROTOCOL
          value: PLAINTEXT
        - name: EVENKEEL_GROUP_ID
          value: upgrade-relay-d37814
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-relay-d37814-12994-0-p1
        - name: EVENKEEL_TOPICS
          value: upgrade-relay-d37814-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        lifecycle:
          preStop:
            httpGet:
              path: /hook/0/d9076e75f8382c234ce4dda37f7238752222fbefac6f9aaca7ba3d433a2decf0
              port: 19742
              scheme: HTTP
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-slnpm
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - command:
        - /evenkeel
        - relay
        env:
        - name: RELAY_POD_UID
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.uid
        - name: RELAY_GROUP_ID
          value: upgrade-relay-d37814
        - name: RELAY_ADDITIONAL_GROUPS
          value: '[]'
        - name: RELAY_INSTANCE_ID
          value: upgrade-relay-d37814-12994-0
        - name: RELAY_TICKET_HASH
          value: d9076e75f8382c234ce4dda37f7238752222fbefac6f9aaca7ba3d433a2decf0
        - name: RELAY_CONTROL_PORT
          value: '19742'
        - name: RELAY_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: RELAY_PORT
          value: '19092'
        - name: RELAY_GO_FILE
          value: /var/run/evenkeel-go/go
        image: localhost/evenkeel:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          postStart:
            exec:
              command:
              - /evenkeel
              - relay
              - await-ports
          preStop:
            httpGet:
              path: /stop/d9076e75f8382c234ce4dda37f7238752222fbefac6f9aaca7ba3d433a2decf0
              port: 19742
              scheme: HTTP
        name: evenkeel-relay
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /
            port: 19742
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            memory: 96Mi
          requests:
            cpu: 10m
            memory: 16Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-slnpm
          readOnly: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      readinessGates:
      - conditionType: kafka.evenkeel.dev/seated
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 662
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-relay-d37814
            kafka.evenkeel.dev/revision: e9efd3b551
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-relay-d37814
          type: Directory
        name: journal
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['kafka.evenkeel.dev/go']
            path: go
        name: evenkeel-go
      - name: kube-api-access-slnpm
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:22Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:18Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:18Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:22Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:19Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:16Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://f8c403ec0260dc541f3da061772cf6ff3a14693487894403c8e42a444d013b88
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:18Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-slnpm
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 10m
          memory: 16Mi
        containerID: containerd://ae7e95e669ac7f6c2d2b3689c1d8e239bc080fc4345f280c2c7349baea96d8af
        image: localhost/evenkeel:dev
        imageID: sha256:862551e22e30e3f762a9a87819aee38ff4f1d33c65b2ca4524e3ffa753b6689a
        lastState: {}
        name: evenkeel-relay
        ready: true
        resources:
          limits:
            memory: 96Mi
          requests:
            cpu: 10m
            memory: 16Mi
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:17Z
        volumeMounts:
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-slnpm
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.8
      podIPs:
      - ip: 10.88.0.8
      qosClass: Burstable
      startTime: 2027-01-02T07:31:16Z
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        config.linkerd.io/skip-inbound-ports: '19742'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: 20a85c7d-0c15-420b-b476-425ce47b89ac
        kafka.evenkeel.dev/handover: Warm
        kafka.evenkeel.dev/prompt-grace-seconds: '602'
      creationTimestamp: 2027-01-02T07:31:16Z
      generation: 1
      labels:
        kafka.evenkeel.dev/group: upgrade-relay-d37814
        kafka.evenkeel.dev/revision: e9efd3b551
        kafka.evenkeel.dev/seat: '1'
        pod-template-hash: e9efd3b551
      name: upgrade-relay-d37814-12994-1-p1
      namespace: upgrade-relay-d37814
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-relay-d37814
        uid: 12994e23-c8ec-4d61-85a5-88a37401376c
      resourceVersion: '753'
      uid: 20a85c7d-0c15-420b-b476-425ce47b89ac
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-relay-d37814
                  kafka.evenkeel.dev/revision: e9efd3b551
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 127.0.0.1:19092
        - name: EVENKEEL_SECURITY_PROTOCOL
          value: PLAINTEXT
        - name: EVENKEEL_GROUP_ID
          value: upgrade-relay-d37814
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-relay-d37814-12994-1-p1
        - name: EVENKEEL_TOPICS
          value: upgrade-relay-d37814-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        lifecycle:
          preStop:
            httpGet:
              path: /hook/0/38e873fb700527245c19d3b9a4b4ae8d45ff52d58977f52048fa80b8e2a39e4b
              port: 19742
              scheme: HTTP
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-cx6kt
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - command:
        - /evenkeel
        - relay
        env:
        - name: RELAY_POD_UID
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.uid
        - name: RELAY_GROUP_ID
          value: upgrade-relay-d37814
        - name: RELAY_ADDITIONAL_GROUPS
          value: '[]'
        - name: RELAY_INSTANCE_ID
          value: upgrade-relay-d37814-12994-1
        - name: RELAY_TICKET_HASH
          value: 38e873fb700527245c19d3b9a4b4ae8d45ff52d58977f52048fa80b8e2a39e4b
        - name: RELAY_CONTROL_PORT
          value: '19742'
        - name: RELAY_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: RELAY_PORT
          value: '19092'
        - name: RELAY_GO_FILE
          value: /var/run/evenkeel-go/go
        image: localhost/evenkeel:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          postStart:
            exec:
              command:
              - /evenkeel
              - relay
              - await-ports
          preStop:
            httpGet:
              path: /stop/38e873fb700527245c19d3b9a4b4ae8d45ff52d58977f52048fa80b8e2a39e4b
              port: 19742
              scheme: HTTP
        name: evenkeel-relay
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /
            port: 19742
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            memory: 96Mi
          requests:
            cpu: 10m
            memory: 16Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-cx6kt
          readOnly: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      readinessGates:
      - conditionType: kafka.evenkeel.dev/seated
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 662
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-relay-d37814
            kafka.evenkeel.dev/revision: e9efd3b551
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-relay-d37814
          type: Directory
        name: journal
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['kafka.evenkeel.dev/go']
            path: go
        name: evenkeel-go
      - name: kube-api-access-cx6kt
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:22Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:18Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:18Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:22Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:19Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:16Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://0ad571805ca8bea1129b4b823c9fa89938d0913d626b18cf1da1df4a2c51c560
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:18Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-cx6kt
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 10m
          memory: 16Mi
        containerID: containerd://6340f966fac4ed917f353a958ebc790ccf4472049479892927d1d272d228b999
        image: localhost/evenkeel:dev
        imageID: sha256:862551e22e30e3f762a9a87819aee38ff4f1d33c65b2ca4524e3ffa753b6689a
        lastState: {}
        name: evenkeel-relay
        ready: true
        resources:
          limits:
            memory: 96Mi
          requests:
            cpu: 10m
            memory: 16Mi
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:17Z
        volumeMounts:
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-cx6kt
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.9
      podIPs:
      - ip: 10.88.0.9
      qosClass: Burstable
      startTime: 2027-01-02T07:31:16Z
  resource:
    apiVersion: kafka.evenkeel.dev/v1alpha1
    kind: ConsumerGroup
    metadata:
      annotations:
        kubectl.kubernetes.io/last-applied-configuration: |
          {"apiVersion":"kafka.evenkeel.dev/v1alpha1","kind":"ConsumerGroup","metadata":{"annotations":{},"name":"upgrade-relay-d37814","namespace":"upgrade-relay-d37814"},"spec":{"consumer":{"assignor":"CooperativeSticky","relay":{}},"kafka":{"bootstrapServers":"10.88.0.1:9092"},"rollout":{"batchSize":1,"handover":"Warm"},"scaling":{"maxReplicas":2},"template":{"spec":{"containers":[{"env":[{"name":"LAB_JOURNAL","value":"/journal"}],"image":"localhost/lab-librdkafka:dev","imagePullPolicy":"Never","name":"app","volumeMounts":[{"mountPath":"/journal","name":"journal"}]}],"terminationGracePeriodSeconds":600,"volumes":[{"hostPath":{"path":"/var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-relay-d37814","type":"Directory"},"name":"journal"}]}},"topics":["upgrade-relay-d37814-orders"]}}
      creationTimestamp: 2027-01-02T07:31:16Z
      generation: 2
      name: upgrade-relay-d37814
      namespace: upgrade-relay-d37814
      resourceVersion: '901'
      uid: 12994e23-c8ec-4d61-85a5-88a37401376c
    spec:
      consumer:
        assignor: CooperativeSticky
        relay: {}
      kafka:
        bootstrapServers: 10.88.0.1:9092
      replicas: 2
      rollout:
        batchSize: 1
        handover: Warm
        minReadySeconds: 0
        onFailure: Rollback
        paused: false
        progressDeadlineSeconds: 600
        restartOnConfigChange: false
        revisionHistoryLimit: 10
        strategy: Rolling
      scaling:
        maxReplicas: 2
        minReplicas: 1
        mode: Auto
      template:
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            volumeMounts:
            - mountPath: /journal
              name: journal
          terminationGracePeriodSeconds: 600
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-relay-d37814
              type: Directory
            name: journal
      topics:
      - upgrade-relay-d37814-orders
    status:
      assignor: cooperative-sticky
      conditions:
      - lastTransitionTime: 2027-01-02T07:31:22Z
        message: ''
        observedGeneration: 2
        reason: Running
        status: 'True'
        type: Ready
      - lastTransitionTime: 2027-01-02T07:31:22Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'False'
        type: Reconciling
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'False'
        type: Stalled
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: KafkaReadable
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: CommitsKept
      - lastTransitionTime: 2027-01-02T07:31:32Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: MembersBusy
      - lastTransitionTime: 2027-01-02T07:31:32Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: SettingsMatch
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: PodsJoined
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: ReplicasOwned
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: AbleToScale
      desiredReplicas: 2
      goodRevision: e9efd3b551
      idleMembers: 0
      lag: 6
      lagSeconds: 0
      members: 2
      membersPerPod: 1
      nextSeat: 2
      observedGeneration: 2
      operator: evenkeel/evenkeel
      otherMembers: 0
      partitions: 6
      readyReplicas: 2
      rebalances:
      - at: 2027-01-02T07:31:32.617923776Z
        cause: Resize
        message: Evenkeel resized the group from 0 to 2 pods
      replicas: 2
      revision: e9efd3b551
      rollout:
        revision: e9efd3b551
        state: Stable
        unassignedTopics: []
      seats:
      - number: 0
        phase: Held
        pod: upgrade-relay-d37814-12994-0-p1
        revision: e9efd3b551
        since: 2027-01-02T07:31:32.637408483Z
      - number: 1
        phase: Held
        pod: upgrade-relay-d37814-12994-1-p1
        revision: e9efd3b551
        since: 2027-01-02T07:31:32.637408483Z
      selector: kafka.evenkeel.dev/group=upgrade-relay-d37814
      sizeReason: 6 partitions can keep 6 members busy under cooperative-sticky; maxReplicas is 2
      state: Stable
      targetReplicas: 2
      updatedReplicas: 2
  revisions:
  - apiVersion: apps/v1
    data:
      bootstrapServers: 10.88.0.1:9092
      consumer:
        assignor: CooperativeSticky
        relay: {}
      handover: Warm
      relayed:
        additionalGroups: null
        relay:
          bootstrapServers: 10.88.0.1:9092
      template:
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            volumeMounts:
            - mountPath: /journal
              name: journal
          terminationGracePeriodSeconds: 600
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-relay-d37814
              type: Directory
            name: journal
      topicPattern: null
      topics:
      - upgrade-relay-d37814-orders
    kind: ControllerRevision
    metadata:
      annotations:
        kafka.evenkeel.dev/seats-below: '1000'
      creationTimestamp: 2027-01-02T07:31:16Z
      labels:
        kafka.evenkeel.dev/group: upgrade-relay-d37814
        kafka.evenkeel.dev/revision: e9efd3b551
      name: upgrade-relay-d37814-12994-e9efd3b551
      namespace: upgrade-relay-d37814
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-relay-d37814
        uid: 12994e23-c8ec-4d61-85a5-88a37401376c
      resourceVersion: '503'
      uid: 0cbdd2c0-efdb-43af-832b-9bec2e013cc2
    revision: 1
rolledBack:
  claims: []
  pods:
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        config.linkerd.io/skip-inbound-ports: '19742'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: b2e2454b-927c-41f6-b523-4647db7cb3d1
        kafka.evenkeel.dev/handover: Warm
        kafka.evenkeel.dev/prompt-grace-seconds: '602'
      creationTimestamp: 2027-01-02T07:31:39Z
      generation: 1
      labels:
        kafka.evenkeel.dev/group: upgrade-gate-f35645
        kafka.evenkeel.dev/revision: e2d3015e49
        kafka.evenkeel.dev/seat: '0'
        pod-template-hash: e2d3015e49
      name: upgrade-gate-f35645-cfef9-0-p3
      namespace: upgrade-gate-f35645
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-gate-f35645
        uid: cfef95fd-38ba-4d0b-abac-551652c7f5da
      resourceVersion: '906'
      uid: b2e2454b-927c-41f6-b523-4647db7cb3d1
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-gate-f35645
                  kafka.evenkeel.dev/revision: e2d3015e49
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-gate-f35645
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-gate-f35645-cfef9-0-p3
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-gate-f35645-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        lifecycle:
          preStop:
            httpGet:
              path: /hook/0/c3a3c96bf0392d3e05688ba1a4d0666c7a13e67780b34f066fb983ff3c4b2869
              port: 19742
              scheme: HTTP
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-blx7f
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - command:
        - /evenkeel-gate
        env:
        - name: GATE_FOLDER
          value: /var/run/evenkeel
        - name: GATE_GO_FILE
          value: /var/run/evenkeel-go/go
        - name: GATE_POD_UID
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.uid
        - name: GATE_INSTANCE_ID
          value: upgrade-gate-f35645-cfef9-0
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: c3a3c96bf0392d3e05688ba1a4d0666c7a13e67780b34f066fb983ff3c4b2869
        image: localhost/evenkeel:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          postStart:
            exec:
              command:
              - /evenkeel-gate
              - await-pipes
          preStop:
            httpGet:
              path: /stop/c3a3c96bf0392d3e05688ba1a4d0666c7a13e67780b34f066fb983ff3c4b2869
              port: 19742
              scheme: HTTP
        name: evenkeel-gate
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /
            port: 19742
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-blx7f
          readOnly: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      readinessGates:
      - conditionType: kafka.evenkeel.dev/seated
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 662
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-gate-f35645
            kafka.evenkeel.dev/revision: e2d3015e49
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-f35645
          type: Directory
        name: journal
      - emptyDir:
          medium: Memory
          sizeLimit: 1Mi
        name: evenkeel-id
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['kafka.evenkeel.dev/go']
            path: go
        name: evenkeel-go
      - name: kube-api-access-blx7f
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:41Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:40Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:40Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:43Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:41Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:39Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://139b39da1ebfbf683fa2cc1f07dd0afce84d09d57012061d51dcd88753a9e8c3
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:40Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-blx7f
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://aa5b9eb2404a6b0f31b941fe9ed9cae1ed1cc8348e2c01029c2b0178fcbc4e55
        image: localhost/evenkeel:dev
        imageID: sha256:862551e22e30e3f762a9a87819aee38ff4f1d33c65b2ca4524e3ffa753b6689a
        lastState: {}
        name: evenkeel-gate
        ready: true
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:40Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-blx7f
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.17
      podIPs:
      - ip: 10.88.0.17
      qosClass: Burstable
      startTime: 2027-01-02T07:31:39Z
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        config.linkerd.io/skip-inbound-ports: '19742'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: f03133dc-ad09-4275-92df-2fb7399340fa
        kafka.evenkeel.dev/handover: Warm
        kafka.evenkeel.dev/prompt-grace-seconds: '602'
      creationTimestamp: 2027-01-02T07:31:19Z
      generation: 1
      labels:
        kafka.evenkeel.dev/group: upgrade-gate-f35645
        kafka.evenkeel.dev/revision: e2d3015e49
        kafka.evenkeel.dev/seat: '1'
        pod-template-hash: e2d3015e49
      name: upgrade-gate-f35645-cfef9-1-p1
      namespace: upgrade-gate-f35645
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-gate-f35645
        uid: cfef95fd-38ba-4d0b-abac-551652c7f5da
      resourceVersion: '769'
      uid: f03133dc-ad09-4275-92df-2fb7399340fa
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-gate-f35645
                  kafka.evenkeel.dev/revision: e2d3015e49
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-gate-f35645
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-gate-f35645-cfef9-1-p1
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-gate-f35645-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        lifecycle:
          preStop:
            httpGet:
              path: /hook/0/897a3fa94f4a54a3cb262b6c97bcc002f37388d87ed0ea44134c563bdeb103bc
              port: 19742
              scheme: HTTP
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-s8g2q
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - command:
        - /evenkeel-gate
        env:
        - name: GATE_FOLDER
          value: /var/run/evenkeel
        - name: GATE_GO_FILE
          value: /var/run/evenkeel-go/go
        - name: GATE_POD_UID
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.uid
        - name: GATE_INSTANCE_ID
          value: upgrade-gate-f35645-cfef9-1
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: 897a3fa94f4a54a3cb262b6c97bcc002f37388d87ed0ea44134c563bdeb103bc
        image: localhost/evenkeel:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          postStart:
            exec:
              command:
              - /evenkeel-gate
              - await-pipes
          preStop:
            httpGet:
              path: /stop/897a3fa94f4a54a3cb262b6c97bcc002f37388d87ed0ea44134c563bdeb103bc
              port: 19742
              scheme: HTTP
        name: evenkeel-gate
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /
            port: 19742
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-s8g2q
          readOnly: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      readinessGates:
      - conditionType: kafka.evenkeel.dev/seated
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 662
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-gate-f35645
            kafka.evenkeel.dev/revision: e2d3015e49
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-f35645
          type: Directory
        name: journal
      - emptyDir:
          medium: Memory
          sizeLimit: 1Mi
        name: evenkeel-id
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['kafka.evenkeel.dev/go']
            path: go
        name: evenkeel-go
      - name: kube-api-access-s8g2q
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:24Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:20Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:20Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:24Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:21Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:19Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://2a9e14d036ff820b6ae7f1f9823f9b3cd5452d68edf67669d7bf99d04eaa911d
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:20Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-s8g2q
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://ba92b33089e43d9941a978cfd05fe59f9c279364caa5478ed4fee2946f6c6f81
        image: localhost/evenkeel:dev
        imageID: sha256:862551e22e30e3f762a9a87819aee38ff4f1d33c65b2ca4524e3ffa753b6689a
        lastState: {}
        name: evenkeel-gate
        ready: true
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:20Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-s8g2q
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.14
      podIPs:
      - ip: 10.88.0.14
      qosClass: Burstable
      startTime: 2027-01-02T07:31:19Z
  resource:
    apiVersion: kafka.evenkeel.dev/v1alpha1
    kind: ConsumerGroup
    metadata:
      annotations:
        kubectl.kubernetes.io/last-applied-configuration: |
          {"apiVersion":"kafka.evenkeel.dev/v1alpha1","kind":"ConsumerGroup","metadata":{"annotations":{},"name":"upgrade-gate-f35645","namespace":"upgrade-gate-f35645"},"spec":{"consumer":{"assignor":"CooperativeSticky"},"kafka":{"bootstrapServers":"10.88.0.1:9092"},"rollout":{"batchSize":1,"handover":"Warm"},"scaling":{"maxReplicas":2},"template":{"spec":{"containers":[{"env":[{"name":"LAB_JOURNAL","value":"/journal"}],"image":"localhost/lab-librdkafka:dev","imagePullPolicy":"Never","name":"app","volumeMounts":[{"mountPath":"/journal","name":"journal"}]}],"terminationGracePeriodSeconds":600,"volumes":[{"hostPath":{"path":"/var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-f35645","type":"Directory"},"name":"journal"}]}},"topics":["upgrade-gate-f35645-orders"]}}
      creationTimestamp: 2027-01-02T07:31:19Z
      generation: 3
      name: upgrade-gate-f35645
      namespace: upgrade-gate-f35645
      resourceVersion: '965'
      uid: cfef95fd-38ba-4d0b-abac-551652c7f5da
    spec:
      consumer:
        assignor: CooperativeSticky
      kafka:
        bootstrapServers: 10.88.0.1:9092
      replicas: 2
      rollout:
        batchSize: 1
        handover: Warm
        minReadySeconds: 0
        onFailure: Rollback
        paused: false
        progressDeadlineSeconds: 600
        restartOnConfigChange: false
        revisionHistoryLimit: 10
        strategy: Rolling
      scaling:
        maxReplicas: 2
        minReplicas: 1
        mode: Auto
      template:
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            - name: LAB_CRASH_ON_RECORD
              value: '1'
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            volumeMounts:
            - mountPath: /journal
              name: journal
          terminationGracePeriodSeconds: 600
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-f35645
              type: Directory
            name: journal
      topics:
      - upgrade-gate-f35645-orders
    status:
      assignor: cooperative-sticky
      conditions:
      - lastTransitionTime: 2027-01-02T07:31:33Z
        message: 'Revision 36cec927e5 has failed (Crashing): pod upgrade-gate-f35645-cfef9-0-p2 has crashed 2 times, last with code 1. Revision e2d3015e49 is back. Mend it, or run: evenkeel rollout retry'
        observedGeneration: 3
        reason: RolloutAborted
        status: 'False'
        type: Ready
      - lastTransitionTime: 2027-01-02T07:31:39Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'False'
        type: Reconciling
      - lastTransitionTime: 2027-01-02T07:31:39Z
        message: 'Revision 36cec927e5 has failed (Crashing): pod upgrade-gate-f35645-cfef9-0-p2 has crashed 2 times, last with code 1. Revision e2d3015e49 is back. Mend it, or run: evenkeel rollout retry'
        observedGeneration: 3
        reason: RolloutAborted
        status: 'True'
        type: Stalled
      - lastTransitionTime: 2027-01-02T07:31:19Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: KafkaReadable
      - lastTransitionTime: 2027-01-02T07:31:19Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: CommitsKept
      - lastTransitionTime: 2027-01-02T07:31:32Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: MembersBusy
      - lastTransitionTime: 2027-01-02T07:31:32Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: SettingsMatch
      - lastTransitionTime: 2027-01-02T07:31:19Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: PodsJoined
      - lastTransitionTime: 2027-01-02T07:31:19Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: ReplicasOwned
      - lastTransitionTime: 2027-01-02T07:31:19Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: AbleToScale
      desiredReplicas: 2
      goodRevision: e2d3015e49
      idleMembers: 0
      lag: 3
      lagSeconds: 0
      members: 2
      membersPerPod: 1
      nextSeat: 2
      observedGeneration: 3
      operator: evenkeel/evenkeel
      otherMembers: 0
      partitions: 6
      readyReplicas: 2
      rebalances:
      - at: 2027-01-02T07:31:32.617923776Z
        cause: Resize
        message: Evenkeel resized the group from 0 to 2 pods
      replicas: 2
      restartSeconds: 0
      revision: 36cec927e5
      rollout:
        abort:
          at: 2027-01-02T07:31:39.798295782Z
          message: pod upgrade-gate-f35645-cfef9-0-p2 has crashed 2 times, last with code 1
          reason: Crashing
          revision: 36cec927e5
          seats:
          - 0
        revision: e2d3015e49
        state: Aborted
        unassignedTopics: []
      seats:
      - number: 0
        phase: Held
        pod: upgrade-gate-f35645-cfef9-0-p3
        revision: e2d3015e49
        since: 2027-01-02T07:31:43.815508785Z
      - number: 1
        phase: Held
        pod: upgrade-gate-f35645-cfef9-1-p1
        revision: e2d3015e49
        since: 2027-01-02T07:31:34.634609375Z
      selector: kafka.evenkeel.dev/group=upgrade-gate-f35645
      sizeReason: 6 partitions can keep 6 members busy under cooperative-sticky; maxReplicas is 2
      state: Stable
      targetReplicas: 2
      updatedReplicas: 0
  revisions:
  - apiVersion: apps/v1
    data:
      bootstrapServers: 10.88.0.1:9092
      consumer:
        assignor: CooperativeSticky
      handover: Warm
      template:
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            - name: LAB_CRASH_ON_RECORD
              value: '1'
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            volumeMounts:
            - mountPath: /journal
              name: journal
          terminationGracePeriodSeconds: 600
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-f35645
              type: Directory
            name: journal
      topicPattern: null
      topics:
      - upgrade-gate-f35645-orders
    kind: ControllerRevision
    metadata:
      annotations:
        kafka.evenkeel.dev/seats-below: '1000'
      creationTimestamp: 2027-01-02T07:31:33Z
      labels:
        kafka.evenkeel.dev/group: upgrade-gate-f35645
        kafka.evenkeel.dev/revision: 36cec927e5
      name: upgrade-gate-f35645-cfef9-36cec927e5
      namespace: upgrade-gate-f35645
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-gate-f35645
        uid: cfef95fd-38ba-4d0b-abac-551652c7f5da
      resourceVersion: '804'
      uid: c8d7354f-4fbe-4869-a461-5ef78677c6ba
    revision: 2
  - apiVersion: apps/v1
    data:
      bootstrapServers: 10.88.0.1:9092
      consumer:
        assignor: CooperativeSticky
      handover: Warm
      template:
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            volumeMounts:
            - mountPath: /journal
              name: journal
          terminationGracePeriodSeconds: 600
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-f35645
              type: Directory
            name: journal
      topicPattern: null
      topics:
      - upgrade-gate-f35645-orders
    kind: ControllerRevision
    metadata:
      annotations:
        kafka.evenkeel.dev/seats-below: '1000'
      creationTimestamp: 2027-01-02T07:31:19Z
      labels:
        kafka.evenkeel.dev/group: upgrade-gate-f35645
        kafka.evenkeel.dev/revision: e2d3015e49
      name: upgrade-gate-f35645-cfef9-e2d3015e49
      namespace: upgrade-gate-f35645
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-gate-f35645
        uid: cfef95fd-38ba-4d0b-abac-551652c7f5da
      resourceVersion: '647'
      uid: 2037dec6-897d-4c6b-b188-73a9133d7fa2
    revision: 1
rolling:
  claims: []
  pods:
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        config.linkerd.io/skip-inbound-ports: '19742'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: a1981255-a345-49cd-8826-0f8f325adfad
        kafka.evenkeel.dev/handover: Warm
        kafka.evenkeel.dev/prompt-grace-seconds: '602'
      creationTimestamp: 2027-01-02T07:31:44Z
      generation: 1
      labels:
        kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
        kafka.evenkeel.dev/revision: 739cc5475e
        kafka.evenkeel.dev/seat: '0'
        pod-template-hash: 739cc5475e
      name: upgrade-gate-bdf7bf-31485-0-p2
      namespace: upgrade-gate-bdf7bf
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-gate-bdf7bf
        uid: 31485f6f-b7d5-4351-be25-0a806b6d7a09
      resourceVersion: '944'
      uid: a1981255-a345-49cd-8826-0f8f325adfad
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
                  kafka.evenkeel.dev/revision: 739cc5475e
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-gate-bdf7bf
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-gate-bdf7bf-31485-0-p2
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-gate-bdf7bf-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        lifecycle:
          preStop:
            httpGet:
              path: /hook/0/70df4a5ecfa70fcb76d1d91cc798ecfbb12784caa8173622693f7d5adb28fafb
              port: 19742
              scheme: HTTP
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-vrjhk
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - command:
        - /evenkeel-gate
        env:
        - name: GATE_FOLDER
          value: /var/run/evenkeel
        - name: GATE_GO_FILE
          value: /var/run/evenkeel-go/go
        - name: GATE_POD_UID
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.uid
        - name: GATE_INSTANCE_ID
          value: upgrade-gate-bdf7bf-31485-0
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: 70df4a5ecfa70fcb76d1d91cc798ecfbb12784caa8173622693f7d5adb28fafb
        image: localhost/evenkeel:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          postStart:
            exec:
              command:
              - /evenkeel-gate
              - await-pipes
          preStop:
            httpGet:
              path: /stop/70df4a5ecfa70fcb76d1d91cc798ecfbb12784caa8173622693f7d5adb28fafb
              port: 19742
              scheme: HTTP
        name: evenkeel-gate
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /
            port: 19742
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-vrjhk
          readOnly: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      readinessGates:
      - conditionType: kafka.evenkeel.dev/seated
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 662
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
            kafka.evenkeel.dev/revision: 739cc5475e
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-bdf7bf
          type: Directory
        name: journal
      - emptyDir:
          medium: Memory
          sizeLimit: 1Mi
        name: evenkeel-id
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['kafka.evenkeel.dev/go']
            path: go
        name: evenkeel-go
      - name: kube-api-access-vrjhk
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:48Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:44Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:44Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:48Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:45Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:44Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://8bb66d2796678ef15671e20c443df8a016f960f1d1504866b61f23600721ae22
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:44Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-vrjhk
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://6dbe641857afc5b960116ef741b0d23926f371afb701c8db5aee01fae98253a7
        image: localhost/evenkeel:dev
        imageID: sha256:862551e22e30e3f762a9a87819aee38ff4f1d33c65b2ca4524e3ffa753b6689a
        lastState: {}
        name: evenkeel-gate
        ready: true
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:44Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-vrjhk
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.18
      podIPs:
      - ip: 10.88.0.18
      qosClass: Burstable
      startTime: 2027-01-02T07:31:44Z
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        config.linkerd.io/skip-inbound-ports: '19742'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: 26c8f577-42ee-436c-bc46-93f149d0915c
        kafka.evenkeel.dev/handover: Warm
        kafka.evenkeel.dev/prompt-grace-seconds: '602'
      creationTimestamp: 2027-01-02T07:31:16Z
      deletionGracePeriodSeconds: 602
      deletionTimestamp: 2027-01-02T07:41:57Z
      generation: 2
      labels:
        kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
        kafka.evenkeel.dev/revision: 1638f3cb09
        kafka.evenkeel.dev/seat: '1'
        pod-template-hash: 1638f3cb09
      name: upgrade-gate-bdf7bf-31485-1-p1
      namespace: upgrade-gate-bdf7bf
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-gate-bdf7bf
        uid: 31485f6f-b7d5-4351-be25-0a806b6d7a09
      resourceVersion: '975'
      uid: 26c8f577-42ee-436c-bc46-93f149d0915c
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
                  kafka.evenkeel.dev/revision: 1638f3cb09
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-gate-bdf7bf
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-gate-bdf7bf-31485-1-p1
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-gate-bdf7bf-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        - name: LAB_STOP_AFTER_FILE
          value: /journal/$(EVENKEEL_CLIENT_ID).exit
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        lifecycle:
          preStop:
            httpGet:
              path: /hook/0/38e2ea4154847672af92f76450a2d63ba370409538f0e7b526acd519ce3983d1
              port: 19742
              scheme: HTTP
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-f9cgh
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - command:
        - /evenkeel-gate
        env:
        - name: GATE_FOLDER
          value: /var/run/evenkeel
        - name: GATE_GO_FILE
          value: /var/run/evenkeel-go/go
        - name: GATE_POD_UID
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.uid
        - name: GATE_INSTANCE_ID
          value: upgrade-gate-bdf7bf-31485-1
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: 38e2ea4154847672af92f76450a2d63ba370409538f0e7b526acd519ce3983d1
        image: localhost/evenkeel:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          postStart:
            exec:
              command:
              - /evenkeel-gate
              - await-pipes
          preStop:
            httpGet:
              path: /stop/38e2ea4154847672af92f76450a2d63ba370409538f0e7b526acd519ce3983d1
              port: 19742
              scheme: HTTP
        name: evenkeel-gate
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /
            port: 19742
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-f9cgh
          readOnly: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      readinessGates:
      - conditionType: kafka.evenkeel.dev/seated
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 662
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
            kafka.evenkeel.dev/revision: 1638f3cb09
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-bdf7bf
          type: Directory
        name: journal
      - emptyDir:
          medium: Memory
          sizeLimit: 1Mi
        name: evenkeel-id
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['kafka.evenkeel.dev/go']
            path: go
        name: evenkeel-go
      - name: kube-api-access-f9cgh
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:21Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:17Z
        observedGeneration: 2
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:17Z
        observedGeneration: 2
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:21Z
        observedGeneration: 2
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:18Z
        observedGeneration: 2
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:16Z
        observedGeneration: 2
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://66b8b28699cbe5dbd90f977c9ff654bceacbbe057904e2db5ccbd50ad03273db
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:17Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-f9cgh
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://bcb8bb85b8388f995fe1d88aec8a1e357e832c31bba04e693876eb9a8562c589
        image: localhost/evenkeel:dev
        imageID: sha256:862551e22e30e3f762a9a87819aee38ff4f1d33c65b2ca4524e3ffa753b6689a
        lastState: {}
        name: evenkeel-gate
        ready: true
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:17Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-f9cgh
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 2
      phase: Running
      podIP: 10.88.0.6
      podIPs:
      - ip: 10.88.0.6
      qosClass: Burstable
      startTime: 2027-01-02T07:31:16Z
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        config.linkerd.io/skip-inbound-ports: '19742'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/handover: Warm
        kafka.evenkeel.dev/prompt-grace-seconds: '602'
      creationTimestamp: 2027-01-02T07:31:50Z
      generation: 1
      labels:
        kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
        kafka.evenkeel.dev/revision: 739cc5475e
        kafka.evenkeel.dev/seat: '1'
        pod-template-hash: 739cc5475e
      name: upgrade-gate-bdf7bf-31485-1-p2
      namespace: upgrade-gate-bdf7bf
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-gate-bdf7bf
        uid: 31485f6f-b7d5-4351-be25-0a806b6d7a09
      resourceVersion: '967'
      uid: 88d5654a-4739-409a-a5b7-78099bc21e7d
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
                  kafka.evenkeel.dev/revision: 739cc5475e
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-gate-bdf7bf
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-gate-bdf7bf-31485-1-p2
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-gate-bdf7bf-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        lifecycle:
          preStop:
            httpGet:
              path: /hook/0/c57469290d16b75b2b85a86f4f0c60ec44014bec89cead39b7b07b8bf04c5c40
              port: 19742
              scheme: HTTP
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-w2rs8
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - command:
        - /evenkeel-gate
        env:
        - name: GATE_FOLDER
          value: /var/run/evenkeel
        - name: GATE_GO_FILE
          value: /var/run/evenkeel-go/go
        - name: GATE_POD_UID
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.uid
        - name: GATE_INSTANCE_ID
          value: upgrade-gate-bdf7bf-31485-1
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: c57469290d16b75b2b85a86f4f0c60ec44014bec89cead39b7b07b8bf04c5c40
        image: localhost/evenkeel:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          postStart:
            exec:
              command:
              - /evenkeel-gate
              - await-pipes
          preStop:
            httpGet:
              path: /stop/c57469290d16b75b2b85a86f4f0c60ec44014bec89cead39b7b07b8bf04c5c40
              port: 19742
              scheme: HTTP
        name: evenkeel-gate
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /
            port: 19742
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-w2rs8
          readOnly: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      readinessGates:
      - conditionType: kafka.evenkeel.dev/seated
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 662
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
            kafka.evenkeel.dev/revision: 739cc5475e
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-bdf7bf
          type: Directory
        name: journal
      - emptyDir:
          medium: Memory
          sizeLimit: 1Mi
        name: evenkeel-id
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['kafka.evenkeel.dev/go']
            path: go
        name: evenkeel-go
      - name: kube-api-access-w2rs8
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:51Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:51Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:50Z
        message: corresponding condition of pod readiness gate "kafka.evenkeel.dev/seated" does not exist.
        observedGeneration: 1
        reason: ReadinessGatesNotReady
        status: 'False'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:52Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:50Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://e9732ee8f33465849160e9d6f702f1cc6eea39cb29c5cba4fa96a1d00bc9463b
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:51Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-w2rs8
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://e877f12395db4661449733ce610d15b2c71404a2a9295d91b427e469038a9341
        image: localhost/evenkeel:dev
        imageID: sha256:862551e22e30e3f762a9a87819aee38ff4f1d33c65b2ca4524e3ffa753b6689a
        lastState: {}
        name: evenkeel-gate
        ready: true
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:51Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-w2rs8
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.19
      podIPs:
      - ip: 10.88.0.19
      qosClass: Burstable
      startTime: 2027-01-02T07:31:50Z
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        config.linkerd.io/skip-inbound-ports: '19742'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: 7e020a08-c397-4457-ac6d-2c78b52e26f4
        kafka.evenkeel.dev/handover: Warm
        kafka.evenkeel.dev/prompt-grace-seconds: '602'
      creationTimestamp: 2027-01-02T07:31:16Z
      generation: 1
      labels:
        kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
        kafka.evenkeel.dev/revision: 1638f3cb09
        kafka.evenkeel.dev/seat: '2'
        pod-template-hash: 1638f3cb09
      name: upgrade-gate-bdf7bf-31485-2-p1
      namespace: upgrade-gate-bdf7bf
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-gate-bdf7bf
        uid: 31485f6f-b7d5-4351-be25-0a806b6d7a09
      resourceVersion: '740'
      uid: 7e020a08-c397-4457-ac6d-2c78b52e26f4
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
                  kafka.evenkeel.dev/revision: 1638f3cb09
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-gate-bdf7bf
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-gate-bdf7bf-31485-2-p1
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-gate-bdf7bf-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        - name: LAB_STOP_AFTER_FILE
          value: /journal/$(EVENKEEL_CLIENT_ID).exit
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        lifecycle:
          preStop:
            httpGet:
              path: /hook/0/8227fe7371140c3005fafb42467c6d69d2f1d2f7052553e109d43bd9fc3cdc91
              port: 19742
              scheme: HTTP
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-5vwpb
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - command:
        - /evenkeel-gate
        env:
        - name: GATE_FOLDER
          value: /var/run/evenkeel
        - name: GATE_GO_FILE
          value: /var/run/evenkeel-go/go
        - name: GATE_POD_UID
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.uid
        - name: GATE_INSTANCE_ID
          value: upgrade-gate-bdf7bf-31485-2
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: 8227fe7371140c3005fafb42467c6d69d2f1d2f7052553e109d43bd9fc3cdc91
        image: localhost/evenkeel:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          postStart:
            exec:
              command:
              - /evenkeel-gate
              - await-pipes
          preStop:
            httpGet:
              path: /stop/8227fe7371140c3005fafb42467c6d69d2f1d2f7052553e109d43bd9fc3cdc91
              port: 19742
              scheme: HTTP
        name: evenkeel-gate
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /
            port: 19742
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-5vwpb
          readOnly: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      readinessGates:
      - conditionType: kafka.evenkeel.dev/seated
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 662
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
            kafka.evenkeel.dev/revision: 1638f3cb09
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-bdf7bf
          type: Directory
        name: journal
      - emptyDir:
          medium: Memory
          sizeLimit: 1Mi
        name: evenkeel-id
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['kafka.evenkeel.dev/go']
            path: go
        name: evenkeel-go
      - name: kube-api-access-5vwpb
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:21Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:17Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:17Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:21Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:18Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:16Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://558252f716b065f6e6e3e18a12147fde7c54b8076a59a75eb7db22e1fced2119
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:17Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-5vwpb
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://382ebc1be07f63efce203ce4cae7731711944d1487c8368f7c5a7c982b958800
        image: localhost/evenkeel:dev
        imageID: sha256:862551e22e30e3f762a9a87819aee38ff4f1d33c65b2ca4524e3ffa753b6689a
        lastState: {}
        name: evenkeel-gate
        ready: true
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:17Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-5vwpb
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.7
      podIPs:
      - ip: 10.88.0.7
      qosClass: Burstable
      startTime: 2027-01-02T07:31:16Z
  resource:
    apiVersion: kafka.evenkeel.dev/v1alpha1
    kind: ConsumerGroup
    metadata:
      annotations:
        kubectl.kubernetes.io/last-applied-configuration: |
          {"apiVersion":"kafka.evenkeel.dev/v1alpha1","kind":"ConsumerGroup","metadata":{"annotations":{},"name":"upgrade-gate-bdf7bf","namespace":"upgrade-gate-bdf7bf"},"spec":{"consumer":{"assignor":"CooperativeSticky"},"kafka":{"bootstrapServers":"10.88.0.1:9092"},"rollout":{"batchSize":1,"handover":"Warm"},"scaling":{"maxReplicas":3},"template":{"spec":{"containers":[{"env":[{"name":"LAB_JOURNAL","value":"/journal"},{"name":"LAB_STOP_AFTER_FILE","value":"/journal/$(EVENKEEL_CLIENT_ID).exit"}],"image":"localhost/lab-librdkafka:dev","imagePullPolicy":"Never","name":"app","volumeMounts":[{"mountPath":"/journal","name":"journal"}]}],"terminationGracePeriodSeconds":600,"volumes":[{"hostPath":{"path":"/var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-bdf7bf","type":"Directory"},"name":"journal"}]}},"topics":["upgrade-gate-bdf7bf-orders"]}}
      creationTimestamp: 2027-01-02T07:31:16Z
      generation: 3
      name: upgrade-gate-bdf7bf
      namespace: upgrade-gate-bdf7bf
      resourceVersion: '976'
      uid: 31485f6f-b7d5-4351-be25-0a806b6d7a09
    spec:
      consumer:
        assignor: CooperativeSticky
      kafka:
        bootstrapServers: 10.88.0.1:9092
      replicas: 3
      rollout:
        batchSize: 1
        handover: Warm
        minReadySeconds: 0
        onFailure: Rollback
        paused: false
        progressDeadlineSeconds: 600
        restartOnConfigChange: false
        revisionHistoryLimit: 10
        strategy: Rolling
      scaling:
        maxReplicas: 3
        minReplicas: 1
        mode: Auto
      template:
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            volumeMounts:
            - mountPath: /journal
              name: journal
          terminationGracePeriodSeconds: 600
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-bdf7bf
              type: Directory
            name: journal
      topics:
      - upgrade-gate-bdf7bf-orders
    status:
      assignor: cooperative-sticky
      conditions:
      - lastTransitionTime: 2027-01-02T07:31:44Z
        message: 'Rolling out revision 739cc5475e, 2 pods to go: waiting for pod upgrade-gate-bdf7bf-31485-1-p1 to exit'
        observedGeneration: 3
        reason: RollingOut
        status: 'False'
        type: Ready
      - lastTransitionTime: 2027-01-02T07:31:44Z
        message: 'Rolling out revision 739cc5475e, 2 pods to go: waiting for pod upgrade-gate-bdf7bf-31485-1-p1 to exit'
        observedGeneration: 3
        reason: RollingOut
        status: 'True'
        type: Reconciling
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'False'
        type: Stalled
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: KafkaReadable
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: CommitsKept
      - lastTransitionTime: 2027-01-02T07:31:27Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: MembersBusy
      - lastTransitionTime: 2027-01-02T07:31:27Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: SettingsMatch
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: PodsJoined
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: ReplicasOwned
      - lastTransitionTime: 2027-01-02T07:31:16Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: AbleToScale
      desiredReplicas: 3
      goodRevision: 739cc5475e
      idleMembers: 0
      lag: 10
      lagSeconds: 1
      members: 3
      membersPerPod: 1
      nextSeat: 3
      observedGeneration: 3
      operator: evenkeel/evenkeel
      otherMembers: 0
      partitions: 6
      progressedAt: 2027-01-02T07:31:50.634727307Z
      readyReplicas: 2
      rebalances:
      - at: 2027-01-02T07:31:27.618252093Z
        cause: Resize
        message: Evenkeel resized the group from 0 to 3 pods
      replicas: 3
      restartSeconds: 0
      revision: 739cc5475e
      rollout:
        analysis:
          previousRevision: 1638f3cb09
          recordsPerSecond: 3.26
        revision: 739cc5475e
        state: Rolling
        unassignedTopics: []
      seats:
      - number: 0
        phase: Held
        pod: upgrade-gate-bdf7bf-31485-0-p2
        revision: 739cc5475e
        since: 2027-01-02T07:31:50.634727307Z
      - number: 1
        phase: Stopping
        pod: upgrade-gate-bdf7bf-31485-1-p1
        revision: 739cc5475e
        since: 2027-01-02T07:31:55.134968397Z
        successor:
          pod: upgrade-gate-bdf7bf-31485-1-p2
          requested: true
          revision: 739cc5475e
          since: 2027-01-02T07:31:50.634727307Z
      - number: 2
        phase: Held
        pod: upgrade-gate-bdf7bf-31485-2-p1
        revision: 1638f3cb09
        since: 2027-01-02T07:31:32.639249101Z
      selector: kafka.evenkeel.dev/group=upgrade-gate-bdf7bf
      sizeReason: 6 partitions can keep 6 members busy under cooperative-sticky; maxReplicas is 3
      state: Stable
      targetReplicas: 3
      updatedReplicas: 2
  revisions:
  - apiVersion: apps/v1
    data:
      bootstrapServers: 10.88.0.1:9092
      consumer:
        assignor: CooperativeSticky
      handover: Warm
      template:
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            - name: LAB_STOP_AFTER_FILE
              value: /journal/$(EVENKEEL_CLIENT_ID).exit
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            volumeMounts:
            - mountPath: /journal
              name: journal
          terminationGracePeriodSeconds: 600
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-bdf7bf
              type: Directory
            name: journal
      topicPattern: null
      topics:
      - upgrade-gate-bdf7bf-orders
    kind: ControllerRevision
    metadata:
      annotations:
        kafka.evenkeel.dev/seats-below: '1000'
      creationTimestamp: 2027-01-02T07:31:16Z
      labels:
        kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
        kafka.evenkeel.dev/revision: 1638f3cb09
      name: upgrade-gate-bdf7bf-31485-1638f3cb09
      namespace: upgrade-gate-bdf7bf
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-gate-bdf7bf
        uid: 31485f6f-b7d5-4351-be25-0a806b6d7a09
      resourceVersion: '480'
      uid: 99eba4c2-a605-43ff-8ee2-c5eb7b2517b6
    revision: 1
  - apiVersion: apps/v1
    data:
      bootstrapServers: 10.88.0.1:9092
      consumer:
        assignor: CooperativeSticky
      handover: Warm
      template:
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            volumeMounts:
            - mountPath: /journal
              name: journal
          terminationGracePeriodSeconds: 600
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-gate-bdf7bf
              type: Directory
            name: journal
      topicPattern: null
      topics:
      - upgrade-gate-bdf7bf-orders
    kind: ControllerRevision
    metadata:
      annotations:
        kafka.evenkeel.dev/seats-below: '1000'
      creationTimestamp: 2027-01-02T07:31:44Z
      labels:
        kafka.evenkeel.dev/group: upgrade-gate-bdf7bf
        kafka.evenkeel.dev/revision: 739cc5475e
      name: upgrade-gate-bdf7bf-31485-739cc5475e
      namespace: upgrade-gate-bdf7bf
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-gate-bdf7bf
        uid: 31485f6f-b7d5-4351-be25-0a806b6d7a09
      resourceVersion: '909'
      uid: 5c85a22f-115e-4dfd-b188-810b4a796522
    revision: 2
templateRef:
  claims: []
  pods:
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        config.linkerd.io/skip-inbound-ports: '19742'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: 643071ef-f16e-462e-8972-d6e26ae92be2
        kafka.evenkeel.dev/handover: Warm
        kafka.evenkeel.dev/prompt-grace-seconds: '602'
      creationTimestamp: 2027-01-02T07:31:18Z
      generation: 1
      labels:
        app: orders
        kafka.evenkeel.dev/group: upgrade-templateref-4b4e54
        kafka.evenkeel.dev/revision: 063cb4f939
        kafka.evenkeel.dev/seat: '0'
        pod-template-hash: 063cb4f939
      name: upgrade-templateref-4b4e54-bee00-0-p1
      namespace: upgrade-templateref-4b4e54
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-templateref-4b4e54
        uid: bee0001b-684b-47e0-8947-e1a7229d06da
      resourceVersion: '761'
      uid: 643071ef-f16e-462e-8972-d6e26ae92be2
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-templateref-4b4e54
                  kafka.evenkeel.dev/revision: 063cb4f939
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-templateref-4b4e54
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-templateref-4b4e54-bee00-0-p1
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-templateref-4b4e54-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        lifecycle:
          preStop:
            httpGet:
              path: /hook/0/945d8381ff1e2bb8e0c19f72e7be09f5a4e747ebd7b324b31492f2fc7594f01d
              port: 19742
              scheme: HTTP
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-9xz8p
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - command:
        - /evenkeel-gate
        env:
        - name: GATE_FOLDER
          value: /var/run/evenkeel
        - name: GATE_GO_FILE
          value: /var/run/evenkeel-go/go
        - name: GATE_POD_UID
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.uid
        - name: GATE_INSTANCE_ID
          value: upgrade-templateref-4b4e54-bee00-0
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: 945d8381ff1e2bb8e0c19f72e7be09f5a4e747ebd7b324b31492f2fc7594f01d
        image: localhost/evenkeel:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          postStart:
            exec:
              command:
              - /evenkeel-gate
              - await-pipes
          preStop:
            httpGet:
              path: /stop/945d8381ff1e2bb8e0c19f72e7be09f5a4e747ebd7b324b31492f2fc7594f01d
              port: 19742
              scheme: HTTP
        name: evenkeel-gate
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /
            port: 19742
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-9xz8p
          readOnly: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      readinessGates:
      - conditionType: kafka.evenkeel.dev/seated
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 662
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-templateref-4b4e54
            kafka.evenkeel.dev/revision: 063cb4f939
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-templateref-4b4e54
          type: Directory
        name: journal
      - emptyDir:
          medium: Memory
          sizeLimit: 1Mi
        name: evenkeel-id
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['kafka.evenkeel.dev/go']
            path: go
        name: evenkeel-go
      - name: kube-api-access-9xz8p
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:23Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:19Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:19Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:23Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:20Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:18Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://dd606b7c8ee9bd929a9f5208e6de67d7d9519142776771ee36e36932e4c10911
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:19Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-9xz8p
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://05670c7460f6701bce546877bc0e3c0011cd29abd4f80ca7a95dc98e29a2393e
        image: localhost/evenkeel:dev
        imageID: sha256:862551e22e30e3f762a9a87819aee38ff4f1d33c65b2ca4524e3ffa753b6689a
        lastState: {}
        name: evenkeel-gate
        ready: true
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:19Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-9xz8p
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.13
      podIPs:
      - ip: 10.88.0.13
      qosClass: Burstable
      startTime: 2027-01-02T07:31:18Z
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        config.linkerd.io/skip-inbound-ports: '19742'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: 4b3410af-194f-4ee7-9b01-90baeab08759
        kafka.evenkeel.dev/handover: Warm
        kafka.evenkeel.dev/prompt-grace-seconds: '602'
      creationTimestamp: 2027-01-02T07:31:18Z
      generation: 1
      labels:
        app: orders
        kafka.evenkeel.dev/group: upgrade-templateref-4b4e54
        kafka.evenkeel.dev/revision: 063cb4f939
        kafka.evenkeel.dev/seat: '1'
        pod-template-hash: 063cb4f939
      name: upgrade-templateref-4b4e54-bee00-1-p1
      namespace: upgrade-templateref-4b4e54
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-templateref-4b4e54
        uid: bee0001b-684b-47e0-8947-e1a7229d06da
      resourceVersion: '762'
      uid: 4b3410af-194f-4ee7-9b01-90baeab08759
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  kafka.evenkeel.dev/group: upgrade-templateref-4b4e54
                  kafka.evenkeel.dev/revision: 063cb4f939
              topologyKey: topology.kubernetes.io/zone
            weight: 1
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-templateref-4b4e54
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-templateref-4b4e54-bee00-1-p1
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-templateref-4b4e54-orders
        - name: EVENKEEL_ASSIGNOR
          value: cooperative-sticky
        - name: EVENKEEL_ASSIGNOR_CLASS
          value: org.apache.kafka.clients.consumer.CooperativeStickyAssignor
        - name: LAB_JOURNAL
          value: /journal
        image: localhost/lab-librdkafka:dev
        imagePullPolicy: Never
        lifecycle:
          preStop:
            httpGet:
              path: /hook/0/6420824ee231a6e321240de9fdf1cd2efb37779146f92893e5b9cc4a89623ec2
              port: 19742
              scheme: HTTP
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-bhf6r
          readOnly: true
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - command:
        - /evenkeel-gate
        env:
        - name: GATE_FOLDER
          value: /var/run/evenkeel
        - name: GATE_GO_FILE
          value: /var/run/evenkeel-go/go
        - name: GATE_POD_UID
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: metadata.uid
        - name: GATE_INSTANCE_ID
          value: upgrade-templateref-4b4e54-bee00-1
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: 6420824ee231a6e321240de9fdf1cd2efb37779146f92893e5b9cc4a89623ec2
        image: localhost/evenkeel:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          postStart:
            exec:
              command:
              - /evenkeel-gate
              - await-pipes
          preStop:
            httpGet:
              path: /stop/6420824ee231a6e321240de9fdf1cd2efb37779146f92893e5b9cc4a89623ec2
              port: 19742
              scheme: HTTP
        name: evenkeel-gate
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: /
            port: 19742
            scheme: HTTP
          periodSeconds: 1
          successThreshold: 1
          timeoutSeconds: 5
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-bhf6r
          readOnly: true
      nodeName: lab
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      readinessGates:
      - conditionType: kafka.evenkeel.dev/seated
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 662
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            kafka.evenkeel.dev/group: upgrade-templateref-4b4e54
            kafka.evenkeel.dev/revision: 063cb4f939
        maxSkew: 3
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - hostPath:
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-templateref-4b4e54
          type: Directory
        name: journal
      - emptyDir:
          medium: Memory
          sizeLimit: 1Mi
        name: evenkeel-id
      - downwardAPI:
          defaultMode: 420
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.annotations['kafka.evenkeel.dev/go']
            path: go
        name: evenkeel-go
      - name: kube-api-access-bhf6r
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken:
              expirationSeconds: 3607
              path: token
          - configMap:
              items:
              - key: ca.crt
                path: ca.crt
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.namespace
                path: namespace
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:23Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:19Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:19Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:23Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:20Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2027-01-02T07:31:18Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://42c485aea870dbef5c343418e7c790b134491c3bc9bfa8b2345f854bbe94b80e
        image: localhost/lab-librdkafka:dev
        imageID: sha256:b6788d7927916d29f381732ad70dda67295c376ea84aeccfdfbdc602a4157ecc
        lastState: {}
        name: app
        ready: true
        resources: {}
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:19Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-bhf6r
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://01dd201ad7d60cd77da41337923db4c2223490ae06ada543e3ef39c260681da1
        image: localhost/evenkeel:dev
        imageID: sha256:862551e22e30e3f762a9a87819aee38ff4f1d33c65b2ca4524e3ffa753b6689a
        lastState: {}
        name: evenkeel-gate
        ready: true
        resources:
          limits:
            memory: 32Mi
          requests:
            cpu: 1m
            memory: 4Mi
        restartCount: 0
        started: true
        state:
          running:
            startedAt: 2027-01-02T07:31:19Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-bhf6r
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.12
      podIPs:
      - ip: 10.88.0.12
      qosClass: Burstable
      startTime: 2027-01-02T07:31:18Z
  resource:
    apiVersion: kafka.evenkeel.dev/v1alpha1
    kind: ConsumerGroup
    metadata:
      annotations:
        kubectl.kubernetes.io/last-applied-configuration: |
          {"apiVersion":"kafka.evenkeel.dev/v1alpha1","kind":"ConsumerGroup","metadata":{"annotations":{},"name":"upgrade-templateref-4b4e54","namespace":"upgrade-templateref-4b4e54"},"spec":{"consumer":{"assignor":"CooperativeSticky"},"kafka":{"bootstrapServers":"10.88.0.1:9092"},"rollout":{"batchSize":1,"handover":"Warm"},"scaling":{"maxReplicas":2},"templateRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"orders"},"topics":["upgrade-templateref-4b4e54-orders"]}}
      creationTimestamp: 2027-01-02T07:31:18Z
      generation: 2
      name: upgrade-templateref-4b4e54
      namespace: upgrade-templateref-4b4e54
      resourceVersion: '902'
      uid: bee0001b-684b-47e0-8947-e1a7229d06da
    spec:
      consumer:
        assignor: CooperativeSticky
      kafka:
        bootstrapServers: 10.88.0.1:9092
      replicas: 2
      rollout:
        batchSize: 1
        handover: Warm
        minReadySeconds: 0
        onFailure: Rollback
        paused: false
        progressDeadlineSeconds: 600
        restartOnConfigChange: false
        revisionHistoryLimit: 10
        strategy: Rolling
      scaling:
        maxReplicas: 2
        minReplicas: 1
        mode: Auto
      templateRef:
        apiVersion: apps/v1
        kind: Deployment
        name: orders
      topics:
      - upgrade-templateref-4b4e54-orders
    status:
      assignor: cooperative-sticky
      conditions:
      - lastTransitionTime: 2027-01-02T07:31:23Z
        message: ''
        observedGeneration: 2
        reason: Running
        status: 'True'
        type: Ready
      - lastTransitionTime: 2027-01-02T07:31:23Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'False'
        type: Reconciling
      - lastTransitionTime: 2027-01-02T07:31:18Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'False'
        type: Stalled
      - lastTransitionTime: 2027-01-02T07:31:18Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: KafkaReadable
      - lastTransitionTime: 2027-01-02T07:31:18Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: CommitsKept
      - lastTransitionTime: 2027-01-02T07:31:32Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: MembersBusy
      - lastTransitionTime: 2027-01-02T07:31:32Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: SettingsMatch
      - lastTransitionTime: 2027-01-02T07:31:18Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: PodsJoined
      - lastTransitionTime: 2027-01-02T07:31:18Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: ReplicasOwned
      - lastTransitionTime: 2027-01-02T07:31:18Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: TemplateFollowed
      - lastTransitionTime: 2027-01-02T07:31:18Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: AbleToScale
      desiredReplicas: 2
      goodRevision: 063cb4f939
      idleMembers: 0
      lag: 0
      lagSeconds: 0
      members: 2
      membersPerPod: 1
      nextSeat: 2
      observedGeneration: 2
      operator: evenkeel/evenkeel
      otherMembers: 0
      partitions: 6
      readyReplicas: 2
      rebalances:
      - at: 2027-01-02T07:31:32.617923776Z
        cause: Resize
        message: Evenkeel resized the group from 0 to 2 pods
      replicas: 2
      revision: 063cb4f939
      rollout:
        revision: 063cb4f939
        state: Stable
        unassignedTopics: []
      seats:
      - number: 0
        phase: Held
        pod: upgrade-templateref-4b4e54-bee00-0-p1
        revision: 063cb4f939
        since: 2027-01-02T07:31:32.641280238Z
      - number: 1
        phase: Held
        pod: upgrade-templateref-4b4e54-bee00-1-p1
        revision: 063cb4f939
        since: 2027-01-02T07:31:32.641280238Z
      selector: kafka.evenkeel.dev/group=upgrade-templateref-4b4e54
      sizeReason: 6 partitions can keep 6 members busy under cooperative-sticky; maxReplicas is 2
      state: Stable
      targetReplicas: 2
      templateRef:
        name: orders
        observedGeneration: 1
      updatedReplicas: 2
  revisions:
  - apiVersion: apps/v1
    data:
      bootstrapServers: 10.88.0.1:9092
      consumer:
        assignor: CooperativeSticky
      handover: Warm
      template:
        metadata:
          labels:
            app: orders
        spec:
          containers:
          - env:
            - name: LAB_JOURNAL
              value: /journal
            image: localhost/lab-librdkafka:dev
            imagePullPolicy: Never
            name: app
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
            volumeMounts:
            - mountPath: /journal
              name: journal
          dnsPolicy: ClusterFirst
          restartPolicy: Always
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 600
          volumes:
          - hostPath:
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-templateref-4b4e54
              type: Directory
            name: journal
      topicPattern: null
      topics:
      - upgrade-templateref-4b4e54-orders
    kind: ControllerRevision
    metadata:
      annotations:
        kafka.evenkeel.dev/seats-below: '1000'
      creationTimestamp: 2027-01-02T07:31:18Z
      labels:
        kafka.evenkeel.dev/group: upgrade-templateref-4b4e54
        kafka.evenkeel.dev/revision: 063cb4f939
      name: upgrade-templateref-4b4e54-bee00-063cb4f939
      namespace: upgrade-templateref-4b4e54
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-templateref-4b4e54
        uid: bee0001b-684b-47e0-8947-e1a7229d06da
      resourceVersion: '611'
      uid: a39d1e6b-e3d6-4aa3-acfe-d28e3c5f1577
    revision: 1
