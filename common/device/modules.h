#pragma once

#include "common/device/code/backend.h"

namespace sigmaq::device {

// Loads lib/sigmaq/NAME.so of the installation or build that this code belongs to. It stays loaded. Throws
// std::runtime_error, which says what is missing.
const Module& load_module(const std::string& name);

}  // namespace sigmaq::device
