#!/bin/bash
# What the two encrypted remotes in format2/ hold. This ran in an empty directory, with
# SNAPFS_STORE set and an identity that guards nothing else in format2/identity.
set -eu

mkdir shop
echo start >shop/f
head -c 70000 /dev/urandom >shop/noise

snapfs mount shop one --name job
export SNAPFS_SANDBOX=job
echo green >one/f
snapfs checkpoint --tag green
echo later >one/f
snapfs push --encrypt --key-file format2/identity format2/key
SNAPFS_REMOTE_PASSPHRASE='a passphrase for tests' snapfs push --encrypt format2/passphrase
snapfs daemon stop
rm format2/*/.lock
