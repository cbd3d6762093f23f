#include "common/sigma/string_links.h"

#include <numeric>

#include "common/chemistry/slater_condon.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// Fills list i with what generate(i, add) adds. It runs twice, on all threads: first to count.
template <class Item, class Generate>
Lists<Item> generate_lists(std::size_t count, const Generate& generate) {
  Lists<Item> lists;
  lists.start.resize(count + 1);
  parallel_runs(count, 256, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) generate(i, [&](const Item&) { ++lists.start[i + 1]; });
  });
  std::partial_sum(lists.start.begin(), lists.start.end(), lists.start.begin());
  lists.items.resize(lists.start.back());
  parallel_runs(count, 256, [&](std::size_t first, std::size_t last) {
    Item* next = lists.items.data() + lists.start[first];
    for (std::size_t i = first; i < last; ++i) generate(i, [&](const Item& item) { *next++ = item; });
  });
  return lists;
}

}  // namespace

Lists<Link> single_links(const StringSet& strings, const Neighbours& singles, std::optional<int> label,
                         const std::vector<std::uint32_t>& numbers) {
  const std::size_t n = strings.list().orbitals();
  return generate_lists<Link>(strings.size(), [&](std::size_t id, const auto& add) {
    const int source_label = strings.label(std::uint32_t(id)) ^ label.value_or(0);
    const Interval sources =
        label ? Interval{strings.first_of(source_label), strings.first_of(source_label + 1)}
              : Interval{0, strings.size()};
    singles.for_each(id, sources, [&](Removal own, Removal other) {
      const std::uint32_t pair = numbers[own.removed() * n + other.removed()];
      if (pair != kNoString)
        add({other.other - strings.first_of(strings.label(other.other)),
             2 * pair + ((own.tag ^ other.tag) & 1)});
    });
  });
}

Lists<Move> moves_by_pair(const Lists<Link>& links, std::size_t pairs) {
  Lists<Move> moves;
  moves.start.resize(pairs + 1);
  for (const Link link : links.items) ++moves.start[link.value / 2 + 1];
  std::partial_sum(moves.start.begin(), moves.start.end(), moves.start.begin());
  moves.items.resize(links.items.size());
  std::vector<std::uint64_t> next = moves.start;
  for (std::uint32_t target = 0; target < links.size(); ++target)
    for (const Link link : links[target])
      moves.items[next[link.value / 2]++] = {target, link.source, link.value % 2 != 0};
  return moves;
}

PossibleMoves::PossibleMoves(const Integrals& integrals) : of_one(integrals.one_body[kAlpha].size()) {
  const std::size_t n = integrals.orbitals;
  for (std::size_t pq = 0; pq < of_one.size(); ++pq)
    of_one[pq] = integrals.one_body[kAlpha][pq] != 0 || integrals.one_body[kBeta][pq] != 0;
  const auto allow = [&](std::size_t p, std::size_t q) { of_one[p * n + q] = of_one[q * n + p] = 1; };
  for (const TwoBodyIntegrals* block : integrals.distinct_blocks())
    for (const TwoBodyEntry& entry : block->entries()) {
      for (const auto p : {entry.p, entry.q})
        for (const auto r : {entry.r, entry.s})
          if (p == r) allow(entry.p ^ entry.q ^ p, entry.r ^ entry.s ^ r);  // by exchange with p
      allow(entry.p, entry.q);
      allow(entry.r, entry.s);
      of_two |= entry.p != entry.q && entry.r != entry.s &&
                (block == integrals.same_spin[kAlpha].get() || block == integrals.same_spin[kBeta].get());
    }
  share_of_singles = double(std::ranges::count(of_one, 1)) / double(of_one.size() + 1);
}

SameSpinMatrix::SameSpinMatrix(const Integrals& integrals, const Space& space, Spin spin) {
  const StringSet& strings = *space.strings[spin];
  const TwoBodyIntegrals& g = *integrals.same_spin[spin];
  const Neighbours singles(space, spin, 1);
  const PossibleMoves moves(integrals);
  const Neighbours doubles(space, spin, moves.of_two ? 2 : 0);
  const int n = integrals.orbitals;
  constexpr std::size_t kRun = 64;
  struct Part {
    std::vector<std::uint32_t> sources;
    std::vector<double> values;
  };
  std::vector<Part> parts((strings.size() + kRun - 1) / kRun);
  links.start.resize(strings.size() + 1);
  parallel_runs(strings.size(), kRun, [&](std::size_t first, std::size_t last) {
    Part part;
    for (auto id = std::uint32_t(first); id < last; ++id) {
      const Interval same_label{strings.first_of(strings.label(id)), strings.first_of(strings.label(id) + 1)};
      const auto add = [&](std::uint32_t source, double value) {
        if (value == 0) return;
        part.sources.push_back(std::uint32_t(source - same_label.first));
        part.values.push_back(value);
        ++links.start[id + 1];
      };
      add(id, same_spin_element(integrals, spin, strings[id], strings[id]));
      singles.for_each(id, same_label, [&](Removal own, Removal other) {
        if (other.other != id && moves.of_one[own.removed() * n + other.removed()] != 0)
          add(other.other, same_spin_element(integrals, spin, strings[id], strings[other.other]));
      });
      doubles.for_each(id, same_label, [&](Removal own, Removal other) {
        const auto [p, r] = std::div(own.removed(), n);
        const auto [q, s] = std::div(other.removed(), n);
        if (p != q && p != s && r != q && r != s)
          add(other.other, (own.is_odd() == other.is_odd() ? 1 : -1) * (g(p, q, r, s) - g(p, s, r, q)));
      });
    }
    parts[first / kRun] = std::move(part);
  });
  std::partial_sum(links.start.begin(), links.start.end(), links.start.begin());
  if (links.start.back() > UINT32_MAX)
    throw std::length_error("the strings of one spin have over 2^32 couplings");
  links.items.resize(links.start.back());
  values.resize(links.start.back());
  parallel_for(parts.size(), [&](std::size_t run) {
    const Part part = std::move(parts[run]);
    auto place = std::uint32_t(links.start[run * kRun]);
    std::ranges::copy(part.values, values.begin() + place);
    for (const std::uint32_t source : part.sources) links.items[place] = {source, place}, ++place;
  });
}

OppositeSpinLinks::OppositeSpinLinks(const Integrals& integrals, const Space& space)
    : beta_pairs_(space.symmetry.label_count()) {
  const std::size_t n = integrals.orbitals;
  const std::vector<int>& labels = space.symmetry.labels;
  const TwoBodyIntegrals& g = *integrals.opposite_spin;
  // Where (pq|rs) = (qp|rs), both directions share one operator, which fills the tiles better.
  const bool is_unordered = g.permutations().within_pairs;
  const auto key = [&](int p, int q) { return is_unordered && p < q ? q * n + p : p * n + q; };
  std::array<std::vector<std::uint32_t>, 2> number{std::vector(n * n, kNoString),
                                                   std::vector(n * n, kNoString)};
  const auto for_each_integral = [&](auto visit) {
    g.for_each([&](int p, int q, int r, int s, double value) {
      const int label = labels[p] ^ labels[q];
      if (label == (labels[r] ^ labels[s]) && !(is_unordered && (p < q || r < s)))
        visit(label, number[kAlpha][key(p, q)], number[kBeta][key(r, s)], value);
    });
  };
  for_each_integral([&](int label, std::uint32_t& alpha, std::uint32_t& beta, double) {
    if (alpha == kNoString)
      alpha = std::uint32_t(alpha_label_.size()), alpha_label_.push_back(label),
      integrals_.start.push_back(0);
    if (beta == kNoString) beta = beta_pairs_[label]++;
    ++integrals_.start[alpha + 1];
  });
  std::partial_sum(integrals_.start.begin(), integrals_.start.end(), integrals_.start.begin());
  integrals_.items.resize(integrals_.start.back());
  std::vector<std::uint64_t> next = integrals_.start;
  for_each_integral([&](int, std::uint32_t alpha, std::uint32_t beta, double value) {
    integrals_.items[next[alpha]++] = {beta, value};
  });

  for (std::vector<std::uint32_t>& numbers : number)
    for (std::size_t pq = 0; pq < n * n; ++pq) numbers[pq] = numbers[key(int(pq / n), int(pq % n))];
  alpha_links_ =
      single_links(*space.strings[kAlpha], Neighbours(space, kAlpha, 1), std::nullopt, number[kAlpha]);
  const Neighbours beta_singles(space, kBeta, 1);
  for (int label = 0; label < space.symmetry.label_count(); ++label)
    beta_links_.push_back(beta_pairs_[label] == 0
                              ? Lists<Link>()
                              : single_links(*space.strings[kBeta], beta_singles, label, number[kBeta]));
  beta_moves_.resize(beta_links_.size());
  for (std::size_t pair = 0; pair < alpha_pairs(); ++pair)
    if (const int label = label_of(pair); is_sparse(pair) && beta_moves_[label].size() == 0)
      beta_moves_[label] = moves_by_pair(beta_links_[label], beta_pairs_[label]);
}

SparseRows OppositeSpinLinks::beta_operator(std::size_t alpha_pair, Interval targets,
                                            OperatorScratch& scratch) const {
  const int label = label_of(alpha_pair);
  const auto elements = integrals_[alpha_pair];
  std::vector<double>& values = scratch.values;
  if (!is_sparse(alpha_pair)) {
    values.assign(2 * std::size_t(beta_pairs_[label]), 0);
    for (const auto [pair, value] : elements) values[2 * pair] = value, values[2 * pair + 1] = -value;
    return {&beta_links_[label].start[targets.first], beta_links_[label].items.data(), values.data()};
  }
  const auto for_each_move = [&](auto visit) {
    for (std::uint32_t e = 0; e < elements.size(); ++e)
      for (const Move& move : beta_moves_[label][elements[e].beta_pair])
        if (targets.contains(move.target))
          visit(move.target - targets.first, Link{move.source, 2 * e + (move.is_odd ? 1 : 0)});
  };
  values.clear();
  for (const Element& element : elements) values.insert(values.end(), {element.value, -element.value});
  std::vector<std::uint64_t>& start = scratch.links.start;
  start.assign(targets.size() + 2, 0);
  for_each_move([&](std::size_t row, Link) { ++start[row + 2]; });
  std::partial_sum(start.begin(), start.end(), start.begin());
  scratch.links.items.resize(start.back());
  for_each_move([&](std::size_t row, Link link) { scratch.links.items[start[row + 1]++] = link; });
  return {start.data(), scratch.links.items.data(), values.data()};
}

std::size_t OppositeSpinLinks::bytes() const {
  std::size_t sum = alpha_links_.bytes() + integrals_.bytes();
  for (const Lists<Link>& links : beta_links_) sum += links.bytes();
  return sum;
}

}  // namespace sigmaq
