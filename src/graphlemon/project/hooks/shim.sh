#!/bin/sh
# Stands first on PATH under the names of other programs, so that it is reached from any script.
# Its variables begin with an underscore, since one that the user exports must keep its value.
_name=${0##*/} _hooks=${0%/bin/*}

# It leaves PATH, or a version manager's shim and this one would call each other for ever.
PATH=:$PATH:
while case $PATH in *":$_hooks/bin:"*) ;; *) false ;; esac; do
  PATH=${PATH%%":$_hooks/bin:"*}:${PATH#*":$_hooks/bin:"}
done
PATH=${PATH#:} PATH=${PATH%:}
[ -z "$GRAPHLEMON_RUNNER" ] || exec "$_name" "$@"

# Each takes a runner's name and the program's arguments. Output that another program reads must
# have no marks. Under either, what the tests themselves start does not report.
run_unmarked() {
  export GRAPHLEMON_RUNNER="$1"
  shift
  exec "$_name" "$@"
}
run_marked() {
  export GRAPHLEMON_RUNNER="$1"
  shift
  mark "$$ starts $GRAPHLEMON_RUNNER $(pwd -P)/"
  "$_name" "$@"
  _code=$?
  mark "$$ ends"
  exit $_code
}
mark() { printf '# graphlemon: %s\n' "$1"; printf '# graphlemon: %s\n' "$1" >&2; }

. "$_hooks/shims/$_name"
