{{- $name := include "name" . }}
{{- $ingress := .Values.ingress }}
{{- $terminates := eq .Values.tls "ingress" }}
{{- if $ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  labels: {app: {{ $name }}}
  annotations: {{ toJson $ingress.extraAnnotations }}
spec:
  {{- with $ingress.ingressClassName }}
  ingressClassName: {{ . }}
  {{- end }}
  rules:
    - host: {{ quote .Values.hostname }}
      http:
        paths:
          - path: {{ $ingress.path }}
            pathType: {{ $ingress.pathType }}
            backend:
              service: {name: {{ $name }}, port: {number: {{ $ingress.servicePort }}}}
  {{- if $terminates }}
  tls:
    - hosts: [{{ quote .Values.hostname }}]
      secretName: {{ $ingress.tls.secretName }}
  {{- end }}
{{- end }}
{{- /* Without cert-manager's definitions this fails the install, as it would in a real cluster. */}}
{{- if and $terminates (has $ingress.tls.source (list "rancher" "letsEncrypt")) }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}
spec:
  {{- if eq $ingress.tls.source "rancher" }}
  ca: {secretName: tls-rancher}
  {{- else }}
  acme:
    server: https://acme-{{ ternary "" "staging-" (eq .Values.letsEncrypt.environment "production") }}v02.api.letsencrypt.org/directory
    email: {{ quote .Values.letsEncrypt.email }}
    privateKeySecretRef: {name: letsencrypt-{{ .Values.letsEncrypt.environment }}}
  {{- end }}
{{- end }}
