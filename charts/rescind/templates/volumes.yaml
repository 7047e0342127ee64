{{- $claims := dict }}
{{- if not .Values.blobs.url }}{{ $_ := set $claims "blobs" .Values.blobs.volume }}{{ end }}
{{- if .Values.modelCache.enabled }}{{ $_ := set $claims "models" .Values.modelCache.volume }}{{ end }}
{{- range $name, $volume := $claims }}
{{- if not $volume.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rescind-{{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "rescind.labels" $ | nindent 4 }}
  annotations: {{- include "rescind.kept" $ | nindent 4 }}
spec: {{- include "rescind.claim" $volume | nindent 2 }}
{{- end }}
{{- end }}
