add_executable(sigmaq main.cpp densities.cpp  load.cpp natural_output.cpp report.cpp request.cpp run.cpp
               select_command.cpp selection_table.cpp solve_command.cpp)
target_link_libraries(sigmaq PRIVATE sigmaq_selector sigmaq_formats sigmaq_remote sigmaq_short_spins
                      nlohmann_json::nlohmann_json)
target_sources(sigmaq PRIVATE qmc_charts.cpp qmc_command.cpp qmc_report.cpp qmc_request.cpp result_files.cpp)
target_link_libraries(sigmaq PRIVATE sigmaq_qmc_runs)
