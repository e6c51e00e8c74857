# For rattler-build; tools/packaging/build-conda sets the two variables.
recipe:
  name: dfft
  version: ${{ env.get("DFFT_VERSION") }}

source:
  - path: ../../..
  - url: ${{ env.get("LIBCSV_MIRROR") }}/libcsv_3.0.3+dfsg.orig.tar.gz
    sha256: 06fddfaca720a4be7603bad63eb1833bca5b6c5a69b42b1c518a02cda2a73aef
    target_directory: libcsv

about:
  summary: FFTs from one core to many hosts, with fast collectives
  license: BSD-3-Clause
  license_file: LICENSE

outputs:
  # The library, its modules for MPI, CUDA 12 and NCCL, the command and the FFTW interface.
  - package:
      name: libdfft
    build:
      script:
        - mkdir -p $PREFIX/lib/dfft
        - $CC $CFLAGS $LDFLAGS -shared -Wl,-soname,libcsv.so.3 libcsv/libcsv.c -o $PREFIX/lib/dfft/libcsv.so.3
        - cmake -B build -G Ninja $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DDFFT_BUILD_TESTS=OFF
          -DDFFT_WITH_FORTRAN=OFF -DDFFT_CSV_LIBRARY=$PREFIX/lib/dfft/libcsv.so.3
          -DDFFT_CSV_INCLUDE_DIR=$PWD/libcsv -DCMAKE_INSTALL_RPATH=$PREFIX/lib/dfft
        - cmake --build build --parallel $CPU_COUNT --target install
    about:
      license: BSD-3-Clause AND LGPL-2.1-or-later
      license_file: [LICENSE, libcsv/COPYING.LESSER]
    requirements:
      build:
        - gcc_linux-64 12.*
        - gxx_linux-64 12.*
        - sysroot_linux-64 2.28.*
        - cuda-nvcc_linux-64 12.4.*
        - cmake
        - ninja
        - pkg-config
      host:
        - cairo
        - cli11
        - cuda-cudart-static
        - cuda-nvrtc-dev
        - cuda-nvtx-dev
        - cuda-version 12.4.*
        - expat
        - freetype
        - glib
        - jansson
        - libcufft-dev
        - libhwy
        - libiconv
        - libogg
        - libsndfile
        - mpg123
        - nccl
        - openmpi
        - pugixml
        - soxr
        - spdlog
        - xorg-xorgproto
        - zlib
      # Headers alone are used of some, and a module's libraries are the user's choice.
      ignore_run_exports:
        by_name: [cuda-version, cuda-cudart, cuda-nvrtc, fmt, libcufft, libhwy, nccl,
          openmpi, spdlog]
      run_constraints:
        - openmpi >=4.1
    tests:
      - script:
          - dfft run -n 2 -- dfft demo
          - for module in mpi cuda12 nccl; do test -f $PREFIX/lib/dfft/$module.so; done

  - package:
      name: dfft
    build:
      noarch: python
      script: python -m pip install ./capi/python --no-deps --no-build-isolation -Cwheel.cmake=false
    requirements:
      host:
        - pip
        - python 3.11.*
        - scikit-build-core >=1.0
      run:
        - ${{ pin_subpackage("libdfft", exact=True) }}
        - numpy >=1.24
        - python >=3.11
    tests:
      - script:
          - dfft run -n 2 -- python docs/examples/spectra.py
        files:
          source: [docs/examples/spectra.py]
