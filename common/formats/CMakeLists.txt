find_package(FastFloat REQUIRED)
find_package(Iconv REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

# libtrexio and its HDF5 are loaded at run time: see trexio_file.h. conda-forge's has no file for pkg-config.
pkg_check_modules(trexio QUIET trexio)
pkg_check_modules(hdf5 QUIET hdf5)
find_library(TREXIO_LIBRARY trexio HINTS ${trexio_LIBRARY_DIRS} REQUIRED)
find_path(TREXIO_INCLUDE_DIR trexio.h HINTS ${trexio_INCLUDE_DIRS} REQUIRED)
find_path(TREXIO_HDF5_INCLUDE_DIR hdf5.h HINTS ${hdf5_INCLUDE_DIRS} ${TREXIO_INCLUDE_DIR} REQUIRED)
file(REAL_PATH "${TREXIO_LIBRARY}" trexio_file)
string(REGEX REPLACE "(\\.so\\.[0-9]+).*" "\\1" trexio_link "${trexio_file}")
if(EXISTS "${trexio_link}")  # this name outlasts updates
  set(trexio_file "${trexio_link}")
endif()
sigmaq_room(trexio
  SOURCES hdf5_fields.cpp trexio_fields.cpp trexio_file.cpp
  USES sigmaq_support
  PRIVATELY_USES ${CMAKE_DL_LIBS})
target_compile_definitions(sigmaq_trexio PRIVATE SIGMAQ_TREXIO_LIBRARY="${trexio_file}")
target_include_directories(sigmaq_trexio SYSTEM PUBLIC ${TREXIO_INCLUDE_DIR} PRIVATE ${TREXIO_HDF5_INCLUDE_DIR})
set_target_properties(sigmaq_trexio PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# trexio_probe.cpp holds this program as data.
add_executable(trexio-probe trexio_probe_main.cpp)
target_link_libraries(trexio-probe PRIVATE sigmaq_trexio)
target_link_options(trexio-probe PRIVATE -s)
set_target_properties(trexio-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(probe ${CMAKE_CURRENT_BINARY_DIR}/trexio-probe)
set_source_files_properties(trexio_probe.cpp PROPERTIES
  COMPILE_DEFINITIONS SIGMAQ_TREXIO_PROBE="${probe}" OBJECT_DEPENDS ${probe} SKIP_UNITY_BUILD_INCLUSION ON)

sigmaq_room(formats
  SOURCES
    active_orbitals.cpp list_orbitals.cpp trexio_orbitals.cpp
    byte_stream.cpp determinant_text.cpp distinct_determinants.cpp fcidump.cpp fcidump_body.cpp fields.cpp
    input.cpp line_reader.cpp listed_integrals.cpp missing_integrals.cpp namelist.cpp npy.cpp occupation_table.cpp
    output.cpp permutation_symmetry.cpp point_group.cpp shapes.cpp spin_layout.cpp stored_wave_function.cpp
    string_text.cpp trexio_densities.cpp trexio_reader.cpp trexio_text_list.cpp trexio_writer.cpp
    trexio_input.cpp trexio_molecule.cpp trial_input.cpp determinant_phases.cpp
    active_block.cpp comments.cpp integral_order.cpp spin_orbitals.cpp trexio_probe.cpp trexio_raw.cpp trexio_states.cpp
  USES sigmaq_chemistry sigmaq_qmc
  PRIVATELY_USES Eigen3::Eigen FastFloat::fast_float Iconv::Iconv PkgConfig::isal sigmaq_trexio)
add_dependencies(sigmaq_formats trexio-probe)

# One unit compiles in a third of the time, and lets the number scanner inline into the line loop.
set_target_properties(sigmaq_formats PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
