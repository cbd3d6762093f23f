#pragma once

#include <array>
#include <vector>

#include "common/chemistry/slater_condon.h"

// The functions that matter most: before a solve by H's diagonal, and after it by their coefficients.
namespace sigmaq {

struct KeyedFunction {
  double key;
  std::uint64_t function;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the comparison's hidden 0 for a pointer
  auto operator<=>(const KeyedFunction&) const = default;
};

// Lowest first, by the diagonal and by a second key. The diagonal favours open shells, which have their
// exchange energy already, over closed shells, which gain theirs from couplings; the second makes up for
// that.
using Rankings = std::array<std::vector<KeyedFunction>, 2>;

// The `count` lowest among some functions of `part`.
Rankings rank_functions(const Space& part, const Diagonal& diagonal, Interval functions, std::size_t count);

// Adds the rankings of other functions.
void merge(Rankings& rankings, const Rankings& more, std::size_t count);

// The places of the largest coefficients, largest first. Of nearly equal ones, the earlier comes first.
std::vector<std::size_t> leading_places(std::span<const double> x);

}  // namespace sigmaq
