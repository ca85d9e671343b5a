# shellcheck shell=sh
# What a host's sh reads from its standard input. It ends as `throng worker --relay`.
#
# bootstrap.c adds each_file, which calls its argument with NUMBER NAME SIZE SHA256 PATH for every
# file of the build, and then a call of main. After that it sends only what is asked for, so neither
# the shell nor head can read too far.

CHUNK=1048576
KEPT_BUILDS=4

# The line break ends whatever a login script has printed.
say() {
    printf '\nthrong: %s\n' "$*"
}

fail() {
    echo "$*" >&2
    exit 1
}

use_if_installed() {
    [ "$("$1" --version 2>/dev/null </dev/null)" = "$version" ] || return
    case $("$1" worker --help </dev/null) in
    *--relay*)
        say using installed
        exec "$1" worker --relay
        ;;
    esac
}

has_hash() {
    [ -f "$1" ] && [ "$(sha256sum 2>/dev/null <"$1")" = "$2  -" ]
}

link_or_note() {
    has_hash "$2" "$4" && return
    has_hash "$5" "$4" && ln -s "$5" "$2" 2>/dev/null && return
    # A host that shares this home may have just made the link.
    has_hash "$2" "$4" && return
    missing="$missing $1 "
    missing_bytes=$((missing_bytes + $3))
}

fetch_if_missing() {
    case $missing in *" $1 "*) ;; *) return ;; esac
    part=$(mktemp .part.XXXXXX) || fail "cannot write in $PWD"
    offset=0
    while [ "$offset" -lt "$3" ]; do
        length=$(($3 - offset < CHUNK ? $3 - offset : CHUNK))
        say send "$1" "$offset" "$length"
        timeout 60 head -c "$length" >>"$part" || fail "cannot copy $2 into $PWD"
        offset=$((offset + length))
    done
    has_hash "$part" "$4" || fail "$2 was damaged on its way"
    chmod 700 "$part" && mv -f "$part" "$2" || exit
}

# Changes when a file is cut short or removed, or the host upgrades one that is linked to.
listing() {
    stat -L -c '%n %s %Y' ./* 2>&1
}

# Each file appears whole or not at all, so hosts that share a home can do this together.
fill_cache() {
    for tool in sha256sum timeout head mktemp stat; do
        command -v "$tool" >/dev/null || fail "it has no $tool, which is part of coreutils"
    done
    missing='' missing_bytes=0 part=''
    each_file link_or_note
    say copying "$missing_bytes"
    trap 'rm -f "$part"' EXIT
    trap 'exit 1' HUP PIPE TERM
    each_file fetch_if_missing
    trap - EXIT HUP PIPE TERM
    listing >.checked
    # shellcheck disable=SC2012 # the names are hexadecimal
    ls -t .. | tail -n "+$((KEPT_BUILDS + 1))" | while read -r old; do
        case $old in "$build" | *[!0-9a-f]*) ;; *) rm -rf "../${old:?}" ;; esac
    done
}

main() {
    version=$1 system=$2 build=$3
    say hello
    use_if_installed throng
    use_if_installed "$HOME/.local/bin/throng"
    [ "$(uname -sm)" = "$system" ] ||
        fail "it runs $(uname -sm), and this build is for $system; install $version there"

    umask 077
    cache=${XDG_CACHE_HOME:-$HOME/.cache}/throng/builds/$build
    mkdir -p "$cache"
    cd "$cache" 2>/dev/null || fail "cannot make a cache; set XDG_CACHE_HOME there"
    touch .
    if [ "$(listing)" = "$(cat .checked 2>/dev/null)" ]; then
        say using cached
    else
        fill_cache
        say using copied
    fi
    [ -x throng ] ||
        fail "programs in $cache may not be run; set XDG_CACHE_HOME there, or install $version"
    [ ! -f certificates.pem ] || export SSL_CERT_FILE="${SSL_CERT_FILE:-$PWD/certificates.pem}"
    LD_LIBRARY_PATH=. exec ./loader ./throng worker --relay
}
