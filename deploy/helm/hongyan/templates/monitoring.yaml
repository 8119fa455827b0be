{{- if .Values.monitoring.enabled }}
{{- $metadata := include "hongyan.metadata" (list . "monitoring") | fromYaml }}
{{- $_ := merge $metadata.labels .Values.monitoring.labels }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels:
      {{- include "hongyan.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: 15s
      {{- if .Values.tls.secret }}
      scheme: https
      tlsConfig:
        serverName: {{ include "hongyan.name" . }}-gateway
        ca:
          secret: {name: {{ .Values.tls.secret }}, key: ca.crt}
      {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec:
  {{- /* Another release's workers must not hide that this one has none. */}}
  {{- $scoped := printf "${1}{namespace=%q}" .Release.Namespace }}
  {{- regexReplaceAll "(hongyan_[a-z_]+)" (.Files.Get "alerts.yml") $scoped | replace "}{" ", " | nindent 2 }}
{{- end }}
