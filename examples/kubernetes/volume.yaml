# Every shard writes its own folder here, and the merging Job reads them all.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: parley-results
spec:
  # Pods on several nodes write at once. Set storageClassName if the default class cannot do that.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
