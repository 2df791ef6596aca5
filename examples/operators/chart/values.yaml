image: example.com/site-operator:0.1.0
args: []

# For the operator on controller-runtime, which has webhooks and probes, and elects a leader if there are several.
webhooks: false
replicas: 1
webhookPort: 9443
healthPort: 8081
