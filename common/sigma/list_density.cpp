// Density matrices from pair groups: each group adds the outer product of its members' coefficients. Groups
// that the index lacks are built batch by batch, and none is kept.
#include <optional>

#include "common/sigma/density_kernel.h"
#include "common/sigma/list_index.h"
#include "common/simd/tile_products.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// Adds the outer products of groups to a table. One for each thread.
class GroupAdder {
 public:
  struct Coefficients {
    const double* bra;  // by place in the batch
    const double* ket;
    std::size_t bra_places;  // where bra and ket have their own determinants, these are the first; else 0
  };

  void add(const Groups& groups, const Coefficients& x, const std::vector<DensityLayout::Row>& rows,
           double* table) {
    rows_ = rows.data();
    table_ = table;
    if (dense_.size() < rows.size()) {
      dense_.assign(rows.size(), 0.0);
      for (std::vector<Entry>& entries : entries_) entries.resize(rows.size() + 1);
      outer_rows_.resize(rows.size());
    }
    Entry* const bras = entries_[0].data();
    Entry* const kets = entries_[1].data();
    const auto entry = [groups](auto member, const double* values) {
      constexpr std::array<double, 2> kSigns{1, -1};
      return Entry{groups.pair_of(member), kSigns[member & 1] * values[groups.place_of(member)]};
    };
    if (x.bra_places != 0) {
      for_each_group(groups, [&](const auto* members, std::size_t size, std::size_t, double weight) {
        std::size_t count = 0;  // a group's targets, which are the bra's, come first
        for (; count < size && groups.place_of(members[count]) < x.bra_places; ++count)
          bras[count] = entry(members[count], x.bra);
        for (std::size_t s = count; s < size; ++s) kets[s - count] = entry(members[s], x.ket);
        add_outer<false>({bras, count}, {kets, size - count}, weight);
      });
    } else if (x.bra != x.ket) {
      for_each_group(groups, [&](const auto* members, std::size_t size, std::size_t, double weight) {
        for (std::size_t s = 0; s < size; ++s)
          bras[s] = entry(members[s], x.bra), kets[s] = entry(members[s], x.ket);
        add_outer<false>({bras, size}, {kets, size}, weight);
      });
    } else {
      for_each_group(groups, [&](const auto* members, std::size_t size, std::size_t, double weight) {
        for (std::size_t s = 0; s < size; ++s) bras[s] = entry(members[s], x.bra);
        add_outer<true>({bras, size}, {bras, size}, weight);
      });
    }
  }

 private:
  struct Entry {
    std::size_t pair;
    double value;
  };

  // A triangle takes each two members once, in either order.
  template <bool kIsTriangle>
  void add_outer(std::span<const Entry> bras, std::span<const Entry> kets, double weight) {
    if (kets.size() > kSmallGroup && 8 * kets.size() >= 48 + rows_[bras[0].pair].kets.size())
      return add_whole_rows(bras, kets, weight, kIsTriangle);
    for (std::size_t t = kIsTriangle ? 1 : 0; t < bras.size(); ++t) {
      double* const row = table_ + rows_[bras[t].pair].offset;
      const double factor = weight * bras[t].value;
      for (const Entry ket : kIsTriangle ? kets.first(t) : kets) row[ket.pair] += factor * ket.value;
    }
  }

  // For a group that holds a good part of its label's pairs.
  void add_whole_rows(std::span<const Entry> bras, std::span<const Entry> kets, double weight,
                      bool is_triangle) {
    const Interval columns = rows_[bras[0].pair].kets;
    for (const Entry ket : kets) dense_[ket.pair] = ket.value;
    for (std::size_t t = 0; t < bras.size(); ++t)
      outer_rows_[t] = {table_ + rows_[bras[t].pair].offset, weight * bras[t].value,
                        std::uint32_t(is_triangle ? bras[t].pair : columns.last)};
    add_outer_product(std::span(outer_rows_).first(bras.size()), dense_.data(), columns.first);
    std::fill(dense_.data() + columns.first, dense_.data() + columns.last, 0.0);
  }

  const DensityLayout::Row* rows_ = nullptr;
  double* table_ = nullptr;
  std::array<std::vector<Entry>, 2> entries_;
  std::vector<OuterRow> outer_rows_;
  Vector dense_;  // by pair; zero between groups
};

class ListDensity : public DensityKernel {
 public:
  explicit ListDensity(std::shared_ptr<const ListIndex> index)
      : index_(std::move(index)), space_(index_->space) {}

  void load(const StatePair& states, const DensityLayout& layout) override {
    states_ = states;
    layout_ = &layout;
    const Transition& transition = states.transition;
    sides_.clear();
    sides_.emplace_back(index_->tables, space_.sector_of({transition.bra_label, 0}));
    if (transition.ket_label != transition.bra_label)
      sides_.emplace_back(index_->tables, space_.sector_of({transition.ket_label, 0}));
    const GroupIndex* built =
        sides_.size() == 1 ? index_->of_all_rows(transition.bra_label, transition.flip != 0) : nullptr;
    pieces_.clear();
    for (const PairKind kind : kPairKinds) {
      const std::size_t count = sides_.front().count(kind, transition.flip != 0);
      if (kind == kBothAlpha && count != 0)
        parallel_for(sides_.size(), [&](std::size_t side) { sides_[side].find_columns(); });
      known_[kind].assign(built != nullptr ? count : 0, nullptr);
      if (built != nullptr)
        for (const GroupIndex::Batch& batch : built->batches(kind)) known_[kind][batch.id] = &batch;
      constexpr std::size_t kMostPieces = 4096;
      const std::size_t grain = count / kMostPieces + 1;
      for (std::size_t first = 0; first < count; first += grain)
        pieces_.push_back({kind, {first, std::min(count, first + grain)}});
    }
    threads_.resize(omp_get_max_threads());
  }

 private:
  struct Piece {
    PairKind kind;
    Interval batches;
  };

  struct alignas(64) ThreadData {
    GroupBuilder builder;
    std::array<BatchContents, 2> contents;
    Vector coefficients;
    GroupAdder adder;
  };

  std::size_t pieces() const override { return pieces_.size(); }

  void add_piece(std::size_t piece, double* table) override {
    const auto [kind, batches] = pieces_[piece];
    for (std::size_t id = batches.first; id < batches.last; ++id)
      add_batch(kind, std::uint32_t(id), threads_[omp_get_thread_num()], table);
  }

  struct FoundGroups {
    Groups groups;
    std::size_t bra_size;
    std::size_t ket_size;
  };

  // Between two labels, a batch is the bra's determinants, which are its targets, and then the ket's.
  std::optional<FoundGroups> groups_of(PairKind kind, std::uint32_t id, ThreadData& data) const {
    if (!known_[kind].empty()) {
      const GroupIndex::Batch* const known = known_[kind][id];
      if (known == nullptr || known->state == GroupIndex::Batch::kEmpty) return std::nullopt;
      if (known->state == GroupIndex::Batch::kKept)
        return FoundGroups{known->groups, known->size, known->size};
    }
    const bool is_folded = states_.transition.flip != 0;
    const bool has_two_sides = sides_.size() == 2;
    BatchContents& batch = data.contents[0];
    sides_.front().describe(kind, id, {{0, space_.rows()}, is_folded}, batch);
    const std::size_t bra_size = batch.size();
    if (bra_size < (has_two_sides ? 1 : 2)) return std::nullopt;
    std::size_t ket_size = bra_size;
    if (has_two_sides) {
      BatchContents& of_ket = data.contents[1];
      sides_.back().describe(kind, id, {{}, is_folded}, of_ket);
      ket_size = of_ket.size();
      if (ket_size == 0) return std::nullopt;
      batch.segments.insert(batch.segments.end(), of_ket.segments.begin(), of_ket.segments.end());
    }
    const GroupBuilder::Built built = data.builder.build(batch);
    if (built.bytes == 0) return std::nullopt;
    return FoundGroups{built.groups, bra_size, ket_size};
  }

  void add_batch(PairKind kind, std::uint32_t id, ThreadData& data, double* table) const {
    const std::optional<FoundGroups> found = groups_of(kind, id, data);
    if (!found) return;
    const auto& [groups, bra_size, ket_size] = *found;
    const bool has_two_sides = sides_.size() == 2;
    if (data.coefficients.size() < bra_size + ket_size) data.coefficients = Vector(2 * (bra_size + ket_size));
    double* next = data.coefficients.data();
    const auto gather = [&](const Batches& side, std::span<const double> x) {
      side.for_each_run(kind, id, [&](std::size_t, std::size_t first, std::size_t count) {
        next = std::copy_n(x.data() + first, count, next);
      });
    };
    const bool is_symmetric = states_.transition.is_symmetric != 0;
    gather(sides_.front(), states_.bra);
    if (!is_symmetric) gather(sides_.back(), states_.ket);
    const double* const bra = data.coefficients.data();
    data.adder.add(groups,
                   {bra, is_symmetric || has_two_sides ? bra : bra + bra_size, has_two_sides ? bra_size : 0},
                   layout_->rows(kind), table);
  }

  std::shared_ptr<const ListIndex> index_;
  const Space& space_;
  StatePair states_;
  const DensityLayout* layout_ = nullptr;
  std::vector<Batches> sides_;  // the bra's sector, and the ket's if that is another
  std::array<std::vector<const GroupIndex::Batch*>, 3>
      known_;  // by kind and id, if the index has this sector
  std::vector<Piece> pieces_;
  std::vector<ThreadData> threads_;
};

}  // namespace

std::unique_ptr<DensityKernel> make_list_density(std::shared_ptr<const ListIndex> index) {
  return std::make_unique<ListDensity>(std::move(index));
}

}  // namespace sigmaq
