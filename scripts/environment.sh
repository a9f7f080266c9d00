# shellcheck shell=bash
# Sourced by the other scripts: keeps .venv ready, needing only Python and the network.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# The release that the tests run on. pip takes its CPU build wherever an index offers one.
tested_torch=2.13.0

say() { printf '==> %s\n' "$*" >&2; }
die() { printf '%s: %s\n' "$(basename "$0")" "$*" >&2; exit 2; }

# A sourced ROS workspace must not lend its packages and pytest plugins to .venv.
in_venv() { env -u PYTHONPATH "$venv/bin/$1" "${@:2}"; }

venv_has() {
  in_venv python -c "import importlib.util as u, sys; sys.exit(not u.find_spec('$1'))" 2>/dev/null
}

make_venv() {
  venv_has pip && return
  local python=${PYTHON:-python3}
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
    die "needs Python 3.10 or later, which '$python' is not; set PYTHON to one"
  say "Creating $venv"
  "$python" -m venv "$venv" >/dev/null 2>&1 && return
  # Debian and Ubuntu ship Python without ensurepip.
  { "$python" -m venv --without-pip "$venv" &&
    "$python" -m pip --python "$venv/bin/python" install pip >&2; } ||
    die "cannot create $venv; install Python's venv module (python3-venv)"
}

# A PostgreSQL server with pgvector, which Debian 12 lacks. Without one, its tests are skipped.
install_postgres() {
  local prefix=$root/.venv-postgres
  [[ -f $prefix/share/extension/vector.control ]] && return
  command -v micromamba >/dev/null || return 0
  say "Installing PostgreSQL and pgvector into $prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    'postgresql>=15' 'pgvector>=0.7' >&2 || die 'micromamba could not install PostgreSQL'
}

# install_project [EXTRAS]: does nothing until setup.py changes or the checkout moves.
install_project() {
  local extras=${1:-} wanted
  local stamp=$venv/installed${extras:+-$extras}.stamp
  wanted="$root $(cksum <"$root/setup.py")"
  make_venv
  [[ -x $venv/bin/ego3d && -f $stamp && $(<"$stamp") == "$wanted" ]] && return

  if ! venv_has torch && ! nvidia-smi -L >/dev/null 2>&1; then
    say "Installing PyTorch (see docs/contributing.md for the smaller, CPU-only download)"
    in_venv python -m pip install "torch==$tested_torch" >&2 ||
      say "PyTorch $tested_torch cannot be had for this Python; letting pip choose"
  fi
  if [[ $extras == *llama* ]] && ! venv_has llama_cpp; then
    say "llama.cpp takes about 15 CPU-minutes to compile, once"
    export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}
  fi
  say "Installing ego3d_ros${extras:+[$extras]} into $venv"
  (cd "$root" && in_venv python -m pip install --editable ".${extras:+[$extras]}" >&2) ||
    die "pip could not install the project; its reasons are above"
  printf '%s\n' "$wanted" >"$stamp"
}
