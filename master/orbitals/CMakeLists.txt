sigmaq_room(orbitals
  SOURCES derivatives.cpp expansion.cpp local_orbitals.cpp localiser.cpp mean_field.cpp mean_field_search.cpp
          quasi_newton.cpp spin_flips.cpp state_irreps.cpp
  USES sigmaq_density sigmaq_algebra)
set_target_properties(sigmaq_orbitals PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 5)
