sigmaq_room(selection
  SOURCES amplitudes.cpp candidates.cpp configurations.cpp move_tables.cpp perturbation.cpp ranked_space.cpp
          row_builder.cpp screening.cpp seeds.cpp
  USES sigmaq_chemistry)
set_source_files_properties(amplitudes.cpp perturbation.cpp row_builder.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
