apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: ca.crt}}
rotateCertificates: true
serverTLSBootstrap: true
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock

# The rest fits the kubelet to private namespaces on a machine that does other work.
cgroupDriver: cgroupfs
failSwapOn: false
oomScoreAdj: 0
resolvConf: resolv.conf
volumePluginDir: /var/lib/kubelet/volume-plugins
# The image cannot be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
