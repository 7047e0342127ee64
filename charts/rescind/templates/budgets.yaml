{{- /* One pod at a time. A single pod has no budget, which would stop every drain; nor have engine pods, which
       count as ready only while a Model runs on them. */ -}}
{{- range list (list "operator" .Values.operator.replicas) (list "gateway" .Values.gateway.replicas) }}
{{- if gt (int (last .)) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rescind-{{ first . }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "rescind.labels" $ | nindent 4 }}
spec:
  minAvailable: {{ sub (last .) 1 }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {rescind.dev/component: {{ first . }}}
{{- end }}
{{- end }}
