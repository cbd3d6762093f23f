sigmaq_test(selection
  SOURCES extrapolation_test.cpp growth_test.cpp guard_states_test.cpp orbital_plan_test.cpp
          perturbation_test.cpp step_plan_test.cpp
  USES sigmaq_selector)
