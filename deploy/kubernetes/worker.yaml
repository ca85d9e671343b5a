apiVersion: apps/v1
kind: Deployment
metadata:
  name: throng-worker
spec:
  selector:
    matchLabels: {app: throng, role: worker}
  template:
    metadata:
      labels: {app: throng, role: worker}
    spec:
      # Links would set THRONG_MASTER_PORT, which is also the name of an option.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: throng
          args: [worker, --master, throng-master]
          env:
            - name: THRONG_TOKEN
              valueFrom:
                secretKeyRef: {name: throng-token, key: token}
          # Ready means that the master can be reached and accepts the token.
          readinessProbe:
            exec: {command: [throng, ctl, status, --master, throng-master]}
            timeoutSeconds: 5
            periodSeconds: 30
          # One worker uses one core. A CPU limit would add its throttling to the latencies.
          resources:
            requests: {cpu: "1", memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
