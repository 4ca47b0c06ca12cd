# Merges the shards; create it once parley-profile has ended. Its log is the summary.
apiVersion: batch/v1
kind: Job
metadata:
  name: parley-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: parley
          image: parley # where you pushed the image of the Dockerfile
          args:
            - report
            - /results/$(RUN)
          envFrom:
            - configMapRef: {name: parley-run}
          # About 150 bytes for each turn of the run.
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: parley-results}
