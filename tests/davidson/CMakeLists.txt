sigmaq_test(davidson SOURCES root_search_test.cpp search_plan_test.cpp USES sigmaq_davidson)
