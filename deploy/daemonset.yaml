# One daemon on each node that is labelled pixseed=enabled, on the node's own address and ports.
# Set the image, FARM_NETWORK and the folder of the conditions before applying it.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pixseed
  labels: {app.kubernetes.io/name: pixseed}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pixseed}
  # A node drains and is replaced while producers use the others.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 1}
  minReadySeconds: 10
  template:
    metadata:
      labels: {app.kubernetes.io/name: pixseed}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "5772"}
    spec:
      nodeSelector: {pixseed: enabled}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      # Producers choose nodes themselves, so there is no Service. --allow then sees their real addresses.
      hostNetwork: true
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45 # above --drain-seconds
      securityContext:
        runAsNonRoot: true
        runAsUser: 5770
        runAsGroup: 5770
        fsGroup: 5770
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pixseed
          image: pixseed:0.1.0
          env:
            - name: FARM_NETWORK # producers, subscribers and Prometheus; this example range admits nobody
              value: 192.0.2.0/24
            - name: NODE_IP # the probes come from it
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
          args:
            - serve
            - --listen=tcp://$(NODE_IP):5770
            - --publish=tcp://$(NODE_IP):5771
            - --http=$(NODE_IP):5772
            - --allow=$(FARM_NETWORK)
            - --allow=$(NODE_IP)
            - --conditions=/conditions
            - --error-dir=/var/lib/pixseed
            - --workers=4
          ports:
            - {name: listen, containerPort: 5770}
            - {name: publish, containerPort: 5771}
            - {name: http, containerPort: 5772}
          # Requests default to these, so the kubelet's static CPU policy can pin the pod.
          resources:
            limits: {cpu: "6", memory: 8Gi, nvidia.com/gpu: "1"}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: conditions, mountPath: /conditions, readOnly: true}
            - {name: errors, mountPath: /var/lib/pixseed}
      volumes:
        - name: conditions
          hostPath: {path: /srv/pixseed/conditions, type: Directory}
        # The error stream outlasts the pod. The folder must belong to user 5770.
        - name: errors
          hostPath: {path: /srv/pixseed/errors, type: Directory}
