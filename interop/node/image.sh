#!/bin/bash
# image.sh PROGRAM...
# Gives containerd the image localhost/busybox:1, which holds busybox and these static programs, without a registry.
set -euo pipefail

mkdir -p image/files/{bin,tmp}
cp /usr/bin/busybox "$@" image/files/bin
# A position-independent Go program needs no library, but still the loader.
cp --parents --dereference /lib*/ld-linux*.so.* image/files
cd image
for applet in $(busybox --list); do
  [ -e "files/bin/$applet" ] || ln -s busybox "files/bin/$applet"
done
tar -C files -cf layer.tar .
# With its default command it serves as the sandbox image too.
cat >config.json <<END
{"architecture": "$(dpkg --print-architecture)", "os": "linux",
 "config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "trap exit TERM; sleep 100000d & wait"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <layer.tar | cut -d' ' -f1)"]}}
END
echo '[{"Config": "config.json", "RepoTags": ["localhost/busybox:1"], "Layers": ["layer.tar"]}]' >manifest.json
tar -c manifest.json config.json layer.tar | ctr --namespace k8s.io images import -
