#!/usr/bin/env bash
# run.sh [SECONDS_PER_PARSER [PARSER...]]: libFuzzer on each parser in turn, with the address and
# undefined-behaviour sanitizers. The corpus, logs and findings stay in build/fuzz.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/../../tools/setup.sh"

seconds=${1:-60}
[[ $seconds =~ ^[1-9][0-9]{0,5}$ ]] || die "SECONDS_PER_PARSER is '$seconds'; give 1 to 999999"

install_packages g++ cmake ninja-build pkgconf libspdlog-dev libsndfile1-dev libmpg123-dev \
  libogg-dev libcsv-dev libjansson-dev libglib2.0-dev clang-22 libclang-rt-22-dev
folder=$project_root/build/fuzz
say "Building in $folder"
cmake -S "$project_root/tests/fuzz/long" -B "$folder" -G Ninja --log-level=NOTICE \
  -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=Debug
cmake --build "$folder"

cd "$folder"
export TMPDIR=$folder/tmp
# The defaults are slow for inputs that free large buffers.
export ASAN_OPTIONS=quarantine_size_mb=16:malloc_context_size=4
export UBSAN_OPTIONS=print_stacktrace=1
export LSAN_OPTIONS=suppressions=$project_root/tests/fuzz/leaks.txt
mkdir -p "$TMPDIR" findings logs
trap 'rm -rf "$TMPDIR"' EXIT
known=$(bin/fuzz)
parsers=("${@:2}")
((${#parsers[@]} > 0)) || mapfile -t parsers <<<"$known"

failed=()
for parser in "${parsers[@]}"; do
  grep -qxF -e "$parser" <<<"$known" || die "there is no parser '$parser', only ${known//$'\n'/ }"
  log=logs/$parser.txt findings=0
  mkdir -p "corpus/$parser"
  bin/fuzz "$parser" --seeds "corpus/$parser"
  bin/fuzz "$parser" "corpus/$parser" -max_total_time="$seconds" -max_len=4096 -timeout=10 \
    -rss_limit_mb=1024 -malloc_limit_mb=64 -print_final_stats=1 \
    -artifact_prefix="findings/$parser-" >"$log" 2>&1 || findings=1
  awk -v parser="$parser" -v findings="$findings" '
    /^#[0-9]+.* cov: / { sub(/.* cov: /, ""); edges = $1 }
    /^stat::number_of_executed_units/ { runs = $2 }
    END { printf "%-9s %9d runs %6d edges %d findings\n", parser, runs, edges, findings }' "$log"
  ((findings == 0)) || failed+=("$folder/$log")
done
((${#failed[@]} == 0)) || die "see ${failed[*]}"
