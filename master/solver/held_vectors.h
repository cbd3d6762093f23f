#pragma once

#include "common/chemistry/slater_condon.h"
#include "common/vectors/row_algebra.h"
#include "master/density/density_calculator.h"
#include "master/solver/ci_vectors.h"
#include "master/solver/sector_model.h"

namespace sigmaq {

// Whole vectors that this process holds, in its own memory or on its device. Models, guesses and analysis are
// the host's work either way.
class HeldVectors : public CiVectors {
 public:
  VectorSpace& of(std::size_t sector) final { return *sectors_[sector]; }
  std::vector<Block> project(const WaveFunction& guess) final;
  Analysis analyse(std::size_t sector, const VectorHandle& vector, double precision,
                   bool finds_occupations) final;
  Vector over_determinants(std::size_t sector, const VectorHandle& vector) final;

 protected:
  explicit HeldVectors(const VectorSetting& setting)
      : setting_(setting), diagonal_(setting.integrals, setting.space) {}

  class HeldSector : public virtual RowAlgebra, public VectorSpace {
   public:
    HeldSector(HeldVectors& owner, Space part) : owner_(owner), part_(std::move(part)) {}

    const Space& part() const { return part_; }
    Space unfolded() const { return owner_.setting_.space.sector_of({part_.sector.label, 0}); }

    Model model(std::size_t rows) const final;
    VectorHandle diagonal() final;
    Block multiply(const Block& vectors) final;

   private:
    HeldVectors& owner_;
    Space part_;
  };

  // Makes the sectors. make_algebra(size) gives each its Algebra.
  template <class Algebra, class Make>
  void hold_in(const Make& make_algebra) {
    struct Joined : Algebra, HeldSector {
      Joined(Algebra algebra, HeldVectors& owner, Space part)
          : Algebra(std::move(algebra)), HeldSector(owner, std::move(part)) {}
    };
    for (const Sector sector : setting_.sectors) {
      const Space part = setting_.space.sector_of(sector);
      sectors_.push_back(std::make_unique<Joined>(make_algebra(part.size()), *this, part));
    }
  }

  // The most vectors in one product, and such a product.
  virtual int widest() const = 0;
  virtual Block product_of(HeldSector& sector, const Block& vectors) = 0;

  // Their times so far. It frees what only the search has needed.
  ProductStatistics end_search();

  const VectorSetting setting_;

 private:
  Diagonal diagonal_;
  std::vector<std::unique_ptr<HeldSector>> sectors_;
  ProductStatistics statistics_;
  std::optional<DensityCalculator> densities_;
};

}  // namespace sigmaq
