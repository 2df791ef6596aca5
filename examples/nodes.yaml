# coracle up --nodes-file examples/nodes.yaml
groups:
  - name: general
    count: 6
    zones: [east-a, east-b, east-c]
    labels:
      topology.kubernetes.io/region: east
    capacity:
      cpu: 4
      memory: 16Gi
      pods: 110
  - name: gpu
    count: 2
    zones: [east-a]
    labels:
      accelerator: a100
    taints:
      - {key: dedicated, value: ml, effect: NoSchedule}
    capacity:
      cpu: 16
      memory: 64Gi
      example.com/gpu: 4
