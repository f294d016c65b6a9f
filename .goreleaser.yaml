version: 2
project_name: fleetgraph

before:
  hooks:
    # The binary embeds GraphiQL.
    - make web/graphiql/bundle/main.js

builds:
  - main: ./cmd/fleetgraph
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs
      - deploy/chart
      - deploy/member*

checksum:
  name_template: checksums.txt

release:
  draft: true
