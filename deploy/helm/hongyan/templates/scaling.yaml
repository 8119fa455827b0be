{{- with .Values.gateway }}
{{- if .autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "hongyan.metadata" (list $ "gateway") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "hongyan.name" $ }}-gateway}
  minReplicas: {{ .replicas }}
  maxReplicas: {{ .autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .autoscaling.cpuPercent }}}
{{- end }}
{{- end }}
{{- with .Values.dispatcherWorker }}
{{- if .keda.enabled }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "hongyan.metadata" (list $ "dispatcher-worker") | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ include "hongyan.name" $ }}-dispatcher-worker}
  minReplicaCount: {{ .replicas }}
  maxReplicaCount: {{ .keda.maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ .keda.prometheusUrl }}
        query: sum(max by (category) (hongyan_backlog{waiting_for="worker", namespace="{{ $.Release.Namespace }}"}))
        threshold: {{ int .keda.backlogPerWorker | quote }}
{{- end }}
{{- end }}
