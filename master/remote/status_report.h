#pragma once

#include <string>

#include "common/protocol/messages.h"

namespace sigmaq {

std::string status_as_text(const Status& status);
// One line.
std::string status_as_json(const Status& status);

}  // namespace sigmaq
