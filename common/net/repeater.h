#pragma once

#include <optional>

#include "common/protocol/limits.h"

namespace sigmaq {

// Decides when a state is sent: as soon as it changes, and again at every heartbeat.
template <class State>
class Repeater {
 public:
  bool is_due(const State& state, Seconds now, Seconds heartbeat, bool change_can_wait = false) {
    const bool changed = state != sent_;
    if ((!changed || change_can_wait) && sent_at_ && now - *sent_at_ < heartbeat) return false;
    if (changed) sent_ = state;
    sent_at_ = now;
    return true;
  }

 private:
  State sent_;
  std::optional<Seconds> sent_at_;
};

}  // namespace sigmaq
