#include <deque>

#include "common/chemistry/folding.h"
#include "common/chemistry/raised_vector.h"
#include "common/support/stopwatch.h"
#include "common/vectors/local_algebra.h"
#include "common/vectors/passes.h"
#include "master/density/density_calculator.h"
#include "master/solver/ci_vectors.h"
#include "master/solver/sector_model.h"
#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

// What the sectors share.
struct SharedParts {
  const VectorSetting setting;
  Diagonal diagonal;
  std::unique_ptr<Kernel> kernel{};
  ProductStatistics statistics{};
};

class LocalSector : public LocalAlgebra, public VectorSpace {
 public:
  LocalSector(SharedParts& shared, Space part, const ScratchFolder& scratch)
      : LocalAlgebra(part.size(), scratch), shared_(shared), part_(std::move(part)) {}

  const Space& part() const { return part_; }
  Space unfolded() const { return shared_.setting.space.sector_of({part_.sector.label, 0}); }

  Model model(std::size_t rows) const override {
    return model_of(shared_.setting.integrals, part_,
                    rank_functions(part_, shared_.diagonal, {0, size()}, rows), rows);
  }

  VectorHandle diagonal() override { return compact_diagonal(shared_.diagonal.of(part_, {0, size()})); }

  Block multiply(const Block& vectors) override {
    Block images;
    for (auto next = vectors.begin(); next != vectors.end();) {
      const std::size_t width = next_width(vectors.end() - next, shared_.setting.memory.widest);
      const Stopwatch clock;
      std::vector<Vector> some = taken_apart(product_of({next, next + std::ptrdiff_t(width)}), width);
      shared_.statistics.record(width, clock.seconds());
      for (Vector& image : some) images.push_back(keep(std::move(image)));
      next += std::ptrdiff_t(width);
    }
    return images;
  }

 private:
  Vector product_of(const Block& vectors) {
    Kernel& kernel = *shared_.kernel;
    const Space over_determinants = unfolded();
    std::vector<TrialVector> trials;
    if (StoredVector::of(vectors.front()).is_rounded()) {
      for (const VectorHandle& vector : vectors) {
        trials.emplace_back(part_, over_determinants).put(0, StoredVector::of(vector).runs());
        trials.back().unfold();
      }
      kernel.load(part_, trials);
    } else {
      kernel.load(part_, side_by_side(vectors, size()), int(vectors.size()));
    }
    Vector sigma(size() * vectors.size());
    kernel.multiply({0, size()}, sigma.data());
    return sigma;
  }

  SharedParts& shared_;
  Space part_;
};

class LocalVectors : public CiVectors {
 public:
  explicit LocalVectors(const VectorSetting& setting)
      : shared_{setting, Diagonal(setting.integrals, setting.space)} {
    const ScratchFolder scratch = folder_for_basis(setting.memory, setting.workplace);
    for (const Sector sector : setting.sectors)
      sectors_.emplace_back(shared_, setting.space.sector_of(sector), scratch);
  }

  VectorSpace& of(std::size_t sector) override { return sectors_[sector]; }

  std::vector<Block> project(const WaveFunction& guess) override {
    const Guess located(guess, shared_.setting.space);
    std::vector<Block> blocks(sectors_.size());
    for (std::size_t s = 0; s < sectors_.size(); ++s)
      for (Vector& x : located.project_on(sectors_[s].part()))
        blocks[s].push_back(sectors_[s].keep(std::move(x)));
    return blocks;
  }

  bool begin_products() override {
    const auto& [problem, integrals, space, sectors, memory, workplace, summation] = shared_.setting;
    const double least =
        least_kernel_memory(integrals, shape_of(space), memory.widest, workplace.resources.threads).in_all();
    shared_.kernel =
        make_kernel(integrals, space, workplace.memory_left() - memory.for_search - least, summation);
    return memory.is_tight;
  }

  ProductStatistics end_products(bool keeps_index) override {
    ProductStatistics statistics = shared_.statistics;
    statistics.index = shared_.kernel->statistics();
    if (keeps_index) statistics.index.held = statistics.index.list_index.lock();
    shared_.kernel.reset();
    densities_.reset();
    return statistics;
  }

  Analysis analyse(std::size_t sector, const VectorHandle& vector, double /*precision*/,
                   bool finds_occupations) override {
    const VectorSetting& setting = shared_.setting;
    const bool is_restricted = setting.problem.system.integrals.is_restricted();
    const Space unfolded = sectors_[sector].unfolded();
    const int label = unfolded.sector.label;
    const Vector x = over_determinants(sector, vector);
    std::vector<KeyedFunction> leading;
    for (const std::size_t place : leading_places(x)) leading.push_back({x[place], place});
    Analysis analysis{as_wave_function(unfolded, leading), is_restricted ? raised_norm(unfolded, x) : 0, {}};
    if (!finds_occupations) return analysis;
    if (!densities_) densities_.emplace(setting.space, setting.workplace);
    analysis.occupations = natural_occupations(densities_->between({label, x}, {label, x}, 1),
                                               setting.space.symmetry.labels, is_restricted);
    return analysis;
  }

  Vector over_determinants(std::size_t sector, const VectorHandle& vector) override {
    const Space& part = sectors_[sector].part();
    const StoredVector& stored = StoredVector::of(vector);
    if (part.sector.flip == 0) return stored.to_vector();
    Vector spare(stored.is_on_disk() || stored.is_rounded() ? part.size() : 0);
    return unfold(part, sectors_[sector].unfolded(), {stored.read(0, spare), part.size()});
  }

 private:
  SharedParts shared_;
  std::deque<LocalSector> sectors_;
  std::optional<DensityCalculator> densities_;
};

}  // namespace

std::unique_ptr<CiVectors> make_local_vectors(const VectorSetting& setting) {
  return std::make_unique<LocalVectors>(setting);
}

}  // namespace sigmaq
