// Between the spins of a full CI: for each batch of alpha remainders a gather, matrix products and a sum.
#include <map>

#include "common/device/full_ci_remainders.h"
#include "common/device/terms.h"

namespace sigmaq::device {
namespace {

struct BatchPlan {
  int label;            // of its remainders
  Interval remainders;  // among those of the plan
  std::vector<LabelBlock> blocks;
};

// A whole folded sector has only the groups whose beta remainder does not come after their alpha remainder.
// A part of one has all groups that lead to its rows, and sums them only below the diagonal.
enum class Triangle : std::uint8_t { kNone, kOfRemainders, kOfStrings };

// The tables of a RemainderBatch.
struct Listed {
  std::vector<Index> numbers;
  std::vector<Hole> holes;
  std::vector<Slots> slots;
};

// The alpha remainders that lead to some rows of a sector.
struct SlicePlan {
  Triangle triangle = Triangle::kNone;
  std::vector<BatchPlan> batches;
  std::size_t summed = 0;            // determinants of those rows
  std::size_t bytes_of_scratch = 0;  // of all batches together
  std::size_t most_weights = 0, most_gathered = 0, most_products = 0;
  Listed listed;  // until it is on the device
  Array<Index> numbers;
  Array<Hole> holes;
  Array<Slots> slots;
  Array<LabelBlock> blocks;  // by batch and label
};

class FullCiGroups : public Term {
 public:
  explicit FullCiGroups(Workshop& workshop)
      : workshop_(workshop),
        device_(workshop.device),
        space_(workshop.space),
        labels_(workshop.labels()),
        alpha_(space_, kAlpha),
        beta_(space_.strings[kAlpha] == space_.strings[kBeta] ? alpha_ : OrderedRemainders(space_, kBeta)),
        holes_(alpha_.parents[0].size()),
        electron_count_(beta_.parents.items.size() / space_.strings[kBeta]->size()),
        first_orbitals_(labels_ + 1) {
    tabulate_integrals();
    tabulate_beta_strings();
  }

  void add_product(const Slice& slice, In<double> x, int /*width*/, Pointer<double> sums) override {
    const SlicePlan& plan = plan_for(slice);
    Scratch scratch{
        {device_, plan.most_weights}, {device_, plan.most_gathered}, {device_, plan.most_products}};
    for (std::size_t number = 0; number < plan.batches.size(); ++number) {
      const BatchPlan& batch = plan.batches[number];
      const std::size_t first = batch.remainders.first, count = batch.remainders.size();
      const RemainderBatch remainders{plan.numbers.in() + first,
                                      plan.holes.in() + first * holes_,
                                      plan.slots.in() + first * labels_ * (holes_ + 1),
                                      Index(holes_),
                                      Index(labels_),
                                      Index(batch.label ^ slice.part.sector.label)};
      for (std::size_t label = 0; label < labels_; ++label)
        if (batch.blocks[label].remainders != 0)
          multiply(remainders, count, label, batch.blocks[label], plan.triangle, x, scratch);
      device_.run({longest_row_, holes_, count},
                  CollectSlots{remainders, plan.blocks.in() + number * labels_, first_strings_.in(),
                               electrons_.in(), Index(electron_count_), space_.strings[kBeta]->size(),
                               plan.triangle == Triangle::kOfStrings, scratch.products.in(), sums});
    }
    // Each remainder of a row's string adds to all of that row, or in a triangle to about half.

    const std::size_t remainders_of_a_string = alpha_.parents.items.size() / space_.rows();
    workshop_.count(double(2 * sizeof(double) * remainders_of_a_string * plan.summed) /
                    (slice.is_folded() ? 2 : 1));
  }

 private:
  struct Scratch {
    Array<double> weights;
    Array<double> gathered;
    Array<double> products;
  };

  void tabulate_integrals() {
    const std::size_t n = space_.orbitals();
    std::vector<double> all(n * n * n * n);
    workshop_.integrals.opposite_spin->for_each(
        [&](std::size_t p, std::size_t q, std::size_t r, std::size_t s, double value) {
          all[((p * n + q) * n + r) * n + s] = value;
        });
    integrals_ = workshop_.table<double>(all);
  }

  void tabulate_beta_strings() {
    const std::vector<int>& orbital_labels = space_.symmetry.labels;
    std::vector<Index> orbitals, places(orbital_labels.size()), first_strings{0};
    for (std::size_t label = 0; label < labels_; ++label) {
      for (Index p = 0; p < places.size(); ++p)
        if (orbital_labels[p] == int(label)) {
          places[p] = Index(orbitals.size());
          orbitals.push_back(p);
        }
      first_orbitals_[label + 1] = Index(orbitals.size());
      most_orbitals_ = std::max<std::size_t>(most_orbitals_, orbitals_of(label));
      first_strings.push_back(Index(workshop_.strings_of(kBeta, int(label)).last));
      longest_row_ = std::max(longest_row_, workshop_.strings_of(kBeta, int(label)).size());
    }
    const StringSet& strings = *space_.strings[kBeta];
    std::vector<Index> columns(orbitals.size() * beta_.parents.size(), GatherSlots::kOccupied);
    std::vector<Electron> electrons(strings.size() * electron_count_);
    std::vector<std::size_t> listed(strings.size());
    for (std::size_t label = 0; label < labels_; ++label) {
      const Interval remainders = beta_.of_label(int(label));
      for (std::size_t l = remainders.first; l < remainders.last; ++l)
        for (const Removal parent : beta_.parents[l]) {
          const int p = parent.removed();
          columns[places[p] * beta_.parents.size() + l] =
              2 * (parent.other - first_strings[strings.label(parent.other)]) + (parent.is_odd() ? 1 : 0);
          electrons[listed[parent.other]++ * strings.size() + parent.other] = {
              Index(l - remainders.first), std::uint8_t(label),
              std::uint8_t(places[p] - first_orbitals_[orbital_labels[p]]), parent.is_odd()};
        }
    }
    starts_of_orbitals_ = workshop_.table<Index>(first_orbitals_);
    orbitals_ = workshop_.table<Index>(orbitals);
    first_strings_ = workshop_.table<Index>(first_strings);
    columns_ = workshop_.table<Index>(columns);
    electrons_ = workshop_.table<Electron>(electrons);
  }

  Index orbitals_of(std::size_t label) const { return first_orbitals_[label + 1] - first_orbitals_[label]; }

  const SlicePlan& plan_for(const Slice& slice) {
    const Interval all{0, space_.rows()}, rows = slice.is_whole() ? all : slice.rows;
    const auto [place, is_new] =
        plans_.try_emplace({slice.part.sector.label, slice.is_folded(), rows.first, rows.last});
    SlicePlan& plan = place->second;
    if (!is_new) return plan;
    plan = slice.is_folded() ? lay_out(slice, all, Triangle::kOfRemainders)
                             : lay_out(slice, rows, Triangle::kNone);
    // A large share of the rows meets so many groups that to multiply the whole sector moves fewer bytes.
    if (slice.is_folded() && rows != all)
      if (SlicePlan own = lay_out(slice, rows, Triangle::kOfStrings);
          own.bytes_of_scratch < plan.bytes_of_scratch)
        plan = std::move(own);
    std::vector<LabelBlock> blocks;
    for (const BatchPlan& batch : plan.batches)
      blocks.insert(blocks.end(), batch.blocks.begin(), batch.blocks.end());
    const Listed listed = std::move(plan.listed);
    plan.numbers = workshop_.table<Index>(listed.numbers);
    plan.holes = workshop_.table<Hole>(listed.holes);
    plan.slots = workshop_.table<Slots>(listed.slots);
    plan.blocks = workshop_.table<LabelBlock>(blocks);
    return plan;
  }

  // On the host.
  SlicePlan lay_out(const Slice& slice, Interval rows, Triangle triangle) const {
    SlicePlan plan;
    plan.triangle = triangle;
    plan.summed = slice.unfolded.row_start[rows.last] - slice.unfolded.row_start[rows.first];
    for (std::size_t label = 0; label < labels_; ++label) {
      const std::size_t first = plan.listed.numbers.size();
      for (const Index remainder : remainders_leading_to(rows, int(label)))
        append(remainder, int(label), slice.unfolded, rows, plan.listed);
      cut_into_batches(int(label), {first, plan.listed.numbers.size()}, plan);
    }
    return plan;
  }

  // Those that lead to equally many rows are adjacent, so that a batch has little padding.
  std::vector<Index> remainders_leading_to(Interval rows, int label) const {
    const auto targets_of = [&](Index remainder) {
      return std::ranges::count_if(alpha_.parents[remainder],
                                   [&](Removal to) { return rows.contains(to.other); });
    };
    std::vector<Index> found;
    for (auto k = Index(alpha_.of_label(label).first); k < alpha_.of_label(label).last; ++k)
      if (targets_of(k) != 0) found.push_back(k);
    std::ranges::sort(found, {}, [&](Index k) { return std::pair(targets_of(k), k); });
    return found;
  }

  void append(Index remainder, int label, const Space& unfolded, Interval rows, Listed& listed) const {
    listed.numbers.push_back(remainder);
    for (const Removal parent : alpha_.parents[remainder]) {
      const int own = space_.symmetry.labels[parent.removed()];
      listed.holes.push_back({parent.other, Index(unfolded.row_start[parent.other]),
                              std::uint8_t(parent.removed()), std::uint8_t(own),
                              std::uint8_t(label ^ own ^ unfolded.sector.label), parent.is_odd(),
                              rows.contains(parent.other)});
    }
    for (std::size_t beta_label = 0; beta_label < labels_; ++beta_label) {
      Slots next{0, 0};
      for (const Hole& hole : std::span(listed.holes).last(holes_)) {
        listed.slots.push_back(next);
        const auto count = std::uint16_t(orbitals_of(hole.column_label ^ beta_label));
        next.source += count;
        if (hole.is_target) next.target += count;
      }
      listed.slots.push_back(next);
    }
  }

  // How many beta remainders of a label the k-th alpha remainder of a plan meets.
  std::size_t beta_remainders_for(std::size_t k, int label, const Listed& listed, Triangle triangle) const {
    const Interval all = beta_.of_label(label);
    if (triangle == Triangle::kNone) return all.size();
    if (triangle == Triangle::kOfRemainders)
      return std::clamp<std::size_t>(listed.numbers[k] + 1, all.first, all.last) - all.first;
    Index last_row = 0;
    for (const Hole& hole : std::span(listed.holes).subspan(k * holes_, holes_))
      if (hole.is_target) last_row = hole.row;
    const auto starts = std::span(beta_.parents.start).subspan(all.first, all.size());
    return std::ranges::upper_bound(starts, last_row, {},
                                    [&](std::uint64_t start) { return beta_.parents.items[start].other; }) -
           starts.begin();
  }

  // The blocks, grown to hold the k-th remainder too.
  std::vector<LabelBlock> widened(std::vector<LabelBlock> blocks, std::size_t k, const Listed& listed,
                                  Triangle triangle) const {
    for (std::size_t label = 0; label < labels_; ++label) {
      LabelBlock& block = blocks[label];
      const Slots end = listed.slots[(k * labels_ + label) * (holes_ + 1) + holes_];
      block.sources = std::max<Index>(block.sources, end.source);
      block.targets = std::max<Index>(block.targets, end.target);
      if (end.target == 0) continue;
      block.first_remainder = Index(beta_.of_label(int(label)).first);
      block.remainders =
          std::max(block.remainders, Index(beta_remainders_for(k, int(label), listed, triangle)));
      block.stride = Index(padded(block.remainders));
    }
    return blocks;
  }

  static std::size_t bytes_for_a_remainder(const std::vector<LabelBlock>& blocks) {
    std::size_t numbers = 0;
    for (const LabelBlock& block : blocks)
      numbers += std::size_t{block.stride} * (block.sources + block.targets) + block.sources * block.targets;
    return sizeof(double) * numbers;
  }

  void cut_into_batches(int label, Interval remainders, SlicePlan& plan) const {
    const Listed& listed = plan.listed;
    // A batch multiplies the rectangle around its part of a triangle, so it must be short beside the side.
    constexpr std::size_t kLeastBatchesOfATriangle = 8;
    const std::size_t most = plan.triangle == Triangle::kNone
                                 ? remainders.size()
                                 : groups_of(alpha_.parents.size(), kLeastBatchesOfATriangle);
    for (std::size_t first = remainders.first, last = first; first < remainders.last; first = last) {
      std::vector<LabelBlock> blocks =
          widened(std::vector<LabelBlock>(labels_), last++, listed, plan.triangle);
      for (; last < remainders.last && last - first < most; ++last) {
        std::vector<LabelBlock> wider = widened(blocks, last, listed, plan.triangle);
        if ((last + 1 - first) * bytes_for_a_remainder(wider) > workshop_.batch_bytes) break;
        blocks = std::move(wider);
      }
      const std::size_t count = last - first;
      plan.bytes_of_scratch += count * bytes_for_a_remainder(blocks);
      std::size_t products = 0;
      for (LabelBlock& block : blocks) {
        block.start_of_products = std::exchange(products, products + count * block.targets * block.stride);
        plan.most_gathered = std::max(plan.most_gathered, count * block.sources * block.stride);
        plan.most_weights = std::max(plan.most_weights, count * block.sources * block.targets);
      }
      plan.most_products = std::max(plan.most_products, products);
      plan.batches.push_back({label, {first, last}, std::move(blocks)});
    }
  }

  void multiply(const RemainderBatch& batch, std::size_t count, std::size_t label, const LabelBlock& block,
                Triangle triangle, In<double> x, Scratch& scratch) {
    const OrbitalsByLabel orbitals{starts_of_orbitals_.in(), orbitals_.in(), Index(space_.orbitals())};
    const std::size_t sources = block.sources, targets = block.targets, stride = block.stride;
    scratch.weights.clear(count * sources * targets);
    device_.run({most_orbitals_, holes_ * holes_, count},
                FillWeights{batch, Index(label), block, orbitals, integrals_.in(), scratch.weights.out()});
    device_.run({block.remainders, holes_ + 1, count},
                GatherSlots{batch, Index(label), block, orbitals, columns_.in(), beta_.parents.size(),
                            triangle == Triangle::kOfRemainders, x, scratch.gathered.out()});
    device_.multiply(
        {.rows = block.remainders,
         .columns = targets,
         .inner = sources,
         .count = count,
         .left = {scratch.gathered.in(), stride, sources * stride},
         .right = {scratch.weights.in(), sources, sources * targets},
         .result = {scratch.products.out() + block.start_of_products, stride, targets * stride}});
    // Each scratch number is written and read, and the weights are cleared too. A row of x is read once.
    const double groups = double(count) * block.remainders;
    const double of_x =
        groups * double(holes_ * space_.strings[kBeta]->size()) / double(labels_ * beta_.parents.size());
    workshop_.count(sizeof(double) * (2 * groups * double(sources + targets) + of_x +
                                      3 * double(count * sources * targets)),
                    2 * groups * double(sources * targets));
  }

  Workshop& workshop_;
  Device& device_;
  const Space& space_;
  std::size_t labels_;
  OrderedRemainders alpha_;
  OrderedRemainders beta_;
  std::size_t holes_;                  // of an alpha remainder
  std::size_t electron_count_;         // of a beta string
  std::vector<Index> first_orbitals_;  // by label
  std::size_t most_orbitals_ = 0;      // of one label
  std::size_t longest_row_ = 0;
  Array<double> integrals_;
  Array<Index> starts_of_orbitals_;
  Array<Index> orbitals_;
  Array<Index> first_strings_;
  Array<Index> columns_;
  Array<Electron> electrons_;
  std::map<std::tuple<int, bool, std::size_t, std::size_t>, SlicePlan> plans_;  // by label, folding and rows
};

}  // namespace

std::unique_ptr<Term> make_full_ci_groups(Workshop& workshop) {
  return std::make_unique<FullCiGroups>(workshop);
}

}  // namespace sigmaq::device
