# The purchase workers on Kubernetes, scaled by KEDA. Copy both objects for any other queue.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ordertally-purchase
spec:
  selector:
    matchLabels: { app: ordertally-purchase }
  template:
    metadata:
      labels: { app: ordertally-purchase }
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: purchase
          # Built from the Dockerfile; put your registry's name for it here.
          image: ordertally:0.2.0
          args: [work, purchase]
          envFrom:
            # Holds REDIS_URL and any other setting.
            - secretRef: { name: ordertally }
          livenessProbe:
            httpGet: { path: /healthz, port: 3000 }
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: 3000 }
            timeoutSeconds: 8
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: ordertally-purchase
spec:
  scaleTargetRef:
    name: ordertally-purchase
  minReplicaCount: 1
  # Once Redis is out of CPU more workers do not help, while the lag would go on asking for them.
  maxReplicaCount: 8
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          policies:
            - { type: Pods, value: 2, periodSeconds: 30 }
  triggers:
    - type: prometheus
      # An age is not shared out among the pods, as the default AverageValue would have it.
      metricType: Value
      metadata:
        serverAddress: http://prometheus:9090
        # Reads 0 while the queue is paused.
        query: >-
          max(ordertally_oldest_waiting_job_age_seconds{queue="purchase"}
          * (1 - ordertally_queue_paused{queue="purchase"}))
        threshold: "5"
        # With no reading, as while Redis is away, keep the workers that there are.
        ignoreNullValues: "false"
