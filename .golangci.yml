version: "2"

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam

  settings:
    # Imports point down only:
    #   cmd, bench, integration, examples > the root package > internal/rpc/server >
    #   internal/engine > strategy > fusefs, container > changeset > snapshot > cas
    # Each rule names a layer, and the files that must not import it. A test may
    # reach up for real parts, except in the two lowest layers.
    depguard:
      rules:
        programs:
          files: [$all, "!${base-path}/cmd/**", "!${base-path}/bench/**", "!${base-path}/integration/**", "!${base-path}/examples/**"]
          deny:
            - { pkg: github.com/snapfs-go/snapfs/bench, desc: &down imports point down only }
            - { pkg: github.com/snapfs-go/snapfs/cmd, desc: *down }
            - { pkg: github.com/snapfs-go/snapfs/examples, desc: *down }
            - { pkg: github.com/snapfs-go/snapfs/integration, desc: *down }
        facade:
          files: ["!$test", "${base-path}/{internal,strategy,fusefs,container,changeset,snapshot,cas}/**"]
          deny:
            - { pkg: github.com/snapfs-go/snapfs$, desc: *down }
        server:
          files: ["!$test", "!${base-path}/internal/rpc/server/**", "${base-path}/{internal,strategy,fusefs,container,changeset,snapshot,cas}/**"]
          deny:
            - { pkg: github.com/snapfs-go/snapfs/internal/rpc/server, desc: *down }
        engine:
          files: ["!$test", "!${base-path}/internal/{rpc/server,engine}/**", "${base-path}/{internal,strategy,fusefs,container,changeset,snapshot,cas}/**"]
          deny:
            - { pkg: github.com/snapfs-go/snapfs/internal/engine, desc: *down }
        # Each part of the engine may import only the parts that it allows.
        engine-steps:
          files: ["!$test", "${base-path}/internal/engine/steps/**"]
          list-mode: lax
          allow:
            - github.com/snapfs-go/snapfs/internal/engine/containers
            - github.com/snapfs-go/snapfs/internal/engine/record
          deny: &parts [{ pkg: github.com/snapfs-go/snapfs/internal/engine, desc: *down }]
        engine-gc:
          files: ["!$test", "${base-path}/internal/engine/gc/**"]
          list-mode: lax
          allow:
            - github.com/snapfs-go/snapfs/internal/engine/realdir
            - github.com/snapfs-go/snapfs/internal/engine/record
          deny: *parts
        engine-history:
          files: ["!$test", "${base-path}/internal/engine/history/**"]
          list-mode: lax
          allow:
            - github.com/snapfs-go/snapfs/internal/engine/containers
            - github.com/snapfs-go/snapfs/internal/engine/workspace
            - github.com/snapfs-go/snapfs/internal/engine/record
          deny: *parts
        engine-containers:
          files: ["!$test", "${base-path}/internal/engine/containers/**"]
          list-mode: lax
          allow:
            - github.com/snapfs-go/snapfs/internal/engine/record
            - github.com/snapfs-go/snapfs/internal/engine/containers
          deny: *parts
        engine-workspace:
          files: ["!$test", "${base-path}/internal/engine/workspace/**"]
          list-mode: lax
          allow:
            - github.com/snapfs-go/snapfs/internal/engine/realdir
            - github.com/snapfs-go/snapfs/internal/engine/record
          deny: *parts
        engine-realdir:
          files: ["!$test", "${base-path}/internal/engine/realdir/**"]
          list-mode: lax
          allow:
            - github.com/snapfs-go/snapfs/internal/engine/record
          deny: *parts
        engine-notes-and-events:
          files: ["!$test", "${base-path}/internal/engine/{notes,events}/**"]
          list-mode: lax
          allow:
            - github.com/snapfs-go/snapfs/internal/engine/record
          deny: *parts
        engine-record:
          files: ["!$test", "${base-path}/internal/engine/record/**"]
          list-mode: lax
          deny: *parts
        engine-stale-blame-and-bisect:
          files: ["!$test", "${base-path}/internal/engine/{stale,blame,bisect}/**"]
          list-mode: lax
          deny: *parts
        engine-remote:
          files: ["!$test", "${base-path}/internal/engine/remote/**"]
          list-mode: lax
          allow:
            - github.com/snapfs-go/snapfs/internal/engine/remote
          deny: *parts
        strategies:
          files: ["!$test", "${base-path}/{fusefs,container,changeset}/**"]
          deny:
            - { pkg: github.com/snapfs-go/snapfs/strategy, desc: *down }
        views:
          files: ["!$test", "${base-path}/changeset/**"]
          deny:
            - { pkg: github.com/snapfs-go/snapfs/container, desc: *down }
            - { pkg: github.com/snapfs-go/snapfs/fusefs, desc: *down }
        trees:
          files: ["${base-path}/{snapshot,cas}/**"]
          deny:
            - { pkg: github.com/snapfs-go/snapfs$, desc: *down }
            - { pkg: github.com/snapfs-go/snapfs/changeset, desc: *down }
            - { pkg: github.com/snapfs-go/snapfs/container, desc: *down }
            - { pkg: github.com/snapfs-go/snapfs/fusefs, desc: *down }
            - { pkg: github.com/snapfs-go/snapfs/internal/engine, desc: *down }
            - { pkg: github.com/snapfs-go/snapfs/internal/rpc/server, desc: *down }
            - { pkg: github.com/snapfs-go/snapfs/strategy, desc: *down }
        objects:
          files: ["${base-path}/cas/**"]
          deny:
            - { pkg: github.com/snapfs-go/snapfs/snapshot, desc: cas knows nothing of files }
        thin-client:
          files: ["!$test", "${base-path}/cmd/snapfs/**", "${base-path}/internal/rpc/{client,api}/**"]
          deny:
            - { pkg: github.com/docker, desc: &thin "every command pays for its start-up; the daemon does this work" }
            - { pkg: github.com/hanwen/go-fuse, desc: *thin }
            - { pkg: github.com/snapfs-go/snapfs$, desc: *thin }
            - { pkg: github.com/snapfs-go/snapfs/cas, desc: *thin }
            - { pkg: github.com/snapfs-go/snapfs/changeset, desc: *thin }
            - { pkg: github.com/snapfs-go/snapfs/container, desc: *thin }
            - { pkg: github.com/snapfs-go/snapfs/fusefs, desc: *thin }
            - { pkg: github.com/snapfs-go/snapfs/internal/engine, desc: *thin }
            - { pkg: github.com/snapfs-go/snapfs/internal/rpc/server, desc: *thin }
            - { pkg: github.com/snapfs-go/snapfs/snapshot, desc: *thin }
            - { pkg: github.com/snapfs-go/snapfs/strategy, desc: *thin }
            - { pkg: net/http, desc: *thin }
        # A template calls methods by name, so the linker would keep every method of every library.
        lean-daemon:
          files: ["!$test", "!${base-path}/cmd/snapfs-review/**", "!${base-path}/internal/review/**"]
          deny:
            - { pkg: github.com/snapfs-go/snapfs/internal/review, desc: &lean "it would make snapfsd larger and slower to start" }
            - { pkg: html/template, desc: *lean }
            - { pkg: text/template, desc: *lean }
    forbidigo:
      forbid:
        - { pattern: '^exec\.Command(Context)?$', msg: "use environ.Command, which withholds the passphrase" }
    gocritic:
      disabled-checks:
        - ifElseChain
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disable-stuttering-check]
        - name: package-comments

  exclusions:
    rules:
      - linters: [errcheck]
        text: 'Error return value of `(.*\.)?(Close|close|Fprint|Fprintf|Fprintln)` is not checked'
      # The width of a field in Stat_t and its kin differs between platforms.
      - linters: [unconvert]
        source: '\.(Dev|Rdev|Nlink|Mode|Ino|Bsize|Blksize|Blocks|Type|Sec|Nsec)\)'
      - linters: [errcheck]
        path: example_test\.go$
        source: defer os\.RemoveAll
      - linters: [forbidigo]
        path: _test\.go$|^examples/|^internal/testutil/|^internal/sys/environ/command\.go$
      - linters: [unparam]
        path: _test\.go$

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
