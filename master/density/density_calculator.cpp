#include "master/density/density_calculator.h"

#include <omp.h>

#include <atomic>
#include <cmath>
#include <numeric>

#include "common/jobs/density_job.h"
#include "common/sigma/density_kernel.h"
#include "common/support/errors.h"
#include "common/support/parallel.h"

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

}  // namespace

// Summing over one electron of a pair must give the one-particle matrices, which another kernel has found.
void check_sum_rules(const PackedDensities& densities, const Space& space, double scale) {
  const int n = space.orbitals();
  const double electrons = space.electrons(kAlpha) + space.electrons(kBeta);
  const double allowed = 1e-8 * electrons * scale + std::numeric_limits<double>::min();
  std::atomic<bool> agree = true;
  parallel_for(n, [&](std::size_t p) {
    for (const SpinsOfPair spins : kSpinsOfPair) {
      std::vector<double> traces(n);
      densities.tables.front().for_each(spins, int(p), [&](int q, int r, int s, double term) {
        if (r == s) traces[q] += term;
      });
      const int partners = space.electrons(spins[1]) - (spins[0] == spins[1] ? 1 : 0);
      for (std::size_t q = 0; q < traces.size(); ++q)
        if (!(std::abs(partners * densities.one_particle.one_body[spins[0]][q * n + p] - traces[q]) <=
              allowed))
          agree = false;
    }
  });
  if (!agree)
    throw std::runtime_error("a node computes wrongly: the two-particle density matrix fails its sum rules");
}

DensityCalculator::DensityCalculator(Space space, const Workplace& workplace,
                                     std::shared_ptr<const ListIndex> index)
    : space_(std::make_unique<const Space>(std::move(space))),
      executor_(workplace.executor),
      resources_(workplace.resources),
      index_(std::move(index)) {
  // Waking a thread takes longer than a tiny space does.
  constexpr double kWorkForAThread = 1 << 18;
  const double work = removed_pairs(*space_, space_->size());
  resources_.threads = int(std::clamp<double>(work / kWorkForAThread, 1, std::max(resources_.threads, 1)));
}

PackedDensities DensityCalculator::packed(StateVector bra, StateVector ket, int order) {
  const Space& space = *space_;
  const ThreadCount threads(resources_.threads);
  const bool is_symmetric = bra.label == ket.label && bra.x.size() == ket.x.size() &&
                            (bra.x.data() == ket.x.data() || std::ranges::equal(bra.x, ket.x));
  const double bra_norm = checked_norm(space, bra);
  const double scale = bra_norm * (is_symmetric ? bra_norm : checked_norm(space, ket));
  int flip = flip_of(space, bra.label, bra.x);
  if (flip != 0) flip *= is_symmetric ? flip : flip_of(space, ket.label, ket.x);
  const StatePair states{{bra.label, ket.label, flip, int(is_symmetric)}, bra.x, ket.x};

  PackedDensities found{find_one_body(states), {}};
  if (order == 1) return found;
  found.tables.push_back(find_two_body(states));
  check_sum_rules(found, space, scale);
  return found;
}

void DensityCalculator::require_dense_fit(int order) const {
  require_density_fit(space_->orbitals(), order, resources_);
}

DensityMatrices DensityCalculator::find_one_body(const StatePair& states) {
  if (!one_body_kernel_) one_body_kernel_ = make_density_kernel(*space_, 1);
  return one_body_matrices(*one_body_kernel_, *space_, states);
}

DensityTable DensityCalculator::find_two_body(const StatePair& states) {
  const DensityLayout layout(*space_, 2, states.transition);
  const std::size_t size = layout.size();
  Vector tables;
  if (size != 0) {
    const Resources left{resources_.threads,
                         std::size_t(std::max(0.0, double(resources_.memory) - memory_used()))};
    if (!has_job_)
      executor_.start_job(density_job(*space_), left,
                          [&](std::string_view, std::span<const ByteView> blobs, const Resources& resources) {
                            return make_density_worker(blobs, resources, std::move(index_));
                          });
    has_job_ = true;
    const std::uint32_t units = count_units(removed_pairs(*space_, states.ket.size()), size, left.memory);
    tables.resize(units * size);
    executor_.run_round(density_round(states, layout, units), std::as_writable_bytes(std::span(tables)));
    for (std::size_t first = size; first < tables.size(); first += size)
      for (std::size_t i = 0; i < size; ++i) tables[i] += tables[first + i];
  }
  if (tables.size() > size) tables = Vector(tables.begin(), tables.begin() + std::ptrdiff_t(size));
  return {*space_, 2, states, layout, std::move(tables)};
}

// Three dense spin blocks and their sum, and two tables of up to one and a half blocks.
double two_body_density_bytes(int orbitals) { return 7 * sizeof(double) * std::pow(orbitals, 4); }

void require_density_fit(int orbitals, int order, const Resources& resources) {
  if (order != 1 && order != 2) throw InputError("order is {}, but must be 1 or 2", order);
  const double needed = two_body_density_bytes(orbitals);
  if (order == 2 && needed > double(resources.memory))
    throw InputError(
        "two-particle density matrices over {} orbitals need {} of memory and {} are allowed: ask for order "
        "1, "
        "or use fewer orbitals",
        orbitals, format_bytes(needed), format_bytes(double(resources.memory)));
}

}  // namespace sigmaq
