# What the scripts beside this file share. They source it.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_packages=(g++ cmake ninja-build gringo libblosc-dev libcli11-dev libfmt-dev libhdf5-dev
  libhwy-dev libicu-dev liblz4-dev liblzf-dev libmatio-dev libsndfile1-dev libtomlplusplus-dev
  libzip-dev libzstd-dev nlohmann-json3-dev opencl-c-headers pkgconf zlib1g-dev)
[[ $(uname -m) != x86_64 ]] || build_packages+=(libxbyak-dev)
test_packages=(ccache libgmock-dev libgtest-dev make oclgrind openmpi-bin pocl-opencl-icd
  python3-dev python3-venv)
microcontroller_packages=(gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm)
sanitizer_packages=(clang-22 libclang-rt-22-dev lld-22 llvm-22)

as_root=()
((EUID == 0)) || as_root=(sudo)

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so these are taken to be installed: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Puts the test tools in build/venv, and that first on the PATH.
prepare_tools() {
  install_packages "${build_packages[@]}" "${test_packages[@]}" "$@"
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  PATH=$PWD/build/venv/bin:$PATH
  pip install --quiet --disable-pip-version-check --no-compile -r tests/requirements.txt
  # The wheel then reuses the objects of the dev build.
  export CXX=${CXX:-c++} CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD
  CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) CTEST_PARALLEL_LEVEL=$(nproc)
  export CMAKE_BUILD_PARALLEL_LEVEL CTEST_PARALLEL_LEVEL
}

stage() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }
