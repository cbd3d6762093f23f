#include "master/driver/hamiltonian.h"

#include "common/formats/active_orbitals.h"
#include "common/support/errors.h"

namespace sigmaq {

ActiveHamiltonian choose_active(std::shared_ptr<const Input> input, std::optional<std::filesystem::path> file,
                                int frozen, std::optional<int> active) {
  require_range({"frozen"}, frozen, 0, kMostOrbitals);
  require_range({"active"}, active.value_or(1), 1, kMostOrbitals);
  ActiveHamiltonian hamiltonian{std::move(input), std::move(file), {}, {}};
  hamiltonian.orbitals = choose_orbitals(*hamiltonian.input, frozen, active, hamiltonian.name());
  hamiltonian.system = hamiltonian.orbitals.reduce(hamiltonian.input->system);
  return hamiltonian;
}

}  // namespace sigmaq
