sigmaq_test(orbitals SOURCES mean_field_test.cpp rotation_test.cpp USES sigmaq_orbitals)
