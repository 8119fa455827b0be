{{- range $name, $service := include "hongyan.services" . | fromYaml }}
{{- $values := get $.Values $service.values }}
{{- $scheme := ternary "HTTPS" "HTTP" (not (empty $.Values.tls.secret)) }}
{{- $catalogSecret := ternary "" $.Values.catalogSecret (eq $name "limiter") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hongyan.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- if not (or (dig "autoscaling" "enabled" false $values) (dig "keda" "enabled" false $values)) }}
  replicas: {{ $values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "hongyan.component" (list $ $name) | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "hongyan.component" (list $ $name) | nindent 8 }}
      annotations: {{ merge (dict "checksum/settings" (include "hongyan.settings" $ | sha256sum)) $.Values.podAnnotations | toJson }}
    spec:
      {{- include "hongyan.pod" $ | nindent 6 }}
      terminationGracePeriodSeconds: {{ $.Values.terminationGracePeriodSeconds }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "hongyan.component" (list $ $name) | nindent 14 }}
      containers:
        - name: {{ $name }}
          command: [hongyan-{{ $name }}]
          {{- include "hongyan.container" (list $ $service) | nindent 10 }}
            - {name: HONGYAN_CONFIG, value: /etc/hongyan/settings/hongyan.toml}
            {{- if and $.Values.tls.secret (eq $name "gateway") }}
            # For the hongyan command.
            - {name: HONGYAN_ADDR, value: "https://{{ include "hongyan.name" $ }}-gateway:50051"}
            - {name: HONGYAN_SERVER_CA, value: /etc/hongyan/tls/ca.crt}
            {{- end }}
          {{- with $catalogSecret }}
          envFrom:
            - secretRef: {name: {{ . }}}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            {{- range $port, $number := $service.ports }}
            - {name: {{ $port }}, containerPort: {{ $number }}}
            {{- end }}
          # Neither fails for a lost dependency, which restarting or unrouting the pod would not mend.
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          resources: {{ toJson $values.resources }}
          volumeMounts:
            - {name: settings, mountPath: /etc/hongyan/settings}
            - {name: tmp, mountPath: /tmp}
            {{- if $catalogSecret }}
            - {name: secrets, mountPath: /etc/hongyan/secrets}
            {{- end }}
            {{- if $.Values.tls.secret }}
            - {name: tls, mountPath: /etc/hongyan/tls}
            {{- end }}
            {{- if $.Values.caConfigMap }}
            - {name: ca, mountPath: /etc/hongyan/ca}
            {{- end }}
      volumes:
        - {name: settings, configMap: {name: {{ include "hongyan.name" $ }}-settings}}
        # For lists that are uploaded to the console.
        - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
        {{- with $catalogSecret }}
        - {name: secrets, secret: {secretName: {{ . }}}}
        {{- end }}
        {{- with $.Values.tls.secret }}
        - {name: tls, secret: {secretName: {{ . }}}}
        {{- end }}
        {{- with $.Values.caConfigMap }}
        - {name: ca, configMap: {name: {{ . }}}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hongyan.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "hongyan.component" (list $ $name) | nindent 6 }}
{{- end }}
