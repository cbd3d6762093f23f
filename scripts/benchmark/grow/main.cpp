#include <boost/program_options/value_semantic.hpp>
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
  described.add_options()("size", options::value<std::size_t>()->required(), "determinants to print")(
      "from", options::value<std::string>(), "a wave function; default: the lowest determinant");
  const auto given = parse_options(
      arguments, "grow-list FCIDUMP --size N [--from F]\nPrints a list, cut or grown by one heat-bath step.",
      described, "file");
  if (!given) return kExitSuccess;
  if (given->count("file") == 0) throw InputError("name an FCIDUMP");
  const System system = read_input(given->at("file").as<std::string>(), allowed_resources()).system;
  const Shape shape{system.integrals.orbitals, system.electrons[kAlpha] + system.electrons[kBeta]};
  const WaveFunction from = given->count("from") != 0
                                ? read_determinants(given->at("from").as<std::string>(), {&shape, 1})
                                : seeds(system);
  print(resized(system, from, given->at("size").as<std::size_t>()));
  return kExitSuccess;
}

}  // namespace
}  // namespace sigmaq::grow

int main(int argc, char** argv) {
  return sigmaq::run_program("grow-list", [&] { return sigmaq::grow::run({argv + 1, argv + argc}); });
}
