#include <array>

#include "common/formats/lists.h"
#include "tests/fuzz/formats/memory_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sigmaq;
  return read_from_memory(data, size, [](const std::string& path) {
    const StringList strings = read_strings(path, std::array{StringShape{4, 2}, StringShape{66, 2}});
    demand(strings.size() != 0);
    for (std::size_t i = 0; i < strings.size(); ++i) demand(electrons_in(strings[i]) == 2);
  });
}
