{{- if .Values.migration.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "hongyan.metadata" (list . "migration") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    metadata:
      labels:
        {{- include "hongyan.component" (list . "migration") | nindent 8 }}
    spec:
      {{- include "hongyan.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: migration
          command: [hongyan, migrate]
          {{- $needs := dict "required" (list "DATABASE_URL" "MASTER_KEY") "optional" (list "PREVIOUS_MASTER_KEY") }}
          {{- include "hongyan.container" (list . $needs) | nindent 10 }}
          resources: {{ toJson .Values.receiptCallback.resources }}
          {{- with .Values.caConfigMap }}
          volumeMounts:
            - {name: ca, mountPath: /etc/hongyan/ca}
      volumes:
        - {name: ca, configMap: {name: {{ . }}}}
          {{- end }}
{{- end }}
