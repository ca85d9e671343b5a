# Put your scenario and token beside this file, name your image below, and apply it:
#   cp shop.lua deploy/kubernetes/scenario.lua
#   (umask 077; throng token > deploy/kubernetes/token)
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [master.yaml, worker.yaml]
images:
  - name: throng
    newName: registry.example/throng
    newTag: latest
secretGenerator:
  - name: throng-token
    files: [token]
configMapGenerator:
  - name: throng-scenario
    files: [scenario.lua]
  - name: throng-options
    literals:
      - THRONG_HOST=http://service:8080
      - THRONG_USERS=1000
      - THRONG_RUN_TIME=5m
      - THRONG_EXPECT_WORKERS=4
replicas:
  - name: throng-worker
    count: 4
