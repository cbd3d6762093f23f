sigmaq_room(jobs
  SOURCES kinds.cpp local_executor.cpp
  USES sigmaq_support)
