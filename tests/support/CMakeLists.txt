sigmaq_test(support SOURCES support_test.cpp USES sigmaq_support)
