apiVersion: v2
name: fleetgraph
description: One GraphQL endpoint over many Kubernetes clusters
type: application
version: 0.1.0
appVersion: 0.1.0
home: https://github.com/fleetgraph/fleetgraph
