#!/bin/bash
# Runs the commands that print JSON, and keeps what each printed in $T/NAME.json.
set -euo pipefail

json() {
	local name=$1
	shift
	snapfs --json "$@" >"$T/$name.json"
}

# The doctor must not find one of the machine's own container engines.
export DOCKER_HOST=unix://$WORK/no-engine.sock

cd "$P"
seq 100 >old
echo start >f
echo '*.o' >.gitignore
git init -q
git add .
git commit -qm start
json hook-install hook install claude
json hook-uninstall hook uninstall claude
cd "$WORK"

json version version
json strategies strategies
json mount mount "$P" "$M" --name box --max-size 1G
export SNAPFS_SANDBOX=box
json env env --in host
snapfs run --result "$T/run.json" --tool sh -m message -- sh -c 'mv old new; echo built >a.o; exit 3' || test $? = 3
echo written | json write write f
json checkpoint checkpoint -m message --tag tag
json status status
json diff diff
json diff-stat diff --stat
json show show 1
json log log
json ls ls
json export export tag "$WORK/exported"
json fork fork twin "$WORK/twin"
json push push "$WORK/remote"
json ls-remote ls "$WORK/remote"
json pull pull "$WORK/remote" box "$WORK/pulled" --name pulled
json undo undo 1
json rollback rollback
json restore restore tag
json commit-dry-run commit --dry-run
json commit commit
echo ours >"$M/f"
echo theirs >"$P/f"
json update update || test $? = 3
json status-in-conflict status
json unmount unmount
json rm rm --force

: >shop.db
snapfs mount sqlite:shop.db --name shop
snapfs sql -s shop 'CREATE TABLE t (n)'
json sql sql -s shop 'INSERT INTO t VALUES (1) RETURNING n'
json diff-database diff -s shop
snapfs cat -s shop 'SELECT n FROM t' >"$T/cat-database.json"
snapfs rm -s shop --force

json gc gc
json fsck fsck
json doctor doctor || test $? = 1
json daemon-status daemon status
json daemon-stop daemon stop
