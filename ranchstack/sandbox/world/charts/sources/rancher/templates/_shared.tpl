{{- define "name" -}}
{{ ternary .Release.Name (print .Release.Name "-rancher") (contains "rancher" .Release.Name) }}
{{- end }}

{{/* A password that the cluster already has wins over the value. */}}
{{- define "encodedPassword" -}}
{{- $held := lookup "v1" "Secret" .Release.Namespace "bootstrap-secret" | dig "data" "bootstrapPassword" "" -}}
{{ $held | default (b64enc .Values.bootstrapPassword) }}
{{- end }}
