find_package(FastFloat REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(trexio REQUIRED trexio)

sigmaq_room(formats
  SOURCES
    active_orbitals.cpp list_orbitals.cpp trexio_orbitals.cpp
    byte_stream.cpp determinant_text.cpp distinct_determinants.cpp fcidump.cpp fcidump_body.cpp fields.cpp
    input.cpp line_reader.cpp listed_integrals.cpp missing_integrals.cpp namelist.cpp npy.cpp occupation_table.cpp
    output.cpp permutation_symmetry.cpp point_group.cpp shapes.cpp spin_layout.cpp stored_wave_function.cpp
    string_text.cpp trexio_densities.cpp trexio_file.cpp trexio_reader.cpp trexio_text_list.cpp trexio_writer.cpp
    trexio_input.cpp trexio_molecule.cpp trial_input.cpp determinant_phases.cpp
  USES sigmaq_chemistry sigmaq_qmc
  PRIVATELY_USES FastFloat::fast_float PkgConfig::isal ${CMAKE_DL_LIBS})

# One unit compiles in a third of the time, and lets the number scanner inline into the line loop.
set_target_properties(sigmaq_formats PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# libtrexio is loaded at run time: see trexio_file.h.
list(GET trexio_LINK_LIBRARIES 0 trexio_file)
file(REAL_PATH "${trexio_file}" trexio_file)
string(REGEX REPLACE "(\\.so\\.[0-9]+).*" "\\1" trexio_file "${trexio_file}")
target_compile_definitions(sigmaq_formats PRIVATE SIGMAQ_TREXIO_LIBRARY="${trexio_file}")
target_include_directories(sigmaq_formats SYSTEM PRIVATE ${trexio_INCLUDE_DIRS})
