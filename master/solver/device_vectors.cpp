#include "common/device/device_products.h"
#include "master/davidson/search_sizes.h"
#include "master/solver/held_vectors.h"

namespace sigmaq {
namespace {

double bytes_of_vectors(const Problem& problem, bool is_tight) {
  const SearchMemory on_host =
      search_memory(problem.states.roots, is_tight, problem.blocks.size(), problem.largest_block(), 1);
  return device::kVectorsOverTheHosts * (on_host.basis + on_host.other - on_host.matrices);
}

class DeviceVectors : public HeldVectors {
 public:
  DeviceVectors(const VectorSetting& setting, device::Device& device, KernelKind kind, double for_products)
      : HeldVectors(setting), device_(device), kind_(kind), memory_(device.memory_left() - for_products) {
    hold_in<device::DeviceAlgebra>([&](std::size_t size) { return device::DeviceAlgebra(device, size); });
  }

  bool begin_products() override {
    // An index that is built again costs far more than a short basis does.
    const double share_for_vectors = kind_ == KernelKind::kList ? 0.25 : 0.9;
    const bool is_tight = bytes_of_vectors(setting_.problem, false) > share_for_vectors * memory_;
    products_.emplace(device_, setting_.integrals, setting_.space, kind_, setting_.summation,
                      memory_ - bytes_of_vectors(setting_.problem, is_tight));
    return is_tight;
  }

  ProductStatistics end_products(bool /*keeps_index*/) override {
    ProductStatistics statistics = end_search();
    statistics.index = products_->statistics();
    statistics.device = products_->work();
    products_.reset();
    return statistics;
  }

  bool is_on_a_device() const override { return true; }

 private:
  int widest() const override { return products_->widest(); }

  Block product_of(HeldSector& sector, const Block& vectors) override {
    return products_->multiply(sector.part(), {0, sector.size()}, device::numbers_of(vectors));
  }

  device::Device& device_;
  KernelKind kind_;
  double memory_;  // for the vectors, the index and scratch
  std::optional<device::DeviceProducts> products_;
};

}  // namespace

std::unique_ptr<CiVectors> make_device_vectors(const VectorSetting& setting) {
  const Workplace& workplace = setting.workplace;
  const KernelShape& shape = setting.problem.shape;
  if (workplace.device == nullptr ||
      !workplace.device->is_wanted_for(
          {largest_sector(shape), setting.problem.states.roots, workplace.resources.threads}))
    return nullptr;
  const KernelShape built = shape_of(setting.space);
  const KernelKind kind = device::kernel_for(setting.integrals, built, setting.summation);
  const double for_products =
      device::least_product_bytes(setting.integrals, built, kind, setting.sectors.size());
  device::Device* const device =
      workplace.device->with_room_for(for_products + bytes_of_vectors(setting.problem, true));
  return device == nullptr ? nullptr : std::make_unique<DeviceVectors>(setting, *device, kind, for_products);
}

}  // namespace sigmaq
