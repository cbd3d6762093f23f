#pragma once

#include "common/chemistry/active_space.h"
#include "common/formats/input.h"
#include "master/api/sigmaq/sigmaq.h"

namespace sigmaq::api {

struct __attribute__((visibility("hidden"))) Hamiltonian::Data {
  std::shared_ptr<const Input> input;
  std::optional<std::filesystem::path> file;
  ActiveSpace orbitals;
  System system;  // over the active orbitals
};

}  // namespace sigmaq::api
