{{/* A Secret's key: (the user's Secret or "", the one that the operator makes otherwise, key). */}}
{{- define "rescind.secret" -}}
{{ dict "name" (first . | default (index . 1)) "key" (last .) "create" (not (first .)) | toJson }}
{{- end }}

{{- define "rescind.masterKey" }}{{ include "rescind.secret" (list .Values.secrets.masterKey "rescind-master-key" "master.key") }}{{ end }}
{{- define "rescind.adminKey" }}{{ include "rescind.secret" (list .Values.secrets.adminKey "rescind-admin-key" "api-key") }}{{ end }}

{{/* The variables that come from Secrets. */}}
{{- define "rescind.secretVariables" -}}
{{- if .Values.postgres.urlSecret -}}
RESCIND_LEDGER_URL: {{ include "rescind.secret" (list .Values.postgres.urlSecret "" "url") }}
{{- else -}}
PGPASSWORD: {{ include "rescind.secret" (list .Values.postgres.passwordSecret "rescind-postgres" "password") }}
{{- end }}
{{- if or .Values.qdrant.apiKeySecret (not .Values.qdrant.url) }}
RESCIND_QDRANT_API_KEY: {{ include "rescind.secret" (list .Values.qdrant.apiKeySecret "rescind-qdrant" "api-key") }}
{{- end }}
{{- end }}

{{/* One of those as a container's `valueFrom`: (root, variable). */}}
{{- define "rescind.fromSecret" -}}
{{- $secret := get (include "rescind.secretVariables" (first .) | fromYaml) (last .) -}}
{{ dict "secretKeyRef" (pick $secret "name" "key") | toJson }}
{{- end }}

{{/* The other variables by which the operator and Ray's workers find the stores. */}}
{{- define "rescind.variables" -}}
- {name: RESCIND_NAMESPACE, value: {{ .Release.Namespace | quote }}}
- {name: RESCIND_LEASE_SECONDS, value: {{ .Values.leaseSeconds | quote }}}
- {name: RESCIND_QDRANT_URL, value: {{ .Values.qdrant.url | default "http://rescind-qdrant:6333" | quote }}}
- {name: RESCIND_BLOBS_URL, value: {{ .Values.blobs.url | default "/var/lib/rescind/blobs" | quote }}}
- {name: RESCIND_MASTER_KEY_FILE, value: /run/rescind/master.key}
{{- if not .Values.postgres.urlSecret }}
- {name: RESCIND_LEDGER_URL, value: "postgresql://rescind@rescind-postgres:5432/rescind"}
{{- end }}
{{- range .Values.env }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "rescind.blobsMount" -}}
{{- if not .Values.blobs.url }}- {name: blobs, mountPath: /var/lib/rescind/blobs}{{ end }}
{{- end }}

{{- define "rescind.blobsVolume" -}}
{{- if not .Values.blobs.url -}}
- name: blobs
  persistentVolumeClaim: {claimName: {{ .Values.blobs.volume.existingClaim | default "rescind-blobs" | quote }}}
{{- end }}
{{- end }}
