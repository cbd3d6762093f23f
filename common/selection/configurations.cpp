#include "common/selection/configurations.h"

#include <cmath>
#include <numeric>

#include "common/chemistry/buckets.h"
#include "common/chemistry/spin.h"
#include "common/selection/key_table.h"

namespace sigmaq {
namespace {

struct Configuration {
  double score;
  double size;
  Key key;
  std::uint32_t list;
  std::uint32_t member;
};

Key configuration_key(String alpha, String beta, bool ignores_spin) {
  Key key = 0;
  for (std::size_t w = 0; w < alpha.size(); ++w)
    for (const Word word : {ignores_spin ? alpha[w] & beta[w] : alpha[w], alpha[w] ^ beta[w]})
      key = scramble(key ^ word);
  return key;
}

// Keys are dealt into shares that never meet, so that threads can gather them at once.
void add_configurations(const ScoredList& offered, std::uint32_t list, bool completes_spin,
                        std::vector<std::vector<Configuration>>& shares) {
  const DeterminantList& all = offered.determinants;
  const auto key_at = [&](std::size_t d) {
    return configuration_key(all.alpha[d], all.beta[d], completes_spin);
  };
  const auto members = sorted_into_buckets<std::uint32_t>(
      offered.scores.size(), shares.size(), [&](Interval some, const auto& emit) {
        for (std::size_t d = some.first; d < some.last; ++d)
          emit(key_at(d) & (shares.size() - 1), std::uint32_t(d));
      });
  parallel_for(shares.size(), [&](std::size_t s) {
    std::vector<Configuration>& share = shares[s];
    const std::size_t first = share.size();
    KeyTable numbers;
    for (const std::uint32_t d : members[s]) {
      const Key key = key_at(d);
      const std::size_t place = first + numbers.insert(key);
      if (place == share.size())
        share.push_back(
            {0,
             completes_spin ? count_spin_partners(all.alpha[d], all.beta[d], electrons_in(all.alpha[d])) : 1,
             key, list, d});
      share[place].score += offered.scores[d] / share[place].size;
    }
  });
}

LargeVector<Configuration> best_first(std::span<const ScoredList* const> offered, bool completes_spin) {
  constexpr std::size_t kMostShares = 256, kInAShare = 1 << 12;
  std::size_t determinants = 0;
  for (const ScoredList* list : offered) determinants += list->scores.size();
  std::vector<std::vector<Configuration>> shares(
      std::min(kMostShares, std::bit_ceil(determinants / kInAShare + 1)));
  for (std::uint32_t list = 0; list < offered.size(); ++list)
    add_configurations(*offered[list], list, completes_spin, shares);
  std::vector<std::uint64_t> starts{0};
  for (const std::vector<Configuration>& share : shares) starts.push_back(starts.back() + share.size());

  // Scores are rounded, so that the order of the additions does not decide between equals. They are not
  // negative, so their leading bits sort them roughly.
  const int rough_bits = shares.size() == 1 ? 0 : 13;
  auto sorted = sorted_into_buckets<Configuration>(
      starts.back(), 1 << rough_bits, [&](Interval some, const auto& emit) {
        for_each_item(starts, some, [&](std::uint32_t s, std::size_t i) {
          const Configuration& each = shares[s][i - starts[s]];
          emit((~std::bit_cast<std::uint32_t>(float(each.score)) & INT32_MAX) >> (31 - rough_bits), each);
        });
      });
  shares.clear();
  parallel_for(sorted.size(), [&](std::size_t b) {
    std::ranges::sort(sorted.items.data() + sorted.start[b], sorted.items.data() + sorted.start[b + 1],
                      std::greater(),
                      [](const Configuration& c) { return std::tuple(float(c.score), c.key, c.list); });
  });
  return std::move(sorted.items);
}

}  // namespace

Choice choose_determinants(std::span<const ScoredList* const> offered, std::size_t room,
                           bool completes_spin) {
  LargeVector<Configuration> chosen = best_first(offered, completes_spin);
  Choice choice;
  std::vector<std::size_t> sizes(offered.size());
  std::vector<std::size_t> places;  // in their lists
  for (const Configuration configuration : chosen) {
    if (configuration.size > double(room - choice.size)) {
      choice.is_limited = true;
      continue;
    }
    const std::size_t size = std::llround(configuration.size);
    choice.size += size;
    choice.score += configuration.score * configuration.size;
    chosen[places.size()] = configuration;
    places.push_back(std::exchange(sizes[configuration.list], sizes[configuration.list] + size));
  }
  for (std::size_t list = 0; list < offered.size(); ++list) {
    const int orbitals = offered[list]->determinants.alpha.orbitals();
    choice.lists.push_back({StringList(orbitals, sizes[list]), StringList(orbitals, sizes[list])});
  }
  parallel_runs(places.size(), 256, [&](std::size_t first, std::size_t last) {
    for (std::size_t c = first; c < last; ++c) {
      const auto add = [&](String alpha, String beta) {
        choice.lists[chosen[c].list].set(places[c]++, alpha, beta);
      };
      const DeterminantList& source = offered[chosen[c].list]->determinants;
      const String alpha = source.alpha[chosen[c].member], beta = source.beta[chosen[c].member];
      if (chosen[c].size < 1.5)
        add(alpha, beta);
      else
        for_each_spin_partner(alpha, beta, electrons_in(alpha), add);
    }
  });
  return choice;
}

std::size_t size_that_holds(const ScoredList& list, double share, bool completes_spin) {
  const LargeVector<Configuration> all = best_first(std::array{&list}, completes_spin);
  double missing = share * std::accumulate(list.scores.begin(), list.scores.end(), 0.0);
  double size = 0;
  for (auto next = all.begin(); next != all.end() && missing > 0; ++next) {
    missing -= next->score * next->size;
    size += next->size;
  }
  return std::llround(size);
}

std::vector<std::uint32_t> configuration_numbers(const DeterminantList& list) {
  KeyTable known;
  std::vector<std::uint32_t> numbers;
  numbers.reserve(list.size());
  for (std::size_t d = 0; d < list.size(); ++d)
    numbers.push_back(known.insert(configuration_key(list.alpha[d], list.beta[d], true)));
  return numbers;
}

}  // namespace sigmaq
