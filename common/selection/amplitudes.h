#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common/selection/key_table.h"

namespace sigmaq {

// A string, as a ranked string with up to two electrons moved. The number of orbitals stands for no orbital.
struct Origin {
  std::uint32_t string;
  std::array<std::uint16_t, 2> from, to;
};

// For one row, sums of ⟨a|H|i⟩ c_i by the other string of a, in the order in which those are first met.
class Amplitudes {
 public:
  explicit Amplitudes(std::size_t states) : states_(states), slots_(kFewestSlots, kNoString) {}

  // From now on it takes only keys that leave `part` when divided by `parts`, a power of two.
  void restart(Key part, Key parts);

  // `coefficients`, one a state, must stay until the next flush.
  void add(Key key, double factor, const double* coefficients, const Origin& origin, bool is_wanted = true) {
    pending_[waiting_] = {key, factor, coefficients, origin};
    __builtin_prefetch(&slots_[key >> shift_]);
    waiting_ += std::size_t(is_wanted) & std::size_t((key & part_mask_) == part_);
    if (waiting_ == pending_.size()) flush();
  }

  void flush();

  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * (sizeof(Entry) + 8 * states_ + 16); }
  std::uint64_t additions() const { return additions_; }
  Key key(std::size_t i) const { return entries_[i].key; }
  const Origin& origin(std::size_t i) const { return entries_[i].origin; }
  const double* values(std::size_t i) const { return &values_[i * states_]; }

 private:
  static constexpr std::size_t kFewestSlots = 4096;

  struct Pending {
    Key key;
    double factor;
    const double* coefficients;
    Origin origin;
  };

  struct Entry {
    Key key;
    Origin origin;
  };

  void use_slots(std::size_t count);
  template <class States>
  void insert_pending(States states);

  std::size_t states_;
  Key part_ = 0, part_mask_ = 0;
  std::array<Pending, 256> pending_{};
  std::size_t waiting_ = 0;
  LargeVector<std::uint32_t> slots_;
  int shift_ = 64 - std::countr_zero(kFewestSlots);
  LargeVector<Entry> entries_;
  Vector values_;
  std::size_t size_ = 0;
  std::uint64_t additions_ = 0;
};

}  // namespace sigmaq
