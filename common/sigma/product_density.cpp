// Density matrices over a product of strings, where bra and ket are matrices. For one spin, the strings that
// share a remainder add the inner products of their rows or columns. Between the spins, each alpha pair picks
// rows of both, and the beta links run across tiles of them.
#include <numeric>

#include "common/sigma/density_kernel.h"
#include "common/sigma/string_links.h"
#include "common/simd/tall_products.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

int higher_of(std::array<int, 2> orbitals) { return std::max(orbitals[0], orbitals[1]); }

// The items whose rising ids lie in a range.
template <class Item>
std::span<const Item> among(std::span<const Item> items, Interval range, std::uint32_t Item::*id) {
  const auto first = std::ranges::lower_bound(items, range.first, {}, id);
  return {first, std::ranges::lower_bound(first, items.end(), range.last, {}, id)};
}

// The single excitations of both spins. All is by the label of the orbital pair. Pairs, and each string's
// links, are in order of their higher orbital.
struct AllSingles {
  explicit AllSingles(const Space& space) : orbitals(space.symmetry.label_count()) {
    const int n = space.orbitals();
    std::vector<std::uint32_t> numbers(std::size_t(n) * n);
    const auto add_pair = [&](int p, int q) {
      auto& of_label = orbitals[space.symmetry.labels[p] ^ space.symmetry.labels[q]];
      numbers[p * n + q] = std::uint32_t(of_label.size());
      of_label.push_back({p, q});
    };
    for (int p = 0; p < n; ++p) {
      for (int q = 0; q < p; ++q) add_pair(p, q), add_pair(q, p);
      add_pair(p, p);
    }
    const auto links_of = [&](Spin spin) {
      const Neighbours singles(space, spin, 1);
      std::vector<Lists<Link>> links(orbitals.size());
      for (int label = 0; label < std::ssize(links); ++label)
        if (!orbitals[label].empty())
          links[label] = single_links(*space.strings[spin], singles, label, numbers);
      return links;
    };
    const auto list_alpha_moves = [&](const std::vector<Lists<Link>>& links) {
      for (std::size_t label = 0; label < links.size(); ++label)
        alpha_moves.push_back(moves_by_pair(links[label], orbitals[label].size()));
    };
    beta_links = links_of(kBeta);
    for (Lists<Link>& links : beta_links)
      parallel_runs(links.size(), 1024, [&](std::size_t first, std::size_t last) {
        for (std::size_t id = first; id < last; ++id)
          std::ranges::sort(links.items.data() + links.start[id], links.items.data() + links.start[id + 1],
                            {}, &Link::value);
      });
    if (space.strings[kAlpha] == space.strings[kBeta])
      list_alpha_moves(beta_links);
    else
      list_alpha_moves(links_of(kAlpha));
  }

  std::vector<std::vector<std::array<int, 2>>> orbitals;
  std::vector<Lists<Link>> beta_links;
  std::vector<Lists<Move>> alpha_moves;
};

class ProductDensity : public DensityKernel {
 public:
  ProductDensity(const Space& space, int electrons) : space_(space) {
    const auto parents_of = [&](Spin spin) {
      return std::make_shared<const Lists<Removal>>(
          find_removals(*space.strings[spin], space.symmetry, electrons).parents());
    };
    parents_[kAlpha] = parents_of(kAlpha);
    parents_[kBeta] = space.strings[kAlpha] == space.strings[kBeta] ? parents_[kAlpha] : parents_of(kBeta);
    if (electrons == 2) singles_ = std::make_unique<AllSingles>(space);
  }

  void load(const StatePair& states, const DensityLayout& layout) override {
    transition_ = states.transition;
    layout_ = &layout;
    const auto side_of = [&](int label, std::span<const double> x, Interval rows) {
      return Side{label, x.data(), rows.within({0, space_.rows()}), space_.sector_of({label, 0}).row_start};
    };
    bra_ = side_of(transition_.bra_label, states.bra, states.bra_rows);
    ket_ = side_of(transition_.ket_label, states.ket, states.ket_rows);
    list_remainders();
    panels_.clear();
    list_panels(kAlpha);
    if (transition_.flip == 0) list_panels(kBeta);
    move_runs_.clear();
    if (singles_) list_move_runs();
    scratches_.resize(omp_get_max_threads());
  }

 private:
  struct Side {
    int label = 0;
    const double* x = nullptr;
    Interval rows;
    std::vector<std::uint64_t> row_start;

    const double* row(std::size_t alpha) const { return x + (row_start[alpha] - row_start[rows.first]); }
  };

  // All strings of `spin`, with a few of the other spin that have one label, counted from its first.
  struct Panel {
    Spin spin;
    int other_label;
    Interval others;
  };

  // Some moves of one alpha pair.
  struct MoveRun {
    int label;
    std::array<int, 2> orbitals;
    std::span<const Move> moves;
  };

  // A panel of one vector: the coefficients of each string are adjacent.
  struct Lines {
    Interval strings;
    const double* first;
    std::size_t stride;
  };

  struct alignas(64) DensityScratch {
    std::array<Vector, 2> transposed;
    std::array<std::vector<const double*>, 2> lines;
    std::vector<double> products;
    std::vector<LanePair> lanes;
    Vector tile;
    Vector sums;
  };

  Interval strings_of(Spin spin, int label) const {
    return {space_.strings[spin]->first_of(label), space_.strings[spin]->first_of(label + 1)};
  }

  // The strings of that spin and label in which a vector has numbers.
  Interval strings_in(const Side& side, Spin spin, int label) const {
    const Interval strings =
        spin == kAlpha ? side.rows.within(strings_of(spin, label)) : strings_of(spin, label);
    return strings.empty() ? Interval() : strings;
  }

  void list_remainders() {
    for (const Spin spin : {kAlpha, kBeta}) {
      const Lists<Removal>& parents = *parents_[spin];
      remainders_[spin].clear();
      for (std::size_t remainder = 0; remainder < parents.size(); ++remainder)
        if (spin == kBeta || !(among(parents[remainder], bra_.rows, &Removal::other).empty() ||
                               among(parents[remainder], ket_.rows, &Removal::other).empty()))
          remainders_[spin].push_back(parents[remainder]);
    }
  }

  void list_panels(Spin spin) {
    for (int label = 0; label < space_.symmetry.label_count(); ++label) {
      const auto other = Spin(1 - spin);
      const Interval others = strings_in(bra_, other, label).within(strings_in(ket_, other, label));
      const auto [fewer, more] = std::minmax({strings_in(bra_, spin, label ^ bra_.label).size(),
                                              strings_in(ket_, spin, label ^ ket_.label).size()});
      if (fewer == 0) continue;
      // Long enough to repay the sums across lanes, and small enough to stay in cache.
      constexpr std::size_t kMostNumbers = 1 << 20;
      const std::size_t width = padded(std::clamp<std::size_t>(kMostNumbers / more, 32, 512));
      const std::size_t offset = strings_of(other, label).first;
      for (std::size_t first = others.first; first < others.last; first += width)
        panels_.push_back({spin, label, {first - offset, std::min(others.last, first + width) - offset}});
    }
  }

  void list_move_runs() {
    constexpr std::size_t kMostMoves = 16 * kWidestTile;
    for (int label = 0; label < std::ssize(singles_->orbitals); ++label)
      for (std::size_t pair = 0; pair < singles_->orbitals[label].size(); ++pair) {
        const auto [p, q] = singles_->orbitals[label][pair];
        if (transition_.is_symmetric != 0 && p < q) continue;
        const auto moves = among<Move>(singles_->alpha_moves[label][pair], bra_.rows, &Move::target);
        for (std::size_t first = 0; first < moves.size(); first += kMostMoves)
          move_runs_.push_back(
              {label, {p, q}, moves.subspan(first, std::min(kMostMoves, moves.size() - first))});
      }
  }

  std::size_t pieces() const override { return panels_.size() + move_runs_.size(); }

  void add_piece(std::size_t piece, double* table) override {
    DensityScratch& scratch = scratches_[omp_get_thread_num()];
    if (piece < panels_.size()) return add_panel(panels_[piece], scratch, table);
    add_move_run(move_runs_[piece - panels_.size()], scratch, table);
  }

  Lines lines_of(const Side& side, const Panel& panel, Vector& transposed) const {
    const Interval strings = strings_in(side, panel.spin, panel.other_label ^ side.label);
    const Interval others = strings_of(Spin(1 - panel.spin), panel.other_label);
    if (panel.spin == kAlpha) return {strings, side.row(strings.first) + panel.others.first, others.size()};
    const std::size_t width = panel.others.size();
    const std::size_t stride = padded(width) | kRowPadding;  // an odd number of cache lines
    if (transposed.size() < strings.size() * stride) transposed = Vector(strings.size() * stride);
    const double* const rows = side.row(others.first + panel.others.first);
    for (std::size_t first = 0; first < width; first += kRowPadding)
      for (std::size_t beta = 0; beta < strings.size(); ++beta)
        for (std::size_t i = first; i < std::min(width, first + kRowPadding); ++i)
          transposed[beta * stride + i] = rows[i * strings.size() + beta];
    return {strings, transposed.data(), stride};
  }

  void add_panel(const Panel& panel, DensityScratch& scratch, double* table) const {
    const bool is_symmetric = transition_.is_symmetric != 0;
    const Lines bra = lines_of(bra_, panel, scratch.transposed[0]);
    const Lines ket = is_symmetric && bra_.x == ket_.x ? bra : lines_of(ket_, panel, scratch.transposed[1]);
    // With a flip the spins mirror each other, and alpha needs no transposition.
    const PairKind kind = panel.spin == kBeta || transition_.flip != 0 ? kBothBeta : kBothAlpha;
    const double mirror = transition_.flip != 0 ? transition_.flip : 1;
    const std::uint32_t* const codes = layout_->pairs(kind).codes();
    const auto select = [](std::span<const Removal> parents, const Lines& from,
                           std::vector<const double*>& lines) {
      const auto selected = among(parents, from.strings, &Removal::other);
      lines.clear();
      for (const Removal parent : selected)
        lines.push_back(from.first + (parent.other - from.strings.first) * from.stride);
      return selected;
    };
    for (const std::span<const Removal> parents : remainders_[panel.spin]) {
      const auto bras = select(parents, bra, scratch.lines[0]);
      if (bras.empty()) continue;
      const auto kets = select(parents, ket, scratch.lines[1]);
      // The transpose brings the bras that do not come after a ket.
      const auto first_for = [&](std::size_t k) -> std::size_t {
        return is_symmetric
                   ? std::ranges::upper_bound(bras, kets[k].other, {}, &Removal::other) - bras.begin()
                   : 0;
      };
      constexpr std::size_t kStrip = 4;
      for (std::size_t strip = 0; strip < kets.size(); strip += kStrip) {
        const std::size_t first = first_for(strip);
        const auto left = std::span(scratch.lines[0]).subspan(first);
        const auto right = std::span(scratch.lines[1]).subspan(strip, std::min(kStrip, kets.size() - strip));
        scratch.products.assign(left.size() * right.size(), 0.0);
        add_inner_products(left, right, panel.others.size(), scratch.products.data());
        for (std::size_t j = 0; j < right.size(); ++j)
          for (std::size_t i = first_for(strip + j) - first; i < left.size(); ++i) {
            const std::uint32_t row = codes[bras[first + i].tag];
            const std::uint32_t column = codes[kets[strip + j].tag];
            table[layout_->rows(kind)[row / 2].offset + column / 2] +=
                mirror * (1 - 2 * int((row ^ column) & 1)) * scratch.products[i + j * left.size()];
          }
      }
    }
  }

  void add_move_run(const MoveRun& run, DensityScratch& scratch, double* table) const {
    const int beta_label = run.label ^ bra_.label ^ ket_.label;
    std::span beta_pairs(singles_->orbitals[beta_label]);
    // With a flip, beta pairs that reach above the alpha pair are the mirror images of others.
    const int top = transition_.flip != 0 ? higher_of(run.orbitals) : space_.orbitals();
    beta_pairs =
        beta_pairs.first(std::ranges::upper_bound(beta_pairs, top, {}, higher_of) - beta_pairs.begin());
    if (beta_pairs.empty()) return;
    const Lists<Link>& links = singles_->beta_links[beta_label];
    const StringSet& alpha = *space_.strings[kAlpha];
    scratch.sums.assign(2 * beta_pairs.size() * kRowPadding, 0.0);
    for (auto move = run.moves.begin(); move != run.moves.end();) {
      const int label = alpha.label(move->target);
      scratch.lanes.clear();
      for (; move != run.moves.end() && alpha.label(move->target) == label; ++move)
        if (const std::size_t source = alpha.first_of(label ^ run.label) + move->source;
            ket_.rows.contains(source))
          scratch.lanes.push_back({bra_.row(move->target), ket_.row(source), move->is_odd ? -1.0 : 1.0});
      const Interval targets = strings_of(kBeta, label ^ bra_.label);
      const std::size_t sources = strings_of(kBeta, label ^ bra_.label ^ beta_label).size();
      if (scratch.lanes.empty() || targets.empty() || sources == 0) continue;
      if (scratch.tile.size() < padded(sources) * kWidestTile)
        scratch.tile = Vector(padded(sources) * kWidestTile);
      add_link_overlaps({&links.start[targets.first], links.items.data(), nullptr}, scratch.lanes,
                        targets.size(), sources, scratch.tile.data(), scratch.sums);
    }

    const auto [p, q] = run.orbitals;
    const auto number_of = [&](std::size_t of_alpha, int of_beta) {
      return layout_->pairs(kOppositeSpins).codes()[2 * (of_alpha * space_.orbitals() + of_beta)] / 2;
    };
    const double* sums = scratch.sums.data();
    for (const auto [r, s] : beta_pairs) {
      const double value =
          std::reduce(sums, sums + kRowPadding) - std::reduce(sums + kRowPadding, sums + 2 * kRowPadding);
      sums += 2 * kRowPadding;
      // These would come twice when the table's transpose or its mirror image is added.
      const double weight =
          (transition_.is_symmetric != 0 && p == q ? 0.5 : 1) * (std::max(r, s) == top ? 0.5 : 1);
      if (value != 0)
        table[layout_->rows(kOppositeSpins)[number_of(p, r)].offset + number_of(q, s)] += weight * value;
    }
  }

  const Space& space_;
  std::array<std::shared_ptr<const Lists<Removal>>, 2> parents_;  // by spin and remainder
  std::unique_ptr<const AllSingles> singles_;                     // for two electrons

  Transition transition_;
  const DensityLayout* layout_ = nullptr;
  Side bra_;
  Side ket_;
  std::array<std::vector<std::span<const Removal>>, 2>
      remainders_;  // the parents of those that both sides have
  std::vector<Panel> panels_;
  std::vector<MoveRun> move_runs_;
  std::vector<DensityScratch> scratches_;
};

}  // namespace

std::unique_ptr<DensityKernel> make_product_density(const Space& space, int electrons) {
  return std::make_unique<ProductDensity>(space, electrons);
}

}  // namespace sigmaq
