# Three brokers for clients inside the Kubernetes cluster. They own no data, so they are a Deployment.
# docs/operations.md has the two secrets that this needs.
apiVersion: apps/v1
kind: Deployment
metadata: {name: penstock}
spec:
  replicas: 3
  minReadySeconds: 5
  strategy:
    # With one broker on each node, there may be no node for another.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: penstock}
  template:
    metadata:
      labels: {app.kubernetes.io/name: penstock}
    spec:
      # Otherwise the Service would set variables such as PENSTOCK_PORT.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext: {runAsNonRoot: true, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: penstock}
      containers:
        - name: penstock
          image: penstock:local
          envFrom:
            - secretRef: {name: penstock}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: PENSTOCK_ADVERTISE, value: "$(POD_IP):9092"}
            - {name: PENSTOCK_HTTP, value: "0.0.0.0:8092?advertise=$(POD_IP):8092"}
            - {name: PENSTOCK_HTTP_HOST, value: "penstock,penstock.$(NAMESPACE),penstock.$(NAMESPACE).svc,penstock.$(NAMESPACE).svc.cluster.local"}
            - {name: PENSTOCK_AUTH, value: "true"}
            - {name: PENSTOCK_ADMIN_PASSWORD_FILE, value: /etc/penstock/password}
            - {name: PENSTOCK_CACHE, value: 15GB}
            - {name: PENSTOCK_LOG_FORMAT, value: json}
          ports:
            - {name: kafka, containerPort: 9092}
            - {name: http, containerPort: 8092}
            - {name: flight, containerPort: 8815}
            - {name: pg, containerPort: 5439}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, timeoutSeconds: 3}
          resources:
            requests: {cpu: "2", memory: 5Gi}
            limits: {memory: 5Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: cache, mountPath: /var/lib/penstock}
            - {name: tmp, mountPath: /tmp}
            - {name: admin, mountPath: /etc/penstock, readOnly: true}
      volumes:
        - {name: cache, emptyDir: {sizeLimit: 30Gi}}
        - {name: tmp, emptyDir: {}}
        - {name: admin, secret: {secretName: penstock-admin}}
---
apiVersion: v1
kind: Service
metadata: {name: penstock}
spec:
  selector: {app.kubernetes.io/name: penstock}
  ports:
    - {name: kafka, port: 9092}
    - {name: http, port: 8092}
    - {name: flight, port: 8815}
    - {name: pg, port: 5439}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: penstock}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: penstock}
