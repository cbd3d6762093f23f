// Pair groups where every string is present. The groups then need no index, and those of many determinants
// have the same integrals, so they are multiplied side by side, as the lanes of a tile. Between the spins a
// lane is an alpha remainder. For two beta electrons it is a row of x, and for two alpha electrons a column.
#include <cmath>
#include <cstring>
#include <mutex>

#include "common/chemistry/folding.h"
#include "common/sigma/full_ci_tables.h"
#include "common/sigma/kernel.h"
#include "common/support/stopwatch.h"

namespace sigmaq {
namespace {

using Panel = RemainderGroups::Panel;

// A tile of sums covers a panel of the strings at a time, so that it stays in cache. Each panel gathers x
// anew.
constexpr std::size_t kBytesOfSums = 1 << 20;

constexpr std::size_t whole_squares(std::size_t count) {
  return (count + kMostLanes - 1) / kMostLanes * kMostLanes;
}

Interval part_of(Interval whole, std::size_t part, std::size_t parts) {
  return {whole.first + whole.size() * part / parts, whole.first + whole.size() * (part + 1) / parts};
}

// What acts on two electrons, of which those that vary within a tile have one spin.
struct Interaction {
  std::shared_ptr<const PairBlocks> blocks;
  std::shared_ptr<const RemainderGroups> groups;
};

// The rows of x that share an entry of each string. A lane may have none.
struct RowsOfSlot {
  std::uint32_t removed = 0;
  std::array<std::uint32_t, kMostLanes> rows{};
  unsigned odd_lanes = 0;
  std::size_t wanted = 0;  // the most places that any row has sums for
};

std::uint32_t count_summed(const std::vector<RowsOfSlot>& slots) {
  return std::uint32_t(std::ranges::count_if(slots, [](const RowsOfSlot& slot) { return slot.wanted != 0; }));
}

class FullCiKernel : public Kernel {
 public:
  FullCiKernel(const Integrals& integrals, const Space& space)
      : space_(space), lanes_(lane_count()), scratches_(omp_get_max_threads()) {
    opposite_ = {std::make_shared<const PairBlocks>(integrals, space),
                 std::make_shared<const RemainderGroups>(space, kBeta, 1)};
    for (const Spin spin : {kBeta, kAlpha}) {
      const bool is_second = spin == kAlpha;
      same_[spin] = {is_second && integrals.spins_are_alike()
                         ? same_[kBeta].blocks
                         : std::make_shared<const PairBlocks>(integrals, space, spin),
                     is_second && space.strings[kAlpha] == space.strings[kBeta]
                         ? same_[kBeta].groups
                         : std::make_shared<const RemainderGroups>(space, spin, 2)};
    }
    const StringSet& beta = *space.strings[kBeta];
    for (std::size_t count = 1; count < 2 * panels_for(std::size_t(space.orbitals()) * beta.size());
         count *= 2) {
      std::vector<Panel>& panels = opposite_panels_.emplace_back(count);
      parallel_for(count, [&](std::size_t panel) {
        std::vector<Interval> strings(labels());
        for (int label = 0; label < labels(); ++label)
          strings[label] = part_of(strings_of(kBeta, label), panel, count);
        panels[panel] = opposite_.groups->panel_of(strings);
      });
    }
    beta_panels_ = panels_of(kBeta, {0, beta.size()});
    statistics_.bytes = opposite_.blocks->bytes() + opposite_.groups->parents().bytes() +
                        same_[kBeta].blocks->bytes() + same_[kBeta].groups->parents().bytes();
    statistics_.seconds = clock_.seconds();
  }

  void load(const Space& part, Vector x, int width) override {
    open(part, width);
    const std::size_t size = unfolded_.size();
    x_.assign(width * size + kMostLanes, 0.0);
    for_each_unfolded(part, unfolded_, unfolded_.row_start,
                      [&](std::size_t function, std::size_t place, double weight) {
                        for (int v = 0; v < width; ++v)
                          x_[v * size + place] = weight * x[function * width + v];
                      });
  }

  void load(const Space& part, std::span<const TrialVector> vectors) override {
    open(part, int(vectors.size()));
    trials_ = vectors;
  }

  void multiply(Interval functions, double* sigma) override {
    if (functions.empty()) return;
    functions_ = functions;
    Vector one(width_ == 1 ? 0 : functions.size());
    sigma_ = width_ == 1 ? sigma : one.data();
    for (int v = 0; v < width_; ++v) {
      if (trials_.empty())
        multiply_one(x_.data() + v * unfolded_.size(), 1);
      else
        multiply_one(trials_[v].numbers(), trials_[v].weight());
      for (std::size_t f = 0; f < one.size(); ++f) sigma[f * width_ + v] = one[f];
    }
  }

  IndexStatistics statistics() const override { return statistics_; }

 private:
  struct alignas(64) Scratch {
    std::tuple<Vector, LargeVector<Short>> tiles;
    std::vector<std::uint16_t> unmirrored;  // zero between tiles
    Vector sums;                            // the same
    Vector rows;
    Vector members;
    std::vector<std::vector<RowsOfSlot>> slots;  // by the label of their strings
    std::vector<std::uint8_t> wanted;            // by string; zero between panels
    std::vector<TilePart> parts;
  };

  // The work for some rows.
  struct Plan {
    std::vector<Bundle> bundles;
    std::vector<std::vector<Panel>> alpha_panels;  // by label
  };

  int labels() const { return space_.symmetry.label_count(); }
  std::size_t panels_for(std::size_t entries) const {
    return entries * lanes_ * sizeof(double) / kBytesOfSums + 1;
  }
  Interval strings_of(Spin spin, int label) const {
    return {space_.strings[spin]->first_of(label), space_.strings[spin]->first_of(label + 1)};
  }

  void open(const Space& part, int width) {
    part_ = &part;
    unfolded_ = space_.sector_of({part.sector.label, 0});
    width_ = width;
    trials_ = {};
    x_ = Vector();
  }

  // For two electrons of one spin, by label.
  std::vector<std::vector<Panel>> panels_of(Spin spin, Interval strings) const {
    std::vector<std::vector<Panel>> panels(labels());
    for (int label = 0; label < labels(); ++label) {
      const Interval own = strings_of(spin, label).within(strings);
      const std::size_t count = own.empty() ? 0 : panels_for(own.size());
      for (std::size_t panel = 0; panel < count; ++panel) {
        std::vector<Interval> by_label(labels());
        by_label[label] = part_of(own, panel, count);
        panels[label].push_back(same_[spin].groups->panel_of(std::move(by_label)));
      }
    }
    return panels;
  }

  const Plan& plan_for(Interval rows) {
    const bool is_triangle = part_->sector.flip != 0 && part_->sector.label == 0;
    const auto [place, is_new] = plans_.try_emplace({rows.first, rows.last, is_triangle});
    if (!is_new) return place->second;
    Plan plan{bundle_remainders(*space_.strings[kAlpha], rows, space_.symmetry, lanes_, is_triangle),
              panels_of(kAlpha, rows)};
    // Later rows of a folded sector are longer.
    std::ranges::reverse(plan.bundles);
    return place->second = std::move(plan);
  }

  // The places of a row that have sums.
  Interval wanted_in(std::uint32_t row) const {
    if (row == kNoString) return {};
    const std::size_t first = part_->row_start[row];
    const Interval own = functions_.within({first, part_->row_start[row + 1]});
    return own.empty() ? Interval() : Interval{own.first - first, own.last - first};
  }

  double* sigma_at(std::uint32_t row, std::size_t place) const {
    return sigma_ + (part_->row_start[row] + place - functions_.first);
  }

  template <class Number>
  void multiply_one(const Number* x, double weight) {
    const Interval rows = part_->rows_holding(functions_);
    const Plan& plan = plan_for(rows);
    factor_ = weight * (part_->sector.flip == 0 ? 1 : kUnmirroredFactor);
    const auto own_scratch = [&]() -> Scratch& { return scratches_[omp_get_thread_num()]; };
    const std::vector<Interval> row_runs = runs_of(kAlpha, rows);
    parallel_for(row_runs.size(),
                 [&](std::size_t run) { multiply_beta_pairs(row_runs[run], x, own_scratch()); });
    const std::vector<Interval> column_runs = runs_of(kBeta, {0, space_.strings[kBeta]->size()});
    parallel_for(space_.electrons(kAlpha) < 2 ? 0 : column_runs.size(),
                 [&](std::size_t run) { multiply_alpha_pairs(column_runs[run], plan, x, own_scratch()); });
    parallel_for(plan.bundles.size(),
                 [&](std::size_t k) { multiply_bundle(plan.bundles[k], x, own_scratch()); });
    for (auto row = std::uint32_t(rows.first); row < rows.last; ++row)
      if (const auto place = unmirrored_place(*part_, row); place && wanted_in(row).contains(*place))
        *sigma_at(row, *place) /= kUnmirroredFactor;
  }

  // Some strings, cut into lanes of one label.
  std::vector<Interval> runs_of(Spin spin, Interval strings) const {
    std::vector<Interval> runs;
    for (int label = 0; label < labels(); ++label) {
      const Interval own = strings.within(strings_of(spin, label));
      for (std::size_t first = own.first; first < own.last; first += lanes_)
        runs.push_back(own.within({first, first + lanes_}));
    }
    return runs;
  }

  // It also clears those rows of σ, on the thread that first uses them.
  template <class Number>
  void multiply_beta_pairs(Interval rows, const Number* x, Scratch& scratch) {
    RowsOfSlot slot;
    slot.rows.fill(kNoString);
    for (auto row = std::uint32_t(rows.first); row < rows.last; ++row) {
      const Interval wanted = wanted_in(slot.rows[row - rows.first] = row);
      if (!wanted.empty()) std::fill_n(sigma_at(row, wanted.first), wanted.size(), 0.0);
      slot.wanted = std::max(slot.wanted, wanted.last);
    }
    if (space_.electrons(kBeta) < 2) return;
    const int label = space_.strings[kAlpha]->label(slot.rows[0]) ^ part_->sector.label;
    clear_slots(scratch);
    scratch.slots[label].push_back(slot);
    multiply_slots(same_[kBeta], beta_panels_[label], x, scratch);
  }

  template <class Number>
  void multiply_bundle(const Bundle& bundle, const Number* x, Scratch& scratch) {
    clear_slots(scratch);
    for (int p = 0; p < space_.orbitals(); ++p) {
      const Word bit = Word{1} << p;
      if ((bundle.common & bit) != 0) continue;
      RowsOfSlot slot{std::uint32_t(p)};
      slot.rows.fill(kNoString);
      for (std::size_t lane = 0; lane < bundle.remainders.size(); ++lane) {
        const Word remainder = bundle.remainders[lane], string = remainder | bit;
        if (string == remainder) continue;
        slot.rows[lane] = space_.strings[kAlpha]->find({&string, 1});
        slot.odd_lanes |= unsigned(bits_in(remainder & (bit - 1)) % 2) << lane;
        slot.wanted = std::max(slot.wanted, wanted_in(slot.rows[lane]).last);
      }
      scratch.slots[bundle.label ^ space_.symmetry.labels[p] ^ part_->sector.label].push_back(slot);
    }
    std::size_t sums = 0;
    for (int label = 0; label < labels(); ++label) {
      std::ranges::sort(scratch.slots[label], std::greater(), &RowsOfSlot::wanted);
      sums += count_summed(scratch.slots[label]) * strings_of(kBeta, label).size();
    }
    multiply_slots(opposite_, opposite_panels_[std::bit_width(panels_for(sums) - 1)], x, scratch);
  }

  void clear_slots(Scratch& scratch) const {
    scratch.slots.resize(labels());

    for (std::vector<RowsOfSlot>& slots : scratch.slots) slots.clear();
  }

  template <class Number>
  Number* tile_for(std::size_t entries, Scratch& scratch) const {
    auto& tile = std::get<LargeVector<Number>>(scratch.tiles);
    if (tile.size() < entries * lanes_) tile = LargeVector<Number>(), tile.resize(entries * lanes_);
    if (scratch.unmirrored.size() < entries) scratch.unmirrored.resize(entries);
    scratch.wanted.resize(std::max(space_.rows(), space_.strings[kBeta]->size()));
    scratch.parts.resize(labels());
    return tile.data();
  }

  // Only a rounded vector leaves that factor to the kernel.
  bool has_unmirrored() const {
    return !trials_.empty() && part_->sector.flip > 0 && part_->sector.label == 0;
  }

  template <class Number>
  void multiply_groups(const Interaction& interaction, const Panel& panel, const Number* tile,
                       std::size_t sums, Scratch& scratch) const {
    if (scratch.sums.size() < sums * lanes_) scratch.sums.assign(sums * lanes_, 0.0);
    const std::size_t members =
        interaction.groups->largest() * (&interaction == &opposite_ ? space_.orbitals() : 1) + kMostSlots;
    if (scratch.members.size() < members * kScratchForAMember)
      scratch.members = Vector(members * kScratchForAMember);
    const Lists<Parent>& parents = interaction.groups->parents();
    multiply_lane_groups(
        {panel.groups, parents.start.data(), parents.items.data(), interaction.blocks->matrix(),
         scratch.parts, scratch.wanted.data(), scratch.unmirrored.data()},
        tile, scratch.sums.data(), scratch.members);
  }

  // Lays the rows of the slots out as a tile, and returns its entries.
  template <class Number>
  std::size_t fill_tile(const PairMatrix& matrix, const Number* x, Scratch& scratch) const {
    std::size_t entries = 0, longest = 0;
    for (int label = 0; label < labels(); ++label) {
      entries += whole_squares(strings_of(kBeta, label).size()) * scratch.slots[label].size();
      longest = std::max(longest, whole_squares(strings_of(kBeta, label).size()));
    }
    // A lane without a row reads zeros from behind the entries.
    Number* const tile = tile_for<Number>(entries + longest / lanes_ + 1, scratch);
    const Number* const zeros = tile + entries * lanes_;
    std::fill_n(tile + entries * lanes_, longest, Number());
    entries = 0;
    for (int label = 0; label < labels(); ++label) {
      const std::vector<RowsOfSlot>& slots = scratch.slots[label];
      const Interval strings = strings_of(kBeta, label);
      TilePart& part = scratch.parts[label];
      part.slots = std::uint32_t(slots.size());
      part.summed_slots = count_summed(slots);
      part.removed = slots.empty() ? 0 : slots[0].removed;
      part.first_entry = std::uint32_t(entries - strings.first * slots.size());
      for (std::uint32_t k = 0; k < slots.size(); ++k) {
        part.steps[k] = lane_member(matrix.numbers[slots[k].removed] - matrix.numbers[part.removed], k);
        std::array<SignedRow<Number>, kMostLanes> rows;
        for (std::size_t lane = 0; lane < lanes_; ++lane) {
          const std::uint32_t row = slots[k].rows[lane];
          rows[lane] = {row == kNoString ? zeros : x + unfolded_.row_start[row],
                        (slots[k].odd_lanes >> lane & 1) != 0};
          if (row != kNoString && has_unmirrored())
            scratch.unmirrored[part.first_entry + row * part.slots + k] |= 1U << lane;
        }
        interleave(rows.data(), strings.size(), tile + (entries + k) * lanes_, slots.size());
      }
      entries += whole_squares(strings.size()) * slots.size();
    }
    return entries;
  }

  // The strings of a panel that have sums in a slot.
  Interval wanted_in(const Panel& panel, int label, const RowsOfSlot& slot) const {
    const std::size_t first = strings_of(kBeta, label).first;
    const Interval wanted = panel.strings[label].within({first, first + slot.wanted});
    return wanted.empty() ? Interval() : wanted;
  }

  // Of each label, the slots with most sums come first.
  template <class Number>
  void multiply_slots(const Interaction& interaction, const std::vector<Panel>& panels, const Number* x,
                      Scratch& scratch) {
    if (std::ranges::all_of(scratch.slots,
                            [](const auto& slots) { return slots.empty() || slots[0].wanted == 0; }))
      return;
    const std::size_t entries = fill_tile(interaction.blocks->matrix(), x, scratch);
    for (const Panel& panel : panels) {
      std::size_t sums = 0;
      for (int label = 0; label < labels(); ++label) {
        const std::vector<RowsOfSlot>& slots = scratch.slots[label];
        TilePart& part = scratch.parts[label];
        part.first_sum = std::uint32_t(sums - panel.strings[label].first * part.summed_slots);
        sums +=
            slots.empty() ? 0 : whole_squares(wanted_in(panel, label, slots[0]).size()) * part.summed_slots;
        for (std::size_t k = 0; k < slots.size(); ++k)
          mark(wanted_in(panel, label, slots[k]), k + 1, scratch);
      }
      if (sums == 0) continue;
      multiply_groups(interaction, panel, std::get<LargeVector<Number>>(scratch.tiles).data(), sums, scratch);
      for (int label = 0; label < labels(); ++label) {
        mark(panel.strings[label], 0, scratch);
        for (std::size_t k = 0; k < scratch.slots[label].size(); ++k) add_to_rows(panel, label, k, scratch);
      }
    }
    if (has_unmirrored()) std::fill_n(scratch.unmirrored.begin(), entries, 0);
  }

  static void mark(Interval strings, std::size_t wanted_slots, Scratch& scratch) {
    std::fill_n(scratch.wanted.data() + strings.first, strings.size(), std::uint8_t(wanted_slots));
  }

  void add_to_rows(const Panel& panel, int label, std::size_t k, Scratch& scratch) {
    const TilePart& part = scratch.parts[label];
    const RowsOfSlot& slot = scratch.slots[label][k];
    const Interval strings = wanted_in(panel, label, slot);
    if (strings.empty()) return;
    const Interval places{strings.first - strings_of(kBeta, label).first,
                          strings.last - strings_of(kBeta, label).first};
    const std::size_t stride = whole_squares(places.size()) + kMostLanes / 2;
    if (scratch.rows.size() < stride * lanes_) scratch.rows = Vector(stride * lanes_);
    take_out(&scratch.sums[std::uint32_t(part.first_sum + strings.first * part.summed_slots + k) * lanes_],
             part.summed_slots, places.size(), scratch.rows.data(), stride);
    for (std::size_t lane = 0; lane < lanes_; ++lane) {
      const Interval wanted = wanted_in(slot.rows[lane]).within(places);
      if (wanted.empty()) continue;
      const std::lock_guard turn(locks_[slot.rows[lane] % locks_.size()].mutex);
      add_scaled((slot.odd_lanes >> lane & 1) != 0 ? -factor_ : factor_,
                 &scratch.rows[lane * stride + wanted.first - places.first],
                 {sigma_at(slot.rows[lane], wanted.first), wanted.size()});
    }
  }

  template <class Number>
  void multiply_alpha_pairs(Interval columns, const Plan& plan, const Number* x, Scratch& scratch) const {
    const int beta_label = space_.strings[kBeta]->label(std::uint32_t(columns.first));
    const int label = beta_label ^ part_->sector.label;
    const std::size_t first_column = strings_of(kBeta, beta_label).first;
    const Interval places{columns.first - first_column, columns.last - first_column};
    const Interval rows = strings_of(kAlpha, label);
    // A folded sector has no sums in rows before the columns.
    const std::size_t first_wanted = part_->sector.flip == 0 ? 0 : columns.first;
    if (plan.alpha_panels[label].empty() ||
        plan.alpha_panels[label].back().strings[label].last <= first_wanted)
      return;

    Number* const tile = tile_for<Number>(rows.size() + kMostLanes, scratch);
    // A copy of fixed length is quicker, and the next one overwrites what it has too much.
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::memcpy(tile + i * lanes_, x + unfolded_.row_start[rows.first + i] + places.first,
                  kMostLanes * sizeof(Number));
    for (std::size_t lane = 0; lane < places.size() && has_unmirrored(); ++lane)
      scratch.unmirrored[places.first + lane] = 1U << lane;
    for (TilePart& part : scratch.parts) part.slots = 0;
    scratch.parts[label] = {.slots = 1, .summed_slots = 1, .first_entry = -std::uint32_t(rows.first)};
    for (const Panel& panel : plan.alpha_panels[label]) {
      const Interval wanted = panel.strings[label].within({first_wanted, rows.last});
      if (wanted.empty()) continue;
      scratch.parts[label].first_sum = -std::uint32_t(wanted.first);
      mark(wanted, 1, scratch);
      multiply_groups(same_[kAlpha], panel, tile, wanted.size(), scratch);
      mark(wanted, 0, scratch);
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        const auto row = std::uint32_t(wanted.first + i);
        const Interval own = wanted_in(row).within(places);
        if (!own.empty())
          add_scaled(factor_, &scratch.sums[i * lanes_ + own.first - places.first],
                     {sigma_at(row, own.first), own.size()});
      }
      std::fill_n(scratch.sums.begin(), wanted.size() * lanes_, 0.0);
    }
    if (has_unmirrored()) std::fill_n(&scratch.unmirrored[places.first], places.size(), 0);
  }

  struct alignas(64) RowLock {
    std::mutex mutex;
  };

  Stopwatch clock_;
  const Space& space_;
  std::size_t lanes_;
  Interaction opposite_;
  std::array<Interaction, 2> same_;
  std::vector<std::vector<Panel>> opposite_panels_;                   // one, two, four and so on
  std::vector<std::vector<Panel>> beta_panels_;                       // by label
  std::map<std::tuple<std::size_t, std::size_t, bool>, Plan> plans_;  // by rows, and whether they grow longer
  std::vector<Scratch> scratches_;
  std::vector<RowLock> locks_{std::min<std::size_t>(4096, space_.rows())};
  IndexStatistics statistics_;

  const Space* part_ = nullptr;
  Space unfolded_;
  int width_ = 0;
  Vector x_;                             // unfolded, one vector after another
  std::span<const TrialVector> trials_;  // in place of x_
  // Of the present product.
  Interval functions_;
  double* sigma_ = nullptr;
  double factor_ = 1;
};

}  // namespace

double full_ci_kernel_bytes(const KernelShape& shape, int threads) {
  const double labels = double(shape.size.determinants.size());
  double bytes = 2 * sizeof(double) * std::pow(shape.orbitals, 4);
  for (const Spin spin : {kAlpha, kBeta}) {
    // A removal as it is found, as a parent, and in the panels.
    constexpr double kForARemoval = 36;
    bytes +=
        kForARemoval * shape.size.strings[spin] * shape.electrons[spin] * (shape.electrons[spin] + 1) / 2;
  }
  const double slots = std::min(shape.orbitals, shape.orbitals - shape.electrons[kAlpha] + 6);
  const double entries =
      std::max(slots * shape.size.strings[kBeta] * std::min(1.0, 2 / labels), shape.size.strings[kAlpha]);
  const double tile = entries * double(kMostLanes * (sizeof(double) + sizeof(Short)) + sizeof(std::uint16_t));
  return bytes + threads * (tile + std::min(tile, 4.0 * kBytesOfSums));
}

std::unique_ptr<Kernel> make_full_ci_kernel(const Integrals& integrals, const Space& space) {
  return std::make_unique<FullCiKernel>(integrals, space);
}

}  // namespace sigmaq
