# The walkers' arithmetic. Highway compiles it for several instruction sets and picks one at run time.
add_library(sigmaq_qmc_lanes OBJECT batch.cpp)
target_link_libraries(sigmaq_qmc_lanes PRIVATE sigmaq_chemistry PkgConfig::highway)
target_compile_options(sigmaq_qmc_lanes PRIVATE
  $<IF:$<CONFIG:Release>,-O3,-Og> -fno-tree-vectorize -ffp-contract=fast -fno-trapping-math)
target_compile_definitions(sigmaq_qmc_lanes PRIVATE $<TARGET_PROPERTY:sigmaq_simd,COMPILE_DEFINITIONS>)
set_target_properties(sigmaq_qmc_lanes PROPERTIES UNITY_BUILD OFF)

sigmaq_room(qmc
  SOURCES basis.cpp cusp.cpp expansion.cpp jastrow.cpp model.cpp optimise.cpp orbital_layout.cpp placement.cpp
          population.cpp trial_function.cpp
  USES sigmaq_chemistry
  PRIVATELY_USES sigmaq_qmc_lanes Eigen3::Eigen PkgConfig::highway)
set_target_properties(sigmaq_qmc PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
