# Gives the lab's broker the name that the examples use, in the namespace where this is applied.
apiVersion: v1
kind: Service
metadata:
  name: kafka
spec:
  ports:
    - port: 9092
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: kafka
  labels:
    kubernetes.io/service-name: kafka
addressType: IPv4
ports:
  - port: 9092
endpoints:
  - addresses: [10.88.0.1]
