# For tests/system/test_interfaces.py and test_qmc_interfaces.py.
add_executable(library-request request_program.cpp)
target_link_libraries(library-request PRIVATE sigmaq::sigmaq nlohmann_json::nlohmann_json)
target_compile_options(library-request PRIVATE -O0)
set_target_properties(library-request PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
