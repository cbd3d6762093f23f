// Between the spins of any product of strings. Each single excitation of a beta string moves a column of x,
// and one sparse matrix on the alpha strings acts on all those columns.
#include <numeric>

#include "common/device/terms.h"
#include "common/sigma/string_links.h"
#include "common/support/parallel.h"

namespace sigmaq::device {
namespace {

// All that belongs to the orbital pairs of one label.
struct PairsOfLabel {
  std::vector<std::uint64_t> alpha_links_before;  // by string
  DeviceLists<Link> alpha_links;
  Array<double> integrals;
  std::size_t beta_pairs = 0;

  // The moves into some beta strings of one label.
  struct Batch {
    Interval strings;
    Interval moves;
  };
  std::vector<Batch> batches;
  Array<Link> moves;                   // those of a batch by their pair, so that neighbours share integrals
  DeviceLists<Index> moves_of_string;  // places in the batch
};

class ProductMoves : public Term {
 public:
  explicit ProductMoves(Workshop& workshop) : workshop_(workshop), device_(workshop.device) {
    for (int label = 0; label < workshop.labels(); ++label)
      longest_column_ = std::max(longest_column_, workshop.strings_of(kAlpha, label).size());
    const OppositeSpinLinks links(workshop.integrals, workshop.space);
    for (int label = 0; label < workshop.labels(); ++label) {
      PairsOfLabel& pairs = by_label_.emplace_back();
      pairs.beta_pairs = links.beta_pairs(label);
      if (pairs.beta_pairs == 0) continue;
      tabulate_alpha(links, label, pairs);
      tabulate_beta(links.beta_links(label), pairs);
    }
  }

  void add_product(const Slice& slice, In<double> x, int /*width*/, Pointer<double> sums) override {
    const std::size_t size = groups_of(most_moves_, kLanes) * kLanes * longest_column_;
    Scratch scratch{{device_, size}, {device_, size}};
    for (int label = 0; label < workshop_.labels(); ++label)
      for (const PairsOfLabel::Batch& batch : by_label_[label].batches)
        multiply(slice, label, batch, x, sums, scratch);
  }

 private:
  struct Scratch {
    Array<double> tiles;
    Array<double> products;
  };

  void tabulate_alpha(const OppositeSpinLinks& links, int label, PairsOfLabel& pairs) {
    std::vector<Index> numbers(links.alpha_pairs());
    Lists<Link> elements;
    std::vector<double> values;
    for (std::size_t pair = 0; pair < numbers.size(); ++pair) {
      if (links.label_of(pair) != label) continue;
      numbers[pair] = Index(elements.size());
      for (const auto [beta_pair, value] : links.integrals_of(pair)) {
        elements.items.emplace_back() = {beta_pair, Index(values.size())};
        values.push_back(value);
      }
      elements.close_list();
    }
    const DeviceLists<Link> pattern{{device_, elements.start}, {device_, elements.items}};
    const Array<double> numbers_of_pattern(device_, values);
    pairs.integrals =
        densified(workshop_, {pattern.from(0), numbers_of_pattern.in()}, elements.size(), pairs.beta_pairs);

    Lists<Link> own;
    for (std::size_t string = 0; string < links.alpha_links().size(); ++string) {
      for (const Link link : links.alpha_links()[string])
        if (links.label_of(link.value / 2) == label)
          own.items.emplace_back() = {link.source, 2 * numbers[link.value / 2] + link.value % 2};
      own.close_list();
    }
    pairs.alpha_links = workshop_.table(own);
    pairs.alpha_links_before = std::move(own.start);
  }

  void tabulate_beta(const Lists<Link>& links, PairsOfLabel& pairs) {
    const std::size_t at_once =
        workshop_.batch_bytes / (2 * sizeof(double) * longest_column_) / kLanes * kLanes;
    for (int label = 0; label < workshop_.labels(); ++label) {
      const Interval strings = workshop_.strings_of(kBeta, label);
      for (std::size_t first = strings.first, last = first; first < strings.last; first = last) {
        ++last;
        while (last < strings.last && links.start[last + 1] - links.start[first] <= at_once) ++last;
        const Interval moves{links.start[first], links.start[last]};
        if (!moves.empty()) pairs.batches.push_back({{first, last}, moves});
        most_moves_ = std::max(most_moves_, moves.size());
      }
    }
    LargeVector<Link> sorted(links.items.size());
    Lists<Index> places{links.start, LargeVector<Index>(links.items.size())};
    parallel_for(pairs.batches.size(), [&](std::size_t batch) {
      const Interval moves = pairs.batches[batch].moves;
      std::vector<std::size_t> order(moves.size());
      std::iota(order.begin(), order.end(), moves.first);
      std::ranges::sort(order, {}, [&](std::size_t k) { return std::pair(links.items[k].value / 2, k); });
      for (std::size_t place = 0; place < order.size(); ++place) {
        sorted[moves.first + place] = links.items[order[place]];
        places.items[order[place]] = Index(place);
      }
    });
    pairs.moves = workshop_.table<Link>(sorted);
    pairs.moves_of_string = workshop_.table(places);
  }

  void multiply(const Slice& slice, int pair_label, const PairsOfLabel::Batch& batch, In<double> x,
                Pointer<double> sums, Scratch& scratch) {
    const PairsOfLabel& pairs = by_label_[pair_label];
    const int beta_label = workshop_.space.strings[kBeta]->label(Index(batch.strings.first));
    const int alpha_label = beta_label ^ slice.part.sector.label;
    const Interval sources = workshop_.strings_of(kAlpha, alpha_label ^ pair_label);
    Interval targets = workshop_.strings_of(kAlpha, alpha_label).within(slice.rows);
    if (slice.is_folded()) targets.first = std::max(targets.first, batch.strings.first);
    if (targets.empty() || sources.empty()) return;
    const Interval columns = workshop_.strings_of(kBeta, beta_label);
    const In<Link> moves = pairs.moves.in() + batch.moves.first;
    const std::size_t count = batch.moves.size();

    device_.run(
        {count, sources.size()},
        GatherMoves{moves, x + slice.unfolded.row_start[sources.first], sources.size(),
                    workshop_.strings_of(kBeta, beta_label ^ pair_label).size(), scratch.tiles.out()});
    device_.run({kLanes, targets.size(), groups_of(count, kLanes)},
                MultiplyMoves{moves, Index(count), pairs.alpha_links.from(targets.first),
                              pairs.integrals.in(), pairs.beta_pairs, scratch.tiles.in(), sources.size(),
                              scratch.products.out(), targets.size()});
    device_.run(
        {batch.strings.size(), targets.size()},
        CollectMoves{pairs.moves_of_string.from(batch.strings.first),
                     scratch.products.in(),
                     targets.size(),
                     {Index(targets.first), Index(batch.strings.first)},
                     slice.is_folded(),
                     sums + (slice.unfolded.row_start[targets.first] + batch.strings.first - columns.first),
                     columns.size()});
    const std::size_t links =
        pairs.alpha_links_before[targets.last] - pairs.alpha_links_before[targets.first];
    workshop_.count(double(sizeof(double) * (count * (3 * sources.size() + 2 * targets.size()) +
                                             2 * batch.strings.size() * targets.size()) +
                           sizeof(Link) * links),
                    2 * double(links) * double(count));
  }

  Workshop& workshop_;
  Device& device_;
  std::size_t longest_column_ = 0;
  std::size_t most_moves_ = 0;  // of a batch
  std::vector<PairsOfLabel> by_label_;
};

}  // namespace

std::unique_ptr<Term> make_product_moves(Workshop& workshop) {
  return std::make_unique<ProductMoves>(workshop);
}

}  // namespace sigmaq::device
