{{/* The RayService's spec. The operator adds the applications, and creates it once the ledger is migrated. */}}
{{- define "rescind.rayService" -}}
{{- $scales := false }}
{{- range .Values.engineGroups }}{{ if lt (int .minReplicas) (int .maxReplicas) }}{{ $scales = true }}{{ end }}{{ end -}}
serveService:
  metadata: {name: rescind}
  spec: {type: ClusterIP}
rayClusterConfig:
  rayVersion: {{ .Chart.Annotations.rayVersion | quote }}
  authOptions:
    mode: token
    {{- with .Values.secrets.rayToken }}
    secretName: {{ . | quote }}
    {{- end }}
  {{- if $scales }}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    env:
      - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
    {{- include "rescind.confined" . | nindent 4 }}
  {{- end }}
  headGroupSpec:
    rayStartParams: {object-store-memory: "104857600", num-cpus: "0", num-gpus: "0"}
    template:
      metadata:
        labels: {app.kubernetes.io/part-of: rescind, rescind.dev/component: head}
      spec:
        {{- include "rescind.pod" (list . 1000 dict) | nindent 8 }}
        automountServiceAccountToken: {{ $scales }}
        containers:
          - {{- include "rescind.rayContainer" (list . .Values.head.resources) | nindent 12 }}
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: dashboard, containerPort: 8265}
              - {name: serve, containerPort: 8000}
            env:
              - {name: HOME, value: /home/rescind}
            volumeMounts:
              - {name: tmp, mountPath: /tmp}
              - {name: home, mountPath: /home/rescind}
              # Without this file Ray asks cloud metadata addresses at its start, although its reporting is off.
              - {name: chart, mountPath: /home/rescind/ray_bootstrap_config.yaml, subPath: ray_bootstrap_config.yaml}
        volumes:
          - {name: tmp, emptyDir: {}}
          - {name: home, emptyDir: {}}
          - {name: chart, configMap: {name: rescind}}
  workerGroupSpecs:
    {{- $gateways := dict "name" "gateway" "gpus" 0 "resources" .Values.gateway.resources "minReplicas" .Values.gateway.replicas "maxReplicas" .Values.gateway.replicas }}
    - {{- include "rescind.workerGroup" (list . "gateway" "rescind-services" $gateways) | nindent 6 }}
    {{- range .Values.engineGroups }}
    - {{- include "rescind.workerGroup" (list $ "engine" "rescind-engines" .) | nindent 6 }}
    {{- end }}
{{- end }}

{{/* (root, resources) */}}
{{- define "rescind.rayContainer" -}}
name: ray
{{ include "rescind.image" (list (first .) "serving") }}
{{ include "rescind.confined" . }}
resources: {{ toJson (last .) }}
{{- end }}

{{/* (root, component, the Ray resource that it offers, group) */}}
{{- define "rescind.workerGroup" -}}
{{- $ := first . -}}
{{- $component := index . 1 -}}
{{- $group := last . -}}
{{- $resources := deepCopy $group.resources -}}
{{- if $group.gpus }}{{ $resources = merge (dict "limits" (dict "nvidia.com/gpu" (int $group.gpus))) $resources }}{{ end -}}
groupName: {{ $group.name | quote }}
replicas: {{ $group.minReplicas }}
minReplicas: {{ $group.minReplicas }}
maxReplicas: {{ $group.maxReplicas }}
rayStartParams: {object-store-memory: "104857600"}
resources: {{ dict (index . 2) "1" | toJson }}
template:
  metadata:
    labels: {app.kubernetes.io/part-of: rescind, rescind.dev/component: {{ $component }}}
    annotations:
      # KubeRay overlooks a change of these alone, and would never act on it.
      rescind.dev/scheduling: {{ list $group.minReplicas $group.maxReplicas $group.tolerations $.Values.tolerations | toJson | sha256sum | quote }}
  spec:
    {{- include "rescind.pod" (list $ 1000 $group) | nindent 4 }}
    {{- include "rescind.placement" (list $ $component) | nindent 4 }}
    serviceAccountName: rescind-ray
    automountServiceAccountToken: false
    containers:
      - {{- include "rescind.rayContainer" (list $ $resources) | nindent 8 }}
        ports:
          - {name: serve, containerPort: 8000}
        env:
          - {name: HOME, value: /home/rescind}
          - {name: HF_HOME, value: /var/cache/models}
          - {name: RESCIND_POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
          - {name: RESCIND_CPU_THREADS, valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: "1"}}}
          {{- range $variable, $_ := include "rescind.secretVariables" $ | fromYaml }}
          - {name: {{ $variable }}, valueFrom: {{ include "rescind.fromSecret" (list $ $variable) }}}
          {{- end }}
          {{- with $.Values.secrets.huggingFace }}
          - {name: HF_TOKEN, valueFrom: {secretKeyRef: {name: {{ . | quote }}, key: token}}}
          {{- end }}
          {{- include "rescind.variables" $ | nindent 10 }}
        {{- with $.Values.envFrom }}
        envFrom: {{ toJson . }}
        {{- end }}
        volumeMounts:
          - {name: tmp, mountPath: /tmp}
          - {name: home, mountPath: /home/rescind}
          - {name: models, mountPath: /var/cache/models}
          - {name: master-key, mountPath: /run/rescind, readOnly: true}
          {{- include "rescind.blobsMount" $ | nindent 10 }}
          {{- range $number, $claim := $.Values.syncClaims }}
          - {name: sync-{{ $number }}, mountPath: {{ printf "/sync/%s" $claim | quote }}, readOnly: true}
          {{- end }}
    volumes:
      - {name: tmp, emptyDir: {}}
      - {name: home, emptyDir: {}}
      - name: models
        {{- if $.Values.modelCache.enabled }}
        persistentVolumeClaim: {claimName: {{ $.Values.modelCache.volume.existingClaim | default "rescind-models" | quote }}}
        {{- else }}
        emptyDir: {}
        {{- end }}
      - name: master-key
        secret: {secretName: {{ (include "rescind.masterKey" $ | fromJson).name | quote }}, defaultMode: 288}
      {{- include "rescind.blobsVolume" $ | nindent 6 }}
      {{- range $number, $claim := $.Values.syncClaims }}
      - {name: sync-{{ $number }}, persistentVolumeClaim: {claimName: {{ $claim | quote }}, readOnly: true}}
      {{- end }}
{{- end }}
