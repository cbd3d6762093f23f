#include "common/device/claim.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace sigmaq::device {

// A claim is an abstract name of a local socket, which only one process can hold. It never listens.
Claim::Claim(std::span<const Description> devices, std::optional<std::size_t> assigned)
    : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)), device_(assigned.value_or(0)) {
  constexpr int kMostClaims = 64;
  for (int turn = 0; turn < kMostClaims; ++turn)
    for (std::size_t device = 0; device < devices.size(); ++device) {
      if (device != assigned.value_or(device)) continue;
      sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
      fmt::format_to(&name.sun_path[1], "sigmaq-device-{:x}-{}",
                     std::hash<std::string>()(devices[device].identity), turn);
      if (bind(socket_, reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0) continue;
      device_ = device;
      return;
    }
}

Claim::~Claim() { close(socket_); }

}  // namespace sigmaq::device
