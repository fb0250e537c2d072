# Workers for a Kafka cluster that you already have. Set the image and the ConfigMap, then:
#   kubectl create secret generic reelwatch-kafka --from-file=password --from-file=ca.pem
#   kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: reelwatch
data:
  REELWATCH_BROKER: kafka:9093
  REELWATCH_TLS_CA: /secrets/ca.pem
  REELWATCH_SASL_MECHANISM: SCRAM-SHA-512
  REELWATCH_SASL_USERNAME: reelwatch
  REELWATCH_SASL_PASSWORD_FILE: /secrets/password
  REELWATCH_PROCESSES: "2" # as many as the cores requested below
  REELWATCH_LOG_FORMAT: json
---
apiVersion: v1
kind: Service
metadata:
  name: reelwatch
  labels:
    app.kubernetes.io/name: reelwatch
spec:
  clusterIP: None
  publishNotReadyAddresses: true # Prometheus must also see a worker that is not ready
  selector:
    app.kubernetes.io/name: reelwatch
  ports:
    - name: metrics
      port: 9464
      targetPort: metrics
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: reelwatch
spec:
  serviceName: reelwatch
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: reelwatch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: reelwatch
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would add REELWATCH_* variables
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: reelwatch:0.1.0
          args: [worker]
          envFrom:
            - configMapRef:
                name: reelwatch
          ports:
            - name: metrics
              containerPort: 9464
          # /healthz succeeds during a long catch-up, so the startup probe only waits for the server.
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            - { name: secrets, mountPath: /secrets, readOnly: true }
      volumes:
        - name: tmp
          emptyDir: {}
        - name: secrets
          secret:
            secretName: reelwatch-kafka
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
