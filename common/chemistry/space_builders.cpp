#include "common/chemistry/space_builders.h"

#include <numeric>

#include "common/chemistry/buckets.h"

namespace sigmaq {
namespace {

using Ids = LargeVector<std::uint32_t>;

// The strings of one stretch of a list, numbered on their own so that threads need not share a table.
struct Stretch {
  Interval determinants;
  std::array<StringTable, 2> tables;
};

std::array<std::shared_ptr<const StringSet>, 2> string_sets(const std::vector<Stretch>& stretches,
                                                            bool shared, const Symmetry& symmetry) {
  std::array<StringTable, 2> all = stretches.front().tables;
  for (const Stretch& stretch : stretches)
    for (const Spin spin : {kAlpha, kBeta})
      for (std::size_t i = 0; i < stretch.tables[spin].size(); ++i)
        all[shared ? kAlpha : spin].insert(stretch.tables[spin].strings()[i]);
  const auto alpha = std::make_shared<const StringSet>(all[kAlpha].strings(), symmetry);
  return {alpha, shared ? alpha : std::make_shared<const StringSet>(all[kBeta].strings(), symmetry)};
}

std::array<Ids, 2> number_strings(const DeterminantList& list, Space& space) {
  const std::size_t count = std::min<std::size_t>(omp_get_max_threads(), list.size() / 20000 + 1);
  std::vector<Stretch> stretches(count);
  std::array<Ids, 2> ids{Ids(list.size()), Ids(list.size())};
  parallel_for(count, [&](std::size_t s) {
    Stretch stretch{{list.size() * s / count, list.size() * (s + 1) / count},
                    {StringTable(space.orbitals()), StringTable(space.orbitals())}};
    for (std::size_t d = stretch.determinants.first; d < stretch.determinants.last; ++d) {
      ids[kAlpha][d] = stretch.tables[kAlpha].insert(list.alpha[d]);
      ids[kBeta][d] = stretch.tables[kBeta].insert(list.beta[d]);
    }
    stretches[s] = std::move(stretch);
  });
  const bool shared = list.size() != 0 && electrons_in(list.alpha[0]) == electrons_in(list.beta[0]);
  space.strings = string_sets(stretches, shared, space.symmetry);
  parallel_for(2 * count, [&](std::size_t job) {
    const auto spin = Spin(job % 2);
    const Stretch& stretch = stretches[job / 2];
    std::vector<std::uint32_t> final_id(stretch.tables[spin].size());
    for (std::size_t i = 0; i < final_id.size(); ++i)
      final_id[i] = space.strings[spin]->find(stretch.tables[spin].strings()[i]);
    for (std::size_t d = stretch.determinants.first; d < stretch.determinants.last; ++d)
      ids[spin][d] = final_id[ids[spin][d]];
  });
  return ids;
}

// Of lists whose items are in order.
void drop_repeats(Lists<std::uint32_t>& lists) {
  std::atomic<bool> has_repeats = false;
  parallel_runs(lists.size(), 256, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i)
      if (std::ranges::adjacent_find(lists[i]) != lists[i].end()) has_repeats = true;
  });
  if (!has_repeats) return;
  Lists<std::uint32_t> distinct;
  distinct.items.reserve(lists.items.size());
  for (std::size_t i = 0; i < lists.size(); ++i) {
    std::ranges::unique_copy(lists[i], std::back_inserter(distinct.items));
    distinct.close_list();
  }
  lists = std::move(distinct);
}

// Two counting sorts, by beta and then by alpha, leave each row in order and its repeats adjacent.
void fill_rows(std::array<Ids, 2> ids, Space& space) {
  const std::size_t count = ids[kAlpha].size();
  Lists<std::uint32_t> lists = sorted_into_buckets<std::uint32_t>(
      count, space.strings[kBeta]->size(), [&](Interval some, const auto& emit) {
        for (std::size_t d = some.first; d < some.last; ++d) emit(ids[kBeta][d], ids[kAlpha][d]);
      });
  ids = {};
  lists = sorted_into_buckets<std::uint32_t>(
      count, space.strings[kAlpha]->size(), [&](Interval some, const auto& emit) {
        for_each_item(lists.start, some,
                      [&](std::uint32_t beta, std::size_t d) { emit(lists.items[d], beta); });
      });
  drop_repeats(lists);
  space.beta_start.assign(lists.start.begin(), lists.start.end() - 1);
  space.row_start = std::move(lists.start);
  space.beta_ids = std::make_shared<const Ids>(std::move(lists.items));
}

// Each run of rows searches every other row once, and then moves along it.
bool equals_its_transpose(const Space& space) {
  const auto runs = space.split_rows({0, space.rows()}, space.size() / omp_get_max_threads() + (1 << 15));
  std::atomic<bool> is_equal = true;
  parallel_for(runs.size(), [&](std::size_t run) {
    std::vector<std::uint32_t> next(space.rows(), kNoString);
    for (auto a = std::uint32_t(runs[run].first); a < runs[run].last && is_equal; ++a)
      for (const std::uint32_t b : space.betas(a)) {
        if (next[b] == kNoString)
          next[b] = std::uint32_t(space.place_in_row(b, std::uint32_t(runs[run].first)));
        if (next[b] == space.betas(b).size() || space.betas(b)[next[b]++] != a) return void(is_equal = false);
      }
  });
  return is_equal;
}

// The rows by the orbitals of the longest row's string that they lack, and then by their other orbitals.
std::vector<std::uint32_t> order_of_holes(const Space& space) {
  std::vector<std::uint32_t> order(space.rows());
  std::iota(order.begin(), order.end(), 0);
  const String commonest = space.string(
      kAlpha, std::ranges::max(order, {}, [&](std::uint32_t row) { return space.betas(row).size(); }));
  std::ranges::sort(order, [&](std::uint32_t first, std::uint32_t second) {
    const String a = space.string(kAlpha, first), b = space.string(kAlpha, second);
    for (std::size_t w = a.size(); w-- > 0;)
      if (((a[w] ^ b[w]) & commonest[w]) != 0) return (a[w] & commonest[w]) > (b[w] & commonest[w]);
    return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
  });
  return order;
}

std::vector<int> empty_orbitals(const std::vector<int>& occupied, int orbitals) {
  std::vector<int> empty;
  for (int p = 0; p < orbitals; ++p)
    if (std::find(occupied.begin(), occupied.end(), p) == occupied.end()) empty.push_back(p);
  return empty;
}

int highest_level(const std::vector<int>& occupied, int orbitals) {
  return int(std::min(occupied.size(), orbitals - occupied.size()));
}

StringList excited_strings(const std::vector<int>& occupied, int orbitals, int most) {
  StringList strings(orbitals);
  const std::vector<int> empty = empty_orbitals(occupied, orbitals);
  for (int level = 0; level <= std::min(most, highest_level(occupied, orbitals)); ++level)
    for_each_choice(occupied, int(occupied.size()) - level, [&](const std::vector<int>& kept) {
      for_each_choice(empty, level, [&](const std::vector<int>& entered) {
        const MutableString string = strings.push_empty();
        for (const int p : kept) toggle(string, p);
        for (const int p : entered) toggle(string, p);
      });
    });
  return strings;
}

using CountsByLabel = std::vector<double>;

CountsByLabel combine_counts(const CountsByLabel& left, const CountsByLabel& right) {
  CountsByLabel both(left.size());
  for (std::size_t g = 0; g < left.size(); ++g)
    for (std::size_t h = 0; h < right.size(); ++h)
      if (left[g] != 0 && right[h] != 0) both[g ^ h] += left[g] * right[h];
  return both;
}

// Element k counts the ways to choose k of the orbitals.
std::vector<CountsByLabel> count_choices(const std::vector<int>& orbitals, const Symmetry& symmetry) {
  std::vector<CountsByLabel> counts(orbitals.size() + 1, CountsByLabel(symmetry.label_count()));
  counts[0][0] = 1;
  for (const int p : orbitals)
    for (std::size_t k = orbitals.size(); k > 0; --k)
      for (int g = 0; g < symmetry.label_count(); ++g) counts[k][g ^ symmetry.labels[p]] += counts[k - 1][g];
  return counts;
}

}  // namespace

Space list_space(const DeterminantList& list, const Symmetry& symmetry) {
  // With fewer than two electrons one spin has a single string, and there are no pairs to group by.
  if (list.size() != 0 && electrons_in(list.alpha[0]) + electrons_in(list.beta[0]) < 2)
    return product_space(list.alpha, list.beta, symmetry);
  Space space;
  space.symmetry = symmetry;
  fill_rows(number_strings(list, space), space);
  space.is_flip_closed = space.strings[kAlpha] == space.strings[kBeta] && equals_its_transpose(space);
  return space;
}

Space ordered_by_holes(const Space& space) {
  const bool is_a_list = !space.is_product && space.beta_ids->size() == space.size();
  if (!is_a_list || std::ranges::count_if(count_determinants(space).determinants,
                                          [](double count) { return count > 0; }) != 1)
    return space;
  const StringSet& alpha = *space.strings[kAlpha];
  const std::vector<std::uint32_t> order = order_of_holes(space);
  StringList strings(space.orbitals());
  std::vector<std::uint32_t> new_id(order.size());
  for (const std::uint32_t id : order)
    new_id[id] = std::uint32_t(strings.size()), strings.push_back(alpha[id]);

  Space ordered = space;
  const bool is_shared = space.strings[kAlpha] == space.strings[kBeta];
  ordered.strings[kAlpha] =
      std::make_shared<const StringSet>(strings, space.symmetry, StringSet::Order::kAsGiven);
  if (is_shared) ordered.strings[kBeta] = ordered.strings[kAlpha];
  std::array ids{Ids(space.size()), Ids(space.size())};
  for_each_determinant(space, [&](std::size_t d, Determinant at) {
    ids[kAlpha][d] = new_id[at.alpha];
    ids[kBeta][d] = is_shared ? new_id[at.beta] : at.beta;
  });
  fill_rows(std::move(ids), ordered);
  return ordered;
}

Space product_space(const StringList& alpha, const StringList& beta, const Symmetry& symmetry) {
  Space space;
  space.symmetry = symmetry;
  space.strings = {std::make_shared<const StringSet>(alpha, symmetry),
                   std::make_shared<const StringSet>(beta, symmetry)};
  space.is_product = true;
  space.is_flip_closed = space.strings[kAlpha]->list() == space.strings[kBeta]->list();
  if (space.is_flip_closed) space.strings[kBeta] = space.strings[kAlpha];
  Ids ids(space.strings[kBeta]->size());
  std::iota(ids.begin(), ids.end(), 0);
  space.beta_start.resize(space.strings[kAlpha]->size());
  for (std::size_t row = 0; row <= space.rows(); ++row) space.row_start.push_back(row * ids.size());
  space.beta_ids = std::make_shared<const Ids>(std::move(ids));
  return space;
}

Space excitation_space(const Excitations& excitations, const Symmetry& symmetry) {
  const auto& [occupied, most] = excitations;
  const int n = int(symmetry.labels.size());
  Space space = product_space(excited_strings(occupied[kAlpha], n, most),
                              excited_strings(occupied[kBeta], n, most), symmetry);
  if (most >= highest_level(occupied[kAlpha], n) + highest_level(occupied[kBeta], n)) return space;
  if (occupied[kAlpha].size() + occupied[kBeta].size() < 2) return space;
  const auto level_of = [&](Spin spin, std::uint32_t id) {
    const String string = space.string(spin, id);
    return int(
        std::ranges::count_if(excitations.occupied[spin], [&](int p) { return !occupies(string, p); }));
  };
  Ids ids;
  std::vector<std::size_t> start{0};  // by the level of the alpha string
  for (int level = 0; level <= most; ++level) {
    for (std::uint32_t beta = 0; beta < space.strings[kBeta]->size(); ++beta)
      if (level + level_of(kBeta, beta) <= most) ids.push_back(beta);
    start.push_back(ids.size());
  }
  for (std::uint32_t row = 0; row < space.rows(); ++row) {
    const int level = level_of(kAlpha, row);
    space.beta_start[row] = start[level];
    space.row_start[row + 1] = space.row_start[row] + start[level + 1] - start[level];
  }
  space.beta_ids = std::make_shared<const Ids>(std::move(ids));
  space.is_product = false;
  space.is_flip_closed = std::ranges::is_permutation(occupied[kAlpha], occupied[kBeta]);
  return space;
}

SpaceSize count_excitations(const Excitations& excitations, const Symmetry& symmetry) {
  const int n = int(symmetry.labels.size());
  SpaceSize size{CountsByLabel(symmetry.label_count())};
  std::array<std::vector<CountsByLabel>, 2> by_level;
  for (const Spin spin : {kAlpha, kBeta}) {
    const std::vector<int>& occupied = excitations.occupied[spin];
    const auto kept = count_choices(occupied, symmetry);
    const auto entered = count_choices(empty_orbitals(occupied, n), symmetry);
    for (int level = 0; level <= std::min(excitations.level, highest_level(occupied, n)); ++level) {
      const CountsByLabel& counts =
          by_level[spin].emplace_back(combine_counts(kept[occupied.size() - level], entered[level]));
      size.strings[spin] = std::accumulate(counts.begin(), counts.end(), size.strings[spin]);
    }
  }
  auto& betas_up_to = by_level[kBeta];
  for (std::size_t level = 1; level < betas_up_to.size(); ++level)
    std::ranges::transform(betas_up_to[level], betas_up_to[level - 1], betas_up_to[level].begin(),
                           std::plus());
  for (std::size_t level = 0; level < by_level[kAlpha].size(); ++level) {
    const CountsByLabel& betas = betas_up_to[std::min(excitations.level - level, betas_up_to.size() - 1)];
    std::ranges::transform(size.determinants, combine_counts(by_level[kAlpha][level], betas),
                           size.determinants.begin(), std::plus());
  }
  return size;
}

SpaceSize count_determinants(const Space& space) {
  const StringSet& beta = *space.strings[kBeta];
  SpaceSize size{CountsByLabel(space.symmetry.label_count()), {double(space.rows()), double(beta.size())}};
  for (std::uint32_t row = 0; row < space.rows(); ++row)
    for (std::size_t first = 0, last = 0; first < space.betas(row).size(); first = last) {
      const int label = beta.label(space.betas(row)[first]);
      last = beta.order() == StringSet::Order::kByLabel ? space.place_in_row(row, beta.first_of(label + 1))
                                                        : space.betas(row).size();
      size.determinants[label ^ space.strings[kAlpha]->label(row)] += double(last - first);
    }
  return size;
}

}  // namespace sigmaq
