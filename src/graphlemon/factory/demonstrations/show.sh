# Runs one demonstration in the sandbox. The engine sets `line` and `page` before this text.
# The command's output is ours. All else goes back as reports, each with its name on its first line.
exec 2>&1
reports=$GRAPHLEMON_REPORTS
unset GRAPHLEMON_REPORTS
report() { { echo "$1"; head -c 6000000; } >"$reports/$1"; }

for folder in "$PWD" "$TMPDIR" "$HOME" "${GRAPHLEMON_TOOLS-}"; do
  printf '%s\n' "$folder"
done | report folders
[ -n "$page" ] || exec sh -c "$line"

own=$reports/own
mkdir "$own"
fetch() { curl -qsSgkL --noproxy '*' -o "$own/page" -w '%{http_code}' "$page" >"$own/status" 2>"$own/error"; }

case $page in
http://* | https://*)
  # Without a sandbox, the port may be that of a server of the user's.
  if fetch; then
    echo "Another program already answers at $page."
    exit 1
  fi
  (sh -c "$line" || echo $? >"$own/failed") &
  until fetch; do
    code=$?
    # These are the codes of a connection that is refused, dropped or reset.
    case $code in 7 | 52 | 56) ;; *) cat "$own/error"; exit "$code" ;; esac
    [ ! -s "$own/failed" ] || exit "$(cat "$own/failed")"
    sleep 0.2
  done
  report status <"$own/status"
  report page <"$own/page"
  ;;
*)
  sh -c "$line" || exit
  case $page in '$TMPDIR/'*) file=$TMPDIR/${page#*/} ;; *) file=$PWD/$page ;; esac
  [ -f "$file" ] || { echo "There is no file $page."; exit 1; }
  report page <"$file"
  page=$file
  ;;
esac

shoot() {
  # Its own sandbox cannot start inside ours.
  "$browser" --headless --no-sandbox --disable-gpu --no-first-run --use-mock-keychain \
    --disable-background-networking --disable-component-update --no-proxy-server \
    --ignore-certificate-errors --allow-file-access-from-files --user-data-dir="$own/profile$#" \
    --hide-scrollbars --window-size=1280,900 --timeout=15000 --screenshot="$own/page.png" \
    --dump-dom "$@" "$page" >"$own/dom" 2>"$own/error" &
  shooting=$!
  (sleep 20 && kill "$shooting") &
  watching=$!
  wait "$shooting"
  kill "$watching"
  [ -s "$own/page.png" ]
} 2>/dev/null

# Some that are installed cannot start in a sandbox, such as a snap, so each gets a try.
for browser in "${CHROME_BIN-}" chromium chromium-browser google-chrome google-chrome-stable \
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" \
  /Applications/Chromium.app/Contents/MacOS/Chromium \
  "${PLAYWRIGHT_BROWSERS_PATH:-$HOME/.cache/ms-playwright}"/chromium*/*/*headless?shell \
  "$HOME"/Library/Caches/ms-playwright/chromium*/*/*headless?shell; do
  command -v "$browser" >/dev/null || continue
  # The budget waits for the page's own requests. One for live reloading never ends.
  if shoot --virtual-time-budget=5000 || shoot; then
    base64 <"$own/page.png" | report screenshot
    [ ! -s "$own/dom" ] || report page <"$own/dom"
    break
  fi
  tail -n 1 "$own/error" | report browser_error
done
exit 0
