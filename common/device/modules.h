#pragma once

#include "common/device/code/backend.h"

namespace sigmaq::device {

// Loads lib/sigmaq/NAME.so of the installation or build that this code belongs to. It stays loaded. Null if
// there is no such file. Throws std::runtime_error if it cannot be used.
const Module* load_module(const std::string& name);

}  // namespace sigmaq::device
