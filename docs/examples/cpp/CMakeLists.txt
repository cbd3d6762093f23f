cmake_minimum_required(VERSION 3.16)
project(lowest_states CXX)

find_package(sigmaq REQUIRED)
add_executable(lowest-states lowest_states.cpp)
target_link_libraries(lowest-states PRIVATE sigmaq::sigmaq)
