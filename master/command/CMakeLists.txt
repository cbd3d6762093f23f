add_executable(sigmaq main.cpp options.cpp qmc_charts.cpp qmc_command.cpp qmc_options.cpp qmc_report.cpp report.cpp
               result_files.cpp selection_table.cpp server_commands.cpp solve_command.cpp)
target_link_libraries(sigmaq PRIVATE sigmaq_cli sigmaq_driver sigmaq_short_spins nlohmann_json::nlohmann_json)
