# The interface for other programs. The Python module links it statically, and libsigmaq holds the same objects.
sigmaq_room(api
  SOURCES arrays.cpp call.cpp densities.cpp determinants.cpp hamiltonian.cpp qmc.cpp solve.cpp
  PRIVATELY_USES sigmaq_driver)
target_compile_definitions(sigmaq_api PRIVATE SIGMAQ_VERSION="${PROJECT_VERSION}")
set_target_properties(sigmaq_api PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(SKBUILD)
  return()
endif()

add_library(sigmaq_library SHARED $<TARGET_OBJECTS:sigmaq_api>)
add_library(sigmaq::sigmaq ALIAS sigmaq_library)
target_link_libraries(sigmaq_library PRIVATE sigmaq_api)
target_link_options(sigmaq_library PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(sigmaq_library INTERFACE cxx_std_20)
target_sources(sigmaq_library INTERFACE FILE_SET HEADERS FILES sigmaq/sigmaq.h)
# The interface's structs may grow with each minor version.
set_target_properties(sigmaq_library PROPERTIES
  OUTPUT_NAME sigmaq EXPORT_NAME sigmaq LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The tests build it against an installed copy. This target is for clang-tidy.
add_executable(lowest-states EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/docs/examples/cpp/lowest_states.cpp)
target_link_libraries(lowest-states PRIVATE sigmaq::sigmaq)
