{{- if .Values.ingress.enabled }}
{{- $host := required "ingress.host is needed for an Ingress." .Values.ingress.host | quote }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: rescind
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rescind.labels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls:
    - hosts: [{{ $host }}]
      secretName: {{ required "ingress.tlsSecret is needed: API keys and documents cross the Ingress." .Values.ingress.tlsSecret | quote }}
  rules:
    - host: {{ $host }}
      http:
        paths:
          {{- range list "/v1" "/rescind" "/readyz" }}
          - path: {{ . }}
            pathType: Prefix
            backend:
              service: {name: rescind, port: {number: 8000}}
          {{- end }}
{{- end }}
