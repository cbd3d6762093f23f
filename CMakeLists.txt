cmake_minimum_required(VERSION 3.25)
project(sigmaq VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# The hot loops ask for -O3 themselves; elsewhere it only lengthens the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# The rooms also go into a shared library and a Python module. Hidden symbols keep that free of cost.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# The memory budget learns the size of a freed block from operator delete.
add_compile_options(-Wall -Wextra $<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)
add_link_options(LINKER:--as-needed)

# A compiler of a conda environment can only use that environment's libraries.
cmake_path(SET environment NORMALIZE "${CMAKE_CXX_COMPILER}/../..")
if(EXISTS "${environment}/conda-meta")
  list(APPEND CMAKE_PREFIX_PATH "${environment}")
endif()

include(CTest)
include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
# Linked statically, libgomp starts late enough for common/support/short_spins.cpp to set its defaults.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  find_library(OpenMP_gomp_LIBRARY libgomp.a PATHS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)
if(OpenMP_gomp_LIBRARY)
  # Libraries share their host's run-time instead, so that one process never has two pools of threads.
  set_property(TARGET OpenMP::OpenMP_CXX PROPERTY INTERFACE_LINK_LIBRARIES
    "$<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${OpenMP_gomp_LIBRARY},gomp>" Threads::Threads
    ${CMAKE_DL_LIBS})
endif()
find_package(Threads REQUIRED)
# Eigen 5 refuses a request for 3.4, and Eigen 3.4 one for a range.
find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "sigmaq needs Eigen 3.4 or later, and found ${Eigen3_VERSION}")
endif()
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Each room is a target that names the rooms it may use, and `scripts/lint rooms` holds it to them.
function(sigmaq_room name)
  cmake_parse_arguments(ROOM "" "" "SOURCES;USES;PRIVATELY_USES" ${ARGN})
  add_library(sigmaq_${name} STATIC ${ROOM_SOURCES})
  target_include_directories(sigmaq_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(sigmaq_${name} PUBLIC ${ROOM_USES} PRIVATE ${ROOM_PRIVATELY_USES})
endfunction()

add_subdirectory(common/support)
add_subdirectory(common/algebra)
add_subdirectory(common/chemistry)
add_subdirectory(common/formats)
add_subdirectory(common/simd)
add_subdirectory(common/vectors)
add_subdirectory(common/sigma)
add_subdirectory(common/device)
add_subdirectory(common/qmc)
add_subdirectory(common/selection)
add_subdirectory(common/jobs)
add_subdirectory(common/protocol)
add_subdirectory(common/net)
add_subdirectory(common/cli)
add_subdirectory(master)

# pip builds only the Python module and the `sigmaq` command, and so needs no MPI.
if(SKBUILD)
  install(TARGETS sigmaq DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

add_subdirectory(taskserver)
add_subdirectory(tunnel)
add_subdirectory(slave)
add_subdirectory(scripts/packaging)

if(BUILD_TESTING)
  add_subdirectory(scripts/benchmark/grow)
  add_subdirectory(scripts/benchmark/walk)
  add_subdirectory(scripts/scaling)
  add_subdirectory(tests)
endif()
