#include "master/solver/sector_model.h"

#include <limits>
#include <set>

#include "common/chemistry/spin.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// The `count` functions with the lowest keys among those offered.
class Lowest {
 public:
  explicit Lowest(std::size_t count) : count_(count) {}

  double bound() const { return bound_; }

  void offer(double key, std::size_t function) {
    if (key >= bound_) return;
    entries_.emplace_back(key, function);
    if (entries_.size() < 2 * count_) return;
    std::ranges::nth_element(entries_, entries_.begin() + std::ptrdiff_t(count_ - 1));
    entries_.resize(count_);
    bound_ = entries_.back().first;
  }

  void merge(const Lowest& other) {
    entries_.insert(entries_.end(), other.entries_.begin(), other.entries_.end());
  }

  std::vector<std::size_t> in_order() {
    std::ranges::sort(entries_);
    std::vector<std::size_t> functions;
    for (std::size_t i = 0; i < std::min(count_, entries_.size()); ++i)
      functions.push_back(entries_[i].second);
    return functions;
  }

 private:
  std::size_t count_;
  double bound_ = std::numeric_limits<double>::infinity();
  std::vector<std::pair<double, std::size_t>> entries_;
};

// How many pairs of electrons are unpaired beyond what M_s demands.
int broken_pairs(const Space& part, Determinant determinant) {
  const int excess = std::abs(part.electrons(kAlpha) - part.electrons(kBeta));
  return excitation_degree(part.string(kAlpha, determinant.alpha), part.string(kBeta, determinant.beta)) -
         excess / 2;
}

// The diagonal favours open shells, which have their exchange energy already, over closed shells, which gain
// theirs from couplings. A second ranking makes up for that.
std::array<std::vector<std::size_t>, 2> rankings(const Space& part, const Diagonal& diagonal,
                                                 std::size_t count) {
  constexpr double kGainOfAPair = 0.2;
  const auto runs = part.split_rows(
      {0, part.rows()}, std::max<std::size_t>(part.size() / (4 * omp_get_max_threads()), 1 << 16));
  std::vector found(runs.size(), std::array{Lowest(count), Lowest(count)});
  parallel_for(runs.size(), [&](std::size_t run) {
    auto [plain, paired] = found[run];
    std::vector<double> values;
    for (auto row = std::uint32_t(runs[run].first); row < runs[run].last; ++row) {
      values.resize(part.betas(row).size());
      diagonal.fill_row(part, row, values.data());
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (values[i] >= std::max(plain.bound(), paired.bound())) continue;
        plain.offer(values[i], part.row_start[row] + i);
        paired.offer(values[i] + kGainOfAPair * broken_pairs(part, {row, part.betas(row)[i]}),
                     part.row_start[row] + i);
      }
    }
    found[run] = {plain, paired};
  });
  for (std::size_t run = 1; run < found.size(); ++run)
    for (const int ranking : {0, 1}) found[0][ranking].merge(found[run][ranking]);
  return {found[0][0].in_order(), found[0][1].in_order()};
}

}  // namespace

Model model_of(const Integrals& integrals, const Diagonal& diagonal, const Space& part, std::size_t rows) {
  std::set<std::size_t> chosen;
  const int alpha_electrons = part.electrons(kAlpha);
  const auto ranked = rankings(part, diagonal, rows);
  std::array<std::size_t, 2> next{};
  std::array<std::size_t, 2> taken{};
  while (chosen.size() < std::min(rows, part.size())) {
    const int turn = next[1] < ranked[1].size() && taken[1] <= taken[0] ? 1 : 0;
    const std::size_t function = ranked[turn].at(next[turn]++);
    const std::size_t before = chosen.size();
    // Exchange decides the order of spin states, so a determinant brings its spin partners.
    const Determinant determinant = part.at(function);
    const String alpha = part.string(kAlpha, determinant.alpha);
    const String beta = part.string(kBeta, determinant.beta);
    if (chosen.insert(function).second &&
        count_spin_partners(alpha, beta, alpha_electrons) <= 0.6 * double(rows))
      for_each_spin_partner(alpha, beta, alpha_electrons, [&](String a, String b) {
        if (const auto partner = part.find(a, b)) chosen.insert(*partner);
      });
    taken[turn] += chosen.size() - before;
  }
  const Eigen::Index size = std::ssize(chosen);
  Model model{{chosen.begin(), chosen.end()}, Matrix(size, size)};
  std::vector<Determinant> determinants;
  for (const std::size_t function : model.rows) determinants.push_back(part.at(function));
  parallel_runs(size, 16, [&](Eigen::Index first, Eigen::Index last) {
    for (Eigen::Index i = first; i < last; ++i)
      for (Eigen::Index j = 0; j <= i; ++j)
        model.matrix(i, j) = model.matrix(j, i) =
            matrix_element(integrals, part, determinants[i], determinants[j]);
  });
  return model;
}

}  // namespace sigmaq
