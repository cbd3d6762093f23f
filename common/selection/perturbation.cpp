#include "common/selection/perturbation.h"

#include <cmath>
#include <numeric>

#include "common/selection/row_builder.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// Nearer than this, a determinant is degenerate with the state, and has no second-order term.
constexpr double kLeastGap = 1e-12;

// About so many of them are as strong as the strongest.
constexpr double kNeighboursOfARow = 2;
// A row of the space has terms of kinds that its strength leaves out, so it is never very unlikely.
constexpr double kLeastChanceInSpace = 0.1;

void write_string(const StringList& strings, const Origin& origin, MutableString string) {
  std::ranges::copy(strings[origin.string], string.begin());
  for (const int p : {origin.from[0], origin.from[1], origin.to[0], origin.to[1]})
    if (p != strings.orbitals()) toggle(string, p);
}

// The diagonal of H along a row. Determinants come in runs from one source, whose Fock diagonal is kept.
class RowDiagonal {
 public:
  RowDiagonal(const MoveTables& row_moves, const MoveTables& column_moves, const RankedStrings& columns)
      : row_moves_(row_moves),
        column_moves_(column_moves),
        columns_(columns),
        orbitals_(columns.strings.orbitals()),
        stride_((orbitals_ / kLanes + 1) * kLanes),
        repulsion_((orbitals_ + 1) * stride_, 0.0),
        bare_(stride_, 0.0),
        fock_(stride_) {
    for (int p = 0; p < orbitals_; ++p)
      std::copy_n(column_moves.same_spin_field(p, p), orbitals_, &repulsion_[p * stride_]);
  }

  void begin(String row) {
    source_ = kNoString;
    row_energy_ = 0;
    for (int r = 0; r < orbitals_; ++r) bare_[r] = column_moves_.h(r, r);
    for_each_orbital(row, [&](int p) {
      row_energy_ += row_moves_.h(p, p);
      for_each_orbital(row, [&](int q) { row_energy_ += row_moves_.same_spin_field(p, p)[q] / 2; });
      const double* const field = row_moves_.other_spin_field(p, p);
      for (int r = 0; r < orbitals_; ++r) bare_[r] += field[r];
    });
  }

  double of(const Origin& origin) {
    if (origin.string != source_) take_source(origin.string);
    const auto [s, t] = origin.from;
    const auto [r, u] = origin.to;
    const double *with_r = &repulsion_[r * stride_], *with_u = &repulsion_[u * stride_];
    return source_energy_ + (fock_[r] + fock_[u] - fock_[s] - fock_[t]) +
           (with_r[u] + repulsion_[s * stride_ + t]) - (with_r[s] + with_r[t] + with_u[s] + with_u[t]);
  }

 private:
  static constexpr std::size_t kLanes = 16;

  void take_source(std::uint32_t source) {
    source_ = source;
    const auto electrons = columns_.electrons(source);
    for (std::size_t first = 0; first < stride_; first += kLanes) {
      std::array<double, kLanes> sums;
      std::copy_n(&bare_[first], kLanes, sums.begin());
      for (const RankedStrings::Electron& electron : electrons)
#pragma omp simd
        for (std::size_t r = 0; r < kLanes; ++r)
          sums[r] += repulsion_[electron.orbital * stride_ + first + r];
      std::ranges::copy(sums, &fock_[first]);
    }
    double twice = 0;
    for (const auto [remainder, p] : electrons) twice += fock_[p] + bare_[p];
    source_energy_ = row_energy_ + twice / 2;
  }

  const MoveTables& row_moves_;
  const MoveTables& column_moves_;
  const RankedStrings& columns_;
  int orbitals_;
  std::size_t stride_;
  Vector repulsion_, bare_, fock_;
  std::uint32_t source_ = kNoString;
  double row_energy_ = 0, source_energy_ = 0;
};

}  // namespace

class Perturbation::Thread {
 public:
  Thread(const Perturbation& whole, const Screening& screening, std::span<const double> weights,
         std::size_t memory)
      : whole_(whole),
        screening_(screening),
        weights_(weights),
        memory_(memory),
        is_mirrored_(whole.sides_.size() == 1),
        none_(std::uint16_t(whole.sides_[0].rows->strings.orbitals())),
        amplitudes_(weights.size(), screening.seed.has_value()),
        products_(weights.size()),
        string_(words_for(none_)) {
    for (const RankedRows& side : whole.sides_) {
      const auto& moves = whole.tables_.moves;
      builders_.emplace_back(whole.tables_.blocks, *moves[side.spin], *moves[1 - side.spin], side,
                             weights.size(), amplitudes_);
      diagonals_.emplace_back(*moves[side.spin], *moves[1 - side.spin], *side.columns);
    }
  }

  const std::vector<PerturbationSums>& run(const Batch& batch) {
    sums_.assign(weights_.size(), {});
    for (const RankedRows& side : whole_.sides_)
      if (batch.index < side.rows->size()) add_row_of_space(batch, side);
    if (batch.index < whole_.sides_[kAlpha].rows->size()) add_new_rows(batch);
    return sums_;
  }

 private:
  std::size_t replicas() const { return screening_.seed ? kReplicas : 1; }

  // The same for a row wherever, and in however many parts, it is done.
  Sieve sieve_for(Key row, Spin spin, std::size_t replica) const {
    if (!screening_.seed) return {row_threshold_, {}};
    return {row_threshold_, scramble(*screening_.seed + row + 2 * replica + spin)};
  }

  // Alpha rows win ties.
  std::uint32_t first_owned(const RankedRows& side, std::uint32_t rank) const {
    if (is_mirrored_) return rank;
    const float own = side.rows->largest[rank];
    const std::vector<float>& others = side.columns->largest;
    return std::uint32_t(
        std::ranges::partition_point(
            others, [&](float other) { return side.spin == kAlpha ? other > own : other >= own; }) -
        others.begin());
  }

  // That of a row to be visited, by the squared size of its terms. Its PT2 goes with that.
  double chance_for(double strength) const {
    const double bar = screening_.threshold * screening_.threshold;
    if (strength == 0 || (!screening_.seed && strength <= bar)) return 0;
    return screening_.seed ? std::min(1.0, kNeighboursOfARow * strength / bar) : 1;
  }

  void add_row_of_space(const Batch& batch, const RankedRows& side) {
    const std::uint32_t rank = batch.index;
    const Row row{{rank, {none_, none_}, {none_, none_}},
                  side.rows->strings[rank],
                  side.rows->keys[rank],
                  rank,
                  first_owned(side, rank)};
    if (!screening_.seed) return add_chosen_row(batch, side, 1, row);
    const double largest =
        std::max(whole_.tables_.moves[kAlpha]->largest(), whole_.tables_.moves[kBeta]->largest());
    double chance = std::max(kLeastChanceInSpace, chance_for(strength_of(side.weights[rank], largest)));
    if (chance < 1)
      chance =
          std::max(chance, chance_for(builders_[side.spin].strongest_neighbour(row, side.weights).strength));
    if (Uniform(scramble(scramble(*screening_.seed + side.spin) + row.key)).next() < chance)
      add_chosen_row(batch, side, chance, row);
  }

  // A row outside the space belongs to its strongest neighbour. Those rows are far too many to try each for a
  // sample, so it jumps among them by a bound on their chances.
  void add_new_rows(const Batch& batch) {
    const RankedRows& side = whole_.sides_[kAlpha];
    const RankedStrings& rows = *side.rows;
    const MoveTables& moves = *whole_.tables_.moves[kAlpha];
    const std::vector<double>& weights = screening_.seed ? side.weights : side.largest_weights;
    const double most_chance = chance_for(strength_of(weights[batch.index], moves.largest_mixed()));
    if (most_chance == 0) return;
    Uniform random(scramble(scramble(screening_.seed.value_or(0)) + batch.index));
    const double log_of_miss = std::log1p(-most_chance);
    const auto skipped = [&] {
      return most_chance == 1 ? 0 : int(std::min<double>(none_, std::log1p(-random.next()) / log_of_miss));
    };
    for (const auto [remainder, from] : rows.electrons(batch.index))
      for (int to = skipped(); to < none_; to += 1 + skipped()) {
        const double chance =
            chance_for(strength_of(weights[batch.index], moves.mixed(to, int(from)).largest));
        const Key key = rows.keys[batch.index] ^ kOrbitalKeys[from] ^ kOrbitalKeys[to];
        if (most_chance * random.next() >= chance || occupies(rows.strings[batch.index], to) ||
            rows.by_key.find(key) != kNoString)
          continue;
        const Origin origin{batch.index, {std::uint16_t(from), none_}, {std::uint16_t(to), none_}};
        write_string(rows.strings, origin, string_);
        const Row row{origin, string_, key, kNoString, kNoString, is_mirrored_ ? key : 0};
        if (builders_[kAlpha].strongest_neighbour(row, weights).rank == batch.index)
          add_chosen_row(batch, side, chance, row);
      }
  }

  // A row that stands for many is sampled more finely, so that its own terms add no more noise than before.
  void add_chosen_row(const Batch& batch, const RankedRows& side, double chance, const Row& row) {
    row_threshold_ = screening_.threshold * std::sqrt(chance);
    add_row(batch, side, row);
    for (std::size_t k = 0; k < products_.size() && screening_.seed; ++k) {
      const std::array<double, 6> p = std::exchange(products_[k], {});
      const double mean = std::accumulate(p.begin(), p.end(), 0.0) / 6;
      // Pairs that share no replica are independent, so their product estimates the square of the true value.
      const double square = (p[0] * p[5] + p[1] * p[4] + p[2] * p[3]) / 3;
      sums_[k].pt2 += mean / chance;
      sums_[k].pt2_variance += (mean * mean / chance - square) / chance;
    }
  }

  void add_row(const Batch& batch, const RankedRows& side, const Row& row, Key part = 0, Key parts = 1) {
    amplitudes_.restart(part, parts);
    RowBuilder& builder = builders_[side.spin];
    builder.add_known(row);
    const std::size_t known = amplitudes_.size();
    for (std::size_t replica = 0; replica < replicas(); ++replica) {
      amplitudes_.switch_to(replica);
      if (builder.add_terms(row, sieve_for(row.key, side.spin, replica), memory_)) continue;
      for (Key piece = 0; piece < 4; ++piece) add_row(batch, side, row, part + piece * parts, 4 * parts);
      return;
    }
    if (known == amplitudes_.size()) return;
    diagonals_[side.spin].begin(row.string);
    with_count(weights_.size(), [&](auto states) {
      if (screening_.seed) return finish_sample(side, row, known, states);
      finish(batch, side, row, known, states);
    });
  }

  double copies_of(const Row& row, Key column) const { return is_mirrored_ && column != row.key ? 2 : 1; }

  // The square of a sampled amplitude would be too large, but the product of two independent ones is not.
  template <class States>
  void finish_sample(const RankedRows& side, const Row& row, std::size_t known, States states) {
    const auto products_of = [&](std::size_t i, std::size_t k) {
      const double* const v = amplitudes_.values(i) + k;
      const double a = v[0], b = v[states], c = v[2 * states], d = v[3 * states];
      return std::array{a * b, a * c, a * d, b * c, b * d, c * d};
    };
    for (std::size_t i = known; i < amplitudes_.size(); ++i) {
      double any = 0;
      for (std::size_t k = 0; k < states; ++k)
        for (const double product : products_of(i, k)) any += std::abs(product);
      if (any == 0 || side.columns->is_before(amplitudes_.key(i), row.first_owned)) continue;
      const double energy = diagonals_[side.spin].of(amplitudes_.origin(i));
      for (std::size_t k = 0; k < states; ++k) {
        const double gap = energy - whole_.energies_[k];
        const double factor = std::abs(gap) > kLeastGap ? copies_of(row, amplitudes_.key(i)) / gap : 0;
        const std::array<double, 6> products = products_of(i, k);
        for (std::size_t pair = 0; pair < products.size(); ++pair)
          products_[k][pair] -= factor * products[pair];
      }
    }
  }

  template <class States>
  void finish(const Batch& batch, const RankedRows& side, const Row& row, std::size_t known, States states) {
    RowDiagonal& diagonal = diagonals_[side.spin];
    const float bound = batch.candidates->bound();
    for (std::size_t i = known; i < amplitudes_.size(); ++i) {
      const Key key = amplitudes_.key(i);
      if (side.columns->is_before(key, row.first_owned)) continue;
      const double copies = copies_of(row, key);
      const double energy = diagonal.of(amplitudes_.origin(i));
      double score = 0;
      for (std::size_t k = 0; k < states; ++k) {
        const double coupling = std::abs(amplitudes_.values(i)[k]);
        const double gap = energy - whole_.energies_[k];
        const double coefficient = coupling / (std::max(gap, kLeastGap) + coupling);
        sums_[k].pt2 -= copies * coupling * (std::abs(gap) > kLeastGap ? coupling / gap : 0);
        sums_[k].gain += copies * coupling * coefficient;
        sums_[k].norm += copies * coefficient * coefficient;
        score += weights_[k] * copies * coupling * coefficient;
      }
      if (float(score) >= bound)
        offered_.push_back({float(score), side.spin, row.origin, amplitudes_.origin(i)});
    }

    batch.candidates->offer(offered_);
    offered_.clear();
  }

  const Perturbation& whole_;
  Screening screening_;
  double row_threshold_ = 0;
  std::span<const double> weights_;
  std::size_t memory_;
  bool is_mirrored_;
  std::uint16_t none_;
  Amplitudes amplitudes_;
  std::vector<std::array<double, 6>> products_;  // by state: the PT2 from each pair of replicas
  std::vector<RowBuilder> builders_;             // by side
  std::vector<RowDiagonal> diagonals_;
  std::vector<PerturbationSums> sums_;
  std::vector<Word> string_;
  std::vector<Candidate> offered_;
};

PerturbationTables::PerturbationTables(const Integrals& integrals, const Symmetry& symmetry)
    : blocks(symmetry) {
  moves[kAlpha] = std::make_shared<const MoveTables>(integrals, kAlpha, blocks);
  moves[kBeta] = integrals.spins_are_alike() ? moves[kAlpha]
                                             : std::make_shared<const MoveTables>(integrals, kBeta, blocks);
}

std::size_t count_batches(const Space& space) {
  return std::max(space.strings[kAlpha]->size(), space.strings[kBeta]->size());
}

Perturbation::Perturbation(const PerturbationTables& tables, const PerturbedStates& states)
    : tables_(tables), energies_(states.energies), sides_(rank_rows(states)) {}

std::vector<PerturbationSums> Perturbation::run(std::span<const Batch> batches, const Screening& screening,
                                                std::span<const double> weights, std::size_t memory) const {
  std::vector<std::unique_ptr<Thread>> threads(omp_get_max_threads());
  // Growing vectors may hold twice what they use, and their old contents beside.
  const std::size_t share =
      std::max<std::size_t>(memory / threads.size() / 4, 1024 * (8 + 4 * weights.size()));
  std::vector<PerturbationSums> sums(batches.size() * weights.size());
  parallel_for(batches.size(), [&](std::size_t b) {
    std::unique_ptr<Thread>& thread = threads[omp_get_thread_num()];
    if (!thread) thread = std::make_unique<Thread>(*this, screening, weights, share);
    std::ranges::copy(thread->run(batches[b]), &sums[b * weights.size()]);
  });
  return sums;
}

void Perturbation::write_strings(const Candidate& candidate, MutableString alpha, MutableString beta) const {
  const RankedRows& side = sides_[candidate.row_spin];
  write_string(side.rows->strings, candidate.row, side.spin == kAlpha ? alpha : beta);
  write_string(side.columns->strings, candidate.column, side.spin == kAlpha ? beta : alpha);
}

}  // namespace sigmaq
