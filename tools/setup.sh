# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# Sourced by the scripts in tools and .ci: what they need, and how it is installed.

project_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
project_version=$(sed -n 's/^project(dfft VERSION \([0-9.]*\).*/\1/p' "$project_root/CMakeLists.txt")

# For the library, its MPI module and the command.
build_packages=(g++ cmake ninja-build pkgconf libhwy-dev libspdlog-dev libcli11-dev libsndfile1-dev
  libmpg123-dev libogg-dev libsoxr-dev libcsv-dev libjansson-dev libglib2.0-dev libcairo2-dev
  libpugixml-dev libopenmpi-dev openmpi-bin)
# For the other modules, the tests and the benchmarks.
test_packages=(libgloo-dev catch2 libfftw3-dev libfftw3-mpi-dev python3-numpy gfortran alsa-utils
  iproute2 python3-venv abigail-tools)
lint_packages=(git clang-format-14 clang-tidy-22 shellcheck python3-venv)

say() { printf '==> %s\n' "$*"; }

die() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 1
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Older releases have neither the compiler nor the Highway that dfft needs.
check_release() {
  local ID='' VERSION_ID='' PRETTY_NAME='' oldest
  eval "$(grep -sE '^(ID|VERSION_ID|PRETTY_NAME)=' /etc/os-release)"
  case $ID in
    debian) oldest=12 ;;
    ubuntu) oldest=24.04 ;;
    *) return ;;
  esac
  if [[ -n $VERSION_ID ]] && dpkg --compare-versions "$VERSION_ID" lt "$oldest"; then
    die "this is $PRETTY_NAME, but dfft needs GCC 12 and Highway 1.0:" \
      "Debian 12, Ubuntu 24.04 or later. To bring your own, see docs/building.md."
  fi
}

# Installs those of the packages that are missing, and names them first.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This system has no apt. Going on, in case it has its own builds of: $*"
    return
  fi
  check_release
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || command -v sudo >/dev/null ||
    die "there is no sudo; as root, run: apt-get install ${missing[*]}"
  say "Installing as root with apt-get: ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  as_root apt-get update -qq || say "apt-get update failed; trying the lists that there are"
  # A fresh machine may still be installing its own updates.
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq -o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}" ||
    die "could not install: ${missing[*]}"
}

# install_python_packages FOLDER REQUIREMENTS...: a virtual environment. All are within the project.
install_python_packages() {
  local folder=$project_root/$1 files=("${@:2}")
  say "Installing ${files[*]} in $folder"
  [[ -x $folder/bin/pip ]] || /usr/bin/python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile \
    "${files[@]/#/--requirement=$project_root/}"
}

# install_conda_packages FOLDER PACKAGE...: an environment within the project, from conda-forge.
install_conda_packages() {
  [[ ! -d $project_root/$1 ]] || return 0
  command -v micromamba >/dev/null || die "this needs micromamba, to install: ${*:2}"
  micromamba create --yes --quiet --prefix "$project_root/$1" --channel conda-forge "${@:2}"
}

cuda12_root=$project_root/build/cuda12-toolkit
install_cuda12() {
  install_conda_packages build/cuda12-toolkit cuda-version=12.4 cuda-nvcc-{tools,impl} \
    cuda-cudart-{dev,static} {libcufft,cuda-nvrtc,cuda-nvtx}-dev cuda-cuobjdump nccl
}

# configure FOLDER [CMAKE_OPTION...]: a release build in build/FOLDER.
configure() {
  say "Building in $project_root/build/$1"
  cmake -S "$project_root" -B "$project_root/build/$1" --preset release --log-level=NOTICE "${@:2}"
}

# build FOLDER [CMAKE_OPTION...]
build() {
  configure "$@"
  cmake --build "$project_root/build/$1" --parallel "$(nproc)"
}

# configure_tests [CMAKE_OPTION...]: all that build_and_test needs first. CMake looks only for the
# Python of build/peers, so its packages can arrive during the build.
configure_tests() {
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  [[ -x $project_root/build/peers/bin/python ]] ||
    /usr/bin/python3 -m venv --without-pip "$project_root/build/peers"
  configure release -DDFFT_BUILD_TOOLS=ON -DDFFT_BUILD_TESTS=ON "$@"
}

build_and_test() {
  install_python_packages build/peers tests/plan/spectral/requirements.txt \
    tests/gpu/requirements.txt &
  local installer=$!
  cmake --build "$project_root/build/release" --parallel "$(nproc)"
  wait "$installer"
  say "Testing"
  (cd "$project_root" && ctest --preset release --parallel "$(nproc)")
}

# Open MPI refuses to run as root, as in a container, unless it is told so twice.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
