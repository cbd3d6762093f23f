#include "common/vectors/local_algebra.h"
#include "common/vectors/passes.h"
#include "master/solver/held_vectors.h"

namespace sigmaq {
namespace {

class LocalVectors : public HeldVectors {
 public:
  explicit LocalVectors(const VectorSetting& setting) : HeldVectors(setting) {
    const ScratchFolder scratch = folder_for_basis(setting.memory, setting.workplace);
    hold_in<LocalAlgebra>([&](std::size_t size) { return LocalAlgebra(size, scratch); });
  }

  bool begin_products() override {
    const auto& [problem, integrals, space, sectors, memory, workplace, summation] = setting_;
    const double least =
        least_kernel_memory(integrals, shape_of(space), memory.widest, workplace.resources.threads).in_all();
    kernel_ = make_kernel(integrals, space, workplace.memory_left() - memory.for_search - least, summation);
    return memory.is_tight;
  }

  ProductStatistics end_products(bool keeps_index) override {
    ProductStatistics statistics = end_search();
    statistics.index = kernel_->statistics();
    if (keeps_index) statistics.index.held = statistics.index.list_index.lock();
    kernel_.reset();
    return statistics;
  }

 private:
  int widest() const override { return setting_.memory.widest; }

  Block product_of(HeldSector& sector, const Block& vectors) override {
    Block images;
    for (Vector& image : taken_apart(side_by_side_product(sector, vectors), vectors.size()))
      images.push_back(sector.keep(std::move(image)));
    return images;
  }

  Vector side_by_side_product(const HeldSector& sector, const Block& vectors) {
    const Space& part = sector.part();
    const Space unfolded = sector.unfolded();
    std::vector<TrialVector> trials;
    if (StoredVector::of(vectors.front()).is_rounded()) {
      for (const VectorHandle& vector : vectors) {
        trials.emplace_back(part, unfolded).put(0, StoredVector::of(vector).runs());
        trials.back().unfold();
      }
      kernel_->load(part, trials);
    } else {
      kernel_->load(part, side_by_side(vectors, part.size()), int(vectors.size()));
    }
    Vector sigma(part.size() * vectors.size());
    kernel_->multiply({0, part.size()}, sigma.data());
    return sigma;
  }

  std::unique_ptr<Kernel> kernel_;
};

}  // namespace

std::unique_ptr<CiVectors> make_local_vectors(const VectorSetting& setting) {
  return std::make_unique<LocalVectors>(setting);
}

}  // namespace sigmaq
