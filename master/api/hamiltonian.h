#pragma once

#include "master/api/sigmaq/sigmaq.h"
#include "master/driver/hamiltonian.h"

namespace sigmaq::api {

// Its name is exported with Hamiltonian's, but callers never see the hidden types of its fields.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wattributes"
struct Hamiltonian::Data {
  ActiveHamiltonian active;
};
#pragma GCC diagnostic pop

// Throws InputError unless the arrays make a real symmetric Hamiltonian that obeys its irreps.
Input input_from(const Arrays& arrays);

}  // namespace sigmaq::api
