#include "common/sigma/full_ci_tables.h"

#include "common/support/parallel.h"

namespace sigmaq {
namespace {

struct Remainder {
  Word string;
  Word targets;  // the orbitals that lead from it to a row that is wanted
};

// Takes one bundle from a window at the end. Each lane in turn is the remainder that adds least work.
Bundle take_bundle(int label, std::vector<Remainder>& remainders, int orbitals, std::size_t lanes,
                   std::size_t window) {
  Bundle bundle{label, {}, ~Word{0}};
  Word targets = 0;
  window = std::min(window, remainders.size());
  for (; window != 0 && bundle.remainders.size() < lanes; --window) {
    auto best = remainders.end() - 1;
    int least = INT32_MAX;
    for (auto next = remainders.end();
         !bundle.remainders.empty() && next != remainders.end() - std::ptrdiff_t(window);) {
      --next;
      const int work = (orbitals - bits_in(next->string & bundle.common)) * bits_in(next->targets | targets);
      if (work < least) least = work, best = next;
    }
    bundle.common &= bundle.remainders.emplace_back(best->string);
    targets |= best->targets;
    remainders.erase(best);
  }
  return bundle;
}

}  // namespace

template <class Element>
void PairBlocks::fill(const Symmetry& symmetry, bool is_triangle, const Element& element) {
  const int n = int(symmetry.labels.size());
  std::vector<std::vector<std::array<int, 2>>> pairs(symmetry.label_count());
  for (int p = 0; p < n; ++p)
    for (int r = 0; r < (is_triangle ? p : n); ++r)
      pairs[symmetry.labels[p] ^ symmetry.labels[r]].push_back({p, r});
  numbers_.resize(std::size_t(n) * n);
  // An odd number of cache lines, so that the rows of a group do not all compete for a few sets.
  const auto stride_of = [](std::size_t count) { return (count + 7) / 8 * 8 | 8; };
  std::size_t size = 0;
  for (const auto& of_label : pairs) size += of_label.size() * stride_of(of_label.size());
  // Rows are addressed from where the first pair of all would lie.
  values_.resize(numbers_.size() + size);
  double* block = values_.data() + numbers_.size();
  for (const auto& of_label : pairs) {
    const std::size_t stride = stride_of(of_label.size()), before = rows_.size();
    rows_.resize(before + of_label.size());
    parallel_runs(of_label.size(), (1 << 14) / stride + 1, [&](std::size_t first, std::size_t last) {
      for (std::size_t t = first; t < last; ++t) {
        const auto [p, r] = of_label[t];
        double* value = block + t * stride;
        numbers_[p * n + r] = std::uint32_t(before + t);
        rows_[before + t] = value - before;
        for (const auto [q, s] : of_label) *value++ = element(p, q, r, s);
      }
    });
    block += of_label.size() * stride;
  }
}

PairBlocks::PairBlocks(const Integrals& integrals, const Space& space) {
  const int n = integrals.orbitals;
  // An electron meets each one of the other spin once.
  const auto one_body = [&](Spin spin, int p, int q) {
    return integrals.one_body[spin][p * n + q] / space.electrons(Spin(1 - spin));
  };
  fill(space.symmetry, false, [&](int r, int s, int p, int q) {
    return (*integrals.opposite_spin)(p, q, r, s) + (r == s ? one_body(kAlpha, p, q) : 0) +
           (p == q ? one_body(kBeta, r, s) : 0);
  });
}

PairBlocks::PairBlocks(const Integrals& integrals, const Space& space, Spin spin) {
  const TwoBodyIntegrals& g = *integrals.same_spin[spin];
  fill(space.symmetry, true, [&](int p, int q, int r, int s) { return g(p, q, r, s) - g(p, s, r, q); });
}

RemainderGroups::RemainderGroups(const Space& space, Spin spin, int electrons) {
  const StringSet& strings = *space.strings[spin];
  const Lists<Removal> by_remainder = find_removals(strings, space.symmetry, electrons).parents();
  for (std::size_t remainder = 0; remainder < by_remainder.size(); ++remainder) {
    const auto parents = by_remainder[remainder];
    for (std::size_t i = 0; i < parents.size(); ++i) {
      const int label = strings.label(parents[i].other);
      parents_.items.push_back({parents[i].other,
                                std::uint16_t(parents[i].removed() * (electrons == 1 ? space.orbitals() : 1)),
                                std::uint8_t(label), std::uint8_t(parents[i].is_odd())});
      if (i + 1 == parents.size() || (electrons == 2 && strings.label(parents[i + 1].other) != label))
        parents_.close_list();
    }
    largest_ = std::max(largest_, parents.size());
  }
}

RemainderGroups::Panel RemainderGroups::panel_of(std::vector<Interval> strings) const {
  Panel panel{std::move(strings), {}};
  for (std::uint32_t group = 0; group < parents_.size(); ++group)
    if (std::ranges::any_of(parents_[group],
                            [&](Parent each) { return panel.strings[each.label].contains(each.string); }))
      panel.groups.push_back(group);
  return panel;
}

std::vector<Bundle> bundle_remainders(const StringSet& strings, Interval ids, const Symmetry& symmetry,
                                      std::size_t lanes, bool is_triangle) {
  constexpr std::size_t kWidestWindow = 256;
  const std::size_t share_of_the_side = strings.size() / symmetry.label_count() / 16;
  const std::size_t window =
      is_triangle ? std::clamp(share_of_the_side, lanes * 3 / 2, kWidestWindow) : kWidestWindow;
  std::vector<std::map<Word, Word, std::greater<>>> by_label(symmetry.label_count());
  for (auto id = std::uint32_t(ids.first); id < ids.last; ++id)
    for_each_orbital(strings[id], [&](int p) {
      by_label[strings.label(id) ^ symmetry.labels[p]][strings[id][0] ^ Word{1} << p] |= Word{1} << p;
    });
  std::vector<Bundle> bundles;
  for (int label = 0; label < symmetry.label_count(); ++label) {
    std::vector<Remainder> remainders;
    for (const auto& [string, targets] : by_label[label]) remainders.push_back({string, targets});
    // Those that lead into a share of the rows by one high orbital are bundled among themselves.
    std::ranges::stable_sort(remainders, {}, [](Remainder each) { return bits_in(each.targets); });
    while (!remainders.empty())
      bundles.push_back(take_bundle(label, remainders, int(symmetry.labels.size()), lanes, window));
  }
  return bundles;
}

}  // namespace sigmaq
