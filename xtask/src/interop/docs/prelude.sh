# What comes before each block of the docs. `given` and `then` marks may call these functions.
set -Eeuo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
trap 'trap "" TERM; kill 0; wait' EXIT
unset XDG_STATE_HOME KUBECACHEDIR

eventually() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    [ $SECONDS -lt $deadline ] || return 1
    sleep 0.1
  done
}

# Starts a program, and sets `line` to the first that it prints with the given text in it.
in_another_terminal() {
  local awaited=$1 output
  shift
  output=$(mktemp "$HOME/output.XXXXXX")
  command "$@" >"$output" &
  eventually has_printed_or_ended $! && line=$(grep -m 1 -F "$awaited" "$output")
}
has_printed_or_ended() { grep -q -F "$awaited" "$output" || ! kill -0 "$1" 2>/dev/null; }

# A reader leaves `up` and `ui` running in another terminal, and pastes the line that `up` prints. Only the port differs here.
coracle() {
  case $1 in
    up) in_another_terminal 'export KUBECONFIG=' coracle "$@" --port 0 && eval "$line" ;;
    ui) in_another_terminal 'http://' coracle "$@" ;;
    *) command coracle "$@" ;;
  esac
}

# Build tools keep their settings and caches.
cargo() { HOME=$OWN_HOME CARGO_TARGET_DIR=$CHECKOUT/target/interop/kube-rs command cargo "$@"; }
go() { HOME=$OWN_HOME command go "$@"; }
mvn() { HOME=$OWN_HOME command mvn --batch-mode "$@"; }

# kubectl get, with these arguments, lists something, or nothing.
some() { [ -n "$(kubectl get "$@" -o name)" ]; }
none() { local found; found=$(kubectl get "$@" -o name) && [ -z "$found" ]; }

# The Deployment `web`, which misspells the name of its Secret.
mistyped() {
  kubectl create secret generic login --from-literal=password=hunter2
  kubectl create deployment web --image=web:1 --dry-run=client -o json |
    kubectl patch --local -f - --type=json -o json \
      -p '[{"op": "add", "path": "/spec/template/spec/containers/0/envFrom", "value": [{"secretRef": {"name": "logn"}}]}]' |
    kubectl create -f -
  kubectl wait deployment/web --for=jsonpath='{.status.replicas}'=1
}

# The Deployment `web`, in its second revision.
web() {
  kubectl create deployment web --image web:1 --replicas 2
  kubectl rollout status deployment/web
  kubectl set image deployment/web web=web:2
  kubectl rollout status deployment/web
}

# The namespace `shop`, in which a finalizer holds one ConfigMap.
shop() {
  kubectl create namespace shop
  kubectl create --field-manager backup-operator -n shop -f - <<END
apiVersion: v1
kind: ConfigMap
metadata: {name: backups, finalizers: [example.com/upload]}
END
  kubectl create configmap prices -n shop
}

stuck_shop() {
  shop
  kubectl delete namespace shop --wait=false
  eventually none configmap prices -n shop --ignore-not-found
}

# A cluster whose Service `web` leads to a local process that serves /healthz.
routed_web() {
  local port
  echo ok >healthz
  in_another_terminal Serving python -u -m http.server 0 --bind 127.0.0.1
  read -r _ _ _ _ _ port _ <<<"$line"
  coracle up --ephemeral --route-service "default/web=127.0.0.1:$port"
  kubectl apply -f "$CHECKOUT/examples/web.yaml"
  kubectl patch service web --type json -p '[{"op": "add", "path": "/spec/ports/0/name", "value": "http"}]'
}

coracle up --ephemeral --kubeconfig "$HOME/kubeconfig"
