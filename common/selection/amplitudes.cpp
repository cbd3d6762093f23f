#include "common/selection/amplitudes.h"

namespace sigmaq {

void Amplitudes::restart(Key part, Key parts) {
  part_ = part;
  part_mask_ = parts - 1;
  waiting_ = 0;
  // Rows come in order of weight, so the next is likely to be as long.
  use_slots(std::max(kFewestSlots, std::bit_ceil(4 * std::exchange(size_, 0))));
}

void Amplitudes::use_slots(std::size_t count) {
  slots_.assign(count, kNoString);
  shift_ = 64 - std::countr_zero(count);
  for (std::uint32_t i = 0; i < size_; ++i) {
    std::size_t place = entries_[i].key >> shift_;
    while (slots_[place] != kNoString) place = (place + 1) & (count - 1);
    slots_[place] = i;
  }
}

// Whether a key is new cannot be predicted, so it is written as new in any case, without a branch.
template <class States, class Stride>
void Amplitudes::insert_pending(States states, Stride stride) {
  std::uint32_t* const slots = slots_.data();
  Entry* const entries = entries_.data();
  double* const values = values_.data();
  const std::size_t mask = slots_.size() - 1;
  const int shift = shift_;
  const std::size_t offset = offset_;
  auto size = std::uint32_t(size_);
  for (const Pending& pending : std::span(pending_).first(waiting_)) {
    entries[size] = {pending.key, pending.origin};
    for (std::size_t k = 0; k < stride; ++k) values[size * stride + k] = 0;
    std::size_t place = pending.key >> shift;
    while (entries[std::min(slots[place], size)].key != pending.key) place = (place + 1) & mask;
    const std::uint32_t i = slots[place] = std::min(slots[place], size);
    size += std::uint32_t(i == size);
    for (std::size_t k = 0; k < states; ++k)
      values[i * stride + offset + k] += pending.factor * pending.coefficients[k];
  }
  size_ = size;
}

void Amplitudes::flush() {
  if (waiting_ == 0) return;
  if (const std::size_t most = size_ + waiting_; most > entries_.size()) {
    entries_.resize(2 * most);
    values_.resize(2 * most * stride_);
  }
  if (3 * size_ + 2 * waiting_ > slots_.size()) use_slots(4 * slots_.size());
  constexpr std::integral_constant<std::size_t, 1> kOne;
  if (states_ != 1)
    insert_pending(states_, stride_);
  else if (stride_ == 1)
    insert_pending(kOne, kOne);
  else
    insert_pending(kOne, std::integral_constant<std::size_t, kReplicas>());
  waiting_ = 0;
}

}  // namespace sigmaq
