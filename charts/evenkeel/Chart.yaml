apiVersion: v2
name: evenkeel
description: A Kubernetes operator that runs Kafka consumers, sized to their partitions and rolled without rebalances
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [kafka, consumer, operator, autoscaling]
