#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/chemistry/removals.h"
#include "common/selection/key_table.h"

namespace sigmaq {

// States of one symmetry label over a space that holds no other.
struct PerturbedStates {
  Space space;
  std::vector<double> energies;  // less the core energy
  Vector coefficients;           // by determinant, then by state
  bool is_mirrored = false;  // H and, up to its sign, each state stay the same if alpha and beta trade places
};

// The strings of one spin, numbered by their largest coefficient.
struct RankedStrings {
  struct Electron {
    std::uint32_t remainder;  // the string without it; remainders are numbered by their first parent
    std::uint32_t orbital;
  };

  RankedStrings(const StringSet& set, std::span<const float> largest_by_id);

  std::uint32_t size() const { return std::uint32_t(keys.size()); }
  std::span<const Electron> electrons(std::size_t string) const {
    return {electrons_by_string.data() + string * electron_count, electron_count};
  }

  // Whether a string is among the first `count`. A small table answers for most of those that are not.
  bool is_before(Key key, std::uint32_t count) const {
    return std::uint64_t{1} << least_rank_bits[key & (least_rank_bits.size() - 1)] <=
               2 * std::uint64_t{count} &&
           by_key.find(key) < count;
  }

  std::vector<std::uint32_t> rank_of_id;
  StringList strings;
  StringList parities;  // bit p: whether the electrons below orbital p are odd in number
  std::vector<float> largest;
  std::vector<Key> keys;
  KeyTable by_key;
  LargeVector<std::uint8_t> least_rank_bits;  // by the low bits of a key
  std::size_t electron_count;
  LargeVector<Electron> electrons_by_string;
  KeyTable remainders_by_key;
  Lists<Removal> parents;  // by remainder, in rising order
};

void fill_parities(String string, MutableString parities);

// The determinants in rows of one spin's strings, each row by falling magnitude.
struct RankedRows {
  struct Source {
    std::uint32_t column;
    float magnitude;  // of its largest coefficient
  };

  Spin spin = kAlpha;
  std::shared_ptr<const RankedStrings> rows, columns;
  Lists<Source> sources;
  Vector coefficients;                    // by source, then by state
  std::vector<double> weights{};          // by row: the sum of its squared magnitudes
  std::vector<double> largest_weights{};  // and the largest of them
};

// Rows of alpha strings and, unless the states are mirrored, rows of beta strings.
std::vector<RankedRows> rank_rows(const PerturbedStates& states);

}  // namespace sigmaq
