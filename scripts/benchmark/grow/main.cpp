#include <iostream>

#include "common/cli/program.h"
#include "common/formats/input.h"
#include "common/formats/lists.h"
#include "common/support/errors.h"
#include "scripts/benchmark/grow/heat_bath.h"

namespace sigmaq::grow {
namespace {

void print(const DeterminantList& list) {
  std::string line(list.alpha.orbitals() + 1, '\n');
  for (std::size_t i = 0; i < list.size(); ++i) {
    for (int p = 0; p < list.alpha.orbitals(); ++p)
      line[p] = "0ab2"[int(occupies(list.alpha[i], p)) + 2 * int(occupies(list.beta[i], p))];
    std::cout << line;
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write the list");
}

int run(std::span<char* const> arguments) {
  options::options_description described;
  described.add_options()("size", value_named("N")->required(), "determinants to print")(
      "from", value_named("F"), "a wave function; default: the lowest determinant");
  const auto given = parse_options(
      arguments, "grow-list FCIDUMP --size N [--from F]\nPrints a list, cut or grown by one heat-bath step.",
      described, "file");
  if (!given) return kExitSuccess;
  if (given->count("file") == 0) throw InputError("name an FCIDUMP");
  const System system = read_input(path_option(*given, "file").value(), allowed_resources()).system;
  const Shape shape{system.integrals.orbitals, system.electrons[kAlpha] + system.electrons[kBeta]};
  const auto stored = path_option(*given, "from");
  const WaveFunction from = stored ? read_determinants(*stored, {&shape, 1}) : seeds(system);
  print(resized(system, from, number_option<std::uint64_t>(*given, "size").value()));
  return kExitSuccess;
}

}  // namespace
}  // namespace sigmaq::grow

int main(int argc, char** argv) {
  return sigmaq::run_program("grow-list", [&] { return sigmaq::grow::run({argv + 1, argv + argc}); });
}
