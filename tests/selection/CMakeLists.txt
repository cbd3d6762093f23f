sigmaq_test(selection SOURCES extrapolation_test.cpp perturbation_test.cpp USES sigmaq_selector)
