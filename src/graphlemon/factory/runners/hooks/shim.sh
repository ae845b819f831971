#!/bin/sh
# Stands first on PATH under the names of other programs, so that it is reached from any script.
name=${0##*/} hooks=${0%/bin/*}

# It leaves PATH, or a version manager's shim and this one would call each other for ever.
PATH=:$PATH:
while case $PATH in *":$hooks/bin:"*) ;; *) false ;; esac; do
  PATH=${PATH%%":$hooks/bin:"*}:${PATH#*":$hooks/bin:"}
done
PATH=${PATH#:} PATH=${PATH%:}
[ -z "$GRAPHLEMON_RUNNER" ] || exec "$name" "$@"

case $name in
node)
  case $NODE_OPTIONS in
  *"$hooks/"*) ;;
  *) export NODE_OPTIONS="--require \"$hooks/preload.cjs\" $NODE_OPTIONS" ;;
  esac
  exec node "$@" ;;
go | cargo) ;;
*)
  export PYTHONPATH="$hooks/python${PYTHONPATH:+:$PYTHONPATH}"
  exec "$name" "$@" ;;
esac

# Go and cargo can only print their results. Each is told to name every test, and not to stop.
part=before marked=yes quiet= previous=
for word; do
  shift
  case $part:$name:$word in
  before:go:test)
    set -- "$@" test -v -failfast=false ${GRAPHLEMON_GO_RUN:+"-run=$GRAPHLEMON_GO_RUN"}
    part=flags ;;
  before:cargo:test | before:cargo:t)
    set -- "$@" test --no-fail-fast
    part=flags ;;
  before:cargo:-q | before:cargo:--quiet) quiet=$word ;;
  before:*:[!+-]*)
    [ "$previous" = -C ] || part=other
    set -- "$@" $quiet "$word" ;;
  flags:go:-failfast | flags:cargo:--no-fail-fast | flags:cargo:-q | flags:cargo:--quiet) ;;
  flags:go:-json | flags:*:-list* | flags:*:--list | flags:*:--no-run | flags:*:--message-format*)
    marked= # Another program reads this output.
    set -- "$@" "$word" ;;
  *) set -- "$@" "$word" ;;
  esac
  previous=$word
done
[ $part = flags ] || exec "$name" "$@"

export GRAPHLEMON_RUNNER="$name" CARGO_TERM_QUIET=false
[ -n "$marked" ] || exec "$name" "$@"
mark() { printf '# graphlemon: %s\n' "$1"; printf '# graphlemon: %s\n' "$1" >&2; }
mark "$$ starts $name $(pwd -P)/"
"$name" "$@"
code=$?
mark "$$ ends"
exit $code
