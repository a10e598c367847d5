# For nodes that run containerd; docs/containers.md has the other runtimes' folders.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bpfgraph
spec:
  selector:
    matchLabels: {app: bpfgraph}
  template:
    metadata:
      labels: {app: bpfgraph}
    spec:
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: amd64}
      containers:
        - name: monitor
          image: localhost/bpfgraph  # Replace this with where you pushed the Containerfile's image.
          args: [monitor, --listen, "0.0.0.0:9713", -T, "vfs_read,vfs_write,vfs_fsync_range"]
          ports:
            - {name: metrics, containerPort: 9713}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          resources:
            requests: {cpu: 20m, memory: 192Mi}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYSLOG]
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: bundles, mountPath: /run/containerd/io.containerd.runtime.v2.task, readOnly: true}
      volumes:
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: bundles
          hostPath: {path: /run/containerd/io.containerd.runtime.v2.task, type: Directory}
