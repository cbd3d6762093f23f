#include <cmath>

#include "common/formats/input.h"
#include "tests/fuzz/formats/memory_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sigmaq;
  return read_from_memory(data, size, [](const std::string& path) {
    const System system = read_input(path, {1, 1 << 20}).system;
    const int n = system.integrals.orbitals;
    const std::vector<int>& irreps = system.orbital_irreps;
    demand(std::ssize(irreps) == n);
    for (const int electrons : system.electrons) demand(electrons >= 0 && electrons <= n);
    for (const TwoBodyIntegrals* block : system.integrals.distinct_blocks())
      for (const auto [p, q, r, s, value] : block->entries())
        demand(std::isfinite(value) && (irreps.at(p) ^ irreps.at(q)) == (irreps.at(r) ^ irreps.at(s)));
  });
}
