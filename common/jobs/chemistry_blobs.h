#pragma once

#include "common/chemistry/integrals.h"
#include "common/chemistry/space.h"
#include "common/support/bytes.h"

namespace sigmaq {

Bytes encode(const Integrals& integrals);
Integrals decode_integrals(ByteView bytes);

Bytes encode(const Space& space);
Space decode_space(ByteView bytes);

}  // namespace sigmaq
