#!/bin/sh
# Packs the programs in BIN, with what scripts/share.sh wrote to SHARE, into an
# archive in OUT, and for Linux also into a Debian package.
#
# Usage: scripts/package.sh BIN SHARE OS ARCH VERSION OUT
set -eu
bin=$1 share=$2 os=$3 arch=$4 version=$5 out=$6
top=$(dirname "$0")/..
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"

name=snapfs-$version-$os-$arch
tree=$work/$name
mkdir -p "$tree/bin" "$tree/share/doc/snapfs"
cp "$bin/snapfs" "$bin/snapfsd" "$bin/snapfs-review" "$tree/bin"
cp -R "$share/." "$tree/share"
cp -R "$top/README.md" "$top/CHANGELOG.md" "$top/CONTRIBUTING.md" "$top/docs" "$tree/share/doc/snapfs"
chmod -R u=rwX,go=rX "$tree"
tar -C "$work" --owner=0 --group=0 --numeric-owner --sort=name -czf "$out/$name.tar.gz" "$name"
[ "$os" = linux ] || exit 0

# Debian's versions start with a digit. A build of no tag sorts before every release.
case $version in
v[0-9]*) version=${version#v} ;;
*) version=0~$version ;;
esac
version=$(printf %s "$version" | tr -c 'A-Za-z0-9.+~' +)

root=$work/deb
mkdir -p "$root/DEBIAN"
mv "$tree" "$root/usr"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
gzip -9n "$root"/usr/share/man/man1/*.1
install -D -m 644 "$top/scripts/deb/apparmor" "$root/usr/share/snapfs/apparmor/snapfs"
install -m 755 "$top/scripts/deb/postinst" "$top/scripts/deb/postrm" "$root/DEBIAN"
cat >"$root/DEBIAN/control" <<CONTROL
Package: snapfs
Version: $version
Architecture: $arch
Maintainer: The snapfs authors
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: fuse3
Recommends: git
Section: utils
Priority: optional
Description: sandboxes of a directory, with a checkpoint after each tool
 snapfs mounts a copy-on-write sandbox of a project and records what each
 command changes there. A step can be undone, and the rest merged back.
CONTROL
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$out/snapfs_${version}_$arch.deb" >/dev/null
