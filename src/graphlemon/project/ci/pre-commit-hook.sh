# Set-up writes this to $GRAPHLEMON_TOOLS/bin as one line, so every statement ends in a semicolon.
home=$GRAPHLEMON_TOOLS/pre-commit;
# It runs outside the project, whose own constraints are not the hooks'.
pip_install() (
  cd "$home";
  { command -v uv && uv venv -q --allow-existing -p "$python" "$env" &&
    uv pip install -q -p "$env" "$@"; } >/dev/null 2>&1 ||
  { { [ -x "$env/bin/pip" ] || "$python" -m venv "$env"; } && "$env/bin/pip" install -q "$@"; };
);
case $1 in
  --pip)
    env=$home/$2; mkdir -p "$env";
    python=$({ "$3" -c "import sys; print(sys.executable)" || command -v python3; } 2>/dev/null);
    shift 3;
    pip_install "$@" || case $env in
      */shared) for one; do pip_install "$one"; done;;
      *) rm -rf "$env";;
    esac;
    true;;
  --npm)
    env=$home/$2; shift 2;
    npm install --silent --no-audit --legacy-peer-deps --prefix "$env" "$@" || rm -rf "$env";;
  --files) mkdir -p "$home/local"; printf %s "$2" >"$home/files";;
  # Its arguments are a name, a file that shows that the install worked, and the hooks.
  --add)
    [ ! -e "$home/$3" ] || printf "{%s repos: [{repo: local, hooks: %s}]}"
      "$(cat "$home/files")" "$4" >"$home/${3%%/*}/$2.yaml";;
  *)
    for config in "$home"/*/"$1.yaml"; do env=${config%/*}; done;
    [ -f "$config" ] || { echo "The hook $1 is not installed."; exit 127; };
    export PATH="$env/bin:$env/node_modules/.bin:$PWD/.venv/bin:$PATH"
      NODE_PATH="$env/node_modules" PRE_COMMIT_HOME="${TMPDIR:-/tmp}/pre-commit";
    set -- "$home/shared/bin/pre-commit" run --color never -c "$config";
    # A gate sees a commit, as CI does. An agent also has new files, which git does not track yet.
    said=$(if [ "$GRAPHLEMON_REPORTS" ]; then "$@" --all-files; else
      git ls-files -zco --exclude-standard -x node_modules -x .venv | xargs -0 "$@" --files; fi);
    code=$?; printf "%s\n" "$said";
    case $said in *"Executable "*" not found"* | *"- exit code: 127"*) exit 127;; esac;
    exit $code;;
esac
