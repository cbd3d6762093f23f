# The real slave and executor around a job kind that can be slow, wrong or deadly, for the system tests.
add_executable(sigmaq-toy toy_program.cpp)
target_link_libraries(sigmaq-toy PRIVATE sigmaq_remote sigmaq_slave)
target_compile_options(sigmaq-toy PRIVATE -O1)
set_target_properties(sigmaq-toy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

sigmaq_test(distributed
  SOURCES blob_store_test.cpp protocol_test.cpp queue_test.cpp simulation.cpp simulation_test.cpp
  USES sigmaq_remote sigmaq_slave sigmaq_taskserver sigmaq_tunnel)
