add_executable(qmc-walk main.cpp)
target_link_libraries(qmc-walk PRIVATE sigmaq_cli sigmaq_formats PkgConfig::highway)
