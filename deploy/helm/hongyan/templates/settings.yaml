apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hongyan.metadata" (list . "settings") | nindent 2 }}
data:
  hongyan.toml: |
    {{- include "hongyan.settings" . | trim | nindent 4 }}
