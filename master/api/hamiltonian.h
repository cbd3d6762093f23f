#pragma once

#include "common/chemistry/active_space.h"
#include "common/formats/input.h"
#include "master/api/sigmaq/sigmaq.h"

namespace sigmaq::api {

// Its name is exported with Hamiltonian's, but callers never see the hidden types of its fields.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wattributes"
struct Hamiltonian::Data {
  std::shared_ptr<const Input> input;
  std::optional<std::filesystem::path> file;
  ActiveSpace orbitals;
  System system;  // over the active orbitals
};
#pragma GCC diagnostic pop

}  // namespace sigmaq::api
