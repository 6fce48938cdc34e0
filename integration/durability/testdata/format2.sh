#!/bin/bash
# Usage: format2.sh OUT
# Made the store in format2/, whose history is stored as deltas. It works in the
# present directory, which must be empty and whose path the store keeps.
set -eu
out=$1
export SNAPFS_STORE=$PWD/store XDG_CONFIG_HOME=$PWD/config
trap 'snapfs daemon stop' ERR

mkdir -p shop/d/wide
touch shop/d/wide/{0..39}
snapfs mount shop one --name one
export SNAPFS_SANDBOX=one
for n in {1..20}; do
	(echo "version $n"; seq 15000) >one/d/f
	touch one/d/wide/0
	snapfs checkpoint
done
snapfs gc
echo unsaved >one/unsaved
snapfs daemon stop

mkdir "$out"
cp -r store/format store/compacted store/packs "$out"
