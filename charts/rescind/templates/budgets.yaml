{{- /* One pod at a time. A part with a single pod has no budget, which would stop every drain. */ -}}
{{- $parts := list (list "operator" "component" "operator" .Values.operator.replicas) (list "gateway" "component" "gateway" .Values.gateway.replicas) }}
{{- range .Values.engineGroups }}{{ $parts = append $parts (list (print "engine-" .name) "group" .name .minReplicas) }}{{ end }}
{{- range $parts }}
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
    matchLabels: {rescind.dev/{{ index . 1 }}: {{ index . 2 | quote }}}
{{- end }}
{{- end }}
