{{- define "rescind.labels" -}}
app.kubernetes.io/name: rescind
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* What no uninstall or prune may take. */}}
{{- define "rescind.kept" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}

{{/* (root, "operator" or "serving") */}}
{{- define "rescind.image" -}}
{{- $ := first . -}}
image: {{ printf "%srescind-%s:%s" $.Values.images.prefix (last .) ($.Values.images.tag | default $.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $.Values.images.pullPolicy }}
{{- end }}

{{/* The restricted Pod Security level, and where a pod may run: (root, user id, engine group or an empty dict). */}}
{{- define "rescind.pod" -}}
{{- $ := first . -}}
{{- $user := index . 1 -}}
{{- $group := last . -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ $user }}
  runAsGroup: {{ $user }}
  fsGroup: {{ $user }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with merge (dict) ($group.nodeSelector | default dict) $.Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with concat $.Values.tolerations ($group.tolerations | default list) }}
tolerations: {{ toJson . }}
{{- end }}
{{- with $.Values.images.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "rescind.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Not empty if a volume that several pods share can be on one node only. */}}
{{- define "rescind.oneNode" -}}
{{- $blobs := and (not .Values.blobs.url) (eq .Values.blobs.volume.accessMode "ReadWriteOnce") }}
{{- if or $blobs (and .Values.modelCache.enabled (eq .Values.modelCache.volume.accessMode "ReadWriteOnce")) }}yes{{ end }}
{{- end }}

{{/* All on one node if the volumes need that, and otherwise apart where there is room: (root, component). */}}
{{- define "rescind.placement" -}}
{{- if include "rescind.oneNode" (first .) -}}
affinity:
  podAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchExpressions:
            - {key: rescind.dev/component, operator: In, values: [operator, gateway, engine]}
{{- else -}}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {rescind.dev/component: {{ last . }}}
{{- end }}
{{- end }}

{{- define "rescind.claim" -}}
accessModes: [{{ .accessMode | default "ReadWriteOnce" }}]
resources:
  requests: {storage: {{ .size }}}
{{- with .storageClass }}
storageClassName: {{ . | quote }}
{{- end }}
{{- end }}
