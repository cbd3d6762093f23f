find_package(absl REQUIRED)
add_executable(grow-list heat_bath.cpp main.cpp)
target_link_libraries(grow-list PRIVATE sigmaq_cli sigmaq_formats absl::flat_hash_map)
