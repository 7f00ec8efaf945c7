#!/usr/bin/env bash
# usage: demo.sh FOLDER_OF_COMMANDS OUTPUT_FOLDER, from the root of the project.
set -euo pipefail
PATH=$(realpath "$1"):$PATH
out=$2
mkdir -p "$out"

step() { printf '\n== %s\n' "$1"; }
show() {
  echo "\$ $*"
  "$@" 2>&1
}

step "Every shipped rule is proved sound, and every ruleset terminates"
show pleat-rules verify --cache "$1/../proofs" rules
show pleat-rules check --cache "$1/../proofs" rules

step "One simplification, rule by rule"
show pleat simplify --trace 'min((x * 8 + 5) / 4, x * 2 + 3) - x / 2 * 4'

step "A wrong rule is refuted"
if show pleat-rules verify --no-cache examples/wrong.rules; then exit 1; fi

step "A picture is made, and blurred"
show pleat run examples/rings.pleat size=1024 -o "out=$out/rings.png"
show pleat run examples/blur.pleat "src=$out/rings.png" -o "out=$out/blurred.png" --explain --repeat 10 --report "$out/report.json"
awk -F '[:,]' '/compile_seconds/ { c = $2 } /run_seconds/ { r = $2 }
  END { printf "compiled in %.1f ms, ran in %.3f ms\n", c * 1000, r * 1000 }' "$out/report.json"
echo "wrote $out/blurred.png"
