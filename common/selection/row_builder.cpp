#include "common/selection/row_builder.h"

#include <cmath>

namespace sigmaq {
namespace {

// Clusters are spread when they hold this many numbers. It is fixed, because screening sees the partial sums.
constexpr std::size_t kMostClusterSums = std::size_t{1} << 21;

double sign_of(bool is_odd) { return 1 - 2 * double(is_odd); }

double sum_over(std::span<const RankedStrings::Electron> electrons, const double* field) {
  double sum = 0;
  for (const RankedStrings::Electron& electron : electrons) sum += field[electron.orbital];
  return sum;
}

}  // namespace

RowBuilder::RowBuilder(const OrbitalBlocks& blocks, const MoveTables& row_moves,
                       const MoveTables& column_moves, const RankedRows& side, std::size_t states,
                       Amplitudes& amplitudes)
    : blocks_(blocks),
      row_moves_(row_moves),
      column_moves_(column_moves),
      side_(side),
      states_(states),
      amplitudes_(amplitudes),
      none_(std::uint16_t(side.rows->strings.orbitals())),
      entry_signs_(none_),
      row_field_(std::size_t{none_} * none_),
      row_field_rank_(row_field_.size(), kNoString),
      cluster_start_(side.columns->parents.size(), kNoString) {}

// Calls visit(key, element, origin), with an element of 0 for a move into an occupied orbital.
template <class Visit>
void RowBuilder::for_each_double(const MoveTables& moves, const RankedStrings& strings, std::uint32_t string,
                                 double least, const Visit& visit) {
  const auto electrons = strings.electrons(string);
  double* const signs = entry_signs_.data();
  for (int p = 0; p < none_; ++p) signs[p] = sign_of(occupies(strings.parities[string], p));
  for (const RankedStrings::Electron& electron : electrons) signs[electron.orbital] = 0;
  for (std::size_t i = 0; i < electrons.size(); ++i)
    for (std::size_t j = 0; j < i; ++j) {
      const auto s = std::uint16_t(electrons[i].orbital), t = std::uint16_t(electrons[j].orbital);
      const Key rest = strings.keys[string] ^ kOrbitalKeys[s] ^ kOrbitalKeys[t];
      const double sign = sign_of((i + j) % 2 != 0);
      for (const MoveTables::Double& move : moves.doubles(s, t)) {
        if (std::abs(move.value) < least) break;
        visit(rest ^ kOrbitalKeys[move.r] ^ kOrbitalKeys[move.u],
              sign * move.value * signs[move.r] * signs[move.u], Origin{string, {s, t}, {move.r, move.u}});
      }
    }
}

void RowBuilder::add_column_doubles(const Row& row) {
  for (const RankedRows::Source& source : side_.sources[row.rank]) {
    if (source.magnitude * column_moves_.largest_double() < threshold_ || is_full()) break;
    const double* const c = coefficients(source);
    for_each_double(column_moves_, *side_.columns, source.column, threshold_ / source.magnitude,
                    [&](Key key, double element, const Origin& origin) {
                      amplitudes_.add(key, element, c, origin, element != 0);
                    });
  }
}

void RowBuilder::add_column_singles(const Row& row) {
  const RankedStrings& columns = *side_.columns;
  // An element is a sum that mostly cancels, so those met so far stand in for a bound.
  double largest = column_moves_.largest_mixed();
  for (bool is_first = true; const RankedRows::Source& source : side_.sources[row.rank]) {
    if ((!std::exchange(is_first, false) && source.magnitude * largest < threshold_) || is_full()) break;
    const auto electrons = columns.electrons(source.column);
    const String string = columns.strings[source.column];
    const String parities = columns.parities[source.column];
    for (const auto [remainder, orbital] : electrons) {
      const auto s = std::uint16_t(orbital);
      for (const int r : blocks_.of(blocks_.label(s))) {
        if (occupies(string, r)) continue;
        const std::size_t pair = std::size_t{s} * none_ + r;
        if (std::exchange(row_field_rank_[pair], row.rank) != row.rank)
          row_field_[pair] = column_moves_.h(r, s) +
                             sum_over(side_.rows->electrons(row.rank), column_moves_.other_spin_field(r, s));
        const double element = row_field_[pair] + sum_over(electrons, column_moves_.same_spin_field(r, s));
        largest = std::max(largest, std::abs(element));
        amplitudes_.add(columns.keys[source.column] ^ kOrbitalKeys[s] ^ kOrbitalKeys[r],
                        sign_of(occupies(parities, s) ^ occupies(parities, r) ^ (s < r)) * element,
                        coefficients(source), {source.column, {s, none_}, {std::uint16_t(r), none_}},
                        source.magnitude * std::abs(element) > threshold_);
      }
    }
  }
}

// A row owns no determinant whose other string outweighs its own, which bounds the sources that count.
void RowBuilder::add_row_doubles(const Row& row) {
  const RankedStrings& rows = *side_.rows;
  for_each_double(row_moves_, rows, row.rank, threshold_ / rows.largest[row.rank],
                  [&](Key key, double element, const Origin&) {
                    const std::uint32_t source_row = element == 0 ? kNoString : rows.by_key.find(key);
                    if (source_row == kNoString) return;
                    const double least = threshold_ / std::abs(element);
                    for (const RankedRows::Source& source : side_.sources[source_row]) {
                      if (source.magnitude < least) break;
                      amplitudes_.add(side_.columns->keys[source.column], element, coefficients(source),
                                      unmoved(source.column), source.column >= row.first_owned);
                    }
                  });
}

void RowBuilder::add_row_single(const Row& row, std::uint32_t source_row, int to, int from, double sign) {
  const double own = row_moves_.h(to, from) +
                     sum_over(side_.rows->electrons(source_row), row_moves_.same_spin_field(to, from));
  const double* const field = row_moves_.other_spin_field(to, from);
  double largest = row_moves_.largest_mixed();
  for (bool is_first = true; const RankedRows::Source& source : side_.sources[source_row]) {
    if (source.column < row.first_owned) continue;
    if (!std::exchange(is_first, false) && source.magnitude * largest < threshold_) break;
    const double element = own + sum_over(side_.columns->electrons(source.column), field);
    largest = std::max(largest, std::abs(element));
    amplitudes_.add(side_.columns->keys[source.column], sign * element, coefficients(source),
                    unmoved(source.column), source.magnitude * std::abs(element) > threshold_);
  }
}

// Sources that share a remainder meet in a short dense sum, which spares most searches in the amplitudes.
template <class States>
void RowBuilder::add_mixed(const Row& row, std::uint32_t source_row, int to, int from, double sign,
                           States states) {
  const MoveTables::Mixed& moves = row_moves_.mixed(to, from);
  if (moves.largest == 0) return;
  const int change = blocks_.label(to) ^ blocks_.label(from);
  const std::uint32_t* const starts = blocks_.row_starts(change);
  const std::size_t room = side_.columns->electron_count * (none_ + OrbitalBlocks::kLanes) * states;
  for (const RankedRows::Source& source : side_.sources[source_row]) {
    if (source.magnitude * moves.largest < threshold_) break;
    if (cluster_end_ > kMostClusterSums) spread_clusters(row, states);
    if (cluster_end_ + room > cluster_sums_.size()) cluster_sums_.resize(2 * (cluster_end_ + room), 0.0);
    const double* const c = coefficients(source);
    const auto least = float(threshold_ / source.magnitude);
    double signed_one = -sign;
    for (const auto [remainder, s] : side_.columns->electrons(source.column)) {
      signed_one = -signed_one;
      if (moves.largest_by_s[s] <= least) continue;
      const std::uint32_t width = starts[s + 1] - starts[s];
      if (cluster_start_[remainder] == kNoString) {
        cluster_start_[remainder] = std::exchange(cluster_end_, std::uint32_t(cluster_end_ + width * states));
        clusters_.push_back(
            {remainder, source.column, std::uint16_t(s), std::uint16_t(change ^ blocks_.label(int(s)))});
      }
      double* __restrict sums = &cluster_sums_[cluster_start_[remainder]];
      const double* __restrict values = &moves.values[starts[s]];
      for (std::size_t first = 0; first < width; first += OrbitalBlocks::kLanes)
        for (std::size_t r = first; r < first + OrbitalBlocks::kLanes; ++r)
          for (std::size_t k = 0; k < states; ++k) sums[r * states + k] += values[r] * (signed_one * c[k]);
      ++steps_;
    }
  }
}

template <class States>
void RowBuilder::spread_clusters(const Row& row, States states) {
  const RankedStrings& columns = *side_.columns;
  for (const auto [remainder, column, s, label] : clusters_) {
    const double* sums = &cluster_sums_[std::exchange(cluster_start_[remainder], kNoString)];
    if (is_full()) continue;
    const Key rest = columns.keys[column] ^ kOrbitalKeys[s];
    const String string = columns.strings[column];
    const String parities = columns.parities[column];
    for (const int r : blocks_.of(label)) {
      double magnitude = 0;
      for (std::size_t k = 0; k < states; ++k) magnitude = std::max(magnitude, std::abs(sums[k]));
      const Key key = rest ^ kOrbitalKeys[r];
      amplitudes_.add(key, sign_of(occupies(parities, r) != (s < r)), sums,
                      {column, {s, none_}, {std::uint16_t(r), none_}},
                      (int(magnitude > threshold_) & int(occupies(string, r) == (r == s)) &
                       int(key >= row.least_key)) != 0);
      sums += states;
    }
  }
  amplitudes_.flush();
  std::fill_n(cluster_sums_.begin(), std::exchange(cluster_end_, 0), 0.0);
  clusters_.clear();
}

void RowBuilder::add_neighbours(const Row& row) {
  const RankedStrings& rows = *side_.rows;
  const auto with_states = [&](auto states) {
    int below = 0;
    for_each_orbital(row.string, [&](int to) {
      const bool is_odd = below++ % 2 != 0;
      const std::uint32_t remainder = rows.remainders_by_key.find(row.key ^ kOrbitalKeys[to]);
      if (remainder == kNoString) return;
      for (const Removal parent : rows.parents[remainder]) {
        const int from = parent.removed();
        const double sign = sign_of(is_odd != parent.is_odd());
        if (from == to) continue;
        if (row.rank != kNoString && blocks_.label(to) == blocks_.label(from))
          add_row_single(row, parent.other, to, from, sign);
        if (rows.largest[parent.other] * row_moves_.largest_mixed() >= threshold_)
          add_mixed(row, parent.other, to, from, sign, states);
        else if (row.rank == kNoString)
          break;
      }
    });
    spread_clusters(row, states);
  };
  if (states_ == 1) return with_states(std::integral_constant<std::size_t, 1>());
  with_states(states_);
}

std::optional<std::size_t> RowBuilder::build(const Row& row, double threshold, std::size_t memory) {
  threshold_ = threshold;
  memory_ = memory;
  std::size_t known = 0;
  if (row.rank != kNoString) {
    for (const RankedRows::Source& source : side_.sources[row.rank])
      amplitudes_.add(side_.columns->keys[source.column], 0, coefficients(source), unmoved(source.column));
    amplitudes_.flush();
    known = amplitudes_.size();
    add_column_singles(row);
    add_column_doubles(row);
    add_row_doubles(row);
  }
  add_neighbours(row);
  return is_full() ? std::nullopt : std::optional(known);
}

}  // namespace sigmaq
