version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  exclusions:
    presets:
      - std-error-handling
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Data flows down these rules, and a package imports only those above it.
    # Each rule refuses the whole module except what it allows, and a file must
    # pass every rule that names it. Tests are exempt.
    depguard:
      rules:
        cache:
          list-mode: lax
          files: ["${base-path}/cache/**", "!$test"]
          deny:
            - &module
              pkg: github.com/fleetgraph/fleetgraph
              desc: a package imports only those above it in docs/architecture.md
            - { pkg: github.com/99designs/gqlgen, desc: the cache knows no GraphQL }
            - { pkg: github.com/vektah/gqlparser, desc: the cache knows no GraphQL }
          allow:
            - &cache github.com/fleetgraph/fleetgraph/cache
        # These import nothing of ours. So does a new package, until it has a rule and a line here.
        leaves:
          list-mode: lax
          files:
            - "${base-path}/**"
            - "!$test"
            - "!${base-path}/{cache,graph,resolvers,web,cmd,lab,e2e,bench}/**"
            - "!${base-path}/internal/{expression,kinds,registry,fleet,access,history,view,live,actions}/**"
            - "!${base-path}/internal/{telemetry,server,client,check,fakefleet}/**"
          deny: [*module]
        inner-leaves:
          list-mode: lax
          files: ["${base-path}/cache/internal/**", "${base-path}/internal/kinds/wire/**", "${base-path}/graph/lists/**", "${base-path}/graph/yamltext/**", "!$test"]
          deny: [*module]
        kinds:
          list-mode: lax
          files: ["${base-path}/internal/kinds/**", "!$test"]
          deny: [*module]
          allow:
            - &kinds github.com/fleetgraph/fleetgraph/internal/kinds
            - *cache
        registry:
          list-mode: lax
          files: ["${base-path}/internal/registry/**", "!$test"]
          deny: [*module]
          allow:
            - &registry github.com/fleetgraph/fleetgraph/internal/registry
            - &terminal github.com/fleetgraph/fleetgraph/internal/terminal
            - *cache
            - *kinds
            - &code github.com/fleetgraph/fleetgraph/internal/code
        expression:
          list-mode: lax
          files: ["${base-path}/internal/expression/**", "!$test"]
          deny: [*module]
          allow: [*code]
        fleet:
          list-mode: lax
          files: ["${base-path}/internal/fleet/**", "!$test"]
          deny: [*module]
          allow:
            - &fleet github.com/fleetgraph/fleetgraph/internal/fleet
            - *cache
            - *kinds
            - *code
            - *registry
        access:
          list-mode: lax
          files: ["${base-path}/internal/access/**", "!$test"]
          deny: [*module]
          allow:
            - &access github.com/fleetgraph/fleetgraph/internal/access
            - &memory github.com/fleetgraph/fleetgraph/internal/memory
            - *cache
            - *kinds
            - *code
            - *registry
            - *fleet
        history:
          list-mode: lax
          files: ["${base-path}/internal/history/**", "!$test"]
          deny: [*module]
          allow:
            - &history github.com/fleetgraph/fleetgraph/internal/history
            - github.com/fleetgraph/fleetgraph/internal/duration
            - *cache
            - *kinds
            - *code
        view:
          list-mode: lax
          files: ["${base-path}/internal/view/**", "!$test"]
          deny: [*module]
          allow:
            - &view github.com/fleetgraph/fleetgraph/internal/view
            - github.com/fleetgraph/fleetgraph/internal/expression
            - *memory
            - *cache
            - *kinds
            - *code
            - *registry
            - *fleet
            - *access
            - *history
        live:
          list-mode: lax
          files: ["${base-path}/internal/live/**", "!$test"]
          deny: [*module]
          allow:
            - &live github.com/fleetgraph/fleetgraph/internal/live
            - *memory
            - *cache
            - *kinds
            - *code
            - *registry
            - *fleet
            - *access
            - *history
            - *view
        actions:
          list-mode: lax
          files: ["${base-path}/internal/actions/**", "!$test"]
          deny: [*module]
          allow:
            - &actions github.com/fleetgraph/fleetgraph/internal/actions
            - *cache
            - *kinds
            - *code
            - *registry
            - *fleet
            - *access
            - *history
            - *view
            - *live
        graph:
          list-mode: lax
          files: ["${base-path}/graph/**", "!$test"]
          deny: [*module]
          allow:
            - &graph github.com/fleetgraph/fleetgraph/graph
            - *cache
            - *kinds
            - *code
            - *registry
            - *fleet
            - *access
            - *history
            - *view
            - *live
            - *actions
        direct:
          list-mode: lax
          files: ["${base-path}/graph/direct/**", "!$test"]
          deny:
            - { pkg: github.com/fleetgraph/fleetgraph, desc: the direct executor knows models only through graph/tables }
          allow:
            - github.com/fleetgraph/fleetgraph/graph/lists
        resolvers:
          list-mode: lax
          files: ["${base-path}/resolvers/**", "!$test"]
          deny: [*module]
          allow:
            - &resolvers github.com/fleetgraph/fleetgraph/resolvers
            - *cache
            - *kinds
            - *code
            - *registry
            - *fleet
            - *access
            - *history
            - *view
            - *live
            - *actions
            - *graph
        telemetry:
          list-mode: lax
          files: ["${base-path}/internal/telemetry/**", "!$test"]
          deny: [*module]
          allow:
            - &telemetry github.com/fleetgraph/fleetgraph/internal/telemetry
            - *memory
            - *cache
            - *kinds
            - *code
        server:
          list-mode: lax
          files: ["${base-path}/internal/server/**", "${base-path}/web/**", "!$test"]
          deny: [*module]
          allow:
            - &server github.com/fleetgraph/fleetgraph/internal/server
            - github.com/fleetgraph/fleetgraph/internal/coerce
            - &web github.com/fleetgraph/fleetgraph/web
            - github.com/fleetgraph/fleetgraph/internal/peer
            - *memory
            - *cache
            - *kinds
            - *code
            - *registry
            - *fleet
            - *access
            - *history
            - *view
            - *live
            - *actions
            - *graph
            - *resolvers
            - *telemetry
        commands:
          list-mode: lax
          files: ["${base-path}/internal/client/**", "${base-path}/internal/check/**", "!$test"]
          deny: [*module]
          allow:
            - *terminal
            - *kinds
            - *code
            - *fleet
            - *access
        cmd:
          list-mode: lax
          files: ["${base-path}/cmd/**", "!$test"]
          deny:
            - { pkg: github.com/fleetgraph/fleetgraph/lab, desc: only tests use the lab }
            - { pkg: github.com/fleetgraph/fleetgraph/e2e, desc: only tests use the harness }
            - { pkg: github.com/fleetgraph/fleetgraph/bench, desc: the gateway holds no benchmark }
            - { pkg: github.com/fleetgraph/fleetgraph/internal/fakefleet, desc: only tests use the fake fleet }
        fakefleet:
          list-mode: lax
          files: ["${base-path}/internal/fakefleet/**", "!$test"]
          deny: [*module]
          allow: [*cache, *kinds]
        lab:
          list-mode: lax
          files: ["${base-path}/lab/**", "${base-path}/e2e/**", "!$test"]
          deny:
            - &outside
              pkg: github.com/fleetgraph/fleetgraph
              desc: the lab, the harness and the benchmarks meet the gateway from outside
          allow:
            - &lab github.com/fleetgraph/fleetgraph/lab
        bench:
          list-mode: lax
          files: ["${base-path}/bench/**", "!$test"]
          deny: [*outside]
          allow:
            - github.com/fleetgraph/fleetgraph/bench
            - *lab
            - *kinds

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/fleetgraph/fleetgraph]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
