cmake_minimum_required(VERSION 3.25)
project(sigmaq VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# The hot loops ask for -O3 themselves; elsewhere it only lengthens the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra)
add_link_options(LINKER:--as-needed)

include(CTest)
find_package(PkgConfig REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Each room is a target that names the rooms it may use, so a wrong dependency fails to link.
function(sigmaq_room name)
  cmake_parse_arguments(ROOM "" "" "SOURCES;USES;PRIVATELY_USES" ${ARGN})
  add_library(sigmaq_${name} STATIC ${ROOM_SOURCES})
  target_include_directories(sigmaq_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(sigmaq_${name} PUBLIC ${ROOM_USES} PRIVATE ${ROOM_PRIVATELY_USES})
endfunction()

add_subdirectory(common/support)
add_subdirectory(common/chemistry)
add_subdirectory(common/formats)

add_subdirectory(common/jobs)

add_subdirectory(common/protocol)
add_subdirectory(common/net)
add_subdirectory(taskserver)
add_subdirectory(tunnel)
add_subdirectory(slave)
add_subdirectory(master/remote)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
