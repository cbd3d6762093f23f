#include "master/solver/held_vectors.h"

#include "common/chemistry/folding.h"
#include "common/chemistry/raised_vector.h"
#include "common/support/stopwatch.h"
#include "master/solver/state_vectors.h"

namespace sigmaq {

Model HeldVectors::HeldSector::model(std::size_t rows) const {
  return model_of(owner_.setting_.integrals, part_,
                  rank_functions(part_, owner_.diagonal_, {0, size()}, rows), rows);
}

VectorHandle HeldVectors::HeldSector::diagonal() {
  return compact_diagonal(owner_.diagonal_.of(part_, {0, size()}), {});
}

Block HeldVectors::HeldSector::multiply(const Block& vectors) {
  Block images;
  for (auto next = vectors.begin(); next != vectors.end();) {
    const auto width = std::ptrdiff_t(next_width(vectors.end() - next, owner_.widest()));
    const Stopwatch clock;
    images = std::move(images) + owner_.product_of(*this, {next, next + width});
    owner_.statistics_.record(width, clock.seconds());
    next += width;
  }
  return images;
}

std::vector<Block> HeldVectors::project(const WaveFunction& guess) {
  const Guess located(guess, setting_.space);
  std::vector<Block> blocks(sectors_.size());
  for (std::size_t s = 0; s < sectors_.size(); ++s)
    for (Vector& x : located.project_on(sectors_[s]->part()))
      blocks[s].push_back(sectors_[s]->keep(std::move(x)));
  return blocks;
}

ProductStatistics HeldVectors::end_search() {
  densities_.reset();
  return statistics_;
}

CiVectors::Analysis HeldVectors::analyse(std::size_t sector, const VectorHandle& vector, double /*precision*/,
                                         bool finds_occupations) {
  const bool is_restricted = setting_.problem.system.integrals.is_restricted();
  const Space unfolded = sectors_[sector]->unfolded();
  const int label = unfolded.sector.label;
  const Vector x = over_determinants(sector, vector);
  std::vector<KeyedFunction> leading;
  for (const std::size_t place : leading_places(x)) leading.push_back({x[place], place});
  Analysis analysis{as_wave_function(unfolded, leading), is_restricted ? raised_norm(unfolded, x) : 0, {}};
  if (!finds_occupations) return analysis;
  if (!densities_) densities_.emplace(setting_.space, setting_.workplace);
  analysis.occupations = natural_occupations(densities_->between({label, x}, {label, x}, 1),
                                             setting_.space.symmetry.labels, is_restricted);
  return analysis;
}

Vector HeldVectors::over_determinants(std::size_t sector, const VectorHandle& vector) {
  HeldSector& held = *sectors_[sector];
  Vector spare;
  const std::span<const double> x = held.read(vector, spare);
  if (held.part().sector.flip != 0) return unfold(held.part(), held.unfolded(), x);
  if (spare.empty()) {
    spare.resize(x.size());
    std::ranges::copy(x, spare.begin());
  }
  return spare;
}

}  // namespace sigmaq
