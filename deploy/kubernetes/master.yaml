# The Job succeeds if the verdict is pass, and its log has the results.
apiVersion: batch/v1
kind: Job
metadata:
  name: throng-master
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app: throng, role: master}
    spec:
      restartPolicy: Never
      # Links would set THRONG_MASTER_PORT, which is also the name of an option.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: master
          image: throng
          args: [master, /scenario/scenario.lua, --headless, --web, "*:8089", --results, /state/runs]
          env:
            - name: THRONG_TOKEN
              valueFrom:
                secretKeyRef: {name: throng-token, key: token}
          envFrom:
            - configMapRef: {name: throng-options}
          ports:
            - {name: control, containerPort: 5557}
            - {name: web, containerPort: 8089}
          readinessProbe:
            exec: {command: [throng, ctl, status]}
            timeoutSeconds: 5
          livenessProbe:
            exec: {command: [throng, ctl, status]}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scenario, mountPath: /scenario}
            - {name: state, mountPath: /state}
      volumes:
        - name: scenario
          configMap: {name: throng-scenario}
        - name: state
          persistentVolumeClaim: {claimName: throng-state}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: throng-state
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: throng-master
spec:
  selector: {app: throng, role: master}
  # A slow probe must not cut the workers off.
  publishNotReadyAddresses: true
  ports:
    - {name: control, port: 5557}
    - {name: web, port: 8089}
