sigmaq_room(sigma
  SOURCES batches.cpp group_builder.cpp group_index.cpp kernel.cpp list_kernel.cpp pair_integrals.cpp
          product_kernel.cpp reference.cpp string_links.cpp
  USES sigmaq_chemistry sigmaq_simd)
set_source_files_properties(list_kernel.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
