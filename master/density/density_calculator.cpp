#include "master/density/density_calculator.h"

#include <omp.h>

#include <cmath>
#include <numeric>

#include "common/jobs/density_job.h"
#include "common/sigma/density_kernel.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

// Sets the number of OpenMP threads for a while.
class ThreadCount {
 public:
  explicit ThreadCount(int threads) : before_(omp_get_max_threads()) { omp_set_num_threads(threads); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { omp_set_num_threads(before_); }

 private:
  int before_;
};

// A measure of the work: the ways to take two electrons from some determinants.
double removed_pairs(const Space& space, std::size_t determinants) {
  const double electrons = space.electrons(kAlpha) + space.electrons(kBeta);
  return double(determinants) * electrons * (electrons - 1) / 2;
}

// Every unit returns a whole table, so there are only as many as the work repays and the memory holds.
std::uint32_t count_units(double work, std::size_t table_size, std::size_t memory) {
  constexpr double kMostUnits = 128;
  const double tables = std::min(work / 64, double(memory) / 8 / sizeof(double)) / double(table_size);
  return std::uint32_t(std::clamp(tables, 1.0, kMostUnits));
}

double checked_norm(const Space& space, StateVector state) {
  if (state.label < 0 || state.label >= space.symmetry.label_count())
    throw InputError("the space has no symmetry label {}", state.label);
  if (const std::size_t size = space.sector_of({state.label, 0}).size(); state.x.size() != size)
    throw InputError("a vector has {} coefficients, but its space has {} determinants", state.x.size(), size);
  const double squares = std::transform_reduce(state.x.begin(), state.x.end(), state.x.begin(), 0.0);
  if (!std::isfinite(squares)) throw InputError("a vector has coefficients that are not finite");
  return std::sqrt(squares);
}

// Summing over one electron of a pair must give the one-particle matrices, which this process computed
// itself.
bool partial_traces_agree(const DensityMatrices& matrices, const Space& space, double scale) {
  const std::size_t n = matrices.orbitals;
  const double electrons = space.electrons(kAlpha) + space.electrons(kBeta);
  const auto agrees = [&](SpinPair pair, Spin spin, int partners) {
    for (std::size_t pq = 0; pq < n * n; ++pq) {
      double error = partners * matrices.one_body[spin][pq % n * n + pq / n];
      for (std::size_t r = 0; r < n; ++r) error -= matrices.two_body[pair][(pq * n + r) * n + r];
      if (!(std::abs(error) <= 1e-8 * electrons * scale + std::numeric_limits<double>::min())) return false;
    }
    return true;
  };
  return agrees(kAlphaAlpha, kAlpha, space.electrons(kAlpha) - 1) &&
         agrees(kBetaBeta, kBeta, space.electrons(kBeta) - 1) &&
         agrees(kAlphaBeta, kAlpha, space.electrons(kBeta));
}

}  // namespace

DensityCalculator::DensityCalculator(Space space, Executor& executor, const Resources& resources)
    : space_(std::make_unique<const Space>(std::move(space))), executor_(executor), resources_(resources) {
  // Waking a thread takes longer than a tiny space does.
  constexpr double kWorkForAThread = 1 << 18;
  const double work = removed_pairs(*space_, space_->size());
  resources_.threads = int(std::clamp<double>(work / kWorkForAThread, 1, std::max(resources.threads, 1)));
}

DensityMatrices DensityCalculator::between(StateVector bra, StateVector ket, int order) {
  const Space& space = *space_;
  require_density_fit(space.orbitals(), order, resources_);
  const ThreadCount threads(resources_.threads);
  const bool is_symmetric = bra.label == ket.label && bra.x.size() == ket.x.size() &&
                            (bra.x.data() == ket.x.data() || std::ranges::equal(bra.x, ket.x));
  const double bra_norm = checked_norm(space, bra);
  const double scale = bra_norm * (is_symmetric ? bra_norm : checked_norm(space, ket));
  int flip = flip_of(space, bra.label, bra.x);
  if (flip != 0) flip *= is_symmetric ? flip : flip_of(space, ket.label, ket.x);
  const StatePair states{{bra.label, ket.label, flip, int(is_symmetric)}, bra.x, ket.x};

  DensityMatrices matrices;
  find_one_body(states, matrices);
  if (order == 1) return matrices;
  find_two_body(states, matrices);
  if (!partial_traces_agree(matrices, space, scale))
    throw std::runtime_error("a node computes wrongly: the two-particle density matrix fails its sum rules");
  return matrices;
}

void DensityCalculator::find_one_body(const StatePair& states, DensityMatrices& matrices) {
  if (!one_body_kernel_) one_body_kernel_ = make_density_kernel(*space_, 1);
  const DensityLayout layout(*space_, 1, states.transition);
  Vector table(layout.size());
  one_body_kernel_->load(states, layout);
  one_body_kernel_->sum_shares({0, 1}, 1, table.size(), table.data());
  unpack_densities(*space_, 1, states, layout, table.data(), matrices);
}

void DensityCalculator::find_two_body(const StatePair& states, DensityMatrices& matrices) {
  const DensityLayout layout(*space_, 2, states.transition);
  const std::size_t size = layout.size();
  Vector tables;
  if (size != 0) {
    if (!has_job_) executor_.start_job(density_job(*space_), resources_);
    has_job_ = true;
    const std::uint32_t units =
        count_units(removed_pairs(*space_, states.ket.size()), size, resources_.memory);
    tables.resize(units * size);
    executor_.run_round(density_round(states, layout, units), std::as_writable_bytes(std::span(tables)));
    for (std::size_t first = size; first < tables.size(); first += size)
      for (std::size_t i = 0; i < size; ++i) tables[i] += tables[first + i];
  }
  unpack_densities(*space_, 2, states, layout, tables.data(), matrices);
}

// Three spin blocks and their sum, and two tables of up to one and a half blocks.
double two_body_density_bytes(int orbitals) { return 7 * sizeof(double) * std::pow(orbitals, 4); }

void require_density_fit(int orbitals, int order, const Resources& resources) {
  if (order != 1 && order != 2) throw InputError("density matrices have order 1 or 2, not {}", order);
  const double needed = two_body_density_bytes(orbitals);
  if (order == 2 && needed > double(resources.memory))
    throw InputError(
        "two-particle density matrices over {} orbitals need {} of memory and {} are allowed: ask for order "
        "1, "
        "or use fewer orbitals",
        orbitals, format_bytes(needed), format_bytes(double(resources.memory)));
}

}  // namespace sigmaq
