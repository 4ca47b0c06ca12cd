# Runs one shard in each pod. The ConfigMap "parley-run" gives RUN, URL and START_AT: see docs/guides/many-machines.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: parley-profile
spec:
  completionMode: Indexed
  # The number of shards. Keep these two and --shard equal.
  completions: 4
  parallelism: 4
  # A shard that ran again would run alone, so none is retried. One that fails does not stop the others.
  backoffLimitPerIndex: 0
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
            - profile
            - --shard=auto/4
            - --start-at=$(START_AT)
            - --url=$(URL)
            - --artifact-dir=/results/$(RUN)
            # The whole run, not one shard's part.
            - --num-sessions=200
            - --session-concurrency=100
            - --session-turns-mean=3
            - --session-turns-stddev=1
            - --session-turn-delay-mean=500
            - --synthetic-input-tokens-mean=200
            - --synthetic-input-tokens-stddev=50
            - --output-tokens-mean=20
            - --output-tokens-stddev=5
          envFrom:
            - configMapRef: {name: parley-run}
          env:
            # The same in every pod and new for each Job, so the shards agree on a fresh salt.
            - name: PARLEY_JOB_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
          # No CPU limit: a throttled client reads late.
          resources:
            requests: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: parley-results}
