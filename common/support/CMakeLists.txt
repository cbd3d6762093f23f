pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
sigmaq_room(support
  SOURCES atomic_file.cpp bytes.cpp large_vector.cpp plot.cpp program.cpp progress.cpp resources.cpp
  USES fmt::fmt Boost::program_options
  PRIVATELY_USES PkgConfig::xxhash )
set_source_files_properties(program.cpp PROPERTIES COMPILE_DEFINITIONS SIGMAQ_VERSION="${PROJECT_VERSION}")

# An object, because nothing refers to it. For programs that compute.
add_library(sigmaq_short_spins OBJECT short_spins.cpp)
