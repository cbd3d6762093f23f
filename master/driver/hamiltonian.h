#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "common/chemistry/active_space.h"
#include "common/formats/input.h"

namespace sigmaq {

// An input, and the part of it that the solver sees. Copies are cheap.
struct ActiveHamiltonian {
  std::shared_ptr<const Input> input;
  std::optional<std::filesystem::path> file;  // none for arrays
  ActiveSpace orbitals;
  System system;  // over the active orbitals

  std::string name() const { return file.value_or("the Hamiltonian").string(); }
};

// Folds in the `frozen` lowest orbitals, and keeps the next `active`, or all the rest. Throws InputError.
ActiveHamiltonian choose_active(std::shared_ptr<const Input> input, std::optional<std::filesystem::path> file,
                                int frozen = 0, std::optional<int> active = {});

}  // namespace sigmaq
