# Runs the line in $line, and then puts all that pip took for it into the folder $wheels.
# pip's log also names what went into the environments that it made for builds, and threw away.
log="$TMPDIR/graphlemon-pip.log"
PIP_LOG="$log" sh -c "$line"
code=$?
mkdir -p "$wheels"
[ -f "$log" ] || exit $code

# What lies in the worktree is the project itself, and pip names that by a relative path.
sed -nE 's#^[^ ]+ +Processing (/[^ ]+\.(whl|tar\.gz|zip))( .*)?$#\1#p' "$log" | sort -u |
  while read -r file; do cp -n "$file" "$wheels"; done 2>/dev/null

taken='^[^ ]+ +(Downloading|Using cached) ([^ ]*/)?'
file='([A-Za-z0-9_.-]+)-([0-9][A-Za-z0-9_.+!]*)(-[^ /-]+-[^ /-]+-[^ /-]+\.whl|\.tar\.gz|\.zip)'
wanted=$(
  sed -nE "s#$taken$file( .*)?\$#\\3 \\4#p" "$log" | sort -u | while read -r name version; do
    ls "$wheels/$name-$version-"* >/dev/null 2>&1 || echo "$name==$version"
  done
)
keep() {
  PATH="$PWD/.venv/bin:$PATH" python3 -m pip wheel -q --no-deps -w "$wheels" "$@" >/dev/null 2>&1
}
# One that fails, or two versions of one package, would take the others with them.
[ -z "$wanted" ] || keep $wanted || for one in $wanted; do keep "$one"; done
exit $code
