{{- $policy := .Values.networkPolicy }}
{{- $limited := list }}
{{- range list "gateway" "dispatcher-worker" }}
{{- $limited = append $limited (dict "podSelector" (dict "matchLabels" (include "hongyan.component" (list $ .) | fromYaml))) }}
{{- end }}
{{- $peers := dict "gateway" $policy.callers "limiter" $limited "receipt-callback" $policy.ingress }}
{{- range $name, $service := include "hongyan.services" . | fromYaml }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hongyan.metadata" (list $ $name) | nindent 2 }}
spec:
  selector:
    {{- include "hongyan.component" (list $ $name) | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
    {{- range $port, $number := $service.ports }}
    - {name: {{ $port }}, port: {{ $number }}, targetPort: {{ $port }}}
    {{- end }}
{{- if $policy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hongyan.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "hongyan.component" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- with $policy.monitors }}
    - from: {{ toJson . }}
      ports: [{port: http}]
    {{- end }}
    {{- with get $peers $name }}
    - from: {{ toJson . }}
      ports:
        - port: {{ keys $service.ports | first }}
        {{- if eq $name "gateway" }}
        - port: http
        {{- end }}
    {{- end }}
{{- end }}
{{- end }}
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "hongyan.metadata" (list $ "webhooks") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ .tlsSecret }}}
  {{- end }}
  rules:
    - host: {{ required "ingress.host is required" .host | quote }}
      http:
        paths:
          - path: /v1/vendors
            pathType: Prefix
            backend:
              service:
                name: {{ include "hongyan.name" $ }}-receipt-callback
                port: {name: webhooks}
{{- end }}
{{- end }}
