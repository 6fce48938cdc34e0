#!/bin/sh
# Usage: engines.sh DIR
# Unpacks a current Docker into DIR/docker and a current Podman into DIR/podman,
# unless they are there. It installs nothing. Docker comes from a later suite of
# the Debian archive that this machine uses, and Podman from conda-forge.
set -eu

suite=${DEBIAN_SUITE:-forky}
mkdir -p "$1"
dir=$(cd "$1" && pwd)

# apt_later is apt-get with the later suite as its only source, and lists of its own.
apt_later() {
	apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=- \
		-o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" "$@"
}

if [ ! -d "$dir/docker" ]; then
	# shellcheck disable=SC2016 # apt fills in the field.
	archive=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
	if [ -z "$archive" ]; then
		echo 'No Debian archive is among the package sources. Run this on Debian, after "apt-get update".' >&2
		exit 1
	fi
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	chmod 755 "$work"
	mkdir -p "$work/lists/partial" "$work/cache" "$work/docker/bin"
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $archive $suite main" >"$work/sources.list"
	apt_later update
	# The system's runc is kept, since a later one needs a later C library.
	(cd "$work" && apt_later download docker.io containerd)
	for package in "$work"/*.deb; do
		dpkg-deb --extract "$package" "$work/files"
	done
	mv "$work/files/usr/sbin/dockerd" "$work/files/usr/bin/containerd" "$work/files/usr/bin/containerd-shim-runc-v2" "$work/docker/bin"
	mv "$work/docker" "$dir"
fi

if [ ! -x "$dir/podman/bin/podman" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "Install micromamba to get Podman from conda-forge." >&2
		exit 1
	fi
	micromamba create --quiet -y -p "$dir/podman" -c conda-forge podman=5.8.2
fi

"$dir/docker/bin/dockerd" --version
"$dir/podman/bin/podman" --version
