add_executable(scaling-model model.cpp)
target_link_libraries(scaling-model PRIVATE sigmaq_cli sigmaq_remote sigmaq_slave sigmaq_taskserver sigmaq_tunnel)
target_compile_options(scaling-model PRIVATE -O1)
