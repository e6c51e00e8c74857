#!/usr/bin/env bash
# pack.sh BUILD_FOLDER TARGET_FOLDER: writes dfft-gpu-tests.tar.gz.
set -euo pipefail
build=$1
name=dfft-gpu-tests
here=$(dirname "$0")
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
bundle=$staging/$name

mkdir -p "$bundle"/{bin,lib/dfft,python/dfft}
cp "$build"/bin/{dfft,bench-gpu,bench-kernels} "$bundle/bin"
cp "$build"/tests/bin/{contract,test_device,test_gpu,test_kernels,low_pass} "$bundle/bin"
cp "$build"/lib/dfft/{cuda*,nccl}.so "$bundle/lib/dfft"
cp "$build/tests/gpu/suites" "$here/../../LICENSE" "$bundle"
cp "$here/run_bundle.sh" "$bundle/run"
git -C "$here" describe --always --dirty >"$bundle/revision" 2>/dev/null || echo unknown >"$bundle/revision"

# The package, for Numba's benchmark and the tests of dfft.torch.
cp "$here"/../../{tools/bench/numba_kernel.py,tests/torch/{case,values_test,derivatives_test}.py} \
  "$bundle/python"
cp -r "$here"/../../{capi/python/dfft/*.py,capi/python/dfft/torch,include} "$bundle/python/dfft"
echo 'import dfft' >"$bundle/python/package.py"

# Every library but those of C, C++ and NVIDIA, which must be the machine's own.
theirs='^lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|cudart|cufft|nvJitLink|nccl)\.so'
ldd "$bundle"/bin/* | awk '$2 == "=>" { print $1, $3 }' | sort -u | grep -Ev "$theirs" |
  while read -r library path; do cp "$path" "$bundle/lib/$library"; done

tar -C "$staging" -cf - "$name" | gzip -1 >"$staging/packed"
mv "$staging/packed" "$2/$name.tar.gz"
echo "Wrote $2/$name.tar.gz. It holds FFTW, which is GPL, and is for testing only."
echo "On the GPU machine: tar xf $name.tar.gz && $name/run"
