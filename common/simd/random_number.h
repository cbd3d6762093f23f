#pragma once

#include <cstdint>
#include <numbers>

namespace sigmaq {

// Uniform, with mean 0 and variance 1. It is SplitMix64's, so a row's number needs no other row's.
constexpr double random_number(std::uint64_t seed, std::uint64_t row) {
  std::uint64_t bits = seed * 0xd1342543de82ef95 + (row + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return std::numbers::sqrt3 * 0x1p-63 * double(std::int64_t(bits ^ bits >> 31));
}

}  // namespace sigmaq
