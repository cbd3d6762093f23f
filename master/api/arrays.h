#pragma once

#include "common/formats/input.h"
#include "master/api/sigmaq/sigmaq.h"

namespace sigmaq::api {

// Throws InputError unless the arrays make a real symmetric Hamiltonian that obeys its irreps.
Input input_from(const Arrays& arrays);

}  // namespace sigmaq::api
