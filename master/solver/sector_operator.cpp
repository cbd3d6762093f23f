#include "master/solver/sector_operator.h"

#include <cmath>
#include <limits>
#include <set>

#include "common/chemistry/spin.h"
#include "common/jobs/sigma_job.h"
#include "common/sigma/reference.h"
#include "common/support/parallel.h"
#include "common/support/progress.h"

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

}  // namespace

// The diagonal favours open shells, which have their exchange energy already, over closed shells, which gain
// theirs from couplings. A second ranking makes up for that.
std::array<std::vector<std::size_t>, 2> SectorOperator::rankings(std::size_t count) const {
  constexpr double kGainOfAPair = 0.2;
  const auto runs = part_.split_rows({0, part_.rows()},
                                     std::max<std::size_t>(size() / (4 * omp_get_max_threads()), 1 << 16));
  std::vector found(runs.size(), std::array{Lowest(count), Lowest(count)});
  parallel_for(runs.size(), [&](std::size_t run) {
    auto [plain, paired] = found[run];
    std::vector<double> values;
    for (auto row = std::uint32_t(runs[run].first); row < runs[run].last; ++row) {
      values.resize(part_.betas(row).size());
      context_.diagonal.fill_row(part_, row, values.data());
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (values[i] >= std::max(plain.bound(), paired.bound())) continue;
        plain.offer(values[i], part_.row_start[row] + i);
        paired.offer(values[i] + kGainOfAPair * broken_pairs(part_, {row, part_.betas(row)[i]}),
                     part_.row_start[row] + i);
      }
    }
    found[run] = {plain, paired};
  });
  for (std::size_t run = 1; run < found.size(); ++run)
    for (const int ranking : {0, 1}) found[0][ranking].merge(found[run][ranking]);
  return {found[0][0].in_order(), found[0][1].in_order()};
}

Model SectorOperator::model(std::size_t rows) const {
  std::set<std::size_t> chosen;
  const int alpha_electrons = part_.electrons(kAlpha);
  const auto ranked = rankings(rows);
  std::array<std::size_t, 2> next{};
  std::array<std::size_t, 2> taken{};
  while (chosen.size() < std::min(rows, size())) {
    const int turn = next[1] < ranked[1].size() && taken[1] <= taken[0] ? 1 : 0;
    const std::size_t function = ranked[turn].at(next[turn]++);
    const std::size_t before = chosen.size();
    // Exchange decides the order of spin states, so a determinant brings its spin partners.
    const Determinant determinant = part_.at(function);
    const String alpha = part_.string(kAlpha, determinant.alpha);
    const String beta = part_.string(kBeta, determinant.beta);
    if (chosen.insert(function).second &&
        count_spin_partners(alpha, beta, alpha_electrons) <= 0.6 * double(rows))
      for_each_spin_partner(alpha, beta, alpha_electrons, [&](String a, String b) {
        if (const auto partner = part_.find(a, b)) chosen.insert(*partner);
      });
    taken[turn] += chosen.size() - before;
  }
  Model model{{chosen.begin(), chosen.end()}, std::vector<double>(chosen.size() * chosen.size()), {}};
  std::vector<Determinant> determinants;
  for (const std::size_t function : model.rows) {
    if (broken_pairs(part_, part_.at(function)) == 0) model.references.push_back(determinants.size());
    determinants.push_back(part_.at(function));
  }
  parallel_runs(chosen.size(), 16, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i)
      for (std::size_t j = 0; j <= i; ++j)
        model.matrix[i * chosen.size() + j] = model.matrix[j * chosen.size() + i] =
            matrix_element(context_.integrals, part_, determinants[i], determinants[j]);
  });
  return model;
}

std::vector<Vector> SectorOperator::multiply(std::span<const Vector> vectors, bool are_rounded) {
  std::vector<Vector> images;

  while (!vectors.empty()) {
    // The list kernel pads a block to a power of two, so five vectors are cheaper as four and one.
    const std::size_t width =
        std::min<std::size_t>(context_.widest, vectors.size() == 5 ? 4 : vectors.size());
    const Stopwatch clock;
    std::ranges::move(multiply_together(vectors.first(width), are_rounded), std::back_inserter(images));
    const double seconds = clock.seconds();
    ProductTimes& times = context_.times[width - 1];
    times = {times.count + 1, times.seconds + seconds,
             times.count == 0 ? seconds : std::min(times.fastest, seconds)};
    vectors = vectors.subspan(width);
  }

  return images;
}

std::vector<Vector> SectorOperator::multiply_together(std::span<const Vector> vectors, bool are_rounded) {
  Round round = sigma_round(part_.sector, vectors, are_rounded ? Precision::kRounded : Precision::kExact);
  round.is_plausible = [&](UnitRange units, ByteView result) {
    const std::span sigma(reinterpret_cast<const double*>(result.data()), result.size() / sizeof(double));
    return std::ranges::all_of(sigma, [](double value) { return std::isfinite(value); }) &&
           sample_agrees(vectors, functions_of(units, size()), sigma, 2);
  };
  const std::size_t width = vectors.size();
  Vector together(size() * width);
  context_.executor.run_round(round, std::as_writable_bytes(std::span(together)));
  std::vector<Vector> images(width);
  if (width == 1) return images[0].swap(together), images;
  for (Vector& image : images) image.resize(size());
  parallel_runs(size(), 1 << 12, [&](std::size_t first, std::size_t last) {
    for (std::size_t v = 0; v < width; ++v)
      for (std::size_t f = first; f < last; ++f) images[v][f] = together[f * width + v];
  });
  return images;
}

bool SectorOperator::sample_agrees(std::span<const Vector> vectors, Interval rows,
                                   std::span<const double> sigma, int samples) {
  for (int sample = 0; sample < samples && !rows.empty(); ++sample) {
    const std::size_t offset = std::uniform_int_distribution<std::size_t>(0, rows.size() - 1)(random_);
    std::vector<double> sums(vectors.size());
    double largest = 1;
    for_each_coupling(context_.integrals, part_, rows.first + offset,
                      [&](std::size_t column, double element) {
                        for (std::size_t v = 0; v < vectors.size(); ++v)
                          sums[v] += element * vectors[v][column];
                        largest = std::max(largest, std::abs(element));
                      });
    // The vectors have length 1, so rounding stays far below this.
    for (std::size_t v = 0; v < vectors.size(); ++v)
      if (!(std::abs(sums[v] - sigma[offset * vectors.size() + v]) <= 1e-12 * largest)) return false;
  }
  return true;
}

}  // namespace sigmaq
