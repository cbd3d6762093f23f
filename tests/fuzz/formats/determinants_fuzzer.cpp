#include <array>

#include "common/formats/lists.h"
#include "tests/fuzz/formats/memory_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sigmaq;
  return read_from_memory(data, size, [](const std::string& path) {
    const WaveFunction read = read_determinants(path, std::array{Shape{4, 4}, Shape{66, 4}});
    const DeterminantList& list = read.determinants;
    demand(list.size() != 0 && list.beta.size() == list.size());
    for (std::size_t i = 0; i < list.size(); ++i)
      demand(electrons_in(list.alpha[i]) + electrons_in(list.beta[i]) == 4);
    for (const WaveFunction::State& state : read.states) demand(state.coefficients.size() == list.size());
  });
}
