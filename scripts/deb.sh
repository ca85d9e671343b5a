#!/bin/sh
# Builds the Debian package from a copy of the sources, and leaves it in the directory $1.
set -eu

output=$1
version=$(sed -n 's/^#define THRONG_VERSION "\(.*\)"/\1/p' common/base/version.h)
source=$output/deb/throng

rm -rf "$output/deb" "$output"/throng_*.deb
mkdir -p "$source"
cp -R Makefile cli common deploy docs examples master proto worker "$source"
find . -maxdepth 1 -name '*.md' -exec cp -t "$source" {} +
cp -R deploy/debian "$source/debian"
for unit in deploy/systemd/*.service; do
    cp "$unit" "$source/debian/throng.${unit##*/}"
done
sed -i "s/@BUILD_DEPENDS@/$(scripts/setup.sh --list build)/" "$source/debian/control"
cat >"$source/debian/changelog" <<END
throng ($version) unstable; urgency=medium

  * Throng $version.

 -- $(sed -n 's/^Maintainer: //p' deploy/debian/control)  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END

(cd "$source" && MAKEFLAGS='' dpkg-buildpackage --build=binary --no-sign)
mv "$output"/deb/throng_*.deb "$output"
echo "Install it with: sudo apt-get install $(realpath "$output"/throng_*.deb)"
