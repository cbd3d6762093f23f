#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/formats/line_reader.h"
#include "common/formats/listed_integrals.h"

namespace sigmaq {

// The lines after an FCIDUMP's header, before any meaning is given to spins.
struct FcidumpBody {
  // A line whose four indices are 0: the core energy, or the end of a block.
  struct Constant {
    double value;
    std::size_t line;
    std::size_t one_body_before, two_body_before;
  };

  ListedIntegrals listed;  // with indices up to twice NORB
  std::vector<Constant> constants;
  std::optional<InputError> first_index_past_norb;

  bool ends_with_constant() const {
    return !constants.empty() && constants.back().one_body_before == listed.one_body.size() &&
           constants.back().two_body_before == listed.two_body.size();
  }
};

FcidumpBody read_fcidump_body(LineReader& lines, int norb, std::size_t memory);

}  // namespace sigmaq
