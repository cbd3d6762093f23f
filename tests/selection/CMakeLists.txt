sigmaq_test(selection SOURCES perturbation_test.cpp sampling_test.cpp USES sigmaq_selector)
