{{- define "rescind.postgres" -}}
# Errors would otherwise be logged with their statements and values.
args: [-c, max_connections=500, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
env:
  - {name: POSTGRES_USER, value: rescind}
  - {name: POSTGRES_PASSWORD, valueFrom: {{ include "rescind.fromSecret" (list . "PGPASSWORD") }}}
  - {name: PGDATA, value: /var/lib/postgresql/data/ledger}
readinessProbe:
  exec: {command: [pg_isready, -h, 127.0.0.1, -U, rescind]}
  periodSeconds: 5
  timeoutSeconds: 5
volumeMounts:
  - {name: data, mountPath: /var/lib/postgresql/data}
  - {name: tmp, mountPath: /tmp}
  - {name: tmp, mountPath: /var/run/postgresql}
{{- end }}
{{- if not .Values.postgres.urlSecret }}
{{ include "rescind.store" (list . "postgres" 5432 999 (include "rescind.postgres" .)) }}
{{- end }}
