#include "common/selection/configurations.h"

#include <cmath>
#include <numeric>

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

void add_configurations(const ScoredList& offered, std::uint32_t list, bool completes_spin,
                        std::vector<Configuration>& all) {
  const auto& [alpha, beta] = offered.determinants;
  const std::size_t first = all.size();
  KeyTable numbers;
  for (std::uint32_t d = 0; d < offered.scores.size(); ++d) {
    const Key key = configuration_key(alpha[d], beta[d], completes_spin);
    const std::size_t place = first + numbers.insert(key);
    if (place == all.size())
      all.push_back({0, completes_spin ? count_spin_partners(alpha[d], beta[d], electrons_in(alpha[d])) : 1,
                     key, list, d});
    all[place].score += offered.scores[d] / all[place].size;
  }
}

// Scores are rounded, so that the order of the additions does not decide between equals.
void sort_best_first(std::vector<Configuration>& all) {
  std::ranges::sort(all, std::greater(),
                    [](const Configuration& c) { return std::tuple(float(c.score), c.key, c.list); });
}

}  // namespace

Choice choose_determinants(std::span<const ScoredList* const> offered, std::size_t room,
                           bool completes_spin) {
  std::vector<Configuration> all;
  Choice choice;
  for (std::uint32_t list = 0; list < offered.size(); ++list) {
    add_configurations(*offered[list], list, completes_spin, all);
    const int orbitals = offered[list]->determinants.alpha.orbitals();
    choice.lists.push_back({StringList(orbitals), StringList(orbitals)});
  }
  sort_best_first(all);
  for (const Configuration& configuration : all) {
    if (configuration.size > double(room - choice.size)) {
      choice.is_limited = true;
      continue;
    }
    choice.size += std::llround(configuration.size);
    choice.score += configuration.score * configuration.size;
    DeterminantList& chosen = choice.lists[configuration.list];
    const auto add = [&](String alpha, String beta) {
      chosen.alpha.push_back(alpha), chosen.beta.push_back(beta);
    };
    const DeterminantList& source = offered[configuration.list]->determinants;
    const String alpha = source.alpha[configuration.member], beta = source.beta[configuration.member];
    if (configuration.size < 1.5)
      add(alpha, beta);
    else
      for_each_spin_partner(alpha, beta, electrons_in(alpha), add);
  }
  return choice;
}

std::size_t size_that_holds(const ScoredList& list, double share, bool completes_spin) {
  std::vector<Configuration> all;
  add_configurations(list, 0, completes_spin, all);
  sort_best_first(all);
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
  for (std::size_t d = 0; d < list.size(); ++d)
    numbers.push_back(known.insert(configuration_key(list.alpha[d], list.beta[d], true)));
  return numbers;
}

}  // namespace sigmaq
