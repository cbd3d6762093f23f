pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
sigmaq_room(support
  SOURCES atomic_file.cpp bytes.cpp container.cpp large_vector.cpp memory_budget.cpp plot.cpp resources.cpp
          scratch_file.cpp
  USES fmt::fmt
  PRIVATELY_USES PkgConfig::xxhash)
# See memory_budget.cpp.
target_link_options(sigmaq_support INTERFACE LINKER:--wrap=_Znwm,--wrap=_ZnwmRKSt9nothrow_t,--wrap=_ZdlPvm)

# An object, because nothing refers to it. For programs that compute.
add_library(sigmaq_short_spins OBJECT short_spins.cpp)
