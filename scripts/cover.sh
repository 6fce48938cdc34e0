#!/bin/bash
# Usage: cover.sh PROFILE
# Runs every test and merges what the tests and the programs that they start cover.
set -euo pipefail

profile=$1
data=$(mktemp -d)
trap 'rm -rf "$data"' EXIT
mkdir "$data/unit" "$data/programs"
# Some tests run the programs as another user.
chmod 755 "$data"
chmod 777 "$data/programs"

# A failed test fails the run, but only after the figures, which took long to get.
status=0
SNAPFS_TEST_COVERDIR=$data/programs CGO_ENABLED=0 \
	go test -count=1 -timeout 30m -cover -coverpkg=./... ./... -args -test.gocoverdir="$data/unit" |
	sed 's/[[:space:]]*coverage: .*//' || status=$?

mkdir -p "$(dirname "$profile")"
go tool covdata percent -i="$data/unit,$data/programs" | sed -E 's/.*\t([^[:space:]]+)[[:space:]]+coverage: ([^ ]+).*/\2\t\1/'
go tool covdata textfmt -i="$data/unit,$data/programs" -o "$profile"
go tool cover -func="$profile" | tail -n 1
echo "For the lines: go tool cover -html=$profile"
exit "$status"
