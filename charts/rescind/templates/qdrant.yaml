{{- define "rescind.qdrant" -}}
env:
  - {name: QDRANT__TELEMETRY_DISABLED, value: "true"}
  - {name: QDRANT__SERVICE__API_KEY, valueFrom: {{ include "rescind.fromSecret" (list . "RESCIND_QDRANT_API_KEY") }}}
  - {name: QDRANT__STORAGE__SNAPSHOTS_PATH, value: /qdrant/storage/snapshots}
  - {name: QDRANT_INIT_FILE_PATH, value: /tmp/initialized}
readinessProbe:
  httpGet: {path: /readyz, port: qdrant}
  periodSeconds: 5
volumeMounts:
  - {name: data, mountPath: /qdrant/storage}
  - {name: tmp, mountPath: /tmp}
{{- end }}
{{- if not .Values.qdrant.url }}
{{ include "rescind.store" (list . "qdrant" 6333 1000 (include "rescind.qdrant" .)) }}
{{- end }}
