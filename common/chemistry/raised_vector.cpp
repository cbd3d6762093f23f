#include "common/chemistry/raised_vector.h"

#include <numeric>

#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// For each string with one more alpha electron than the space has, the rows that S₊ can turn into it.
Lists<Removal> rows_by_raised_string(const Space& space) {
  // By row: the orbitals in which some determinant has only a beta electron.
  StringList reachable(space.orbitals(), space.rows());
  const StringSet& alphas = *space.strings[kAlpha];
  const auto runs = space.split_rows({0, space.rows()}, space.size() / 256 + (1 << 15));
  parallel_for(runs.size(), [&](std::size_t run) {
    for (std::size_t w = 0; w < reachable.words(); ++w) {
      Word in_betas = 0;
      for (auto row = std::uint32_t(runs[run].first); row < runs[run].last; ++row) {
        // In a product, rows of one label have the same beta strings.
        if (!space.is_product || row == runs[run].first || alphas.label(row) != alphas.label(row - 1)) {
          in_betas = 0;
          for (const std::uint32_t beta : space.betas(row)) in_betas |= space.string(kBeta, beta)[w];
        }
        reachable[row][w] = in_betas & ~alphas[row][w];
      }
    }
  });
  StringTable raised(space.orbitals());
  Removals steps;
  std::vector<Word> string(reachable.words());
  for (std::uint32_t row = 0; row < space.rows(); ++row) {
    const String alpha = alphas[row];
    for_each_orbital(reachable[row], [&](int p) {
      std::ranges::copy(alpha, string.begin());
      toggle(string, p);
      steps.of_string.items.push_back(
          {raised.insert(string), std::uint32_t(2 * p + electrons_below(alpha, p) % 2)});
    });
    steps.of_string.close_list();
  }
  steps.remainders = std::uint32_t(raised.size());
  return steps.parents();
}

// One thread's row of S₊x.
struct alignas(64) RaisedRow {
  std::vector<double> image;           // by beta remainder
  std::vector<std::uint32_t> touched;  // the remainders in it, some of them repeatedly
  std::vector<std::uint32_t> places;
  Vector spare;

  void add(const Space& space, const Removals& lowered, Removal row, const double* coefficients) {
    const StringList& beta_strings = space.strings[kBeta]->list();
    const auto betas = space.betas(row.other);
    if (places.size() < betas.size()) places.resize(betas.size());
    std::size_t count = 0;
    for (std::uint32_t i = 0; i < betas.size(); ++i) {
      places[count] = i;
      count += occupies(beta_strings[betas[i]], row.removed()) ? 1 : 0;
    }
    for (const std::uint32_t i : std::span(places).first(count)) {
      const Removal step =
          lowered.of_string[betas[i]][electrons_below(beta_strings[betas[i]], row.removed())];
      image[step.other] += (1 - 2 * int((step.tag ^ row.tag) & 1)) * coefficients[i];
      touched.push_back(step.other);
    }
  }
};

// Calls take(batch, its row of S₊x) on all threads. That must leave zeros in the image.
template <class Take>
void for_each_raised_row(const Space& space, const Lists<Removal>& batches, Interval own,
                         const Removals& lowered, const RaisedVector::RowReader& read, const Take& take) {
  constexpr std::size_t kBatchesAtOnce = 32;
  std::vector<RaisedRow> of_threads(omp_get_max_threads());
  parallel_runs(own.size(), kBatchesAtOnce, [&](std::size_t first, std::size_t last) {
    RaisedRow& raised = of_threads[omp_get_thread_num()];
    raised.image.resize(lowered.remainders);
    for (std::size_t batch = own.first + first; batch < own.first + last; ++batch) {
      for (const Removal row : batches[batch]) raised.add(space, lowered, row, read(row.other, raised.spare));
      take(batch, raised);
      raised.touched.clear();
    }
  });
}

}  // namespace

double raised_norm(const Space& space, std::span<const double> x) {
  const Lists<Removal> batches = rows_by_raised_string(space);
  std::vector<double> squares(batches.size());
  for_each_raised_row(
      space, batches, {0, batches.size()}, find_removals(*space.strings[kBeta], space.symmetry, 1),
      [&](std::uint32_t row, Vector&) { return &x[space.row_start[row]]; },
      [&](std::size_t batch, RaisedRow& raised) {
        double sum = 0;
        for (const std::uint32_t remainder : raised.touched) {
          const double value = std::exchange(raised.image[remainder], 0);
          sum += value * value;
        }
        squares[batch] = sum;
      });
  return std::accumulate(squares.begin(), squares.end(), 0.0);
}

RaisedVector::RaisedVector(const Space& space, Share share)
    : space_(space),
      batches_(rows_by_raised_string(space)),
      lowered_(find_removals(*space.strings[kBeta], space.symmetry, 1)) {
  std::vector<std::uint64_t> work{0};
  for (std::size_t batch = 0; batch < batches_.size(); ++batch) {
    work.push_back(work.back());
    for (const Removal row : batches_[batch]) work.back() += space.betas(row.other).size();
  }
  own_ = share.of(work);
  sums_.resize(own_.size());
}

// Every term touches the same remainders in the same order, so their numbers need not be kept.
void RaisedVector::add(const RowReader& term) {
  std::vector<std::vector<std::size_t>> last_seen_in(omp_get_max_threads());
  for_each_raised_row(space_, batches_, own_, lowered_, term, [&](std::size_t batch, RaisedRow& raised) {
    std::vector<std::size_t>& last_seen = last_seen_in[omp_get_thread_num()];
    last_seen.resize(lowered_.remainders, SIZE_MAX);
    std::size_t distinct = 0;
    for (const std::uint32_t remainder : raised.touched) {
      raised.touched[distinct] = remainder;
      distinct += std::exchange(last_seen[remainder], batch) == batch ? 0 : 1;
    }
    std::vector<double>& sums = sums_[batch - own_.first];
    sums.resize(distinct);
    for (std::size_t i = 0; i < distinct; ++i) sums[i] += std::exchange(raised.image[raised.touched[i]], 0);
  });
}

double RaisedVector::squared_norm() const {
  double total = 0;
  for (const std::vector<double>& sums : sums_)
    total += std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0);
  return total;
}

}  // namespace sigmaq
