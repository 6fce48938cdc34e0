#!/bin/sh
# Usage: dependencies.sh TARGET...
# Installs what dependencies.txt lists for those make targets, if it is missing.
set -eu

cd "$(dirname "$0")/.."
tools=$PWD/.tools
PATH=$tools/bin:$PATH
wanted=$*

# missing FROM prints the wanted packages from there whose checks fail.
missing() {
	grep -v '^#' scripts/dependencies.txt | while read -r targets from package check; do
		[ "$from" = "$1" ] || continue
		for target in $wanted; do
			case ,$targets, in *,"$target",*)
				sh -c "$check" </dev/null >/dev/null 2>&1 || echo "$package"
				break
				;;
			esac
		done
	done
}

have() { command -v "$1" >/dev/null; }

# can_sudo asks for a password only where someone can type it.
can_sudo() {
	have sudo && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }
}

from_apt() {
	echo "Missing system packages: $*" >&2
	if have apt-get && [ "$(id -u)" = 0 ]; then
		as_root='env'
	elif have apt-get && can_sudo; then
		as_root='sudo env'
	else
		echo "Install them (on Debian or Ubuntu, as root: apt-get install $*), then run make again." >&2
		exit 1
	fi
	$as_root apt-get update -qq
	$as_root DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}

from_npm() {
	npm install --global --prefix "$tools" --no-audit --no-fund "$@"
}

from_lock() {
	for folder; do
		(cd "$folder" && npm ci --ignore-scripts --no-audit --no-fund && cp package-lock.json node_modules/.installed)
	done
}

from_conda() {
	if ! have micromamba; then
		echo "Install micromamba to get these from conda-forge, or put them on PATH: $*" >&2
		return 0
	fi
	for package; do
		name=${package%%=*}
		micromamba create -y -p "$tools/conda/$name" -c conda-forge "$package"
		mkdir -p "$tools/bin"
		case $name in seaweedfs) program=weed ;; nodejs) program=node ;; *) program=$name ;; esac
		# Tests run on the system's git too, so this one must not hide it.
		case $name in git) link=current-git ;; *) link=$program ;; esac
		ln -sf "../conda/$name/bin/$program" "$tools/bin/$link"
	done
}

from_go() {
	for package; do
		GOBIN=$tools/bin go install "$package"
	done
}

for source in apt npm conda lock go; do
	packages=$(missing "$source")
	# shellcheck disable=SC2086 # One word a package.
	[ -z "$packages" ] || "from_$source" $packages
done
