#!/usr/bin/env bash
# Installs the programs that the ignored tests run against: install.sh DIR [--long]
#
# Needs Python 3.11, npm and micromamba. Chromium, nginx, PgBouncer and PostgreSQL come from Debian, where they are
# missing and this runs as root; all else goes into DIR. A part that is installed and unchanged is skipped.
# With --long it also installs the large packages that only the long runs use.
set -euo pipefail

GITEA=1.25.5
MEILISEARCH=1.5.1
OLD_MEILISEARCH=0.27.1 # Its API differs, so an upgrade from it breaks a tool.
ONLY_FOR_LONG_RUNS=" executor openapi "

[[ $# -eq 1 || ($# -eq 2 && $2 == --long) ]] || { echo "usage: $0 DIR [--long]" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1/.installed"
peers=$(cd "$1" && pwd)

# once FOLDER RECIPE COMMAND...: makes the folder anew by the command, unless this recipe has made it already.
once() {
    local folder=$1 recipe=$2 stamp="$peers/.installed/${1//\//-}"
    shift 2
    [[ -d $peers/$folder && -f $stamp && $(<"$stamp") == "$recipe" ]] && return
    echo "installing $folder"
    rm -rf "$stamp" "${peers:?}/$folder"
    "$@" "$peers/$folder"
    echo "$recipe" >"$stamp"
}

debian_packages() {
    local missing=()
    command -v chromium >/dev/null || missing+=(chromium)
    command -v git >/dev/null || missing+=(git)
    PATH=$PATH:/usr/sbin command -v nginx >/dev/null || missing+=(nginx)
    PATH=$PATH:/usr/sbin command -v pgbouncer >/dev/null || missing+=(pgbouncer)
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || command -v initdb >/dev/null || missing+=(postgresql)
    [[ ${#missing[@]} -gt 0 ]] || return 0
    if [[ $EUID -ne 0 ]] || ! command -v apt-get >/dev/null; then
        echo "install these first: ${missing[*]}" >&2
        return 1
    fi
    echo "installing ${missing[*]}"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

conda_package() {
    micromamba create --yes --quiet --override-channels --channel conda-forge "$1" --prefix "$2"
}

npm_set() {
    mkdir -p "$2"
    cp "$1" "$2/"
    npm install --prefix "$2" --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error
}

python_sets() {
    local list requirements=()
    for list in "$here"/python/*.txt; do requirements+=(--requirement "$list"); done
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "${requirements[@]}"
}

debian_packages
once gitea "$GITEA" conda_package "gitea=$GITEA"
once meilisearch "$MEILISEARCH" conda_package "meilisearch=$MEILISEARCH"
once meilisearch-old "$OLD_MEILISEARCH" conda_package "meilisearch=$OLD_MEILISEARCH"
once python "$(cat "$here"/python/*.txt)" python_sets
once harness "$(<"$here/harness/install.sh")" "$here/harness/install.sh"
for manifest in "$here"/npm/*/package.json; do
    name=$(basename "$(dirname "$manifest")")
    [[ $# -eq 2 || $ONLY_FOR_LONG_RUNS != *" $name "* ]] || continue
    once "npm/$name" "$(<"$manifest")" npm_set "$manifest"
done
