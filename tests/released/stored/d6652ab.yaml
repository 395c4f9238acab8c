large:
  resource:
    apiVersion: kafka.evenkeel.dev/v1alpha1
    kind: ConsumerGroup
    metadata:
      annotations:
        kubectl.kubernetes.io/last-applied-configuration: |
          {"apiVersion":"kafka.evenkeel.dev/v1alpha1","kind":"ConsumerGroup","metadata":{"annotations":{},"name":"large-2b02f3","namespace":"large-2b02f3"},"spec":{"consumer":{"assignor":"CooperativeSticky"},"kafka":{"bootstrapServers":"10.88.0.1:9092"},"scaling":{"maxReplicas":101},"template":{"spec":{"containers":[{"env":[{"name":"LAB_JOURNAL","value":"/journal"}],"image":"localhost/lab-librdkafka:dev","imagePullPolicy":"Never","name":"app","volumeMounts":[{"mountPath":"/journal","name":"journal"}]}],"nodeSelector":{"no":"such"},"volumes":[{"hostPath":{"path":"/var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/large-2b02f3","type":"Directory"},"name":"journal"}]}},"topics":["large-2b02f3-orders"]}}
      creationTimestamp: 2026-12-29T11:36:58Z
      generation: 2
      name: large-2b02f3
      namespace: large-2b02f3
      resourceVersion: '870'
      uid: 33603788-f6bd-4fbf-a0ad-8603ac505f86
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
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/large-2b02f3
              type: Directory
            name: journal
      topics:
      - large-2b02f3-orders
    status:
      conditions:
      - lastTransitionTime: 2026-12-29T11:36:59Z
        message: 'Going to 101 pods: pod large-2b02f3-33603-0-p1 cannot start (Unschedulable)'
        observedGeneration: 2
        reason: WaitingForPods
        status: 'False'
        type: Ready
      - lastTransitionTime: 2026-12-29T11:36:59Z
        message: 'Going to 101 pods: pod large-2b02f3-33603-0-p1 cannot start (Unschedulable)'
        observedGeneration: 2
        reason: WaitingForPods
        status: 'True'
        type: Reconciling
      - lastTransitionTime: 2026-12-29T11:36:59Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'False'
        type: Stalled
      - lastTransitionTime: 2026-12-29T11:37:00Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: KafkaReadable
      - lastTransitionTime: 2026-12-29T11:36:59Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: CommitsKept
      - lastTransitionTime: 2026-12-29T11:36:59Z
        message: ''
        observedGeneration: 2
        reason: NotKnownYet
        status: Unknown
        type: MembersBusy
      - lastTransitionTime: 2026-12-29T11:36:59Z
        message: ''
        observedGeneration: 2
        reason: NotKnownYet
        status: Unknown
        type: SettingsMatch
      - lastTransitionTime: 2026-12-29T11:36:59Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: PodsJoined
      - lastTransitionTime: 2026-12-29T11:36:59Z
        message: ''
        observedGeneration: 2
        reason: AsExpected
        status: 'True'
        type: ReplicasOwned
      - lastTransitionTime: 2026-12-29T11:36:59Z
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
      packedSeats: eJy92rtyE0EQRuF32VhLbXfP9EzrNSDC5UCyhVEVyC7JkFC8OyIiOxl/ujvBib6aSz/YZruHX8vlx/fj6brst93y9vq87Jdvh+vLafXj5l9ijcgt1m19s+X+/+vhdrqv+Ph+uL6fLy/3T7fz5envJ988V/PV65PZPnLf64PlZj6y5uf7wuvp5/l2fr3c16b3WTGOT8/L792/AIMAUwQ4BLgiICAgFAENApoioENAVwQkBKQiYEDAUARMCJiKgIKAkkBEFJrGQsRQoqERhybx0AhEk4hoRKJJTDRC0SQqGrFoEheNYDSJjEY0msRGIxxNoqOTji7R0UlH1+wVcbMo0dFJR5fo6KSjS3R00tElOjrp6BIdnXR0iY5OOrpERycdXaJjkI4h0TFIx5DoGKRjaM7SeJiW6BikY0h0DNIxJDoG6RgSHYN0DImOQTqGRMcgHUOiYyMdm0THRjo2iY6NdGwSHRvp2DR3jXjZKNGxkY5NomMjHZtEx0Y6NomOjXRsEh0b6dgkOnbSsUt07KRjl+jYSccu0bGTjl2iYycdu+YtBh9jJDp20rFLdOykY5fo2EnHLtGxk45domOSjinRMUnHlOiYpGNKdEzSMSU6JumYEh2TdEzNWzU+Vkt0TNIxJTom6ZgSHZN0TImOg3QcEh0H6TgkOg7ScUh0HKTjkOg4SMch0XGQjkOi4yAdh2aWB4d5JDoO0nFIdByk45DoOEnHKdFxko5TouMkHadEx0k6TomOk3ScEh0n6TglOk7ScUp0nKTj1Mw64rCjRMdJOk6JjkU6lkTHIh1LomORjiXRsUjHkuhYpGNJdCzSsSQ6FulYEh2LdCyJjkU6lmYWHIfBRdPgPA7+/3x8fPwD9XEW/Q==
      partitions: 101
      progressedAt: 2026-12-29T11:36:59.160127698Z
      readyReplicas: 0
      replicas: 101
      revision: 6258937bcd
      selector: kafka.evenkeel.dev/group=large-2b02f3
      sizeReason: 101 partitions can keep 101 members busy under cooperative-sticky
      state: Dead
      updatedReplicas: 101
rolling:
  pods:
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: e51728b1-2f81-4ccb-a872-c8d0db9e90ba
        kafka.evenkeel.dev/handover: Warm
      creationTimestamp: 2026-12-29T11:36:46Z
      generation: 1
      labels:
        kafka.evenkeel.dev/group: upgrade-warm-07f9f4
        kafka.evenkeel.dev/revision: b972ce255d
        kafka.evenkeel.dev/seat: '0'
      name: upgrade-warm-07f9f4-c35d8-0-p2
      namespace: upgrade-warm-07f9f4
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-warm-07f9f4
        uid: c35d8681-322a-48f8-9940-3b4d6ae970cc
      resourceVersion: '653'
      uid: e51728b1-2f81-4ccb-a872-c8d0db9e90ba
    spec:
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-warm-07f9f4
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-warm-07f9f4-c35d8-0-p2
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-warm-07f9f4-orders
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
          name: kube-api-access-fjz22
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
          value: upgrade-warm-07f9f4-c35d8-0
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: 9619bcb2dec2c8db05eefd81988d544923ae313ef1a2cc8d2517e4fc5b5f84b9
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
              path: /stop/9619bcb2dec2c8db05eefd81988d544923ae313ef1a2cc8d2517e4fc5b5f84b9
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
          name: kube-api-access-fjz22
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
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-07f9f4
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
      - name: kube-api-access-fjz22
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
        lastTransitionTime: 2026-12-29T11:36:52Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:48Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:48Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:52Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:49Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:46Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://2dedb1afc2414ce112f019856e237b3c513f525f7e54806c719543690ea05482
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
            startedAt: 2026-12-29T11:36:48Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-fjz22
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://9cb17b1d4320cbf3924114510994a224e687585768df7ac01094414d87276ae5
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
            startedAt: 2026-12-29T11:36:47Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-fjz22
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.8
      podIPs:
      - ip: 10.88.0.8
      qosClass: Burstable
      startTime: 2026-12-29T11:36:46Z
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: db6db392-9611-4e7e-8b34-71937a95bccf
        kafka.evenkeel.dev/handover: Warm
      creationTimestamp: 2026-12-29T11:36:22Z
      deletionGracePeriodSeconds: 600
      deletionTimestamp: 2026-12-29T11:46:56Z
      generation: 2
      labels:
        kafka.evenkeel.dev/group: upgrade-warm-07f9f4
        kafka.evenkeel.dev/revision: 06ed391443
        kafka.evenkeel.dev/seat: '1'
      name: upgrade-warm-07f9f4-c35d8-1-p1
      namespace: upgrade-warm-07f9f4
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-warm-07f9f4
        uid: c35d8681-322a-48f8-9940-3b4d6ae970cc
      resourceVersion: '685'
      uid: db6db392-9611-4e7e-8b34-71937a95bccf
    spec:
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-warm-07f9f4
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-warm-07f9f4-c35d8-1-p1
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-warm-07f9f4-orders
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
          name: kube-api-access-x9mlm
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
          value: upgrade-warm-07f9f4-c35d8-1
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: 9d45f304889e55cd92a3a0c37843fd85955eb55ba5acb45e2a8670c6d6725d29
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
              path: /stop/9d45f304889e55cd92a3a0c37843fd85955eb55ba5acb45e2a8670c6d6725d29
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
          name: kube-api-access-x9mlm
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
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-07f9f4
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
      - name: kube-api-access-x9mlm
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
        lastTransitionTime: 2026-12-29T11:36:29Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:24Z
        observedGeneration: 2
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:24Z
        observedGeneration: 2
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:56Z
        message: 'containers with unready status: [evenkeel-gate]'
        observedGeneration: 2
        reason: ContainersNotReady
        status: 'False'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:56Z
        message: 'containers with unready status: [evenkeel-gate]'
        observedGeneration: 2
        reason: ContainersNotReady
        status: 'False'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:22Z
        observedGeneration: 2
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://0225fe0d9fec34d6dfdce6c14cde2a5b494b0c1490fa2ac3e71085cc588a1b50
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
            startedAt: 2026-12-29T11:36:25Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-x9mlm
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://a57a5b5829fc03faf0212fa83c23aa6e1371dca0545f9ac47763d30e82af01f1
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
            startedAt: 2026-12-29T11:36:24Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-x9mlm
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 2
      phase: Running
      podIP: 10.88.0.6
      podIPs:
      - ip: 10.88.0.6
      qosClass: Burstable
      startTime: 2026-12-29T11:36:22Z
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/handover: Warm
      creationTimestamp: 2026-12-29T11:36:49Z
      generation: 1
      labels:
        kafka.evenkeel.dev/group: upgrade-warm-07f9f4
        kafka.evenkeel.dev/revision: b972ce255d
        kafka.evenkeel.dev/seat: '1'
      name: upgrade-warm-07f9f4-c35d8-1-p2
      namespace: upgrade-warm-07f9f4
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-warm-07f9f4
        uid: c35d8681-322a-48f8-9940-3b4d6ae970cc
      resourceVersion: '636'
      uid: f8a8c2d4-b383-44a6-a20c-e5c89def7d91
    spec:
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-warm-07f9f4
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-warm-07f9f4-c35d8-1-p2
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-warm-07f9f4-orders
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
          name: kube-api-access-gkm59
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
          value: upgrade-warm-07f9f4-c35d8-1
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: 7f207dbf164db67e3194591e9b166f401a94555351e7a8d44e673b6f29c858a3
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
              path: /stop/7f207dbf164db67e3194591e9b166f401a94555351e7a8d44e673b6f29c858a3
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
          name: kube-api-access-gkm59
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
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-07f9f4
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
      - name: kube-api-access-gkm59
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
        lastTransitionTime: 2026-12-29T11:36:50Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:50Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:49Z
        message: corresponding condition of pod readiness gate "kafka.evenkeel.dev/seated" does not exist.
        observedGeneration: 1
        reason: ReadinessGatesNotReady
        status: 'False'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:51Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:49Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://5a634afe0628e28467b51641480e7634b8a0b063ab280796b5dfefd90a0cedba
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
            startedAt: 2026-12-29T11:36:50Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-gkm59
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://88ecde562f371ca43dc8ac93b1e0389e2cfb856904785061741cd73a7209887f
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
            startedAt: 2026-12-29T11:36:49Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-gkm59
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.9
      podIPs:
      - ip: 10.88.0.9
      qosClass: Burstable
      startTime: 2026-12-29T11:36:49Z
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/go: c5628557-c52f-43b0-bf6f-03aade884681
        kafka.evenkeel.dev/handover: Warm
      creationTimestamp: 2026-12-29T11:36:22Z
      generation: 1
      labels:
        kafka.evenkeel.dev/group: upgrade-warm-07f9f4
        kafka.evenkeel.dev/revision: 06ed391443
        kafka.evenkeel.dev/seat: '2'
      name: upgrade-warm-07f9f4-c35d8-2-p1
      namespace: upgrade-warm-07f9f4
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-warm-07f9f4
        uid: c35d8681-322a-48f8-9940-3b4d6ae970cc
      resourceVersion: '558'
      uid: c5628557-c52f-43b0-bf6f-03aade884681
    spec:
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-warm-07f9f4
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-warm-07f9f4-c35d8-2-p1
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-warm-07f9f4-orders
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
          name: kube-api-access-bfpb8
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
          value: upgrade-warm-07f9f4-c35d8-2
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: 13a38863ed663cc7ff8b90f8085bdbed90981c81b7127b94b47f6c4f5a201da2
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
              path: /stop/13a38863ed663cc7ff8b90f8085bdbed90981c81b7127b94b47f6c4f5a201da2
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
          name: kube-api-access-bfpb8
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
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-07f9f4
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
      - name: kube-api-access-bfpb8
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
        lastTransitionTime: 2026-12-29T11:36:29Z
        status: 'True'
        type: kafka.evenkeel.dev/seated
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:24Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:24Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:29Z
        observedGeneration: 1
        status: 'True'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:26Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:22Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://68ae53705d3812bdedbbfd01f82e5bb53dafa86d3fddeaa4486fd130cedd5147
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
            startedAt: 2026-12-29T11:36:25Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-bfpb8
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://73edfa2f78c5799e90e354f3296ae08826621b917e23df4d87f546903fb02db1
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
            startedAt: 2026-12-29T11:36:23Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-bfpb8
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.7
      podIPs:
      - ip: 10.88.0.7
      qosClass: Burstable
      startTime: 2026-12-29T11:36:22Z
  - apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'
        kafka.evenkeel.dev/assignor: CooperativeSticky
        kafka.evenkeel.dev/container: app
        kafka.evenkeel.dev/handover: Warm
      creationTimestamp: 2026-12-29T11:36:54Z
      generation: 1
      labels:
        kafka.evenkeel.dev/group: upgrade-warm-07f9f4
        kafka.evenkeel.dev/revision: b972ce255d
        kafka.evenkeel.dev/seat: '2'
      name: upgrade-warm-07f9f4-c35d8-2-p2
      namespace: upgrade-warm-07f9f4
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-warm-07f9f4
        uid: c35d8681-322a-48f8-9940-3b4d6ae970cc
      resourceVersion: '687'
      uid: 41b511ab-ca31-4c1e-8abf-0cb9f4c84b11
    spec:
      containers:
      - env:
        - name: EVENKEEL_BOOTSTRAP_SERVERS
          value: 10.88.0.1:9092
        - name: EVENKEEL_GROUP_ID
          value: upgrade-warm-07f9f4
        - name: EVENKEEL_CLIENT_ID
          value: upgrade-warm-07f9f4-c35d8-2-p2
        - name: EVENKEEL_INSTANCE_ID_FILE
          value: /var/run/evenkeel/id
        - name: EVENKEEL_INSTANCE_PROPERTIES_FILE
          value: /var/run/evenkeel/id.properties
        - name: EVENKEEL_TOPICS
          value: upgrade-warm-07f9f4-orders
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
          name: kube-api-access-5tmvk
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
          value: upgrade-warm-07f9f4-c35d8-2
        - name: GATE_PORT
          value: '19742'
        - name: GATE_TICKET_HASH
          value: acd65c6c9e4d3a9ab30e0d210f48481f2909a34e88a2663a957b2b9b43e7308f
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
              path: /stop/acd65c6c9e4d3a9ab30e0d210f48481f2909a34e88a2663a957b2b9b43e7308f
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
          name: kube-api-access-5tmvk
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
          path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-07f9f4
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
      - name: kube-api-access-5tmvk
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
        lastTransitionTime: 2026-12-29T11:36:56Z
        observedGeneration: 1
        status: 'True'
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:56Z
        observedGeneration: 1
        status: 'True'
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:54Z
        message: corresponding condition of pod readiness gate "kafka.evenkeel.dev/seated" does not exist.
        observedGeneration: 1
        reason: ReadinessGatesNotReady
        status: 'False'
        type: Ready
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:57Z
        observedGeneration: 1
        status: 'True'
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: 2026-12-29T11:36:54Z
        observedGeneration: 1
        status: 'True'
        type: PodScheduled
      containerStatuses:
      - containerID: containerd://ab6852a02ad1bf97469cdd291d2d8c22f224c66675e58fa1c62d5839c06ee68d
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
            startedAt: 2026-12-29T11:36:56Z
        volumeMounts:
        - mountPath: /journal
          name: journal
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-5tmvk
          readOnly: true
          recursiveReadOnly: Disabled
      hostIP: 10.88.0.1
      hostIPs:
      - ip: 10.88.0.1
      initContainerStatuses:
      - allocatedResources:
          cpu: 1m
          memory: 4Mi
        containerID: containerd://f52d45401a002b974bd318f27f59fc18584796ba2d84ac1f9ed365a81db90a9c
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
            startedAt: 2026-12-29T11:36:55Z
        volumeMounts:
        - mountPath: /var/run/evenkeel
          name: evenkeel-id
        - mountPath: /var/run/evenkeel-go
          name: evenkeel-go
          readOnly: true
          recursiveReadOnly: Disabled
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kube-api-access-5tmvk
          readOnly: true
          recursiveReadOnly: Disabled
      observedGeneration: 1
      phase: Running
      podIP: 10.88.0.10
      podIPs:
      - ip: 10.88.0.10
      qosClass: Burstable
      startTime: 2026-12-29T11:36:54Z
  resource:
    apiVersion: kafka.evenkeel.dev/v1alpha1
    kind: ConsumerGroup
    metadata:
      annotations:
        kubectl.kubernetes.io/last-applied-configuration: |
          {"apiVersion":"kafka.evenkeel.dev/v1alpha1","kind":"ConsumerGroup","metadata":{"annotations":{},"name":"upgrade-warm-07f9f4","namespace":"upgrade-warm-07f9f4"},"spec":{"consumer":{"assignor":"CooperativeSticky"},"kafka":{"bootstrapServers":"10.88.0.1:9092"},"rollout":{"batchSize":1,"handover":"Warm"},"scaling":{"maxReplicas":3},"template":{"spec":{"containers":[{"env":[{"name":"LAB_JOURNAL","value":"/journal"},{"name":"LAB_STOP_AFTER_FILE","value":"/journal/$(EVENKEEL_CLIENT_ID).exit"}],"image":"localhost/lab-librdkafka:dev","imagePullPolicy":"Never","name":"app","volumeMounts":[{"mountPath":"/journal","name":"journal"}]}],"terminationGracePeriodSeconds":600,"volumes":[{"hostPath":{"path":"/var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-07f9f4","type":"Directory"},"name":"journal"}]}},"topics":["upgrade-warm-07f9f4-orders"]}}
      creationTimestamp: 2026-12-29T11:36:22Z
      generation: 3
      name: upgrade-warm-07f9f4
      namespace: upgrade-warm-07f9f4
      resourceVersion: '682'
      uid: c35d8681-322a-48f8-9940-3b4d6ae970cc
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
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-07f9f4
              type: Directory
            name: journal
      topics:
      - upgrade-warm-07f9f4-orders
    status:
      assignor: cooperative-sticky
      conditions:
      - lastTransitionTime: 2026-12-29T11:36:46Z
        message: 'Rolling out revision b972ce255d, 2 pods to go: waiting for pod upgrade-warm-07f9f4-c35d8-1-p1 to exit'
        observedGeneration: 3
        reason: RollingOut
        status: 'False'
        type: Ready
      - lastTransitionTime: 2026-12-29T11:36:46Z
        message: 'Rolling out revision b972ce255d, 2 pods to go: waiting for pod upgrade-warm-07f9f4-c35d8-1-p1 to exit'
        observedGeneration: 3
        reason: RollingOut
        status: 'True'
        type: Reconciling
      - lastTransitionTime: 2026-12-29T11:36:22Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'False'
        type: Stalled
      - lastTransitionTime: 2026-12-29T11:36:22Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: KafkaReadable
      - lastTransitionTime: 2026-12-29T11:36:22Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: CommitsKept
      - lastTransitionTime: 2026-12-29T11:36:40Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: MembersBusy
      - lastTransitionTime: 2026-12-29T11:36:40Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: SettingsMatch
      - lastTransitionTime: 2026-12-29T11:36:22Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: PodsJoined
      - lastTransitionTime: 2026-12-29T11:36:22Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: ReplicasOwned
      - lastTransitionTime: 2026-12-29T11:36:22Z
        message: ''
        observedGeneration: 3
        reason: AsExpected
        status: 'True'
        type: AbleToScale
      desiredReplicas: 3
      goodRevision: b972ce255d
      idleMembers: 0
      lag: 6
      lagSeconds: 0
      members: 3
      nextSeat: 3
      observedGeneration: 3
      operator: evenkeel/evenkeel
      otherMembers: 0
      partitions: 6
      progressedAt: 2026-12-29T11:36:54.106390888Z
      readyReplicas: 2
      rebalances:
      - at: 2026-12-29T11:36:40.570064514Z
        cause: Resize
        message: Evenkeel resized the group from 0 to 3 pods
      replicas: 4
      restartSeconds: 0
      revision: b972ce255d
      seats:
      - number: 0
        phase: Held
        pod: upgrade-warm-07f9f4-c35d8-0-p2
        revision: b972ce255d
        since: 2026-12-29T11:36:54.106390888Z
      - number: 1
        phase: Stopping
        pod: upgrade-warm-07f9f4-c35d8-1-p1
        revision: b972ce255d
        since: 2026-12-29T11:36:56.218007368Z
        successor:
          pod: upgrade-warm-07f9f4-c35d8-1-p2
          requested: true
          revision: b972ce255d
          since: 2026-12-29T11:36:49.1545213Z
      - number: 2
        phase: Held
        pod: upgrade-warm-07f9f4-c35d8-2-p1
        revision: 06ed391443
        since: 2026-12-29T11:36:45.598613597Z
        successor:
          pod: upgrade-warm-07f9f4-c35d8-2-p2
          requested: true
          revision: b972ce255d
          since: 2026-12-29T11:36:54.106390888Z
      selector: kafka.evenkeel.dev/group=upgrade-warm-07f9f4
      sizeReason: 6 partitions can keep 6 members busy under cooperative-sticky; maxReplicas is 3
      state: Stable
      updatedReplicas: 3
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
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-07f9f4
              type: Directory
            name: journal
      topicPattern: null
      topics:
      - upgrade-warm-07f9f4-orders
    kind: ControllerRevision
    metadata:
      creationTimestamp: 2026-12-29T11:36:22Z
      labels:
        kafka.evenkeel.dev/group: upgrade-warm-07f9f4
        kafka.evenkeel.dev/revision: 06ed391443
      name: upgrade-warm-07f9f4-c35d8-06ed391443
      namespace: upgrade-warm-07f9f4
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-warm-07f9f4
        uid: c35d8681-322a-48f8-9940-3b4d6ae970cc
      resourceVersion: '463'
      uid: 2fcfea5e-53a6-4880-a3be-9c5646012c59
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
              path: /var/tmp/evenkeel-lab/state/evenkeel-lab/scenes/upgrade-warm-07f9f4
              type: Directory
            name: journal
      topicPattern: null
      topics:
      - upgrade-warm-07f9f4-orders
    kind: ControllerRevision
    metadata:
      creationTimestamp: 2026-12-29T11:36:46Z
      labels:
        kafka.evenkeel.dev/group: upgrade-warm-07f9f4
        kafka.evenkeel.dev/revision: b972ce255d
      name: upgrade-warm-07f9f4-c35d8-b972ce255d
      namespace: upgrade-warm-07f9f4
      ownerReferences:
      - apiVersion: kafka.evenkeel.dev/v1alpha1
        controller: true
        kind: ConsumerGroup
        name: upgrade-warm-07f9f4
        uid: c35d8681-322a-48f8-9940-3b4d6ae970cc
      resourceVersion: '601'
      uid: 2a1bd7d5-0fb4-459a-bbb7-c8fc930b505f
    revision: 2
