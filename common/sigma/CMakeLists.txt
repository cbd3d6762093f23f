sigmaq_room(sigma
  SOURCES group_builder.cpp kernel.cpp list_kernel.cpp pair_integrals.cpp product_kernel.cpp reference.cpp
          string_links.cpp
  USES sigmaq_chemistry sigmaq_simd)
