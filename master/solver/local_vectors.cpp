#include <deque>

#include "common/chemistry/folding.h"
#include "common/chemistry/spin.h"
#include "master/density/density_calculator.h"
#include "master/solver/products.h"
#include "master/solver/sector_model.h"
#include "master/solver/state_vectors.h"
#include "master/vectors/local_space.h"

namespace sigmaq {
namespace {

constexpr std::size_t kLeadingDeterminants = 5;
constexpr int kCheckedRowsOfARoot = 16;

// What the sectors share.
struct SharedParts {
  const Integrals& integrals;
  Diagonal diagonal;
  std::optional<Products> products{};
};

class LocalSector : public LocalSpace {
 public:
  LocalSector(SharedParts& shared, Space part, const ScratchFolder& scratch)
      : LocalSpace(part.size(), scratch), shared_(shared), part_(std::move(part)) {}

  using LocalSpace::keep;

  const Space& part() const { return part_; }

  Model model(std::size_t rows) const override {
    return model_of(shared_.integrals, shared_.diagonal, part_, rows);
  }

  Block multiply(const Block& vectors) override {
    Block images;
    shared_.products->multiply(part_, vectors,
                               [&](Vector image) { images.push_back(keep(std::move(image))); });
    return images;
  }

 private:
  Vector exact_diagonal() const override { return shared_.diagonal.of(part_); }

  SharedParts& shared_;
  Space part_;
};

class LocalVectors : public CiVectors {
 public:
  LocalVectors(const Problem& problem, const Integrals& integrals, const Space& space,
               const std::vector<Sector>& sectors, const MemoryPlan& memory, const Workplace& workplace)
      : is_restricted_(problem.system.integrals.is_restricted()),
        space_(space),
        widest_(memory.widest),
        workplace_(workplace),
        shared_{integrals, Diagonal(integrals, space)} {
    const ScratchFolder scratch = scratch_folder(memory, workplace);
    for (const Sector sector : sectors) sectors_.emplace_back(shared_, space.sector_of(sector), scratch);
  }

  VectorSpace& of(std::size_t sector) override { return sectors_[sector]; }

  std::vector<Block> project(const WaveFunction& guess) override {
    const Guess located(guess, space_);
    std::vector<Block> blocks(sectors_.size());
    for (std::size_t s = 0; s < sectors_.size(); ++s)
      for (Vector& x : located.project_on(sectors_[s].part()))
        blocks[s].push_back(sectors_[s].keep(std::move(x)));
    return blocks;
  }

  void begin_products(double reserved, Summation summation) override {
    shared_.products.emplace(shared_.integrals, space_, widest_, workplace_.memory_left() - reserved,
                             workplace_, summation);
  }

  ProductStatistics end_products(bool keeps_index) override {
    ProductStatistics statistics = shared_.products->statistics();
    if (keeps_index) statistics.index.held = statistics.index.list_index.lock();
    shared_.products.reset();
    densities_.reset();
    return statistics;
  }

  void check_image(std::size_t sector, const VectorHandle& vector, const VectorHandle& image) override {
    const Space& part = sectors_[sector].part();
    if (!shared_.products->sample_agrees(part, {vector}, {0, part.size()},
                                         StoredVector::of(image).to_vector(), kCheckedRowsOfARoot))
      throw std::runtime_error(
          "a node computes wrongly: rows of the final product differ from the master's own");
  }

  Analysis analyse(std::size_t sector, const VectorHandle& vector, bool finds_occupations) override {
    const int label = label_of(sector);
    const Space unfolded = space_.sector_of({label, 0});
    const Vector x = over_determinants(sector, vector);
    Analysis analysis{leading_determinants(unfolded, x, kLeadingDeterminants),
                      is_restricted_ ? raised_norm(unfolded, x) : 0,
                      {}};
    if (!finds_occupations) return analysis;
    if (!densities_) densities_.emplace(space_, workplace_);
    analysis.occupations = natural_occupations(densities_->between({label, x}, {label, x}, 1),
                                               space_.symmetry.labels, is_restricted_);
    return analysis;
  }

  WaveFunction wave_function(std::vector<State> states, const Space& space,
                             const std::vector<int>& labels) override {
    return assemble_wave_function(space, labels, states.size(), [&](std::size_t k) {
      const int label = label_of(states[k].sector);
      Vector x = over_determinants(states[k].sector, std::exchange(states[k].vector, {}));
      if (states[k].sign < 0) std::ranges::transform(x, x.begin(), std::negate());
      if (space.electrons(kAlpha) != space_.electrons(kAlpha))
        x = shift_spin_projection(space_.sector_of({label, 0}), x, space.sector_of({label, 0}));
      return LabelledVector{label, states[k].energy, std::move(x)};
    });
  }

 private:
  int label_of(std::size_t sector) const { return sectors_[sector].part().sector.label; }

  Vector over_determinants(std::size_t sector, const VectorHandle& vector) const {
    const Space& part = sectors_[sector].part();
    const StoredVector& stored = StoredVector::of(vector);
    if (part.sector.flip == 0) return stored.to_vector();
    Vector spare(stored.is_on_disk() ? part.size() : 0);
    return unfold(part, space_.sector_of({part.sector.label, 0}), {stored.read(0, spare), part.size()});
  }

  bool is_restricted_;
  const Space& space_;
  int widest_;
  const Workplace& workplace_;
  SharedParts shared_;
  std::deque<LocalSector> sectors_;
  std::optional<DensityCalculator> densities_;
};

}  // namespace

std::unique_ptr<CiVectors> make_local_vectors(const Problem& problem, const Integrals& integrals,
                                              const Space& space, const std::vector<Sector>& sectors,
                                              const MemoryPlan& memory, const Workplace& workplace) {
  return std::make_unique<LocalVectors>(problem, integrals, space, sectors, memory, workplace);
}

}  // namespace sigmaq
