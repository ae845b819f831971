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

case $_name in
node)
  case $NODE_OPTIONS in
  *"$_hooks/"*) ;;
  *) export NODE_OPTIONS="--require \"$_hooks/preload.cjs\" $NODE_OPTIONS" ;;
  esac
  exec node "$@" ;;
go | cargo) ;;
*)
  export PYTHONPATH="$_hooks/python${PYTHONPATH:+:$PYTHONPATH}"
  exec "$_name" "$@" ;;
esac

# Go and cargo can only print their results. Each is told to name every test, and not to stop.
if [ "$_name $1 $2" = "go test -C" ]; then # No flag may come before this one.
  _folder=$3
  shift 3
  set -- -C "$_folder" test "$@"
fi
_part=before _marked=yes _quiet= _previous=
for _word; do
  shift
  case $_part:$_name:$_word in
  before:go:test)
    set -- "$@" test -v -failfast=false ${GRAPHLEMON_ONLY_GO:+"-run=$GRAPHLEMON_ONLY_GO"}
    _part=flags ;;
  before:cargo:test | before:cargo:t)
    set -- "$@" test --no-fail-fast
    _part=flags ;;
  before:cargo:-q | before:cargo:--quiet) _quiet=$_word ;;
  before:*:[!+-]*)
    [ "$_previous" = -C ] || _part=other
    set -- "$@" $_quiet "$_word" ;;
  flags:go:-failfast | flags:cargo:--no-fail-fast | flags:cargo:-q | flags:cargo:--quiet) ;;
  flags:go:-json | flags:*:-list* | flags:*:--list | flags:*:--no-run | flags:*:--message-format*)
    _marked= # Another program reads this output.
    set -- "$@" "$_word" ;;
  *) set -- "$@" "$_word" ;;
  esac
  _previous=$_word
done
[ $_part = flags ] || exec "$_name" "$@"
if [ "$_name" = cargo ] && [ -n "$GRAPHLEMON_ONLY_CARGO" ]; then
  case " $* " in *" -- "*) ;; *) set -- "$@" -- ;; esac
  set -- "$@" $GRAPHLEMON_ONLY_CARGO
fi

export GRAPHLEMON_RUNNER="$_name" CARGO_TERM_QUIET=false
[ -n "$_marked" ] || exec "$_name" "$@"
mark() { printf '# graphlemon: %s\n' "$1"; printf '# graphlemon: %s\n' "$1" >&2; }
mark "$$ starts $_name $(pwd -P)/"
"$_name" "$@"
_code=$?
mark "$$ ends"
exit $_code
