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

std::vector<std::size_t> SectorOperator::lowest_on_diagonal(std::size_t count) const {
  using Entry = std::pair<double, std::size_t>;
  const auto keep_lowest = [&](std::vector<Entry>& entries) {
    if (entries.size() <= count) return;
    std::ranges::nth_element(entries, entries.begin() + std::ptrdiff_t(count - 1));
    entries.resize(count);
  };
  const auto runs = part_.split_rows({0, part_.rows()},
                                     std::max<std::size_t>(size() / (4 * omp_get_max_threads()), 1 << 16));
  std::vector<std::vector<Entry>> found(runs.size());
  parallel_for(runs.size(), [&](std::size_t run) {
    std::vector<Entry> entries;
    std::vector<double> values;
    double bound = std::numeric_limits<double>::infinity();
    for (auto row = std::uint32_t(runs[run].first); row < runs[run].last; ++row) {
      values.resize(part_.betas(row).size());
      context_.diagonal.fill_row(part_, row, values.data());
      for (std::size_t i = 0; i < values.size(); ++i)
        if (!(values[i] >= bound)) entries.emplace_back(values[i], part_.row_start[row] + i);
      if (entries.size() > 2 * count) keep_lowest(entries), bound = entries.back().first;
    }
    found[run] = std::move(entries);
  });
  std::vector<Entry> all;
  for (const auto& entries : found) all.insert(all.end(), entries.begin(), entries.end());
  keep_lowest(all);
  std::ranges::sort(all);
  std::vector<std::size_t> functions;
  for (const Entry& entry : all) functions.push_back(entry.second);
  return functions;
}

Model SectorOperator::model(std::size_t rows) const {
  // Exchange decides the order of spin states, so a determinant brings its spin partners.
  std::set<std::size_t> chosen;
  const int alpha_electrons = part_.electrons(kAlpha);
  for (const std::size_t function : lowest_on_diagonal(rows)) {
    if (chosen.size() >= rows) break;
    if (!chosen.insert(function).second) continue;
    const Determinant determinant = part_.at(function);
    const String alpha = part_.string(kAlpha, determinant.alpha);
    const String beta = part_.string(kBeta, determinant.beta);
    if (count_spin_partners(alpha, beta, alpha_electrons) > 0.6 * double(rows)) continue;
    for_each_spin_partner(alpha, beta, alpha_electrons, [&](String a, String b) {
      if (const auto partner = part_.find(a, b)) chosen.insert(*partner);
    });
  }
  Model model{{chosen.begin(), chosen.end()}, std::vector<double>(chosen.size() * chosen.size())};
  std::vector<Determinant> determinants;
  for (const std::size_t function : model.rows) determinants.push_back(part_.at(function));
  parallel_runs(chosen.size(), 16, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i)
      for (std::size_t j = 0; j <= i; ++j)
        model.matrix[i * chosen.size() + j] = model.matrix[j * chosen.size() + i] =
            matrix_element(context_.integrals, part_, determinants[i], determinants[j]);
  });
  return model;
}

std::vector<Vector> SectorOperator::multiply(std::span<Vector> vectors, bool may_round) {
  std::vector<Vector> images;
  const Stopwatch clock;
  while (!vectors.empty()) {
    // The list kernel pads a block to a power of two, so five vectors are cheaper as four and one.
    const std::size_t width =
        std::min<std::size_t>(context_.widest, vectors.size() == 5 ? 4 : vectors.size());
    std::ranges::move(multiply_together(vectors.first(width), may_round), std::back_inserter(images));
    vectors = vectors.subspan(width);
  }
  context_.seconds += clock.seconds();
  return images;
}

std::vector<Vector> SectorOperator::multiply_together(std::span<Vector> vectors, bool may_round) {
  Round round = sigma_round(part_.sector, vectors, may_round ? Precision::kRounded : Precision::kExact);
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
