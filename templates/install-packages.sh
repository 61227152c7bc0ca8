#!/bin/sh
# Install the Debian packages named as arguments and record every installed version.
# The host's apt settings arrive as build secrets, all optional, and stay out of the layer.
set -eu
secrets=/run/secrets
work=$(mktemp -d)
chmod 755 "$work"

{
    echo 'Acquire::http::Timeout "10"; Acquire::https::Timeout "10"; Acquire::Retries "1";'
    echo 'APT::Update::Error-Mode "any"; Dir::Cache::pkgcache ""; Dir::Cache::srcpkgcache "";'
    [ ! -s $secrets/apt-settings ] || cat $secrets/apt-settings
    [ ! -s $secrets/apt-logins ] || echo "Dir::Etc::netrc \"$secrets/apt-logins\";"
    [ ! -s $secrets/apt-authorities ] || echo "Acquire::https::CaInfo \"$secrets/apt-authorities\";"
    # The host's mirror serves only if it is for this release.
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    if grep -sE " $suite(-updates|-security)? " $secrets/apt-sources >"$work/host.list"; then
        echo "Dir::Etc::SourceList \"$work/host.list\"; Dir::Etc::SourceParts \"/dev/null\";"
    fi
} >"$work/apt.conf"

export DEBIAN_FRONTEND=noninteractive
apt-get -c "$work/apt.conf" -q update
apt-get -c "$work/apt.conf" -q install --yes --no-install-recommends "$@"
apt-get -c "$work/apt.conf" clean

mkdir -p /opt/buildtool
dpkg-query --show >/opt/buildtool/system-packages.tsv
rm -rf "$work" /var/lib/apt/lists/* /var/log/apt/* /var/log/dpkg.log /var/cache/debconf/*-old
