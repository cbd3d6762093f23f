pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
add_executable(qmc-walk main.cpp)
target_link_libraries(qmc-walk PRIVATE sigmaq_cli sigmaq_formats PkgConfig::highway)
