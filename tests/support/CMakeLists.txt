sigmaq_test(support SOURCES container_test.cpp memory_budget_test.cpp support_test.cpp
            USES sigmaq_support OpenMP::OpenMP_CXX)
