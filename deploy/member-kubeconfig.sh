#!/bin/sh
# Prints a kubeconfig for the account that member.yaml made in kubectl's current cluster.
# NAME is what the gateway is to call the cluster. SERVER is where the gateway reaches it, if not where kubectl does.
set -eu
if [ $# -lt 1 ] || [ $# -gt 2 ]; then
	echo "usage: $0 NAME [SERVER]" >&2
	exit 2
fi
name=$1
server=${2:-$(kubectl config view --minify --output='jsonpath={.clusters[0].cluster.server}')}

secret() { kubectl --namespace=fleetgraph-member "$@" secret/gateway-token; }
secret wait --for='jsonpath={.data.token}' --timeout=60s >/dev/null
token=$(secret get --output='go-template={{.data.token | base64decode}}')
authority=$(secret get --output='jsonpath={.data.ca\.crt}')

quoted() { printf "'%s'" "$(printf %s "$1" | sed "s/'/''/g")"; }
cat <<EOF
apiVersion: v1
kind: Config
current-context: $(quoted "$name")
contexts:
  - name: $(quoted "$name")
    context: { cluster: member, user: gateway }
clusters:
  - name: member
    cluster:
      server: $(quoted "$server")
      certificate-authority-data: $authority
users:
  - name: gateway
    user:
      token: $token
EOF
