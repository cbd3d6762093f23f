find_package(cppzmq REQUIRED)

# sigmaq-toy: the real slave and executor around a job kind that can be slow, wrong or deadly.
# sigmaq-load: thousands of groups for one task server.
foreach(program toy load)
  add_executable(sigmaq-${program} ${program}_program.cpp)
  target_link_libraries(sigmaq-${program} PRIVATE sigmaq_cli sigmaq_remote sigmaq_slave cppzmq)
  target_compile_options(sigmaq-${program} PRIVATE -O1)
  set_target_properties(sigmaq-${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()
target_link_libraries(sigmaq-toy PRIVATE sigmaq_slave_command)

sigmaq_test(distributed
  SOURCES blob_store_test.cpp job_encoding_test.cpp protocol_test.cpp queue_test.cpp simulation.cpp simulation_test.cpp
  USES sigmaq_remote sigmaq_slave sigmaq_taskserver sigmaq_tunnel)
