#include "common/jobs/shard_products.h"

#include "common/device/device_products.h"
#include "common/vectors/passes.h"

namespace sigmaq {
namespace {

class OnCores : public ShardProducts {
 public:
  OnCores(const Integrals& integrals, const Space& space, double spare_memory)
      : integrals_(integrals), space_(space), spare_memory_(spare_memory) {}

  void open(const Space& part, const Space& unfolded) override {
    part_ = &part;
    unfolded_ = &unfolded;
    slots_.clear();
  }

  void put(std::size_t slot, std::size_t first, std::span<const RoundedRun> runs) override {
    while (slots_.size() <= slot) slots_.emplace_back(*part_, *unfolded_);
    slots_[slot].put(first, runs);
  }

  Block multiply(Interval own, std::size_t width, RowAlgebra& algebra) override {
    Vector sigma(own.size() * width);
    if (!kernel_) kernel_ = make_kernel(integrals_, space_, spare_memory_);
    for (TrialVector& slot : std::span(slots_).first(width)) slot.unfold();
    kernel_->load(*part_, std::span(slots_).first(width));
    kernel_->multiply(own, sigma.data());
    Block images;
    for (Vector& image : taken_apart(std::move(sigma), width))
      images.push_back(algebra.keep(std::move(image)));
    return images;
  }

  const TrialVector& first_slot() override {
    slots_.front().unfold();
    return slots_.front();
  }

  IndexStatistics statistics() const override { return kernel_ ? kernel_->statistics() : IndexStatistics(); }

 private:
  const Integrals& integrals_;
  const Space& space_;
  double spare_memory_;
  const Space* part_ = nullptr;
  const Space* unfolded_ = nullptr;
  std::vector<TrialVector> slots_;
  std::unique_ptr<Kernel> kernel_;
};

class OnDevice : public ShardProducts {
 public:
  OnDevice(device::Device& device, const Integrals& integrals, const Space& space, double spare_memory)
      : device_(device), integrals_(integrals), space_(space), spare_memory_(spare_memory) {}

  void open(const Space& part, const Space& unfolded) override {
    part_ = &part;
    unfolded_ = &unfolded;
    slots_.clear();
    on_host_.reset();
  }

  void put(std::size_t slot, std::size_t first, std::span<const RoundedRun> runs) override {
    while (slots_.size() <= slot) slots_.emplace_back(device_, rounded_runs(part_->size()));
    slots_[slot].write(first / kRoundedRun, runs);
  }

  Block multiply(Interval own, std::size_t width, RowAlgebra& /*algebra*/) override {
    if (!products_)
      products_.emplace(device_, integrals_, space_,
                        device::kernel_for(integrals_, shape_of(space_), Summation::kFastest),
                        Summation::kFastest, spare_memory_);
    std::vector<device::Numbers> vectors;
    for (const auto& slot : std::span(slots_).first(width)) vectors.push_back({.runs = slot.in()});
    return products_->multiply(*part_, own, vectors);
  }

  const TrialVector& first_slot() override {
    LargeVector<RoundedRun> runs(slots_.front().size());
    slots_.front().read(0, runs);
    if (!on_host_) on_host_.emplace(*part_, *unfolded_);
    on_host_->put(0, runs);
    on_host_->unfold();
    return *on_host_;
  }

  IndexStatistics statistics() const override {
    return products_ ? products_->statistics() : IndexStatistics();
  }

 private:
  device::Device& device_;
  const Integrals& integrals_;
  const Space& space_;
  double spare_memory_;
  const Space* part_ = nullptr;
  const Space* unfolded_ = nullptr;
  std::vector<device::Array<RoundedRun>> slots_;
  std::optional<TrialVector> on_host_;
  std::optional<device::DeviceProducts> products_;
};

}  // namespace

std::unique_ptr<ShardProducts> products_on_cores(const Integrals& integrals, const Space& space,
                                                 double spare_memory) {
  return std::make_unique<OnCores>(integrals, space, spare_memory);
}

std::unique_ptr<ShardProducts> products_on_device(device::Device& device, const Integrals& integrals,
                                                  const Space& space, double spare_memory) {
  return std::make_unique<OnDevice>(device, integrals, space, spare_memory);
}

}  // namespace sigmaq
