#pragma once

#include <optional>
#include <span>

#include "common/device/code/backend.h"

namespace sigmaq::device {

// A mark on a device that other processes of the node can see, so that those which know nothing of each other
// still spread over its devices. It goes with its process, however that ends.
class Claim {
 public:
  // On the device that is `assigned`, or else on the first of those with the fewest claims.
  Claim(std::span<const Description> devices, std::optional<std::size_t> assigned);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  std::size_t device() const { return device_; }

 private:
  int socket_;
  std::size_t device_;
};

}  // namespace sigmaq::device
