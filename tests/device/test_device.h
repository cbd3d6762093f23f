#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "common/device/device.h"
#include "common/device/device_access.h"
#include "common/device/modules.h"

namespace sigmaq::samples {

// Sets a variable of the emulated device, for those that are opened while it exists.
class EmulatedWith {
 public:
  EmulatedWith(const std::string& name, double value) : name_("SIGMAQ_EMULATED_" + name) {
    setenv(name_.c_str(), std::to_string(value).c_str(), 1);
  }
  EmulatedWith(const EmulatedWith&) = delete;
  EmulatedWith& operator=(const EmulatedWith&) = delete;
  ~EmulatedWith() { unsetenv(name_.c_str()); }

 private:
  std::string name_;
};

// The emulated one or, with SIGMAQ_DEVICE=gpu, a real one.
inline DeviceChoice tested_choice() {
  return device_named({}) == DeviceChoice::kGpu ? DeviceChoice::kGpu : DeviceChoice::kEmulated;
}

inline device::Device open_tested_device(int threads = 1) {
  return {*device::load_module(tested_choice() == DeviceChoice::kGpu ? "cuda" : "emulated"), 0, threads, 1};
}

// With all that it has said.
struct WatchedAccess : DeviceAccess {
  explicit WatchedAccess(DeviceChoice choice = DeviceChoice::kEmulated)
      : DeviceAccess(choice, [this](const Notice& note) { notes.push_back(note.text()); }) {}

  std::vector<std::string> notes;
};

}  // namespace sigmaq::samples
