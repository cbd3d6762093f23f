#pragma once

#include <string_view>

#include "common/formats/fcidump_body.h"
#include "common/formats/namelist.h"

namespace sigmaq {

enum class SpinLayout { kRestricted, kBlocks, kInterleaved, kOffset };

// Finds how the file tells alpha from beta, and renumbers body.listed to match. Lines that only close a block
// leave body.constants. Throws InputError where header and body do not fit one layout.
SpinLayout resolve_spin_layout(const Namelist& header, FcidumpBody& body);

std::string_view describe(SpinLayout layout);

}  // namespace sigmaq
