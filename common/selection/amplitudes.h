#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common/selection/key_table.h"

namespace sigmaq {

// Calls body(count), with a constant where the count is 1, so that the usual case has no inner loops.
template <class Body>
void with_count(std::size_t count, const Body& body) {
  if (count == 1) return body(std::integral_constant<std::size_t, 1>());
  body(count);
}

// A string, as a ranked string with up to two electrons moved. The number of orbitals stands for no orbital.
struct Origin {
  std::uint32_t string;
  std::array<std::uint16_t, 2> from, to;
};

constexpr std::size_t kReplicas = 4;

// For one row, sums of ⟨a|H|i⟩ c_i by the other string of a, in the order in which those are first met.
class Amplitudes {
 public:
  // With several replicas, each determinant has that many separate sums for each state.
  Amplitudes(std::size_t states, bool has_replicas)
      : states_(states),
        stride_(has_replicas ? kReplicas * states : states),
        slots_(kFewestSlots, kNoString) {}

  // From now on it takes only keys that leave `part` when divided by `parts`, a power of two.
  void restart(Key part, Key parts);

  // After a flush.
  void switch_to(std::size_t replica) { offset_ = replica * states_; }

  // `coefficients`, one a state, must stay until the next flush.
  void add(Key key, double factor, const double* coefficients, const Origin& origin, bool is_wanted = true) {
    pending_[waiting_] = {key, factor, coefficients, origin};
    __builtin_prefetch(&slots_[key >> shift_]);
    waiting_ += std::size_t(is_wanted) & std::size_t((key & part_mask_) == part_);
    if (waiting_ == pending_.size()) flush();
  }

  void flush();

  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * (sizeof(Entry) + 8 * stride_ + 16); }

  Key key(std::size_t i) const { return entries_[i].key; }
  const Origin& origin(std::size_t i) const { return entries_[i].origin; }
  const double* values(std::size_t i) const { return &values_[i * stride_]; }  // by replica, then by state

 private:
  static constexpr std::size_t kFewestSlots = 256;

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
  template <class States, class Stride>
  void insert_pending(States states, Stride stride);

  std::size_t states_;
  std::size_t stride_;
  std::size_t offset_ = 0;
  Key part_ = 0, part_mask_ = 0;
  std::array<Pending, 256> pending_{};
  std::size_t waiting_ = 0;
  LargeVector<std::uint32_t> slots_;
  int shift_ = 64 - std::countr_zero(kFewestSlots);
  LargeVector<Entry> entries_;
  Vector values_;
  std::size_t size_ = 0;
};

}  // namespace sigmaq
