# Sourced by ./install and tests/build. It needs only Python and a compiler, and no root.

fail() {
  echo "$*" >&2
  exit 1
}

# Debian ships pip and Python's headers apart from Python. Anyone may download and unpack its packages.
unpack_debian_package() (
  mkdir -p "$2" && cd "$2" && apt-get download -qq "$1" && dpkg-deb --extract "$1"_*.deb . && rm "$1"_*.deb
) 2> /dev/null

add_pip() {
  local python=$1 folder=$2
  "$folder/bin/python" -m ensurepip --default-pip &> /dev/null && return
  "$python" -m pip --python "$folder/bin/python" install --quiet pip 2> /dev/null && return
  unpack_debian_package python3-pip-whl "$folder/debian" ||
    fail "This Python has no pip. On Debian or Ubuntu: sudo apt-get install python3-venv"
  "$folder/bin/python" "$(echo "$folder"/debian/usr/share/python-wheels/pip-*.whl)/pip" install --quiet pip
}

add_headers() {
  local folder=$1 include version
  include=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
  if [ -e "$include/Python.h" ]; then return; fi
  version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
  include=$folder/debian/usr/include/python$version
  [ -e "$include/Python.h" ] || unpack_debian_package "libpython$version-dev" "$folder/debian" ||
    fail "This Python has no Python.h. On Debian or Ubuntu: sudo apt-get install python$version-dev"
  export CPATH=$folder/debian/usr/include${CPATH:+:$CPATH} # where Debian's pyconfig.h finds its other half
  build_options+=(-C "cmake.define.Python_INCLUDE_DIR=$include")
}

# Makes a virtual environment in the folder and puts it first on the PATH.
# Sets the array build_options, which pip needs to compile hybridfit there.
use_environment() {
  local python=${PYTHON:-python3} folder=$1
  export CXX=${CXX:-c++} # or pip would take the compiler that built Python
  command -v "${CXX%% *}" > /dev/null ||
    fail "There is no C++ compiler. On Debian or Ubuntu: sudo apt-get install g++"
  if [ ! -e "$folder/bin/pip" ]; then
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
      fail "hybridfit needs Python 3.11 or later. Name one, as in: PYTHON=python3.12 $0"
    "$python" -m venv --without-pip "$folder" ||
      fail "Cannot make an environment in $folder. On Debian or Ubuntu: sudo apt-get install python3-venv"
    add_pip "$python" "$folder"
  fi
  export PATH=$folder/bin:$PATH
  pip install --quiet 'pip>=25.1'
  build_options=(-C cmake.build-type=Release) # older shells refuse an empty array
  add_headers "$folder"
}
