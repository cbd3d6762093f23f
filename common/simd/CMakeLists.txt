# Hot loops on plain arrays. Highway compiles each for several instruction sets and picks one at run time.
pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy)
sigmaq_room(simd
  SOURCES group_products.cpp lane_products.cpp rounding.cpp tall_products.cpp tile_products.cpp
  PRIVATELY_USES PkgConfig::highway)
# With sanitizers, optimising the unrolled loops takes many minutes.
target_compile_options(sigmaq_simd PRIVATE $<IF:$<CONFIG:Release>,-O3,-O0> -fopenmp-simd -fno-trapping-math)
# The bits below HWY_AVX3 are later kinds of AVX-512, which add nothing for doubles.
target_compile_definitions(sigmaq_simd PRIVATE HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|(HWY_AVX3-1)|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# Arm has NEON alone, because SVE's registers cannot be kept in arrays. Highway's NEON takes AES for granted.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_definitions(sigmaq_simd PRIVATE HWY_COMPILE_ONLY_STATIC)
  target_compile_options(PkgConfig::highway INTERFACE -march=armv8-a+crypto)
endif()
set_target_properties(sigmaq_simd PROPERTIES UNITY_BUILD OFF)
