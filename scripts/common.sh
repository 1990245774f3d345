# What the scripts share. They source it from the project's root.
# shellcheck shell=sh

BUILD_PACKAGES="gcc g++ libc6-dev cmake ninja-build pkgconf protobuf-c-compiler libprotobuf-c-dev
libgrpc-dev libopenblas-pthread-dev libuv1-dev libyaml-dev libjansson-dev libxxhash-dev libssl-dev
libmicrohttpd-dev libzstd-dev zlib1g-dev check"
# shellcheck disable=SC2034 # others use it
LINT_PACKAGES="git clang-format clang-tidy shellcheck python3-venv"

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# install_packages NAME...: installs those of Debian's packages that are missing.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian; going on as if it had the like of: $*" >&2
        return
    fi
    missing=""
    for package; do
        case $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) in
        installed*) ;;
        *) missing="$missing $package" ;;
        esac
    done
    [ -n "$missing" ] || return 0
    echo "Installing$missing" >&2
    as_root apt-get update -qq >&2
    # shellcheck disable=SC2086 # a list of words
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends $missing >/dev/null
}

# Compilers and linters spend a tenth of their time on page faults without this.
HUGE_PAGES=GLIBC_TUNABLES=glibc.malloc.hugetlb=1

# build PRESET [TARGET]
build() {
    # shellcheck disable=SC2086 # a list of words
    install_packages $BUILD_PACKAGES
    echo "Building ($1)" >&2
    cmake --preset "$1" --log-level=WARNING -DSCULL_WERROR="${SCULL_WERROR:-OFF}" >/dev/null
    env "$HUGE_PAGES" cmake --build --preset "$1" --target "${2:-all}" -- --quiet >&2
}
