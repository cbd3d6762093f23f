# All that builds, runs and tests sigmaq, from conda-forge. Where they cannot use apt, the scripts put it in
# build-conda. To have it under a name of your own:
#
#   conda env create --file environment.yml && conda activate sigmaq
name: sigmaq
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The programs
  - binutils
  - cmake >=3.25
  - cppzmq
  - eigen >=3.4
  - fast_float
  - fmt
  - gcc
  - gxx >=12
  - hdf5
  - isa-l
  - libboost-devel
  - libhwy
  - libopenblas * *pthreads*
  - msgpack-cxx
  - ninja
  - nlohmann_json
  - openmpi
  - pkg-config
  - trexio
  - xxhash
  - zeromq
  # The Python package
  - numpy
  - pip
  - pybind11
  - python >=3.11
  - scikit-build-core
  # The tests
  - cccl
  - git
  - gmock
  - libabseil
  - matplotlib-base
  - pyscf
  - pytest
  - pyzmq
  - scipy
  - time
  - zlib
