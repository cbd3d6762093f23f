#include "common/sigma/trial_vector.h"

#include "common/chemistry/folding.h"
#include "common/simd/tile_products.h"

namespace sigmaq {
namespace {

constexpr std::size_t kRunsForAThread = 512;
constexpr Short kSignBit = 0x8000;

}  // namespace

TrialVector::TrialVector(const Space& part, const Space& unfolded)
    : part_(part), unfolded_(unfolded), numbers_(unfolded.size() + kWidestTile) {
  std::fill_n(&numbers_[unfolded.size()], kWidestTile, 0);
}

void TrialVector::put(std::size_t first, std::span<const RoundedRun> runs) {
  parallel_runs(runs.size(), kRunsForAThread, [&](std::size_t from, std::size_t to) {
    std::array<Short, kRunsForAThread * kRoundedRun> shorts;
    shorten_runs(runs.subspan(from, to - from), shorts.data());
    const Interval functions =
        Interval{first + from * kRoundedRun, first + to * kRoundedRun}.within({0, part_.size()});
    const Interval rows = part_.rows_holding(functions);
    for (std::size_t row = rows.first; row < rows.last; ++row) {
      const Interval own = functions.within({part_.row_start[row], part_.row_start[row + 1]});
      std::copy_n(&shorts[own.first - functions.first], own.size(),
                  &numbers_[unfolded_.row_start[row] + own.first - part_.row_start[row]]);
    }
  });
}

void TrialVector::unfold() {
  if (part_.sector.flip == 0) return;
  if (part_.sector.flip < 0 && part_.sector.label == 0)
    for (std::uint32_t row = 0; row < part_.rows(); ++row)
      if (const auto place = unfolded_.find({row, row})) numbers_[*place] = 0;
  if (part_.is_product) return unfold_product();
  const Short sign = part_.sector.flip < 0 ? kSignBit : 0;
  Short* const numbers = numbers_.data();
  for_each_function(part_, unfolded_, unfolded_.row_start, {0, part_.rows()},
                    [=](std::size_t, const auto& terms) {
                      if (terms.size() == 2)
                        numbers[terms.back().place] = numbers[terms.front().place] ^ sign;
                    });
}

// A band of rows is transposed at a time, so that whole cache lines are written.
void TrialVector::unfold_product() {
  constexpr std::size_t kBand = 64;
  const StringSet& strings = *part_.strings[kAlpha];
  std::vector<Interval> bands;
  for (int label = 0; label < part_.symmetry.label_count(); ++label)
    for (std::size_t first = strings.first_of(label); first < strings.first_of(label + 1); first += kBand)
      bands.push_back({first, std::min<std::size_t>(first + kBand, strings.first_of(label + 1))});
  const Short sign = part_.sector.flip < 0 ? kSignBit : 0;
  parallel_for(bands.size(), [&](std::size_t index) {
    const Interval band = bands[index];
    const std::size_t length = unfolded_.betas(band.first).size();
    const std::size_t first_row = strings.first_of(strings.label(std::uint32_t(band.first)));
    const Short* column = &numbers_[unfolded_.row_start[band.first]];
    for (const std::uint32_t beta : part_.betas(band.last - 1)) {
      Short* const mirror = &numbers_[unfolded_.row_start[beta] + band.first - first_row];
      for (std::size_t i = beta < band.first ? 0 : beta + 1 - band.first; i < band.size(); ++i)
        mirror[i] = column[i * length] ^ sign;
      ++column;
    }
  });
}

void TrialVector::add_row(std::uint32_t row, Interval places, double* sums) const {
  const Short* const own = &numbers_[unfolded_.row_start[row]];
  const double factor = weight();
#pragma omp simd
  for (std::size_t i = places.first; i < places.last; ++i) sums[i - places.first] += factor * widened(own[i]);
  if (const auto place = unmirrored_place(part_, row); place && places.contains(*place))
    sums[*place - places.first] += (1 - factor) * widened(own[*place]);
}

}  // namespace sigmaq
