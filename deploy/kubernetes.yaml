# Push the image to your registry and name it below. The secret `nl2sql` holds NL2SQL_API_TOKEN,
# DATABASE_URL and OLLAMA_HOST. There is one replica, since a run is continued from its own disk.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nl2sql
spec:
  replicas: 1
  selector:
    matchLabels: { app: nl2sql }
  template:
    metadata:
      labels: { app: nl2sql }
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001 }
      containers:
        - name: api
          image: nl2sql:local
          args: [serve, --host, 0.0.0.0, --source, "env:DATABASE_URL"]
          envFrom:
            - secretRef: { name: nl2sql }
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe:
            httpGet: { path: /health, port: http }
            failureThreshold: 30
          readinessProbe:
            httpGet: { path: /health, port: http }
          livenessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - { name: data, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: nl2sql
spec:
  selector: { app: nl2sql }
  ports:
    - { port: 8000, targetPort: http }
