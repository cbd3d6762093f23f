add_subdirectory(code)

# Long vectors and their products with H on a GPU. All of it runs on the host, and starts the loops in code/.
sigmaq_room(device
  SOURCES claim.cpp device.cpp device_access.cpp device_algebra.cpp device_products.cpp full_ci_groups.cpp
          full_ci_remainders.cpp list_groups.cpp modules.cpp product_moves.cpp same_spin.cpp self_checks.cpp
  USES sigmaq_sigma sigmaq_vectors sigmaq_device_code
  PRIVATELY_USES ${CMAKE_DL_LIBS})
target_compile_definitions(sigmaq_device PRIVATE ${SIGMAQ_DEVICE_FINGERPRINT})
set_target_properties(sigmaq_device PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
