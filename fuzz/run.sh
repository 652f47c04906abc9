#!/usr/bin/env bash
# Usage: fuzz/run.sh [SECONDS [TARGET...]]. Needs `cargo install cargo-fuzz`. Findings land in fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")"
seconds=${1:-600}
targets=("${@:2}")
[ ${#targets[@]} -gt 0 ] || read -ra targets <<<"$(cargo fuzz list | xargs)"

# Prints seeds, one a line with ⏎ for a line break, taken from the project's own tests and manual.
seeds() {
  commands() { sed -En 's/^(allow|confirm|hold|deny|stop) +//p' ../engine/tests/cases/*.txt; }
  strings_in() { grep -ohE '"([^"\\]|\\.){8,}"' "$@" | sed -E 's/^"|"$//g; s/\\n/⏎/g; s/\\"/"/g; s/[«»]//g'; }
  case $1 in
    bash | windows_shells) commands ;;
    sql | inline_code) commands | sed -En "s/^[^'\"]* (-[ceQr]|--eval) ['\"](.*)['\"]\$/\\2/p" ;;
    patch) commands | grep -oE '(\*\*\* Begin Patch|--- a/).*'; strings_in ../engine/src/record/tests.rs ;;
    codex_rules) strings_in ../engine/src/policy/tests/importing.rs ;;
    policy) awk '/^```$/ { if (on) print ""; on = 0 } on { printf "%s⏎", $0 } /^```toml/ { on = 1 }' ../docs/*.md ;;
    secrets) strings_in ../engine/src/secrets/{tests,formats}.rs ;;
  esac
}

status=0
for target in "${targets[@]}"; do
  mkdir -p "corpus/$target"
  seeds "$target" | awk -v to="corpus/$target/seed-" '{ gsub("⏎", "\n"); printf "%s", $0 > (to NR); close(to NR) }'
  # The engine has no unsafe code, so a sanitizer would only slow the search.
  cargo fuzz run --sanitizer none "$target" -- \
    -max_total_time="$seconds" -max_len=4096 -timeout=5 -rss_limit_mb=512 -print_final_stats=1 || status=1
done
exit $status
