#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "common/qmc/trial_function.h"

namespace sigmaq {

// What a TREXIO file says about real space.
struct TrexioMolecule {
  // A basis function as a combination of one shell's Cartesian functions.
  struct Function {
    std::size_t first = 0;
    std::vector<double> factors;
    double shell_factor = 1;  // not in `factors`, and not in the shell
  };

  std::vector<qmc::Nucleus> nuclei;
  std::vector<qmc::Shell> shells;
  std::vector<Function> functions;
  bool is_cartesian = false;
  bool has_radial_powers = false;  // basis.r_power is l or -l throughout, and is left out of the shells
  std::array<int, 2> electrons{};
  int orbitals = 0;
  std::vector<double> coefficients;  // orbital by orbital, over `functions`
  std::vector<int> spins;            // this and the next two by orbital, or empty
  std::vector<double> occupations;
  std::vector<double> energies;
  bool has_determinants = false;
  bool has_states_from_gamess = false;
  std::vector<std::string> notes;
};

// Throws InputError, also for what is no real Gaussian wave function of a molecule.
TrexioMolecule read_trexio_molecule(const std::filesystem::path& path);

}  // namespace sigmaq
