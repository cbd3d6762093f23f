#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/support/notice.h"

namespace sigmaq {

namespace device {
class Device;
class Failure;
}  // namespace device

enum class DeviceChoice { kAuto, kCpu, kGpu, kEmulated };

// With no name, it is that in SIGMAQ_DEVICE, or else "auto". Throws InputError.
DeviceChoice device_named(const std::optional<std::string>& name);

// What one solve, or one rank's share of it, would ask of a device.
struct DeviceDemand {
  double determinants = 0;  // of the largest sector
  std::size_t roots = 1;
  int threads = 1;  // that the host has for it
};

// Decides, solve by solve, whether a process computes on a device, and says so. It opens the device when that
// is first wanted, and must outlive all that lies there.
class DeviceAccess {
 public:
  DeviceAccess(DeviceChoice choice, std::function<void(const Notice&)> note);
  ~DeviceAccess();

  // Throws InputError if a device was asked for by name, and there is none.
  void require_named_device();

  // The ranks of a node divide its devices among them. Returns the identity of this rank's, or "" for none.
  std::string take_turn(int rank, int ranks);
  // So many of them compute on that device, if not all that have it do.
  void share_with(int processes) { sharers_ = processes; }

  // It opens the device if it is.
  bool is_wanted_for(const DeviceDemand& demand);
  // Ask that first. Null leaves the work to the host.
  device::Device* with_room_for(double bytes);

  // The device is not offered again. One that was only full still serves smaller demands than the last.
  void give_up(const device::Failure& failure);

 private:
  struct Found;

  const Found* find();
  bool pays(const DeviceDemand& demand);
  void say(const Notice& notice);

  DeviceChoice choice_;
  std::function<void(const Notice&)> note_;
  std::unique_ptr<Found> found_;
  std::string why_none_;
  bool has_module_ = false;
  std::optional<std::size_t> assigned_;  // among the devices found
  int sharers_ = 1;
  std::unique_ptr<device::Device> device_;
  bool is_given_up_ = false;
  double seconds_forgone_ = 0;
  double last_bytes_ = 0;
  std::optional<double> too_many_bytes_;
  std::string last_said_;
};

}  // namespace sigmaq
