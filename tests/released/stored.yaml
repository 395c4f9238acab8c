large:
  apiVersion: kafka.evenkeel.dev/v1alpha1
  kind: ConsumerGroup
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"kafka.evenkeel.dev/v1alpha1","kind":"ConsumerGroup","metadata":{"annotations":{},"name":"large-1161c9","namespace":"large-1161c9"},"spec":{"consumer":{"assignor":"CooperativeSticky"},"kafka":{"bootstrapServers":"10.88.0.1:9092"},"scaling":{"maxReplicas":101},"template":{"spec":{"containers":[{"env":[{"name":"LAB_JOURNAL","value":"/journal"}],"image":"localhost/lab-librdkafka:dev","imagePullPolicy":"Never","name":"app","volumeMounts":[{"mountPath":"/journal","name":"journal"}]}],"nodeSelector":{"no":"such"},"volumes":[{"hostPath":{"path":"/var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/large-1161c9","type":"Directory"},"name":"journal"}]}},"topics":["large-1161c9-orders"]}}
    creationTimestamp: 2026-12-29T11:31:56Z
    generation: 2
    name: large-1161c9
    namespace: large-1161c9
    resourceVersion: '831'
    uid: 6bb47a0b-df84-4c63-90ed-9a49ce53fa24
  spec:
    consumer:
      assignor: CooperativeSticky
    kafka:
      bootstrapServers: 10.88.0.1:9092
    replicas: 101
    rollout:
      batchSize: 25%
      minReadySeconds: 0
      paused: false
      progressDeadlineSeconds: 600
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
            path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/large-1161c9
            type: Directory
          name: journal
    topics:
    - large-1161c9-orders
  status:
    conditions:
    - lastTransitionTime: 2026-12-29T11:31:57Z
      message: 'Going to 101 pods: pod large-1161c9-6bb47-0-p1 cannot start (Unschedulable)'
      observedGeneration: 2
      reason: WaitingForPods
      status: 'False'
      type: Ready
    - lastTransitionTime: 2026-12-29T11:31:57Z
      message: 'Going to 101 pods: pod large-1161c9-6bb47-0-p1 cannot start (Unschedulable)'
      observedGeneration: 2
      reason: WaitingForPods
      status: 'True'
      type: Reconciling
    - lastTransitionTime: 2026-12-29T11:31:57Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'False'
      type: Stalled
    - lastTransitionTime: 2026-12-29T11:31:57Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'True'
      type: KafkaReadable
    - lastTransitionTime: 2026-12-29T11:31:57Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'True'
      type: CommitsKept
    - lastTransitionTime: 2026-12-29T11:31:57Z
      message: ''
      observedGeneration: 2
      reason: NotKnownYet
      status: Unknown
      type: MembersBusy
    - lastTransitionTime: 2026-12-29T11:31:57Z
      message: ''
      observedGeneration: 2
      reason: NotKnownYet
      status: Unknown
      type: SettingsMatch
    - lastTransitionTime: 2026-12-29T11:31:57Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'True'
      type: PodsJoined
    - lastTransitionTime: 2026-12-29T11:31:57Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'True'
      type: ReplicasOwned
    - lastTransitionTime: 2026-12-29T11:31:57Z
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
    packedSeats: eJy92rtuU0EUQNF/uXWMfGbOvPwbUBGlSIIJlsCJnECD+Hecim537PbeKXa1NI9zG/u4uf29nX/+eDhetsP+Znt5/rIdtu/3l6fjLqLH49r1h4ccu/3uJbbr/2/3r8frio9v95e30/np+un1dH58/1T2pe+i7Mr6FHGocWjjQ9lnjZ49P18XXo6/Tq+n5/P72vo4v0bkyO3Pzb+AgIAwAgoEFCOgQkA1AhIC0ghoENCMgA4B3QgYEDCMgAkB0whYELAUiIjCcCxEDBUNgzgMxcMgEEMRMYjEUEwMQjEUFYNYDMXFIBhDkTGIxlBsDMIxFB0L6VgUHQvpWJy9Im4WFR0L6VgUHQvpWBQdC+lYFB0L6VgUHQvpWBQdC+lYFB0L6VgUHSvpWBUdK+lYFR0r6VidszQephUdK+lYFR0r6VgVHSvpWBUdK+lYFR0r6VgVHSvpWBUdk3RMRcckHVPRMUnHVHRM0jGdu0a8bFR0TNIxFR2TdExFxyQdU9ExScdUdEzSMRUdG+nYFB0b6dgUHRvp2BQdG+nYFB0b6dictxh8jFF0bKRjU3RspGNTdGykY1N0bKRjU3TspGNXdOykY1d07KRjV3TspGNXdOykY1d07KRjd96q8bFa0bGTjl3RsZOOXdGxk45d0XGQjkPRcZCOQ9FxkI5D0XGQjkPRcZCOQ9FxkI5D0XGQjsOZ5cFhHkXHQToORcdBOg5Fx0k6TkXHSTpORcdJOk5Fx0k6TkXHSTpORcdJOk5Fx0k6TkXHSTpOZ9YRhx0VHSfpOBUdF+m4FB0X6bgUHRfpuBQdF+m4FB0X6bgUHRfpuBQdF+m4FB0X6bgUHRfpuJxZcBwGl6bBeRz8//l4d/cXH98REg==
    partitions: 101
    progressedAt: 2026-12-29T11:31:57.204316464Z
    readyReplicas: 0
    replicas: 101
    revision: 23c8f11474
    selector: kafka.evenkeel.dev/group=large-1161c9
    sizeReason: 101 partitions can keep 101 members busy under cooperative-sticky
    state: Dead
    updatedReplicas: 101
pods:
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
      kafka.evenkeel.dev/assignor: CooperativeSticky
      kafka.evenkeel.dev/container: app
      kafka.evenkeel.dev/go: 806ac173-8d8d-4adf-a1aa-004d3258dcd6
      kafka.evenkeel.dev/handover: Warm
    creationTimestamp: 2026-12-29T11:31:45Z
    generation: 1
    labels:
      kafka.evenkeel.dev/group: upgrade-warm-e4442e
      kafka.evenkeel.dev/revision: 2c38df3194
      kafka.evenkeel.dev/seat: '0'
    name: upgrade-warm-e4442e-50adb-0-p2
    namespace: upgrade-warm-e4442e
    ownerReferences:
    - apiVersion: kafka.evenkeel.dev/v1alpha1
      controller: true
      kind: ConsumerGroup
      name: upgrade-warm-e4442e
      uid: 50adbc58-61ea-4697-9ef8-0d3298d37d94
    resourceVersion: '622'
    uid: 806ac173-8d8d-4adf-a1aa-004d3258dcd6
  spec:
    containers:
    - env:
      - name: EVENKEEL_BOOTSTRAP_SERVERS
        value: 10.88.0.1:9092
      - name: EVENKEEL_GROUP_ID
        value: upgrade-warm-e4442e
      - name: EVENKEEL_CLIENT_ID
        value: upgrade-warm-e4442e-50adb-0-p2
      - name: EVENKEEL_INSTANCE_ID_FILE
        value: /var/run/evenkeel/id
      - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
        value: /var/run/evenkeel/id.properties
      - name: EVENKEEL_TOPICS
        value: upgrade-warm-e4442e-orders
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
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
        readOnly: true
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-zpvdz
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
        value: upgrade-warm-e4442e-50adb-0
      - name: GATE_PORT
        value: '19742'
      - name: GATE_TICKET_HASH
        value: 894364ec8736dc196fc9607503cfb8c59d6d4a70cd1cda87e75e28d55ff19b54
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
            path: /stop/894364ec8736dc196fc9607503cfb8c59d6d4a70cd1cda87e75e28d55ff19b54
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
        seccompProfile:
          type: RuntimeDefault
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
      - mountPath: /var/run/evenkeel-go
        name: evenkeel-go
        readOnly: true
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-zpvdz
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
    volumes:
    - hostPath:
        path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-e4442e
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
    - name: kube-api-access-zpvdz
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
      lastTransitionTime: 2026-12-29T11:31:51Z
      status: 'True'
      type: kafka.evenkeel.dev/seated
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:46Z
      observedGeneration: 1
      status: 'True'
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:46Z
      observedGeneration: 1
      status: 'True'
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:51Z
      observedGeneration: 1
      status: 'True'
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:47Z
      observedGeneration: 1
      status: 'True'
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:45Z
      observedGeneration: 1
      status: 'True'
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://bd4fe3b17e624632c7868962f775b2d48da29b53c3882561534c0348717b7728
      image: localhost/lab-librdkafka:dev
      imageID: sha256:4f2d5cf708e10c168cb4e32ed5a1548264e0f469225ffa64784cb1e11cb4c5eb
      lastState: {}
      name: app
      ready: true
      resources: {}
      restartCount: 0
      started: true
      state:
        running:
          startedAt: 2026-12-29T11:31:46Z
      volumeMounts:
      - mountPath: /journal
        name: journal
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
        readOnly: true
        recursiveReadOnly: Disabled
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-zpvdz
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.88.0.1
    hostIPs:
    - ip: 10.88.0.1
    initContainerStatuses:
    - allocatedResources:
        cpu: 1m
        memory: 4Mi
      containerID: containerd://aeb3bb9c44cf33d0a7f95d6893a7bb6bd31386d71d24b801788e994abdbf4b19
      image: localhost/evenkeel:dev
      imageID: sha256:8e55a26d4f9045fbb56b4a3cdaf34557bbe0110d859bdeb2e60cc47c328661ae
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
          startedAt: 2026-12-29T11:31:45Z
      volumeMounts:
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
      - mountPath: /var/run/evenkeel-go
        name: evenkeel-go
        readOnly: true
        recursiveReadOnly: Disabled
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-zpvdz
        readOnly: true
        recursiveReadOnly: Disabled
    observedGeneration: 1
    phase: Running
    podIP: 10.88.0.8
    podIPs:
    - ip: 10.88.0.8
    qosClass: Burstable
    startTime: 2026-12-29T11:31:45Z
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
      kafka.evenkeel.dev/assignor: CooperativeSticky
      kafka.evenkeel.dev/container: app
      kafka.evenkeel.dev/go: 7bfc462e-712e-407e-9045-93777c00bda6
      kafka.evenkeel.dev/handover: Warm
    creationTimestamp: 2026-12-29T11:31:27Z
    deletionGracePeriodSeconds: 600
    deletionTimestamp: 2026-12-29T11:41:54Z
    generation: 2
    labels:
      kafka.evenkeel.dev/group: upgrade-warm-e4442e
      kafka.evenkeel.dev/revision: 4a20122c65
      kafka.evenkeel.dev/seat: '1'
    name: upgrade-warm-e4442e-50adb-1-p1
    namespace: upgrade-warm-e4442e
    ownerReferences:
    - apiVersion: kafka.evenkeel.dev/v1alpha1
      controller: true
      kind: ConsumerGroup
      name: upgrade-warm-e4442e
      uid: 50adbc58-61ea-4697-9ef8-0d3298d37d94
    resourceVersion: '657'
    uid: 7bfc462e-712e-407e-9045-93777c00bda6
  spec:
    containers:
    - env:
      - name: EVENKEEL_BOOTSTRAP_SERVERS
        value: 10.88.0.1:9092
      - name: EVENKEEL_GROUP_ID
        value: upgrade-warm-e4442e
      - name: EVENKEEL_CLIENT_ID
        value: upgrade-warm-e4442e-50adb-1-p1
      - name: EVENKEEL_INSTANCE_ID_FILE
        value: /var/run/evenkeel/id
      - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
        value: /var/run/evenkeel/id.properties
      - name: EVENKEEL_TOPICS
        value: upgrade-warm-e4442e-orders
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
        name: kube-api-access-58h5t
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
        value: upgrade-warm-e4442e-50adb-1
      - name: GATE_PORT
        value: '19742'
      - name: GATE_TICKET_HASH
        value: edeba73bcb3f0af19c14edf4e99cda69cfda65b72bdaf96ff0da43de617593a8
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
            path: /stop/edeba73bcb3f0af19c14edf4e99cda69cfda65b72bdaf96ff0da43de617593a8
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
        seccompProfile:
          type: RuntimeDefault
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
      - mountPath: /var/run/evenkeel-go
        name: evenkeel-go
        readOnly: true
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-58h5t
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
    volumes:
    - hostPath:
        path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-e4442e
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
    - name: kube-api-access-58h5t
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
      lastTransitionTime: 2026-12-29T11:31:33Z
      status: 'True'
      type: kafka.evenkeel.dev/seated
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:29Z
      observedGeneration: 2
      status: 'True'
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:29Z
      observedGeneration: 2
      status: 'True'
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:55Z
      message: 'containers with unready status: [evenkeel-gate]'
      observedGeneration: 2
      reason: ContainersNotReady
      status: 'False'
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:55Z
      message: 'containers with unready status: [evenkeel-gate]'
      observedGeneration: 2
      reason: ContainersNotReady
      status: 'False'
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:27Z
      observedGeneration: 2
      status: 'True'
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://eac42cbb2693a3600f8361e004224ac803c6f3a062f328e6d9af8c68c3ea5d30
      image: localhost/lab-librdkafka:dev
      imageID: sha256:4f2d5cf708e10c168cb4e32ed5a1548264e0f469225ffa64784cb1e11cb4c5eb
      lastState: {}
      name: app
      ready: true
      resources: {}
      restartCount: 0
      started: true
      state:
        running:
          startedAt: 2026-12-29T11:31:29Z
      volumeMounts:
      - mountPath: /journal
        name: journal
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
        readOnly: true
        recursiveReadOnly: Disabled
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-58h5t
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.88.0.1
    hostIPs:
    - ip: 10.88.0.1
    initContainerStatuses:
    - allocatedResources:
        cpu: 1m
        memory: 4Mi
      containerID: containerd://ece22dce67df4b7fe2746a45d0ead980e3d18e8146272d967fedd299b1bc244e
      image: localhost/evenkeel:dev
      imageID: sha256:8e55a26d4f9045fbb56b4a3cdaf34557bbe0110d859bdeb2e60cc47c328661ae
      lastState: {}
      name: evenkeel-gate
      ready: false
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
          startedAt: 2026-12-29T11:31:28Z
      volumeMounts:
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
      - mountPath: /var/run/evenkeel-go
        name: evenkeel-go
        readOnly: true
        recursiveReadOnly: Disabled
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-58h5t
        readOnly: true
        recursiveReadOnly: Disabled
    observedGeneration: 2
    phase: Running
    podIP: 10.88.0.6
    podIPs:
    - ip: 10.88.0.6
    qosClass: Burstable
    startTime: 2026-12-29T11:31:27Z
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
      kafka.evenkeel.dev/assignor: CooperativeSticky
      kafka.evenkeel.dev/container: app
      kafka.evenkeel.dev/handover: Warm
    creationTimestamp: 2026-12-29T11:31:47Z
    generation: 1
    labels:
      kafka.evenkeel.dev/group: upgrade-warm-e4442e
      kafka.evenkeel.dev/revision: 2c38df3194
      kafka.evenkeel.dev/seat: '1'
    name: upgrade-warm-e4442e-50adb-1-p2
    namespace: upgrade-warm-e4442e
    ownerReferences:
    - apiVersion: kafka.evenkeel.dev/v1alpha1
      controller: true
      kind: ConsumerGroup
      name: upgrade-warm-e4442e
      uid: 50adbc58-61ea-4697-9ef8-0d3298d37d94
    resourceVersion: '608'
    uid: 6352ee77-b6bd-416a-83e1-8ed7d8a2651d
  spec:
    containers:
    - env:
      - name: EVENKEEL_BOOTSTRAP_SERVERS
        value: 10.88.0.1:9092
      - name: EVENKEEL_GROUP_ID
        value: upgrade-warm-e4442e
      - name: EVENKEEL_CLIENT_ID
        value: upgrade-warm-e4442e-50adb-1-p2
      - name: EVENKEEL_INSTANCE_ID_FILE
        value: /var/run/evenkeel/id
      - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
        value: /var/run/evenkeel/id.properties
      - name: EVENKEEL_TOPICS
        value: upgrade-warm-e4442e-orders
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
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
        readOnly: true
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-cmmmr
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
        value: upgrade-warm-e4442e-50adb-1
      - name: GATE_PORT
        value: '19742'
      - name: GATE_TICKET_HASH
        value: aba8aecc871606fcc7b2b93283e2a06d89d2306695e9947d39ee06489b83e843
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
            path: /stop/aba8aecc871606fcc7b2b93283e2a06d89d2306695e9947d39ee06489b83e843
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
        seccompProfile:
          type: RuntimeDefault
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
      - mountPath: /var/run/evenkeel-go
        name: evenkeel-go
        readOnly: true
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-cmmmr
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
    volumes:
    - hostPath:
        path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-e4442e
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
    - name: kube-api-access-cmmmr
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
      lastTransitionTime: 2026-12-29T11:31:48Z
      observedGeneration: 1
      status: 'True'
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:48Z
      observedGeneration: 1
      status: 'True'
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:47Z
      message: corresponding condition of pod readiness gate "kafka.evenkeel.dev/seated" does not exist.
      observedGeneration: 1
      reason: ReadinessGatesNotReady
      status: 'False'
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:49Z
      observedGeneration: 1
      status: 'True'
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:47Z
      observedGeneration: 1
      status: 'True'
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://e9a1f2fc5a4011c916885706fe094b0ab56a207c7253cbda4a017fea82ee8132
      image: localhost/lab-librdkafka:dev
      imageID: sha256:4f2d5cf708e10c168cb4e32ed5a1548264e0f469225ffa64784cb1e11cb4c5eb
      lastState: {}
      name: app
      ready: true
      resources: {}
      restartCount: 0
      started: true
      state:
        running:
          startedAt: 2026-12-29T11:31:48Z
      volumeMounts:
      - mountPath: /journal
        name: journal
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
        readOnly: true
        recursiveReadOnly: Disabled
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-cmmmr
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.88.0.1
    hostIPs:
    - ip: 10.88.0.1
    initContainerStatuses:
    - allocatedResources:
        cpu: 1m
        memory: 4Mi
      containerID: containerd://b84743823f9d2163d544eb737fb4ee434d80644f9eef72618eedeab3258bbed2
      image: localhost/evenkeel:dev
      imageID: sha256:8e55a26d4f9045fbb56b4a3cdaf34557bbe0110d859bdeb2e60cc47c328661ae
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
          startedAt: 2026-12-29T11:31:48Z
      volumeMounts:
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
      - mountPath: /var/run/evenkeel-go
        name: evenkeel-go
        readOnly: true
        recursiveReadOnly: Disabled
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-cmmmr
        readOnly: true
        recursiveReadOnly: Disabled
    observedGeneration: 1
    phase: Running
    podIP: 10.88.0.9
    podIPs:
    - ip: 10.88.0.9
    qosClass: Burstable
    startTime: 2026-12-29T11:31:47Z
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
      kafka.evenkeel.dev/assignor: CooperativeSticky
      kafka.evenkeel.dev/container: app
      kafka.evenkeel.dev/go: 321c59f1-2d5f-4d76-8942-6baf514a93e0
      kafka.evenkeel.dev/handover: Warm
    creationTimestamp: 2026-12-29T11:31:27Z
    generation: 1
    labels:
      kafka.evenkeel.dev/group: upgrade-warm-e4442e
      kafka.evenkeel.dev/revision: 4a20122c65
      kafka.evenkeel.dev/seat: '2'
    name: upgrade-warm-e4442e-50adb-2-p1
    namespace: upgrade-warm-e4442e
    ownerReferences:
    - apiVersion: kafka.evenkeel.dev/v1alpha1
      controller: true
      kind: ConsumerGroup
      name: upgrade-warm-e4442e
      uid: 50adbc58-61ea-4697-9ef8-0d3298d37d94
    resourceVersion: '528'
    uid: 321c59f1-2d5f-4d76-8942-6baf514a93e0
  spec:
    containers:
    - env:
      - name: EVENKEEL_BOOTSTRAP_SERVERS
        value: 10.88.0.1:9092
      - name: EVENKEEL_GROUP_ID
        value: upgrade-warm-e4442e
      - name: EVENKEEL_CLIENT_ID
        value: upgrade-warm-e4442e-50adb-2-p1
      - name: EVENKEEL_INSTANCE_ID_FILE
        value: /var/run/evenkeel/id
      - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
        value: /var/run/evenkeel/id.properties
      - name: EVENKEEL_TOPICS
        value: upgrade-warm-e4442e-orders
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
        name: kube-api-access-42624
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
        value: upgrade-warm-e4442e-50adb-2
      - name: GATE_PORT
        value: '19742'
      - name: GATE_TICKET_HASH
        value: a7b9a447c3e1d421508444ba40a850051d8318abd26cae9d04723fac4c623776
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
            path: /stop/a7b9a447c3e1d421508444ba40a850051d8318abd26cae9d04723fac4c623776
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
        seccompProfile:
          type: RuntimeDefault
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
      - mountPath: /var/run/evenkeel-go
        name: evenkeel-go
        readOnly: true
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-42624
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
    volumes:
    - hostPath:
        path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-e4442e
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
    - name: kube-api-access-42624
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
      lastTransitionTime: 2026-12-29T11:31:33Z
      status: 'True'
      type: kafka.evenkeel.dev/seated
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:29Z
      observedGeneration: 1
      status: 'True'
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:29Z
      observedGeneration: 1
      status: 'True'
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:33Z
      observedGeneration: 1
      status: 'True'
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:30Z
      observedGeneration: 1
      status: 'True'
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:27Z
      observedGeneration: 1
      status: 'True'
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://e85991f759bed2ccc0f078cf24548d1668e3b16da7415ec354d73af24551ce5a
      image: localhost/lab-librdkafka:dev
      imageID: sha256:4f2d5cf708e10c168cb4e32ed5a1548264e0f469225ffa64784cb1e11cb4c5eb
      lastState: {}
      name: app
      ready: true
      resources: {}
      restartCount: 0
      started: true
      state:
        running:
          startedAt: 2026-12-29T11:31:29Z
      volumeMounts:
      - mountPath: /journal
        name: journal
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
        readOnly: true
        recursiveReadOnly: Disabled
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-42624
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.88.0.1
    hostIPs:
    - ip: 10.88.0.1
    initContainerStatuses:
    - allocatedResources:
        cpu: 1m
        memory: 4Mi
      containerID: containerd://c99b6d91c15d616d5a49bcf9e77b67d9f5ec1318aff5941a53a860562f52464e
      image: localhost/evenkeel:dev
      imageID: sha256:8e55a26d4f9045fbb56b4a3cdaf34557bbe0110d859bdeb2e60cc47c328661ae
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
          startedAt: 2026-12-29T11:31:28Z
      volumeMounts:
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
      - mountPath: /var/run/evenkeel-go
        name: evenkeel-go
        readOnly: true
        recursiveReadOnly: Disabled
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-42624
        readOnly: true
        recursiveReadOnly: Disabled
    observedGeneration: 1
    phase: Running
    podIP: 10.88.0.7
    podIPs:
    - ip: 10.88.0.7
    qosClass: Burstable
    startTime: 2026-12-29T11:31:27Z
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
      kafka.evenkeel.dev/assignor: CooperativeSticky
      kafka.evenkeel.dev/container: app
      kafka.evenkeel.dev/handover: Warm
    creationTimestamp: 2026-12-29T11:31:52Z
    generation: 1
    labels:
      kafka.evenkeel.dev/group: upgrade-warm-e4442e
      kafka.evenkeel.dev/revision: 2c38df3194
      kafka.evenkeel.dev/seat: '2'
    name: upgrade-warm-e4442e-50adb-2-p2
    namespace: upgrade-warm-e4442e
    ownerReferences:
    - apiVersion: kafka.evenkeel.dev/v1alpha1
      controller: true
      kind: ConsumerGroup
      name: upgrade-warm-e4442e
      uid: 50adbc58-61ea-4697-9ef8-0d3298d37d94
    resourceVersion: '647'
    uid: ad838e1b-d38c-42fb-a225-f45e74dbf5a1
  spec:
    containers:
    - env:
      - name: EVENKEEL_BOOTSTRAP_SERVERS
        value: 10.88.0.1:9092
      - name: EVENKEEL_GROUP_ID
        value: upgrade-warm-e4442e
      - name: EVENKEEL_CLIENT_ID
        value: upgrade-warm-e4442e-50adb-2-p2
      - name: EVENKEEL_INSTANCE_ID_FILE
        value: /var/run/evenkeel/id
      - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
        value: /var/run/evenkeel/id.properties
      - name: EVENKEEL_TOPICS
        value: upgrade-warm-e4442e-orders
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
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
        readOnly: true
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-lxgt2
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
        value: upgrade-warm-e4442e-50adb-2
      - name: GATE_PORT
        value: '19742'
      - name: GATE_TICKET_HASH
        value: b7d38f526fa1ae682e58f0147edd3c02af82d91acf4ccdcd2126613e811f2a3b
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
            path: /stop/b7d38f526fa1ae682e58f0147edd3c02af82d91acf4ccdcd2126613e811f2a3b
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
        seccompProfile:
          type: RuntimeDefault
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
      - mountPath: /var/run/evenkeel-go
        name: evenkeel-go
        readOnly: true
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-lxgt2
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
    volumes:
    - hostPath:
        path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-e4442e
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
    - name: kube-api-access-lxgt2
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
      lastTransitionTime: 2026-12-29T11:31:53Z
      observedGeneration: 1
      status: 'True'
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:53Z
      observedGeneration: 1
      status: 'True'
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:52Z
      message: corresponding condition of pod readiness gate "kafka.evenkeel.dev/seated" does not exist.
      observedGeneration: 1
      reason: ReadinessGatesNotReady
      status: 'False'
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:54Z
      observedGeneration: 1
      status: 'True'
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: 2026-12-29T11:31:52Z
      observedGeneration: 1
      status: 'True'
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://e7fe9b4b207ef2ade7a2a22efb2a11cd11ee620ab5459afd5a2a52bf602a736e
      image: localhost/lab-librdkafka:dev
      imageID: sha256:4f2d5cf708e10c168cb4e32ed5a1548264e0f469225ffa64784cb1e11cb4c5eb
      lastState: {}
      name: app
      ready: true
      resources: {}
      restartCount: 0
      started: true
      state:
        running:
          startedAt: 2026-12-29T11:31:53Z
      volumeMounts:
      - mountPath: /journal
        name: journal
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
        readOnly: true
        recursiveReadOnly: Disabled
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-lxgt2
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.88.0.1
    hostIPs:
    - ip: 10.88.0.1
    initContainerStatuses:
    - allocatedResources:
        cpu: 1m
        memory: 4Mi
      containerID: containerd://6b692d4569cf17ca20f3592b9317f2162d909b39e985c06de0fc7dc9b7fdb102
      image: localhost/evenkeel:dev
      imageID: sha256:8e55a26d4f9045fbb56b4a3cdaf34557bbe0110d859bdeb2e60cc47c328661ae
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
          startedAt: 2026-12-29T11:31:53Z
      volumeMounts:
      - mountPath: /var/run/evenkeel
        name: evenkeel-id
      - mountPath: /var/run/evenkeel-go
        name: evenkeel-go
        readOnly: true
        recursiveReadOnly: Disabled
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-lxgt2
        readOnly: true
        recursiveReadOnly: Disabled
    observedGeneration: 1
    phase: Running
    podIP: 10.88.0.10
    podIPs:
    - ip: 10.88.0.10
    qosClass: Burstable
    startTime: 2026-12-29T11:31:52Z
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
          image: localhost/lab-librdkafka:dev
          imagePullPolicy: Never
          name: app
          volumeMounts:
          - mountPath: /journal
            name: journal
        terminationGracePeriodSeconds: 600
        volumes:
        - hostPath:
            path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-e4442e
            type: Directory
          name: journal
    topicPattern: null
    topics:
    - upgrade-warm-e4442e-orders
  kind: ControllerRevision
  metadata:
    creationTimestamp: 2026-12-29T11:31:45Z
    labels:
      kafka.evenkeel.dev/group: upgrade-warm-e4442e
      kafka.evenkeel.dev/revision: 2c38df3194
    name: upgrade-warm-e4442e-50adb-2c38df3194
    namespace: upgrade-warm-e4442e
    ownerReferences:
    - apiVersion: kafka.evenkeel.dev/v1alpha1
      controller: true
      kind: ConsumerGroup
      name: upgrade-warm-e4442e
      uid: 50adbc58-61ea-4697-9ef8-0d3298d37d94
    resourceVersion: '570'
    uid: 42d496cf-2357-4339-91e6-65fba3b3cfd8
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
            path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-e4442e
            type: Directory
          name: journal
    topicPattern: null
    topics:
    - upgrade-warm-e4442e-orders
  kind: ControllerRevision
  metadata:
    creationTimestamp: 2026-12-29T11:31:27Z
    labels:
      kafka.evenkeel.dev/group: upgrade-warm-e4442e
      kafka.evenkeel.dev/revision: 4a20122c65
    name: upgrade-warm-e4442e-50adb-4a20122c65
    namespace: upgrade-warm-e4442e
    ownerReferences:
    - apiVersion: kafka.evenkeel.dev/v1alpha1
      controller: true
      kind: ConsumerGroup
      name: upgrade-warm-e4442e
      uid: 50adbc58-61ea-4697-9ef8-0d3298d37d94
    resourceVersion: '439'
    uid: 9bb78f17-be41-4544-98c1-64d5e5de9a12
  revision: 1
rolling:
  apiVersion: kafka.evenkeel.dev/v1alpha1
  kind: ConsumerGroup
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"kafka.evenkeel.dev/v1alpha1","kind":"ConsumerGroup","metadata":{"annotations":{},"name":"upgrade-warm-e4442e","namespace":"upgrade-warm-e4442e"},"spec":{"consumer":{"assignor":"CooperativeSticky"},"kafka":{"bootstrapServers":"10.88.0.1:9092"},"rollout":{"batchSize":1,"handover":"Warm"},"scaling":{"maxReplicas":3},"template":{"spec":{"containers":[{"env":[{"name":"LAB_JOURNAL","value":"/journal"},{"name":"LAB_STOP_AFTER_FILE","value":"/journal/$(EVENKEEL_CLIENT_ID).exit"}],"image":"localhost/lab-librdkafka:dev","imagePullPolicy":"Never","name":"app","volumeMounts":[{"mountPath":"/journal","name":"journal"}]}],"terminationGracePeriodSeconds":600,"volumes":[{"hostPath":{"path":"/var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-e4442e","type":"Directory"},"name":"journal"}]}},"topics":["upgrade-warm-e4442e-orders"]}}
    creationTimestamp: 2026-12-29T11:31:27Z
    generation: 3
    name: upgrade-warm-e4442e
    namespace: upgrade-warm-e4442e
    resourceVersion: '654'
    uid: 50adbc58-61ea-4697-9ef8-0d3298d37d94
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
      paused: false
      progressDeadlineSeconds: 600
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
            path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-e4442e
            type: Directory
          name: journal
    topics:
    - upgrade-warm-e4442e-orders
  status:
    assignor: cooperative-sticky
    conditions:
    - lastTransitionTime: 2026-12-29T11:31:45Z
      message: 'Rolling out revision 2c38df3194, 2 pods to go: waiting for pod upgrade-warm-e4442e-50adb-1-p1 to exit'
      observedGeneration: 3
      reason: RollingOut
      status: 'False'
      type: Ready
    - lastTransitionTime: 2026-12-29T11:31:45Z
      message: 'Rolling out revision 2c38df3194, 2 pods to go: waiting for pod upgrade-warm-e4442e-50adb-1-p1 to exit'
      observedGeneration: 3
      reason: RollingOut
      status: 'True'
      type: Reconciling
    - lastTransitionTime: 2026-12-29T11:31:27Z
      message: ''
      observedGeneration: 3
      reason: AsExpected
      status: 'False'
      type: Stalled
    - lastTransitionTime: 2026-12-29T11:31:27Z
      message: ''
      observedGeneration: 3
      reason: AsExpected
      status: 'True'
      type: KafkaReadable
    - lastTransitionTime: 2026-12-29T11:31:27Z
      message: ''
      observedGeneration: 3
      reason: AsExpected
      status: 'True'
      type: CommitsKept
    - lastTransitionTime: 2026-12-29T11:31:44Z
      message: ''
      observedGeneration: 3
      reason: AsExpected
      status: 'True'
      type: MembersBusy
    - lastTransitionTime: 2026-12-29T11:31:44Z
      message: ''
      observedGeneration: 3
      reason: AsExpected
      status: 'True'
      type: SettingsMatch
    - lastTransitionTime: 2026-12-29T11:31:27Z
      message: ''
      observedGeneration: 3
      reason: AsExpected
      status: 'True'
      type: PodsJoined
    - lastTransitionTime: 2026-12-29T11:31:27Z
      message: ''
      observedGeneration: 3
      reason: AsExpected
      status: 'True'
      type: ReplicasOwned
    - lastTransitionTime: 2026-12-29T11:31:27Z
      message: ''
      observedGeneration: 3
      reason: AsExpected
      status: 'True'
      type: AbleToScale
    desiredReplicas: 3
    goodRevision: 2c38df3194
    idleMembers: 0
    lag: 6
    lagSeconds: 0
    members: 3
    nextSeat: 3
    observedGeneration: 3
    operator: evenkeel/evenkeel
    otherMembers: 0
    partitions: 6
    progressedAt: 2026-12-29T11:31:52.617376432Z
    readyReplicas: 2
    rebalances:
    - at: 2026-12-29T11:31:44.095536724Z
      cause: Resize
      message: Evenkeel resized the group from 0 to 3 pods
    replicas: 4
    restartSeconds: 0
    revision: 2c38df3194
    seats:
    - number: 0
      phase: Held
      pod: upgrade-warm-e4442e-50adb-0-p2
      revision: 2c38df3194
      since: 2026-12-29T11:31:52.617376432Z
    - number: 1
      phase: Stopping
      pod: upgrade-warm-e4442e-50adb-1-p1
      revision: 2c38df3194
      since: 2026-12-29T11:31:54.930266745Z
      successor:
        pod: upgrade-warm-e4442e-50adb-1-p2
        requested: true
        revision: 2c38df3194
        since: 2026-12-29T11:31:47.828676699Z
    - number: 2
      phase: Held
      pod: upgrade-warm-e4442e-50adb-2-p1
      revision: 4a20122c65
      since: 2026-12-29T11:31:44.115294545Z
      successor:
        pod: upgrade-warm-e4442e-50adb-2-p2
        requested: true
        revision: 2c38df3194
        since: 2026-12-29T11:31:52.617376432Z
    selector: kafka.evenkeel.dev/group=upgrade-warm-e4442e
    sizeReason: 6 partitions can keep 6 members busy under cooperative-sticky; maxReplicas is 3
    state: Stable
    updatedReplicas: 3
