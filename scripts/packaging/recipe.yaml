# The conda package. scripts/packaging/conda builds it and tries it.
context:
  version: ${{ env.get("SIGMAQ_VERSION") }}

package:
  name: sigmaq
  version: ${{ version }}

source:
  path: ../..

build:
  script:
    - cmake -GNinja -B build ${CMAKE_ARGS} -DBUILD_TESTING=OFF -DSIGMAQ_PYTHONS="$PYTHON" -DSIGMAQ_PYTHON_DIR="$SP_DIR"
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build --strip

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake
    - ninja
    - pkg-config
  host:
    - cppzmq
    - eigen
    - fast_float
    - fmt
    - hdf5
    - isa-l
    - libboost-devel
    - libgomp
    - libhwy
    - msgpack-cxx
    - nlohmann_json
    - ${{ mpi }}
    - pybind11
    - python
    - trexio
    - xxhash
    - zeromq
  run:
    - libopenblas
    - ${{ mpi }}
    - numpy >=1.22
    - python
    - ${{ pin_compatible("trexio") }}
    - ${{ pin_compatible("libhwy", upper_bound="x.x") }}
    - ${{ pin_compatible("isa-l") }}

tests:
  - script:
      - sigmaq solve "$PREFIX/share/sigmaq/nh3_631g.fcidump.gz" | grep -F -- -56.29151733
      - sigmaq-submit --help
      - python -c "import sigmaq"

about:
  summary: The lowest states of configuration-interaction Hamiltonians, on one machine or several clusters
  license: BSD-3-Clause
  license_file: LICENSE
