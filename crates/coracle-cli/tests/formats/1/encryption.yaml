apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers: [{aesgcm: {keys: [{name: one, secret: YSBrZXkgdGhhdCBpcyBvbmx5IGZvciB0aGlzIHRlc3Q=}]}}, {identity: {}}]
  - resources: [configmaps]
    providers: [{aescbc: {keys: [{name: two, secret: YSBrZXkgdGhhdCBpcyBvbmx5IGZvciB0aGlzIHRlc3Q=}]}}, {identity: {}}]
  - resources: ["*.example.com"]
    providers: [{secretbox: {keys: [{name: three, secret: YSBrZXkgdGhhdCBpcyBvbmx5IGZvciB0aGlzIHRlc3Q=}]}}, {identity: {}}]
