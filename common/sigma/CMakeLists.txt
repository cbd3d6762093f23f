sigmaq_room(sigma
  SOURCES batches.cpp density_kernel.cpp density_share.cpp density_table.cpp full_ci_kernel.cpp
          full_ci_tables.cpp group_builder.cpp group_index.cpp kernel.cpp
          list_density.cpp list_kernel.cpp pair_integrals.cpp pair_numbers.cpp product_density.cpp product_kernel.cpp
          product_statistics.cpp reference.cpp row_costs.cpp
          short_batches.cpp state_share.cpp string_links.cpp trial_vector.cpp
  USES sigmaq_chemistry sigmaq_simd)
set_source_files_properties(full_ci_kernel.cpp list_kernel.cpp trial_vector.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
# Moving two scalars into a vector to store them costs more than two stores.
set_source_files_properties(group_builder.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
