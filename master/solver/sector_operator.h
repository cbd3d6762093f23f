#pragma once

#include <random>

#include "common/jobs/executor.h"
#include "master/solver/sector_model.h"

namespace sigmaq {

// Of the products of one number of vectors.
struct ProductTimes {
  std::size_t count = 0;
  double seconds = 0;
  double fastest = 0;
};

// What the sectors of one Hamiltonian share. The executor is running its sigma job.
struct SigmaContext {
  const Integrals& integrals;
  const Diagonal& diagonal;
  Executor& executor;
  int widest;
  std::vector<ProductTimes>& times;  // by the number of vectors, less one
};

// H on one sector, for Davidson: products go to an executor.
class SectorOperator : public BlockOperator {
 public:
  SectorOperator(const SigmaContext& context, Space part) : context_(context), part_(std::move(part)) {}

  const Space& part() const { return part_; }

  std::size_t size() const override { return part_.size(); }
  Vector diagonal() const override { return context_.diagonal.of(part_); }
  Model model(std::size_t rows) const override {
    return model_of(context_.integrals, context_.diagonal, part_, rows);
  }
  std::vector<Vector> multiply(std::span<const Vector> vectors, bool are_rounded) override;

  // Recomputes `samples` random rows among `rows` by the Slater-Condon rules. `sigma` holds those rows, with
  // the products of all `vectors` side by side.
  bool sample_agrees(std::span<const Vector> vectors, Interval rows, std::span<const double> sigma,
                     int samples);

 private:
  std::vector<Vector> multiply_together(std::span<const Vector> vectors, bool are_rounded);

  SigmaContext context_;
  Space part_;
  std::minstd_rand random_;
};

}  // namespace sigmaq
