# The conda package of the program and the C library. conda_build_config.yaml lists its variants.
{% set header = load_file_regex(load_file="../../include/gsyrk.h", from_recipe_dir=True,
     regex_pattern="_MAJOR (\\d+)\\s.*_MINOR (\\d+)\\s.*_PATCH (\\d+)") %}
{% set cuda = cuda_compiler_version != "None" %}

package:
  name: gsyrk
  version: {{ header.groups() | join(".") }}

source:
  path: ../..

build:
  string: {{ "cuda" ~ cuda_compiler_version | replace(".", "") if cuda else "cpu" }}_{{ mpi }}_h{{ PKG_HASH }}_{{ PKG_BUILDNUM }}
  script:
    - >-
      cmake -S . -B "$BUILD_PREFIX/gsyrk" -G Ninja $CMAKE_ARGS -DHDF5_ROOT="$PREFIX"
      -DNCCL_ROOT="$PREFIX" -DGSYRK_CUDA={{ cuda }} -DCMAKE_CUDA_ARCHITECTURES=all
      -DGSYRK_MEX=OFF -DGSYRK_PYTHON_PACKAGE=OFF
    - cmake --build "$BUILD_PREFIX/gsyrk" --parallel "$CPU_COUNT"
    - cmake --install "$BUILD_PREFIX/gsyrk"

requirements:
  build:
    - {{ compiler("c") }}
    - {{ stdlib("c") }}
    - cmake
    - ninja
    - pkg-config
{% if cuda %}
    - {{ compiler("cxx") }}
    - {{ compiler("cuda") }}
{% endif %}
  host:
    - {{ mpi }}
    - hdf5 * mpi_{{ mpi }}_*
    - jansson
    - libdeflate
    - libgomp
    - liblzf
    - libzip
    - zstd
    - xxhash
    - zlib
{% if cuda %}
    - cuda-version {{ cuda_compiler_version }}.*
    - cuda-cudart-static
    - libcublas-dev
    - libcusolver-dev
    - nccl
{% endif %}

test:
  commands:
    - test "$(gsyrk --version | cut -d ' ' -f 2)" = "$PKG_VERSION"
    - mpirun -n 2 gsyrk gram "$PREFIX/share/gsyrk/examples/digits.h5" -o gram.h5 --json | grep '"ranks". 2'
    - gsyrk verify gram.h5 --sample 100
    - test -f "$PREFIX/lib/libgsyrk.so.0"
{% if cuda %}
    # The plug-in must load. Whether it then finds a GPU depends on the machine.
    - gsyrk devices | grep -v "no CUDA back end"
{% endif %}

about:
  summary: Batched Gram matrices, solves, eigenvectors and products of gathered vectors
  license: Apache-2.0
  license_file: LICENSE
