sigmaq_room(chemistry
  SOURCES integrals.cpp
  USES sigmaq_support)
