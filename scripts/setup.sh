#!/bin/sh
# Installs the Debian packages that some jobs need and that are missing, and names them first.
#   setup.sh JOB...          jobs are the first column of packages.txt
#   setup.sh --list JOB...   only prints what they need, separated by commas
set -eu

needed() {
    awk -v jobs=" $* " 'NF && index(jobs, " " $1 " ") { $1 = ""; print substr($0, 2) }' \
        "$(dirname "$0")/packages.txt" | sort -u
}

# The names of installed packages, and those that they provide, on one line.
installed() {
    dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
        sed -n 's/^installed / /p' | tr ',\n' '  '
}

missing() {
    have=$(installed)
    needed "$@" | while read -r choices; do
        for package in $choices; do
            case $have in *" $package "*) continue 2 ;; esac
        done
        echo "$choices"
    done
}

joined() {
    paste -s -d , | sed 's/,/, /g'
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Debian starts a server when it is installed, but only the programs are wanted here.
disable_new_servers() {
    [ -d /run/systemd/system ] || return 0
    for pair in nginx:nginx prometheus:prometheus openssh-server:ssh etcd-server:etcd \
        redis-server:redis-server prometheus-node-exporter:prometheus-node-exporter; do
        case $1 in *" ${pair%:*} "*) continue ;; esac
        server=${pair#*:}
        if systemctl -q is-enabled "$server" 2>/dev/null; then
            echo "Turning off the $server service that came with its package"
            as_root systemctl disable --now "$server"
        fi
    done
}

if [ "${1-}" = --list ]; then
    shift
    needed "$@" | joined
    exit
fi
if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. Needed here: $(needed "$@" | joined)"
    exit
fi

packages=$(missing "$@" | joined)
[ -n "$packages" ] || exit 0
echo "These packages are missing, and will now be installed with apt-get:"
echo "$packages" | fold -s -w 96 | sed 's/^/  /'
if [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; then
    echo "That takes root, and there is no sudo. As root, run: $0 $*" >&2
    exit 1
fi
before=$(installed)
as_root apt-get update -qq
as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get satisfy -y -qq --no-install-recommends --no-remove -o Dpkg::Use-Pty=0 \
    "$packages"
disable_new_servers "$before"
