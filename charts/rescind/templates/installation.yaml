{{- if not (.Capabilities.APIVersions.Has "ray.io/v1/RayService") }}
{{- fail "Rescind needs KubeRay, and this cluster has no RayService kind. Install KubeRay's operator, 1.7 or later, first. With `helm template`, pass --api-versions ray.io/v1/RayService." }}
{{- end }}
{{- range .Values.engineGroups }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
{{- fail (printf "engineGroups: %q has minReplicas above maxReplicas." .name) }}
{{- end }}
{{- if and .gpus (include "rescind.oneNode" $) (not $.Values.nodeSelector) }}
{{- fail "With ReadWriteOnce volumes all pods share one node, which might have no GPU. Set blobs.url or ReadWriteMany volumes, as deploy/values-production.yaml does, or choose the GPU node with nodeSelector." }}
{{- end }}
{{- end }}

{{- define "rescind.installation" -}}
masterKey: {{ include "rescind.masterKey" . }}
adminKey: {{ include "rescind.adminKey" . }}
environment:
  {{- include "rescind.secretVariables" . | nindent 2 }}
gateways: {{ .Values.gateway.replicas }}
rayService:
  {{- include "rescind.rayService" . | nindent 2 }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: rescind
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rescind.labels" . | nindent 4 }}
data:
  checksum: {{ include "rescind.installation" . | sha256sum | quote }}
  installation.yaml: |
    {{- include "rescind.installation" . | nindent 4 }}
  ray_bootstrap_config.yaml: "provider: {type: kuberay}"
