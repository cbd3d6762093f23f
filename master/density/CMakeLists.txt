sigmaq_room(density
  SOURCES density_calculator.cpp natural_orbitals.cpp packed_densities.cpp product_densities.cpp
          rotation.cpp wave_function_densities.cpp
  USES sigmaq_jobs
  PRIVATELY_USES sigmaq_algebra)
