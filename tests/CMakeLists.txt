find_package(GTest REQUIRED)

# One executable a room, compiled as one unit: GoogleTest's headers cost more than the tests do.
function(sigmaq_test room)
  cmake_parse_arguments(TEST "" "" "SOURCES;USES" ${ARGN})
  add_executable(${room}_test ${TEST_SOURCES})
  target_link_libraries(${room}_test PRIVATE ${TEST_USES} GTest::gmock GTest::gtest_main)
  target_compile_options(${room}_test PRIVATE -O1)
  set_target_properties(${room}_test PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${room} COMMAND ${room}_test)
  set_tests_properties(${room} PROPERTIES TIMEOUT 600)
endfunction()

add_subdirectory(chemistry)
add_subdirectory(davidson)
add_subdirectory(density)
add_subdirectory(formats)
add_subdirectory(qmc_runs)
add_subdirectory(sigma)
add_subdirectory(solver)
add_subdirectory(support)
add_subdirectory(distributed)

if(SIGMAQ_FUZZ)
  add_subdirectory(fuzz/checkpoint)
  add_subdirectory(fuzz/formats)
  add_subdirectory(fuzz/protocol)
endif()
