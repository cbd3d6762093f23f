# Long vectors whose rows stay on the ranks that multiply them.
sigmaq_room(resident
  SOURCES crew.cpp division.cpp resident_sector.cpp scattered_sums.cpp spot_checks.cpp vector_log.cpp
  USES sigmaq_jobs sigmaq_davidson)
set_target_properties(sigmaq_resident PROPERTIES UNITY_BUILD ON)
