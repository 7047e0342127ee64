{{/* A single-node store with a volume that outlives it: (root, name, port, user id, container). */}}
{{- define "rescind.store" -}}
{{- $ := first . -}}
{{- $name := index . 1 -}}
{{- $values := get $.Values $name -}}
apiVersion: v1
kind: Service
metadata:
  name: rescind-{{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "rescind.labels" $ | nindent 4 }}
spec:
  selector: {rescind.dev/component: {{ $name }}}
  ports:
    - {name: {{ $name }}, port: {{ index . 2 }}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rescind-{{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "rescind.labels" $ | nindent 4 }}
spec:
  serviceName: rescind-{{ $name }}
  replicas: 1
  selector:
    matchLabels: {rescind.dev/component: {{ $name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/part-of: rescind, rescind.dev/component: {{ $name }}}
    spec:
      {{- include "rescind.pod" (list $ (index . 3) dict) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: {{ $name }}
          image: {{ $values.image | quote }}
          {{- include "rescind.confined" $ | nindent 10 }}
          resources: {{ toJson $values.resources }}
          ports:
            - {name: {{ $name }}, containerPort: {{ index . 2 }}}
          {{- last . | nindent 10 }}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: data
        annotations: {{- include "rescind.kept" $ | nindent 10 }}
      spec: {{- include "rescind.claim" $values.volume | nindent 8 }}
{{- end }}
