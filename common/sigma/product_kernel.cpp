// The dense limit of pair groups. When every alpha string meets every beta string, x is a matrix and needs no
// index: each orbital pair pq moves whole rows, and one sparse matrix on the beta strings acts on them all.
#include <numeric>

#include "common/chemistry/folding.h"
#include "common/sigma/kernel.h"
#include "common/sigma/string_links.h"
#include "common/support/stopwatch.h"

namespace sigmaq {
namespace {

class ProductKernel : public Kernel {
 public:
  ProductKernel(const Integrals& integrals, const Space& space)
      : space_(space), opposite_(integrals, space), scratches_(omp_get_max_threads()) {
    same_[kAlpha] = std::make_shared<const SameSpinMatrix>(integrals, space, kAlpha);
    const bool is_shared = space.strings[kAlpha] == space.strings[kBeta] && integrals.spins_are_alike();
    same_[kBeta] =
        is_shared ? same_[kAlpha] : std::make_shared<const SameSpinMatrix>(integrals, space, kBeta);
    statistics_.bytes = opposite_.bytes() + same_[kAlpha]->bytes() + (is_shared ? 0 : same_[kBeta]->bytes());
    statistics_.seconds = clock_.seconds();
  }

  void load(const Space& part, Vector x, int width) override {
    part_ = &part;
    width_ = width;
    trials_ = {};
    const Space unfolded = space_.sector_of({part.sector.label, 0});
    row_start_.assign(1, 0);
    for (std::uint32_t row = 0; row < space_.rows(); ++row)
      row_start_.push_back(row_start_.back() + padded(unfolded.betas(row).size()));
    const std::size_t size = row_start_.back();
    if (x_.size() < width * size) x_ = Vector(), x_.resize(width * size);
    for (int v = 0; v < width; ++v)
      for (std::uint32_t row = 0; row < space_.rows(); ++row) {
        double* values = x_.data() + v * size + row_start_[row];
        std::fill(values + unfolded.betas(row).size(), values + padded(unfolded.betas(row).size()), 0.0);
        if (const auto own = part.sector.flip < 0 ? unfolded.find({row, row}) : std::nullopt)
          values[*own - unfolded.row_start[row]] = 0;
      }
    for_each_unfolded(part, unfolded, row_start_,
                      [&](std::size_t function, std::size_t place, double weight) {
                        for (int v = 0; v < width; ++v)
                          x_[v * size + place] = weight * x[function * width + v];
                      });
  }

  void load(const Space& part, std::span<const TrialVector> vectors) override {
    part_ = &part;
    width_ = int(vectors.size());
    trials_ = vectors;
    x_ = Vector();
    row_start_ = space_.sector_of({part.sector.label, 0}).row_start;
  }

  void multiply(Interval functions, double* sigma) override {
    const std::vector<Interval> blocks = split_into_blocks(functions);
    parallel_for(blocks.size() * width_, [&](std::size_t job) {
      const Interval rows = blocks[job / width_];
      const std::size_t v = job % width_;
      Scratch& scratch = scratches_[omp_get_thread_num()];
      if (trials_.empty())
        multiply_block(rows, x_.data() + v * row_start_.back(), scratch);
      else
        multiply_block(rows, trials_[v].numbers(), scratch);
      const double weight = trials_.empty() ? 1 : trials_[v].weight();
      for (auto row = std::uint32_t(rows.first); row < rows.last; ++row) {
        const std::size_t first = part_->row_start[row];
        const Interval wanted = functions.within({first, part_->row_start[row + 1]});
        const double* values = &scratch.sums[(row - rows.first) * scratch.stride];
        for (std::size_t f = wanted.first; f < wanted.last; ++f)
          sigma[(f - functions.first) * width_ + v] =
              values[f - first] * weight / weight_in_sector(*part_, {row, part_->betas(row)[f - first]});
      }
    });
  }

  IndexStatistics statistics() const override { return statistics_; }

 private:
  struct alignas(64) Scratch {
    Vector sums;  // the block's rows of σ
    std::size_t stride = 0;
    std::vector<std::size_t> lengths;
    Vector tile;
    OppositeSpinLinks::OperatorScratch beta_operator;
    std::vector<std::size_t> lane_end;  // by alpha pair
    std::tuple<std::vector<Lane<double>>, std::vector<Lane<Short>>> lanes;
  };

  // Runs of rows of one label, largest first: long enough to fill tiles, short enough to stay in cache.
  std::vector<Interval> split_into_blocks(Interval functions) const {
    const StringSet& alpha = *space_.strings[kAlpha];
    const Interval rows = part_->rows_holding(functions);
    const double links_per_row = double(opposite_.alpha_links().items.size() + 1) / space_.rows();
    const auto filling = std::size_t(3.0 * kWidestTile * double(opposite_.alpha_pairs() + 1) / links_per_row);
    const std::size_t threads = scratches_.size();
    const std::size_t fair = functions.size() * width_ / (threads == 1 ? 1 : 4 * threads) + 1;
    std::vector<Interval> blocks;
    for (int label = 0; label < space_.symmetry.label_count(); ++label) {
      const Interval own = rows.within({alpha.first_of(label), alpha.first_of(label + 1)});
      const std::size_t length = own.empty() ? 0 : part_->betas(own.last - 1).size();
      if (length == 0) continue;
      constexpr std::size_t kMostNumbers = 1 << 20;
      const std::size_t most =
          std::max(kWidestTile, std::min({filling, fair / length, kMostNumbers / length}));
      const std::size_t count = (own.size() + most - 1) / most;
      for (std::size_t i = 0; i < count; ++i)
        blocks.push_back({own.first + own.size() * i / count, own.first + own.size() * (i + 1) / count});
    }
    std::ranges::stable_sort(blocks, std::greater(), [&](Interval block) {
      return part_->row_start[block.last] - part_->row_start[block.first];
    });
    return blocks;
  }

  template <class Number>
  Lane<Number> lane_of(const Number* x, std::size_t source, std::size_t target, double sign,
                       Scratch& scratch) const {
    return {x + row_start_[source], &scratch.sums[target * scratch.stride], sign, scratch.lengths[target],
            trials_.empty() ? SIZE_MAX : unmirrored_place(*part_, source).value_or(SIZE_MAX)};
  }

  template <class Number>
  void multiply_alpha_strings(Interval rows, const Number* x, Scratch& scratch) const {
    const StringSet& alpha = *space_.strings[kAlpha];
    const SameSpinMatrix& matrix = *same_[kAlpha];
    const std::size_t first = alpha.first_of(alpha.label(std::uint32_t(rows.first)));
    const Number* const sources = x + row_start_[first];
    const std::size_t stride = row_start_[first + 1] - row_start_[first];
    multiply_rows(matrix.from_row(rows.first), scratch.lengths, sources, stride, scratch.sums.data(),
                  scratch.stride);
    if (trials_.empty() || !unmirrored_place(*part_, first)) return;
    for (std::size_t i = 0; i < rows.size(); ++i)
      for (const Link link : matrix.links[rows.first + i])
        if (link.source < scratch.lengths[i])
          scratch.sums[i * scratch.stride + link.source] += (kUnmirroredFactor - 1) *
                                                            matrix.values[link.value] *
                                                            widened(sources[link.source * (stride + 1)]);
  }

  template <class Number>
  void multiply_block(Interval rows, const Number* x, Scratch& scratch) const {
    const StringSet& alpha = *space_.strings[kAlpha];
    const StringSet& beta = *space_.strings[kBeta];
    const int alpha_label = alpha.label(std::uint32_t(rows.first));
    const int beta_label = alpha_label ^ part_->sector.label;
    const std::size_t columns = beta.count_of(beta_label);
    scratch.lengths.clear();
    for (std::size_t row = rows.first; row < rows.last; ++row)
      scratch.lengths.push_back(part_->betas(row).size());
    scratch.stride = padded(scratch.lengths.back() + 1);
    scratch.sums.assign(rows.size() * scratch.stride, 0.0);
    const auto run_lanes = [&](const SparseRows& matrix, std::span<const Lane<Number>> lanes,
                               std::size_t source_length) {
      if (scratch.tile.size() < padded(source_length) * kWidestTile)
        scratch.tile.resize(padded(source_length) * kWidestTile);
      multiply_lanes(matrix, lanes, source_length, scratch.tile.data());
    };

    multiply_alpha_strings(rows, x, scratch);

    auto& all_lanes = std::get<std::vector<Lane<Number>>>(scratch.lanes);
    all_lanes.clear();
    for (std::size_t i = 0; i < rows.size(); ++i)
      all_lanes.push_back(lane_of(x, rows.first + i, i, 1, scratch));
    run_lanes(same_[kBeta]->from_row(beta.first_of(beta_label)), all_lanes, columns);

    sort_lanes_by_pair(rows, x, scratch);
    for (std::size_t pair = 0, first = 0; pair < opposite_.alpha_pairs(); first = scratch.lane_end[pair++]) {
      const auto lanes = std::span(all_lanes).subspan(first, scratch.lane_end[pair] - first);
      const std::size_t source_length = beta.count_of(beta_label ^ opposite_.label_of(pair));
      if (!lanes.empty() && source_length != 0)
        run_lanes(opposite_.beta_operator(pair, {beta.first_of(beta_label), beta.first_of(beta_label + 1)},
                                          scratch.beta_operator),
                  lanes, source_length);
    }
  }

  template <class Number>
  void sort_lanes_by_pair(Interval rows, const Number* x, Scratch& scratch) const {
    const StringSet& alpha = *space_.strings[kAlpha];
    std::vector<std::size_t>& next = scratch.lane_end;
    next.assign(opposite_.alpha_pairs() + 1, 0);
    for (std::size_t row = rows.first; row < rows.last; ++row)
      for (const Link link : opposite_.alpha_links()[row]) ++next[link.value / 2 + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    auto& lanes = std::get<std::vector<Lane<Number>>>(scratch.lanes);
    lanes.resize(next.back());
    const int label = alpha.label(std::uint32_t(rows.first));
    for (std::size_t i = 0; i < rows.size(); ++i)
      for (const Link link : opposite_.alpha_links()[rows.first + i]) {
        const std::size_t source = alpha.first_of(label ^ opposite_.label_of(link.value / 2)) + link.source;
        lanes[next[link.value / 2]++] = lane_of(x, source, i, link.value % 2 == 0 ? 1 : -1, scratch);
      }
  }

  Stopwatch clock_;
  const Space& space_;
  OppositeSpinLinks opposite_;
  std::array<std::shared_ptr<const SameSpinMatrix>, 2> same_;
  std::vector<Scratch> scratches_;
  IndexStatistics statistics_;

  const Space* part_ = nullptr;
  int width_ = 0;
  std::vector<std::uint64_t> row_start_;  // of what is loaded
  Vector x_;                              // its rows are unfolded and padded
  std::span<const TrialVector> trials_;   // in place of x_
};

}  // namespace

std::unique_ptr<Kernel> make_product_kernel(const Integrals& integrals, const Space& space) {
  return std::make_unique<ProductKernel>(integrals, space);
}

}  // namespace sigmaq
