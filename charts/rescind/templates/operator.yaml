apiVersion: apps/v1
kind: Deployment
metadata:
  name: rescind-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rescind.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {rescind.dev/component: operator}
  template:
    metadata:
      labels: {app.kubernetes.io/part-of: rescind, rescind.dev/component: operator}
    spec:
      {{- include "rescind.pod" (list . 1000 dict) | nindent 6 }}
      {{- include "rescind.placement" (list . "operator") | nindent 6 }}
      serviceAccountName: rescind-operator
      containers:
        - name: operator
          {{- include "rescind.image" (list . "operator") | nindent 10 }}
          {{- include "rescind.confined" . | nindent 10 }}
          command: [rescind, operator, --host, $(POD_IP), --port, "8081"]
          resources: {{ toJson .Values.operator.resources }}
          ports:
            - {name: probes, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: MALLOC_ARENA_MAX, value: "1"}
            - {name: RESCIND_CHECKSUM, value: {{ include "rescind.installation" . | sha256sum | quote }}}
            {{- include "rescind.variables" . | nindent 12 }}
          {{- with .Values.envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            # The operator may have to make the master key's Secret, so it fetches the key itself.
            - {name: master-key, mountPath: /run/rescind}
            {{- include "rescind.blobsMount" . | nindent 12 }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: master-key, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
        {{- include "rescind.blobsVolume" . | nindent 8 }}
