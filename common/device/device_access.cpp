#include "common/device/device_access.h"

#include <cstdlib>

#include "common/device/claim.h"
#include "common/device/modules.h"
#include "common/device/self_checks.h"
#include "common/support/errors.h"

namespace sigmaq {

struct DeviceAccess::Found {
  const device::Module& module;
  std::vector<device::Description> devices;
  std::unique_ptr<device::Claim> claim{};
};

DeviceChoice device_named(const std::optional<std::string>& name) {
  const char* const preset = std::getenv("SIGMAQ_DEVICE");
  const std::string chosen = name.value_or(preset != nullptr && *preset != 0 ? preset : "auto");
  if (chosen == "auto") return DeviceChoice::kAuto;
  if (chosen == "cpu") return DeviceChoice::kCpu;
  if (chosen == "gpu") return DeviceChoice::kGpu;
  if (chosen == "emulated") return DeviceChoice::kEmulated;
  throw InputError("{} is '{}', but must be auto, cpu or gpu",
                   name ? Notice("{}", Setting{"device"}) : Notice("SIGMAQ_DEVICE"), chosen);
}

DeviceAccess::DeviceAccess(DeviceChoice choice, std::function<void(const Notice&)> note)
    : choice_(choice), note_(std::move(note)) {}

DeviceAccess::~DeviceAccess() = default;

const DeviceAccess::Found* DeviceAccess::find() {
  if (found_ || !why_none_.empty() || choice_ == DeviceChoice::kCpu) return found_.get();
  has_module_ = true;
  try {
    const std::string name = choice_ == DeviceChoice::kEmulated ? "emulated" : "cuda";
    const device::Module* const module = device::load_module(name);
    has_module_ = module != nullptr;
    if (module == nullptr)
      throw std::runtime_error("this sigmaq was built without lib/sigmaq/" + name + ".so");
    Found found{*module, module->devices()};
    if (found.devices.empty()) throw std::runtime_error("the driver shows no GPU");
    found_ = std::make_unique<Found>(std::move(found));
  } catch (const std::runtime_error& error) {
    why_none_ = error.what();
  }
  return found_.get();
}

void DeviceAccess::require_named_device() {
  if (choice_ != DeviceChoice::kAuto && choice_ != DeviceChoice::kCpu && find() == nullptr)
    throw InputError("{} names a device that cannot be used: {}", Setting{"device"}, why_none_);
}

std::string DeviceAccess::take_turn(int rank, int ranks) {
  if (find() == nullptr) return "";
  // Neighbouring ranks have neighbouring cores, so those are the ones to share a device.
  const int devices = int(found_->devices.size()), own = rank * devices / ranks;
  if (ranks > 1) assigned_ = own;
  sharers_ = (ranks + devices - 1) / devices;
  return found_->devices[own].identity;
}

// A selection makes many solves, none of which may repay the start alone. So the device is opened once the
// host has spent as long as that takes.
bool DeviceAccess::pays(const DeviceDemand& demand) {
  constexpr double kCoreSecondsOfADeterminant = 2e-7;  // in a product
  constexpr double kProductsOfARoot = 15;
  // A device takes a good part of this to start the loops of a product, and to be waited for.
  constexpr double kShortestProduct = 2e-3;
  constexpr double kSecondsToStart = 1;
  const double product = demand.determinants * kCoreSecondsOfADeterminant / demand.threads;
  if (product < kShortestProduct) return false;
  seconds_forgone_ += product * kProductsOfARoot * double(demand.roots);
  if (seconds_forgone_ < kSecondsToStart) return false;
  if (find() == nullptr && has_module_) say({"no GPU is used: {}", why_none_});
  return find() != nullptr && found_->devices[assigned_.value_or(0)].cores >= demand.threads * sharers_;
}

bool DeviceAccess::is_wanted_for(const DeviceDemand& demand) {
  if (is_given_up_ || (choice_ == DeviceChoice::kAuto && !pays(demand)) || find() == nullptr) return false;
  if (device_) return true;
  found_->claim = std::make_unique<device::Claim>(found_->devices, assigned_);
  try {
    auto opened =
        std::make_unique<device::Device>(found_->module, found_->claim->device(), demand.threads, sharers_);
    device::check_algebra(*opened);
    device_ = std::move(opened);
  } catch (const device::Failure& failure) {
    give_up({device::Failure::kBroken, failure.what()});
  }
  return !is_given_up_;
}

device::Device* DeviceAccess::with_room_for(double bytes) {
  const std::string& name = device_->description().name;
  if (bytes > device_->memory_left() || bytes >= too_many_bytes_.value_or(HUGE_VAL)) {
    say({"this solve does not fit {}, so the cores take it", name});
    return nullptr;
  }
  last_bytes_ = bytes;
  say({"computing on {}", name});
  return device_.get();
}

void DeviceAccess::give_up(const device::Failure& failure) {
  if (failure.kind == device::Failure::kFull)
    too_many_bytes_ = last_bytes_ / 2;
  else
    is_given_up_ = true;
  say({"{} has failed, and the cores take over: {}", found_->devices[found_->claim->device()].name,
       failure.what()});
}

void DeviceAccess::say(const Notice& notice) {
  if (std::exchange(last_said_, notice.text()) != notice.text()) note_(notice);
}

}  // namespace sigmaq
