#include "common/chemistry/space.h"

#include <numeric>

#include "common/chemistry/buckets.h"

namespace sigmaq {

StringSet::StringSet(const StringList& strings, const Symmetry& symmetry, Order order)
    : table_(strings.orbitals()), order_(order), label_start_(symmetry.label_count() + 1) {
  struct Key {
    int label;
    std::uint32_t index;
    Word highest;
  };
  std::vector<Key> keys(strings.size());
  for (std::uint32_t i = 0; i < keys.size(); ++i)
    keys[i] = {symmetry.label_of(strings[i]), i, strings[i].back()};
  const auto is_before = [&](const Key& a, const Key& b) {
    if (a.label != b.label) return a.label < b.label;
    if (a.highest != b.highest) return a.highest < b.highest;
    const String left = strings[a.index];
    const String right = strings[b.index];
    return std::lexicographical_compare(left.rbegin(), left.rend(), right.rbegin(), right.rend());
  };
  if (order == Order::kByLabel) std::sort(keys.begin(), keys.end(), is_before);
  for (const Key& key : keys) {
    if (table_.insert(strings[key.index]) < labels_.size()) continue;
    labels_.push_back(std::uint8_t(key.label));
    ++label_start_[key.label + 1];
  }
  std::partial_sum(label_start_.begin(), label_start_.end(), label_start_.begin());
  if (!keys.empty()) electrons_ = electrons_in(strings[0]);
}

Interval Share::of(std::span<const std::uint64_t> starts) const {
  const auto boundary = [&](double fraction) -> std::size_t {
    if (fraction >= 1) return starts.size() - 1;
    return std::ranges::lower_bound(starts, std::uint64_t(fraction * double(starts.back()))) - starts.begin();
  };
  return {boundary(from), boundary(to)};
}

std::size_t Space::place_in_row(std::uint32_t row, std::uint32_t beta) const {
  const auto ids = betas(row);
  if (ids.empty() || beta <= ids.front()) return 0;
  if (is_product) return std::min<std::size_t>(beta - ids.front(), ids.size());
  return std::lower_bound(ids.begin(), ids.end(), beta) - ids.begin();
}

std::optional<std::size_t> Space::find(Determinant determinant) const {
  const auto ids = betas(determinant.alpha);
  const std::size_t place = place_in_row(determinant.alpha, determinant.beta);
  if (place == ids.size() || ids[place] != determinant.beta) return std::nullopt;
  return row_start[determinant.alpha] + place;
}

std::optional<std::size_t> Space::find(String alpha, String beta) const {
  const Determinant determinant{strings[kAlpha]->find(alpha), strings[kBeta]->find(beta)};
  if (determinant.alpha == kNoString || determinant.beta == kNoString) return std::nullopt;
  return find(determinant);
}

Determinant Space::at(std::size_t index) const {
  const auto row =
      std::uint32_t(std::upper_bound(row_start.begin(), row_start.end(), index) - row_start.begin() - 1);
  return {row, betas(row)[index - row_start[row]]};
}

Interval Space::rows_holding(Interval determinants) const {
  if (determinants.empty()) return {};
  return {at(determinants.first).alpha, at(determinants.last - 1).alpha + std::size_t{1}};
}

std::vector<Interval> Space::split_rows(Interval rows, std::size_t determinants) const {
  std::vector<Interval> runs;
  for (std::size_t first = rows.first; first < rows.last; first = runs.back().last) {
    const auto last =
        std::lower_bound(&row_start[first + 1], &row_start[rows.last], row_start[first] + determinants);
    runs.push_back({first, std::size_t(last - row_start.data())});
  }
  return runs;
}

Space Space::sector_of(Sector wanted) const {
  Space part = *this;
  part.sector = wanted;
  const StringSet& beta = *strings[kBeta];
  parallel_runs(rows(), 1 << 12, [&](std::size_t from, std::size_t to) {
    for (auto row = std::uint32_t(from); row < to; ++row) {
      const int label = wanted.label ^ strings[kAlpha]->label(row);
      const bool is_by_label = beta.order() == StringSet::Order::kByLabel;
      std::uint32_t end = is_by_label ? beta.first_of(label + 1) : beta.size();
      if (!is_by_label && (betas(row).empty() || beta.label(betas(row).front()) != label)) end = 0;
      if (wanted.flip != 0) end = std::min(end, wanted.flip > 0 ? row + 1 : row);
      const std::size_t first = is_by_label ? place_in_row(row, beta.first_of(label)) : 0;
      const std::size_t last = std::max(first, place_in_row(row, end));
      part.beta_start[row] += first;
      part.row_start[row + 1] = last - first;
    }
  });
  std::partial_sum(part.row_start.begin(), part.row_start.end(), part.row_start.begin());
  return part;
}

void Space::append_to(DeterminantList& list) const {
  const std::size_t before = list.size();
  list.resize(before + size());
  for_each_determinant(*this, [&](std::size_t d, Determinant at) {
    list.set(before + d, string(kAlpha, at.alpha), string(kBeta, at.beta));
  });
}

}  // namespace sigmaq
