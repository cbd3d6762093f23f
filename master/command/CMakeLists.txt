add_executable(sigmaq main.cpp load.cpp report.cpp request.cpp solve_command.cpp)
target_link_libraries(sigmaq PRIVATE sigmaq_solver sigmaq_formats sigmaq_remote nlohmann_json::nlohmann_json)
