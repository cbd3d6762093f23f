#include "common/selection/row_builder.h"

#include <cmath>
#include <optional>

namespace sigmaq {
namespace {

// Clusters are spread when they hold this many numbers. It is fixed, because screening sees the partial sums.
constexpr std::size_t kMostClusterSums = std::size_t{1} << 21;

constexpr std::size_t kTermsAtOnce = 256;

double sign_of(bool is_odd) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(1.0) | std::uint64_t(is_odd) << 63);
}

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
      mixed_terms_(kTermsAtOnce + side.columns->electron_count),
      cluster_start_(side.columns->parents.size(), kNoString) {}

// Calls visit(key, element, origin, bar) for the moves that can lift a coefficient of that magnitude over the
// bar. A move into an occupied orbital has an element of 0.
template <class Visit>
void RowBuilder::for_each_double(const MoveTables& moves, const RankedStrings& strings, std::uint32_t string,
                                 double magnitude, double run, const Visit& visit) {
  const auto electrons = strings.electrons(string);
  double* const signs = entry_signs_.data();
  for (int p = 0; p < none_; ++p) signs[p] = sign_of(occupies(strings.parities[string], p));
  for (const RankedStrings::Electron& electron : electrons) signs[electron.orbital] = 0;
  for (std::size_t i = 0; i < electrons.size(); ++i)
    for (std::size_t j = 0; j < i; ++j) {
      const auto s = std::uint16_t(electrons[i].orbital), t = std::uint16_t(electrons[j].orbital);
      const Key rest = strings.keys[string] ^ kOrbitalKeys[s] ^ kOrbitalKeys[t];
      const double sign = sign_of((i + j) % 2 != 0);
      const double bar = sieve_.draw() / run;
      for (const MoveTables::Double& move : moves.doubles(s, t)) {
        if (magnitude * std::abs(move.value) <= bar) break;
        visit(rest ^ kOrbitalKeys[move.r] ^ kOrbitalKeys[move.u],
              sign * move.value * signs[move.r] * signs[move.u], Origin{string, {s, t}, {move.r, move.u}},
              bar);
      }
    }
}

void RowBuilder::add_column_doubles(const Row& row) {
  sieve_.thin(side_.sources[row.rank], column_moves_.largest_double(),
              [&](const RankedRows::Source& source, double run) {
                if (is_full()) return;
                const double* const c = coefficients(source);
                for_each_double(column_moves_, *side_.columns, source.column, source.magnitude, run,
                                [&](Key key, double element, const Origin& origin, double /*bar*/) {
                                  amplitudes_.add(
                                      key, element * sieve_.weight(source.magnitude * std::abs(element)), c,
                                      origin, element != 0);
                                });
              });
}

// A row owns no determinant whose other string outweighs its own, which bounds the sources that count.
void RowBuilder::add_row_doubles(const Row& row) {
  const RankedStrings& rows = *side_.rows;
  for_each_double(row_moves_, rows, row.rank, rows.largest[row.rank], 1,
                  [&](Key key, double element, const Origin&, double bar) {
                    const std::uint32_t source_row = element == 0 ? kNoString : rows.by_key.find(key);
                    if (source_row == kNoString) return;
                    for (const RankedRows::Source& source : side_.sources[source_row]) {
                      const double magnitude = source.magnitude * std::abs(element);
                      if (magnitude <= bar) break;
                      amplitudes_.add(side_.columns->keys[source.column], element * sieve_.weight(magnitude),
                                      coefficients(source), unmoved(source.column),
                                      source.column >= row.first_owned);
                    }
                  });
}

// A single's element is a sum that mostly cancels, so the largest met so far stands in for a bound. That may
// be wrong, so runs are short. visit(source, run) returns the largest element of a source, if it has taken
// it.
template <class Visit>
void RowBuilder::for_each_single(std::span<const RankedRows::Source> sources, double largest,
                                 const Visit& visit) {
  constexpr double kAnyElement = 1e100, kLongestRun = 32;
  double bound = kAnyElement;
  sieve_.thin(
      sources, bound,
      [&](const RankedRows::Source& source, double run) {
        if (const std::optional<double> element = visit(source, run))
          bound = largest = std::max({largest, *element, 1 / kAnyElement});
      },
      kLongestRun);
}

void RowBuilder::add_single(const RankedRows::Source& source, double element, Key key, const Origin& origin) {
  const double magnitude = source.magnitude * std::abs(element);
  amplitudes_.add(key, element * sieve_.weight(magnitude), coefficients(source), origin,
                  magnitude > sieve_.draw());
}

void RowBuilder::add_column_singles(const Row& row) {
  const RankedStrings& columns = *side_.columns;
  for_each_single(
      side_.sources[row.rank], column_moves_.largest_mixed(),
      [&](const RankedRows::Source& source, double run) -> std::optional<double> {
        if (is_full()) return {};
        double largest = 0;
        const auto electrons = columns.electrons(source.column);
        const String string = columns.strings[source.column];
        const String parities = columns.parities[source.column];
        for (const auto [remainder, orbital] : electrons) {
          const auto s = std::uint16_t(orbital);
          for (const int r : blocks_.of(blocks_.label(s))) {
            if (occupies(string, r)) continue;
            const std::size_t pair = std::size_t{s} * none_ + r;
            if (std::exchange(row_field_rank_[pair], row.rank) != row.rank)
              row_field_[pair] = column_moves_.h(r, s) + sum_over(side_.rows->electrons(row.rank),
                                                                  column_moves_.other_spin_field(r, s));
            const double element =
                row_field_[pair] + sum_over(electrons, column_moves_.same_spin_field(r, s));
            largest = std::max(largest, std::abs(element));
            add_single(source,
                       run * sign_of((occupies(parities, s) != occupies(parities, r)) != (s < r)) * element,
                       columns.keys[source.column] ^ kOrbitalKeys[s] ^ kOrbitalKeys[r],
                       {source.column, {s, none_}, {std::uint16_t(r), none_}});
          }
        }
        return largest;
      });
}

void RowBuilder::add_row_single(const Row& row, std::uint32_t source_row, int to, int from, double sign) {
  const double own = row_moves_.h(to, from) +
                     sum_over(side_.rows->electrons(source_row), row_moves_.same_spin_field(to, from));
  const double* const field = row_moves_.other_spin_field(to, from);
  for_each_single(side_.sources[source_row], row_moves_.largest_mixed(),
                  [&](const RankedRows::Source& source, double run) -> std::optional<double> {
                    if (source.column < row.first_owned) return {};
                    const double element = own + sum_over(side_.columns->electrons(source.column), field);
                    add_single(source, run * sign * element, side_.columns->keys[source.column],
                               unmoved(source.column));
                    return std::abs(element);
                  });
}

// Which terms pass the threshold cannot be predicted, nor which clusters are new. So here and below, each
// item is written in any case and kept by moving on.
void RowBuilder::add_mixed(const Row& row, std::uint32_t source_row, int to, int from, double sign) {
  const MoveTables::Mixed& moves = row_moves_.mixed(to, from);
  if (moves.largest == 0) return;
  const int change = blocks_.label(to) ^ blocks_.label(from);
  const std::uint32_t* const starts = blocks_.row_starts(change);
  sieve_.thin(side_.sources[source_row], moves.largest, [&](const RankedRows::Source& source, double run) {
    const double bar = sieve_.draw() / run;
    if (source.magnitude * moves.largest <= bar) return;
    const double* const c = coefficients(source);
    MixedTerm* next = &mixed_terms_[waiting_terms_];
    for (double signed_one = sign; const auto [remainder, s] : side_.columns->electrons(source.column)) {
      const float magnitude = source.magnitude * moves.largest_by_s[s];
      *next = {{remainder, source.column, std::uint16_t(s), std::uint16_t(change ^ blocks_.label(int(s))), 0},
               moves.values.data() + starts[s],
               c,
               std::exchange(signed_one, -signed_one),
               magnitude};
      next += magnitude > bar ? 1 : 0;
    }
    waiting_terms_ = next - mixed_terms_.data();
    if (waiting_terms_ >= kTermsAtOnce) flush_mixed(row, false);
  });
}

// Sources that share a remainder meet in a short dense sum, which spares most searches in the amplitudes.
template <class States>
void RowBuilder::fill_clusters(States states) {
  constexpr std::size_t kLanes = OrbitalBlocks::kLanes;
  if (const std::size_t most = cluster_end_ + waiting_terms_ * (none_ + kLanes);
      most > 2 * cluster_of_.size()) {
    cluster_of_.resize(most);
    clusters_.resize(most);
    cluster_sums_.resize(2 * most * states, 0.0);
  }
  const auto terms = std::span(mixed_terms_).first(waiting_terms_);
  std::uint32_t end = cluster_end_, count = cluster_count_;
  for (MixedTerm& term : terms) {
    const std::size_t size = blocks_.of(term.stub.label).size();
    std::uint32_t& start = cluster_start_[term.stub.remainder];
    term.stub.start = start = std::min(start, end);
    clusters_[count] = term.stub;
    for (std::size_t first = 0; first < size; first += kLanes)
      std::fill_n(&cluster_of_[(end + first) / 2], kLanes / 2, count);
    const auto is_new = std::uint32_t(term.stub.start == end);
    count += is_new;
    end += is_new * std::uint32_t(size + size % 2);
    __builtin_prefetch(&cluster_sums_[term.stub.start * states], 1);
  }
  cluster_end_ = end, cluster_count_ = count;
  for (const MixedTerm& term : terms) {
    double* __restrict sums = &cluster_sums_[term.stub.start * states];
    const double* __restrict integrals = term.integrals;
    const double* __restrict c = term.coefficients;
    const double factor = term.factor * sieve_.weight(term.magnitude);
    const std::size_t size = blocks_.of(term.stub.label).size();
    // One state takes whole lanes. They run over into the next cluster, to which they add zeros.
    if constexpr (std::is_integral_v<States>)
      for (std::size_t r = 0; r < size; ++r)
        for (std::size_t k = 0; k < states; ++k) sums[r * states + k] += factor * integrals[r] * c[k];
    else
      for (std::size_t first = 0; first < size; first += kLanes)
        for (std::size_t r = first; r < first + kLanes; ++r) sums[r] += integrals[r] * (factor * c[0]);
  }
  waiting_terms_ = 0;
}

template <class States>
void RowBuilder::spread_clusters(const Row& row, States states) {
  const RankedStrings& columns = *side_.columns;
  const auto magnitude_at = [&, sums = cluster_sums_.data()](std::size_t i) {
    double magnitude = std::abs(sums[i * states]);
    for (std::size_t k = 1; k < states; ++k) magnitude = std::max(magnitude, std::abs(sums[i * states + k]));
    return magnitude;
  };
  std::array<std::uint32_t, 1024> large;
  Sieve sieve = sieve_;
  for (std::uint32_t first = 0; first < cluster_end_ && !is_full(); first += large.size()) {
    std::size_t count = 0;
    const auto last = std::uint32_t(std::min<std::size_t>(cluster_end_, first + large.size()));
    for (std::uint32_t i = first; i < last; ++i) {
      large[count] = i;
      count += magnitude_at(i) > sieve.draw() ? 1 : 0;
    }
    for (const std::uint32_t i : std::span(large).first(count)) {
      const auto [remainder, column, s, label, start] = clusters_[cluster_of_[i / 2]];
      const int r = blocks_.of(label)[i - start];
      const Key key = columns.keys[column] ^ kOrbitalKeys[s] ^ kOrbitalKeys[r];
      amplitudes_.add(
          key, sign_of(occupies(columns.parities[column], r) != (s < r)) * sieve.weight(magnitude_at(i)),
          &cluster_sums_[i * states], {column, {s, none_}, {std::uint16_t(r), none_}},
          (int(occupies(columns.strings[column], r) == (r == s)) & int(key >= row.least_key)) != 0);
    }
  }
  sieve_ = sieve;
  amplitudes_.flush();
  for (const Stub& cluster : std::span(clusters_).first(std::exchange(cluster_count_, 0)))
    cluster_start_[cluster.remainder] = kNoString;
  std::fill_n(cluster_sums_.begin(), std::exchange(cluster_end_, 0) * states, 0.0);
}

void RowBuilder::flush_mixed(const Row& row, bool is_last) {
  with_count(states_, [&](auto states) {
    fill_clusters(states);
    if (is_last || cluster_end_ * states > kMostClusterSums) spread_clusters(row, states);
  });
}

// Calls visit(source row, to, from, sign) for each string of the space that is one move from the row's.
template <class Visit>
void RowBuilder::for_each_neighbour(const Row& row, const Visit& visit) const {
  const RankedStrings& rows = *side_.rows;
  int below = 0;
  for_each_orbital(row.string, [&](int to) {
    const bool is_odd = below++ % 2 != 0;
    const std::uint32_t remainder = rows.remainders_by_key.find(row.key ^ kOrbitalKeys[to]);
    if (remainder == kNoString) return;
    for (const Removal parent : rows.parents[remainder])
      if (parent.removed() != to)
        visit(parent.other, to, parent.removed(), sign_of(is_odd != parent.is_odd()));
  });
}

RowBuilder::Neighbour RowBuilder::strongest_neighbour(const Row& row, std::span<const double> weights) const {
  Neighbour strongest;
  for_each_neighbour(row, [&](std::uint32_t rank, int to, int from, double) {
    const double strength = strength_of(weights[rank], row_moves_.mixed(to, from).largest);
    if (strength > strongest.strength || (strength == strongest.strength && rank < strongest.rank))
      strongest = {rank, strength};
  });
  return strongest;
}

void RowBuilder::add_neighbours(const Row& row) {
  for_each_neighbour(row, [&](std::uint32_t source_row, int to, int from, double sign) {
    if (row.rank != kNoString && blocks_.label(to) == blocks_.label(from))
      add_row_single(row, source_row, to, from, sign);
    if (side_.rows->largest[source_row] * row_moves_.mixed(to, from).largest > sieve_.least_draw())
      add_mixed(row, source_row, to, from, sign);
  });
  flush_mixed(row, true);
}

void RowBuilder::add_known(const Row& row) {
  if (row.rank == kNoString) return;
  for (const RankedRows::Source& source : side_.sources[row.rank])
    amplitudes_.add(side_.columns->keys[source.column], 0, coefficients(source), unmoved(source.column));
  amplitudes_.flush();
}

bool RowBuilder::add_terms(const Row& row, const Sieve& sieve, std::size_t memory) {
  sieve_ = sieve;
  memory_ = memory;
  if (row.rank != kNoString) {
    add_column_singles(row);
    add_column_doubles(row);
    add_row_doubles(row);
  }
  add_neighbours(row);
  return !is_full();
}

}  // namespace sigmaq
