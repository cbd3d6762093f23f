#include "master/orbitals/mean_field_search.h"

#include <cmath>
#include <numeric>

#include "common/chemistry/active_space.h"
#include "common/support/parallel.h"
#include "master/orbitals/spin_flips.h"

namespace sigmaq {
namespace {

using Start = SpinArrangements::Start;

constexpr int kMostIterations = 150;
constexpr int kUsualIterations = 40;
constexpr std::size_t kStartsInABatch = 16;
constexpr std::size_t kMostBatches = 12;
// The search ends once the lowest solution has stood for this many batches.
constexpr std::size_t kQuietBatches = 2;
constexpr std::size_t kKeptSolutions = 4;
// Solutions whose energies differ by less than this share of what breaking the symmetry gains are one.
constexpr double kSameSolution = 1e-3;
constexpr double kSameRestrictedSolution = 1e-5;  // hartree

double uniform(std::mt19937_64& random) { return std::generate_canonical<double, 53>(random); }

Start filling(const std::vector<int>& order, std::array<int, 2> electrons) {
  Start start{electrons, {}};
  for (const Spin spin : {kAlpha, kBeta}) {
    start.densities[spin] = Matrix::Zero(std::ssize(order), std::ssize(order));
    for (int i = 0; i < electrons[spin]; ++i) start.densities[spin](order[i], order[i]) = 1;
  }
  return start;
}

class MeanFieldSearch {
 public:
  MeanFieldSearch(const System& system, double allowance)
      : system_(system),
        iterations_left_(allowance / cost_of_mean_field_iteration(system.integrals)),
        order_(orbitals_by_energy(system)) {}

  MeanFields run() {
    const std::vector<MeanField> restricted =
        converge({filling(order_, system_.electrons), without_electrons()}, SpinOrbitals::kShared);
    // Of equal solutions, the given orbitals suit the first.
    found_.restricted =
        restricted[restricted[1].energy < restricted[0].energy - kSameRestrictedSolution ? 1 : 0];
    found_.lowest = {found_.restricted};
    const MatrixBySpin fock = fock_matrices(system_.integrals, found_.restricted.densities());
    levels_ = eigenpairs_of((fock[kAlpha] + fock[kBeta]) / 2);
    search_from({with_mixed_frontier(), with_mixed_frontier()});
    if (broken_pairs(found_.lowest.front()) == 0 || !can_afford(kStartsInABatch)) return std::move(found_);
    const Localiser localiser(system_.integrals);
    rearrange_spins(localiser);
    for (std::size_t batch = 0, quiet = 0; batch < kMostBatches && quiet < kQuietBatches; ++batch) {
      if (!found_.show_strong_correlation() || !can_afford(kStartsInABatch)) break;
      const double before = found_.lowest.front().energy;
      std::vector<Start> starts;
      while (starts.size() < kStartsInABatch)
        starts.push_back(starts.size() % 2 == 0 ? with_mixed_frontier() : with_random_occupations());
      search_from(starts);
      rearrange_spins(localiser);
      quiet = found_.lowest.front().energy < before - resolution() ? 0 : quiet + 1;
    }
    return std::move(found_);
  }

 private:
  bool can_afford(std::size_t starts) const { return double(starts) * kUsualIterations <= iterations_left_; }

  double resolution() const {
    constexpr double kRounding = 1e-9;
    return kRounding + kSameSolution * std::max(0.0, found_.restricted.energy - found_.lowest.front().energy);
  }

  // Its first Fock matrix is h, which finds where few electrons would go.
  Start without_electrons() const { return {system_.electrons, filling(order_, {0, 0}).densities}; }

  // Occupied levels mix with empty ones, the more the closer they lie, and in opposite ways for the two
  // spins.
  Start with_mixed_frontier() {
    const Eigen::Index n = std::ssize(order_);
    const Matrix noise = Matrix::NullaryExpr(n, n, [&] { return 2 * uniform(random_) - 1; });
    Start start{system_.electrons, found_.restricted.densities()};
    for (const Spin spin : {kAlpha, kBeta}) {
      const auto& [energies, orbitals] = levels_;
      const int filled = system_.electrons[spin];
      if (filled == 0 || filled == n) continue;
      const double gap =
          std::max(energies[filled] - energies[filled - 1], 1e-3 * (energies[n - 1] - energies[0]));
      Matrix mixing = orbitals.rightCols(n - filled).transpose() * noise * orbitals.leftCols(filled);
      for (Eigen::Index a = filled; a < n; ++a)
        for (Eigen::Index i = 0; i < filled; ++i)
          if (energies[a] - energies[i] > gap)
            mixing(a - filled, i) *= std::pow(gap / (energies[a] - energies[i]), 3);
      const Matrix mixed =
          orbitals.leftCols(filled) + (spin == kAlpha ? 1 : -1) * orbitals.rightCols(n - filled) * mixing;
      const Matrix occupied = mixed * orthonormaliser(mixed.transpose() * mixed, 0);
      start.densities[spin] = occupied * occupied.transpose();
    }
    return start;
  }

  // Of the given orbitals, which may be local. Those that the lowest solution leaves empty or full mostly
  // stay so.
  Start with_random_occupations() {
    const Eigen::VectorXd occupations =
        (found_.lowest.front().density(kAlpha) + found_.lowest.front().density(kBeta)).diagonal();
    Start start{system_.electrons, {}};
    for (const Spin spin : {kAlpha, kBeta}) {
      const Eigen::VectorXd keys =
          occupations.unaryExpr([&](double held) { return held + 1.5 * uniform(random_); });
      std::vector<int> order = order_;
      std::ranges::stable_sort(order, std::greater(), [&](int p) { return keys[p]; });
      start.densities[spin] = filling(order, system_.electrons).densities[spin];
    }
    return start;
  }

  void rearrange_spins(const Localiser& localiser) {
    std::vector<Start> starts;
    for (const MeanField& field : found_.lowest) {
      if (broken_pairs(field) == 0 || std::ranges::count(rearranged_, field.energy) != 0) continue;
      rearranged_.push_back(field.energy);
      const SpinArrangements arranged = arrange_spins(system_.integrals, localiser, field, random_);
      starts.push_back(arranged.same_spin);
      if (&field != &found_.lowest.front()) continue;
      starts.push_back(arranged.highest_spin);
      if (arranged.any_spin.electrons[kAlpha] > system_.electrons[kAlpha])
        starts.push_back(arranged.any_spin);
    }
    search_from(starts);
  }

  std::vector<MeanField> converge(const std::vector<Start>& starts, SpinOrbitals orbitals) {
    // The first starts are made however little is allowed, and must leave some for each other.
    const auto most =
        int(std::clamp<double>(iterations_left_ / double(starts.size() + 2), 2, kMostIterations));
    std::vector<MeanField> fields(starts.size());
    parallel_for(starts.size(), [&](std::size_t k) {
      fields[k] =
          converge_mean_field(system_.integrals, starts[k].electrons, starts[k].densities, orbitals, most);
    });
    iterations_left_ -= double(starts.size()) * std::min(most, kUsualIterations);
    return fields;
  }

  void search_from(const std::vector<Start>& starts) {
    for (MeanField& field : converge(starts, SpinOrbitals::kFree))
      (field.electrons(kAlpha) == system_.electrons[kAlpha] ? found_.lowest : found_.high_spin)
          .push_back(std::move(field));
    for (std::vector<MeanField>* kind : {&found_.lowest, &found_.high_spin}) {
      std::ranges::stable_sort(*kind, {}, &MeanField::energy);
      const auto is_repeat = [least = resolution()](const MeanField& kept, const MeanField& next) {
        return next.energy - kept.energy < least;
      };
      kind->erase(std::unique(kind->begin(), kind->end(), is_repeat), kind->end());
      kind->resize(std::min(kind->size(), kKeptSolutions));
    }
  }

  const System& system_;
  double iterations_left_;
  std::vector<int> order_;
  Eigenpairs levels_;               // of the restricted solution
  std::vector<double> rearranged_;  // the energies of the solutions whose spins have been
  std::mt19937_64 random_{1};
  MeanFields found_;
};

}  // namespace

MeanFields find_mean_fields(const System& system, double allowance) {
  // The two spins are alike, and the search takes alpha to be the commoner.
  System turned = system;
  std::ranges::sort(turned.electrons, std::greater());
  return MeanFieldSearch(turned, allowance).run();
}

}  // namespace sigmaq
