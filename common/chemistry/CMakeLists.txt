sigmaq_room(chemistry
  SOURCES active_space.cpp density_matrices.cpp integrals.cpp low_functions.cpp orbital_origin.cpp raised_vector.cpp
          removals.cpp slater_condon.cpp space.cpp space_builders.cpp spin.cpp states_in_parts.cpp string_table.cpp
          strings.cpp symmetry.cpp
  USES sigmaq_support OpenMP::OpenMP_CXX
  PRIVATELY_USES sigmaq_algebra)
