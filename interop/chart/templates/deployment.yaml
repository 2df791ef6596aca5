{{- $m := .Values.mistake }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ ternary 2 1 (eq $m "multi-attach") }}
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        {{- if has $m (list "crash-loop" "image-pull-failure" "never-ready") }}
        simulated.coracle/{{ $m }}: "true"
        {{- end }}
    spec:
      serviceAccountName: {{ ternary "wbe" "web" (eq $m "account") }}
      {{- if eq $m "priority-class" }}
      priorityClassName: system-node-critcal
      {{- else if eq $m "os" }}
      os: {name: windows}
      {{- else if eq $m "sysctl" }}
      securityContext: {sysctls: [{name: net.core.somaxconn, value: "1024"}]}
      {{- else if eq $m "root" }}
      securityContext: {runAsNonRoot: true, runAsUser: 0}
      {{- else if eq $m "hostname" }}
      hostname: {{ repeat 40 "h" }}
      subdomain: web
      setHostnameAsFQDN: true
      {{- else if eq $m "node-selector" }}
      nodeSelector: {disk: tape}
      {{- else if eq $m "scheduling-gate" }}
      schedulingGates: [{name: example.com/approval}]
      {{- else if eq $m "readiness-gate" }}
      readinessGates: [{conditionType: example.com/registered}]
      {{- else if eq $m "multi-attach" }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
      {{- end }}
      containers:
        - name: main
          image: {{ get (dict "image-tag" "nginx:" "image-case" "example.com/MyOrg/web" "image-build" "web:1+build") $m | default "web:1" | quote }}
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {port: {{ ternary "htpp" "http" (eq $m "probe-port") }}}}
          {{- if eq $m "hook-port" }}
          lifecycle: {postStart: {httpGet: {port: htpp}}}
          {{- end }}
          resources: {limits: {memory: {{ ternary "512m" "16Mi" (eq $m "memory-unit") }}}}
          envFrom:
            - configMapRef: {name: {{ ternary "setings" "settings" (eq $m "env-from") }}}
            - secretRef: {name: extras, optional: true}
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef:
                  name: {{ ternary "logn" "login" (eq $m "env-secret") }}
                  key: {{ ternary "pasword" "password" (eq $m "env-key") }}
          volumeMounts:
            - {name: tls, mountPath: /tls}
            - {name: settings, mountPath: /settings}
            - {name: all, mountPath: /all}
            - {name: data, mountPath: /data, subPathExpr: {{ ternary "$(MDOE)" "$(mode)" (eq $m "sub-path") }}}
            {{- if eq $m "csi-driver" }}
            - {name: vault, mountPath: /vault}
            {{- end }}
      volumes:
        - {name: tls, secret: {secretName: {{ ternary "web-tsl" "web-tls" (eq $m "volume-secret") }}}}
        - {name: settings, configMap: {name: settings, items: [{key: {{ ternary "mdoe" "mode" (eq $m "volume-item") }}, path: mode}]}}
        - {name: all, projected: {sources: [{secret: {name: {{ ternary "logn" "login" (eq $m "projection") }}}}]}}
        - {name: data, persistentVolumeClaim: {claimName: {{ ternary "dta" "data" (eq $m "claim") }}}}
        - {name: vault, csi: {driver: vault.example.com}}
