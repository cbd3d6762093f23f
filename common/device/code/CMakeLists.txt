# The code that runs on a device, and the modules that are made of it. Programs load those at run time.
add_library(sigmaq_device_code INTERFACE)
target_include_directories(sigmaq_device_code INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(sigmaq_device_code INTERFACE sigmaq_simd)

# A program refuses a module that was built from other code.
file(GLOB headers CONFIGURE_DEPENDS *.h)
list(APPEND headers ${PROJECT_SOURCE_DIR}/common/simd/rounding.h ${PROJECT_SOURCE_DIR}/common/simd/tile_products.h
     ${PROJECT_SOURCE_DIR}/common/simd/random_number.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
foreach(header IN LISTS headers)
  file(SHA256 ${header} hash)
  string(SHA256 fingerprint "${fingerprint}${hash}")
endforeach()
set(SIGMAQ_DEVICE_FINGERPRINT "SIGMAQ_DEVICE_FINGERPRINT=\"${fingerprint}\"" PARENT_SCOPE)
set(SIGMAQ_DEVICE_FINGERPRINT "SIGMAQ_DEVICE_FINGERPRINT=\"${fingerprint}\"")

set(modules ${PROJECT_BINARY_DIR}/lib/sigmaq)
if(BUILD_TESTING AND NOT SKBUILD)
  find_path(THRUST_INCLUDE_DIR thrust/sort.h PATH_SUFFIXES cccl REQUIRED)
  add_library(sigmaq-emulated MODULE emulated.cpp)
  target_include_directories(sigmaq-emulated SYSTEM PRIVATE ${THRUST_INCLUDE_DIR})
  target_compile_definitions(sigmaq-emulated PRIVATE
    ${SIGMAQ_DEVICE_FINGERPRINT} THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP)
  target_link_libraries(sigmaq-emulated PRIVATE sigmaq_device_code OpenMP::OpenMP_CXX)
  set_target_properties(sigmaq-emulated PROPERTIES PREFIX "" OUTPUT_NAME emulated LIBRARY_OUTPUT_DIRECTORY ${modules})
endif()

# CMake's own support for CUDA must be newer than the toolkit, so nvcc is called directly.
set(SIGMAQ_NVCC "" CACHE STRING "The nvcc that builds the module for GPUs; with none, there is no such module")
set(SIGMAQ_GPU_ARCHITECTURES 80 90 CACHE STRING "Compute capabilities; later GPUs compile the last one's code")
add_custom_target(sigmaq-cuda ALL)
if(NOT SIGMAQ_NVCC)
  file(REMOVE ${modules}/cuda.so)
  return()
endif()
find_program(nvcc ${SIGMAQ_NVCC} NO_CACHE REQUIRED)
file(REAL_PATH ${nvcc} toolkit)
cmake_path(SET toolkit NORMALIZE ${toolkit}/../..)
foreach(architecture IN LISTS SIGMAQ_GPU_ARCHITECTURES)
  list(APPEND targets -gencode=arch=compute_${architecture},code=sm_${architecture})
endforeach()
list(GET SIGMAQ_GPU_ARCHITECTURES -1 last)
# The run path leads to cuBLAS alone. The toolkit's lib may hold another libstdc++ too.
add_custom_command(OUTPUT ${modules}/cuda.so DEPENDS cuda.cu ${headers} VERBATIM
  COMMAND ${CMAKE_COMMAND} -E make_directory ${modules}
  COMMAND ${nvcc} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -O2 --expt-relaxed-constexpr -shared ${targets}
          -gencode=arch=compute_${last},code=compute_${last} -Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra
          $<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror=all-warnings> -D${SIGMAQ_DEVICE_FINGERPRINT}
          -I${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/cuda.cu -o ${modules}/cuda.so -ldl
          -Xlinker=--exclude-libs,ALL,-rpath,${toolkit}targets/${CMAKE_SYSTEM_PROCESSOR}-linux/lib
  COMMAND_EXPAND_LISTS)
add_custom_target(sigmaq-cuda-module DEPENDS ${modules}/cuda.so)
add_dependencies(sigmaq-cuda sigmaq-cuda-module)
if(SKBUILD)
  install(PROGRAMS ${modules}/cuda.so DESTINATION ${SKBUILD_DATA_DIR}/lib/sigmaq)
else()
  install(PROGRAMS ${modules}/cuda.so DESTINATION lib/sigmaq)
endif()
