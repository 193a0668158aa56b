# shellcheck shell=bash
# Sourced by the other scripts: moves to the top of the checkout, and installs what is missing.
set -euo pipefail
caller=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Where quickstart and test build, and where lint finds the compiler's flags.
# shellcheck disable=SC2034
build_dir=${GSYRK_BUILD_DIR:-build}

# Open MPI refuses root, which is the only user in many containers.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# For new build folders only; one that exists keeps its own generator.
! command -v apt-get >/dev/null || export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}

# refuse MESSAGE: ends a script whose command line is wrong.
refuse() {
  echo "${0##*/}: $1; see --help" >&2
  exit 2
}

# need_value OPTION [ARGUMENT...]
need_value() { [[ ${2-} == [^-]* ]] || refuse "$1 needs a value"; }

# from_caller PATH: the absolute form of a path on the command line.
from_caller() { (cd "$caller" && realpath --canonicalize-missing --no-symlinks -- "$1"); }

# require LIST...: installs the packages in scripts/packages.txt that belong to these lists.
require() {
  local list package wanted missing=()
  mapfile -t wanted < <(for list; do sed -n "s/^$list  *//p" scripts/packages.txt; done | xargs -n1)
  if ! command -v apt-get >/dev/null; then
    echo "This needs your system's equivalents of Debian's ${wanted[*]}" >&2
    return
  fi
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

install_packages() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing $*" >&2
  "${apt[@]}" update || true # one dead mirror need not stop us
  "${apt[@]}" install --no-install-recommends "$@" >/dev/null ||
    echo "Could not install them; going on, in case modules or conda provide them." \
      "Otherwise ask an administrator for: apt-get install $*" >&2
}

# make_venv FOLDER REQUIREMENTS [VENV OPTION...]: does nothing if the folder is up to date.
make_venv() {
  cmp -s "$2" "$1/requirements.txt" || {
    /usr/bin/python3 -m venv "${@:3}" "$1" && "$1/bin/pip" install --quiet --requirement "$2" &&
      cp "$2" "$1/requirements.txt"
  }
}

# configure FOLDER [CMAKE OPTION...]
configure() { cmake -S . -B "$1" --log-level=WARNING "${@:2}"; }

# compile FOLDER [BUILD OPTION...]
compile() { cmake --build "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"; }

# build FOLDER [CMAKE OPTION...]
build() {
  configure "$@"
  compile "$1"
}

# build_tests FOLDER [CMAKE OPTION...]: their Python is the system's, plus what only PyPI has.
build_tests() {
  local with_python=()
  if make_venv build-python scripts/test-requirements.txt --system-site-packages; then
    with_python=("-DGSYRK_PYTHON=$PWD/build-python/bin/python")
  else
    echo "Could not install scripts/test-requirements.txt; the tests that need it will skip." >&2
  fi
  build "$1" -DGSYRK_TESTS=ON "${with_python[@]}" "${@:2}"
}

# run_tests FOLDER [CTEST OPTION...]
run_tests() {
  # Tests start more ranks than there are cores, and a waiting rank would spin. They wait so much
  # that there is room for one more.
  OMPI_MCA_mpi_yield_when_idle=1 \
    ctest --test-dir "$1" --parallel $(($(nproc) + 1)) --output-on-failure --no-tests=error \
    --timeout 600 "${@:2}"
}
