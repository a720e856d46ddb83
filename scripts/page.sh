# shellcheck shell=bash
# The owner's page: its bundle, its checks and its tests. It needs scripts/tools.sh.

page_folder=deploy/web/page

need_node() {
  { command -v node && command -v npm; } >/dev/null || install_system nodejs npm || return
  local installed=$page_folder/node_modules/installed-lock.json
  cmp -s $page_folder/package-lock.json $installed && return
  (cd $page_folder && npm ci --silent --no-audit --no-fund) && cp $page_folder/package-lock.json $installed
}

need_chromium() { command -v chromium >/dev/null || command -v chromium-browser >/dev/null || install_system chromium; }

# page_tool NAME ARGUMENT...: runs one of the page's npm packages in its folder.
page_tool() { (cd $page_folder && "node_modules/.bin/$1" "${@:2}"); }

# bundle_page FOLDER
bundle_page() { (cd $page_folder && node build.js "$1"); }

# Writes the files that the program embeds. --screenshot also makes docs/web.png, and needs CLUTCH_PROGRAM.
build_page() {
  need_node && bundle_page dist || return
  [[ ${1:-} == --screenshot ]] || return 0
  need_chromium || return
  command -v pngquant >/dev/null || install_system pngquant || return
  CLUTCH_PAGE=dist page_tool playwright test --config screenshot/playwright.config.ts
}

check_page() {
  need_node && page_tool tsc && page_tool prettier --check --log-level warn . || return
  local fresh status=0
  fresh=$(mktemp -d)
  bundle_page "$fresh" && diff --recursive --brief "$fresh" $page_folder/dist >&2 || status=$?
  rm -r "$fresh"
  ((status == 0)) || echo "error: $page_folder/dist is not what its sources give; run ./run page" >&2
  return $status
}

# The tests of the set-up need GStreamer, and that of fine-tuning needs libtorch.
test_page() {
  : "${CLUTCH_PROGRAM:?is the built clutch}"
  need_node && need_chromium && need_decoders && page_tool playwright test
}
