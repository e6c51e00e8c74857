#!/usr/bin/env bash
# run [REPORT]: runs dfft's GPU suites and benchmark within ten minutes, and writes a report, by
# default dfft-gpu-report.md. Exits with 0 if all that could run passed, and 77 if nothing could.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
report=${1:-dfft-gpu-report.md}
DFFT_TEST_MODULE=$(echo "$here"/lib/dfft/cuda*.so)
export PATH=$here/bin:$PATH DFFT_TEST_MODULE
export LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}:${CUDA_HOME:-/usr/local/cuda}/lib64
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
export DFFT_KERNEL_CACHE=$logs/kernels
passed=0
failed=0

# step NAME DEADLINE COMMAND...: a row of the table. The deadline counts from the script's start.
step() {
  local name=$1 start=$SECONDS limit=$(($2 - SECONDS)) result
  if ((limit <= 0)); then
    result="FAILED: no time was left"
  else
    timeout --kill-after=5 "$((limit < 200 ? limit : 200))" env "${@:3}" </dev/null >"$logs/$name" 2>&1
    case $? in
      0) result=passed ;;
      77) result=$(grep -m1 '^skipped: ' "$logs/$name") ;;
      124 | 137) result="FAILED: out of time" ;;
      *) result=FAILED ;;
    esac
  fi
  [[ $result == passed ]] && ((++passed))
  [[ $result == FAILED* ]] && ((++failed)) && echo "$name" >>"$logs/failures"
  echo "| $name | $result | $((SECONDS - start)) |"
}

write_report() {
  printf '# dfft on GPUs\n\nRevision %s, %s\n\n```\n' "$(cat "$here/revision")" "$(date -u +%F)"
  timeout 20 nvidia-smi --query-gpu=index,name,memory.total,driver_version --format=csv 2>&1
  timeout 20 dfft info 2>&1 | grep -Ev 'module (mpi|gloo)'
  printf '```\n\n| Suite | Result | Seconds |\n|---|---|---|\n'
  while read -ra words; do step "${words[0]}" 420 "${words[@]:1}"; done <"$here/suites"
  step benchmark.kernels 590 bench-kernels
  if command -v python3 >/dev/null; then
    step benchmark.numba 590 python3 "$here/python/numba_kernel.py"
  else
    echo "| benchmark.numba | skipped: there is no python3 | 0 |"
  fi
  step benchmark 590 bench-gpu
  if python3 -c 'import scipy, torch; assert torch.cuda.is_available()' 2>/dev/null; then
    step pytorch 590 PYTHONPATH="$here/python" DFFT_LIBRARY="$here/lib/libdfft.so.1" DFFT_FUSE=0 \
      DFFT_TEST_DEVICES=cuda DFFT_TEST_CASES=60 python3 -m unittest values_test \
      derivatives_test.Derivatives
  else
    echo "| pytorch | skipped: python3 lacks SciPy, or a PyTorch that finds a GPU | 0 |"
  fi
  printf '\n# Benchmark\n\n'
  cat "$logs"/benchmark*
  touch "$logs/failures"
  while read -r name; do
    printf '\n# Output of %s\n\n~~~\n%s\n~~~\n' "$name" "$(tail -n 80 "$logs/$name" 2>&1)"
  done <"$logs/failures"
  ((failed == 0)) || return 1
  ((passed > 0)) || return 77
}

: >"$report" || exit 1
write_report | tee "$report"
