// Three states of an FCIDUMP, and the occupation of an orbital: lowest-states FILE
#include <sigmaq/sigmaq.h>

#include <cstdio>

namespace api = sigmaq::api;

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: lowest-states FILE\n", stderr);
    return 2;
  }
  try {
    const api::Hamiltonian hamiltonian = api::Hamiltonian::read(argv[1]).active_space(0, 9);
    const api::Result result = api::solve(hamiltonian, {.roots = 3});
    if (!result.converged) throw std::runtime_error(result.why_not);
    for (const api::State& state : result.states) std::printf("energy %.8f\n", state.energy);

    const api::Densities densities = api::densities(result.wave_function);
    std::printf("occupation of orbital 0: %.4f\n", densities.one_body[0][0] + densities.one_body[1][0]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
