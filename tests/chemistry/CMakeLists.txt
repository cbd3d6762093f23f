sigmaq_test(chemistry SOURCES active_space_test.cpp slater_condon_test.cpp space_test.cpp spin_test.cpp
            USES sigmaq_chemistry)
