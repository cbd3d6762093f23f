#include "common/selection/perturbation.h"

#include <cmath>

#include "common/selection/row_builder.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// Nearer than this, a determinant is degenerate with the state, and lowers it in first order.
constexpr double kLeastGap = 1e-12;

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
        bare_(orbitals_ + 1),
        fock_(orbitals_ + 1) {
    for (int p = 0; p <= orbitals_; ++p) repulsion_.push_back(column_moves.same_spin_field(p, p));
  }

  void begin(String row) {
    source_ = kNoString;
    row_energy_ = 0;
    for (int r = 0; r < orbitals_; ++r) bare_[r] = column_moves_.h(r, r);
    for_each_orbital(row, [&](int p) {
      row_energy_ += row_moves_.h(p, p);
      for_each_orbital(row, [&](int q) { row_energy_ += row_moves_.same_spin_field(p, p)[q] / 2; });
      add_to(bare_, row_moves_.other_spin_field(p, p));
    });
  }

  double of(const Origin& origin) {
    if (origin.string != source_) take_source(origin.string);
    const auto [s, t] = origin.from;
    const auto [r, u] = origin.to;
    return source_energy_ + (fock_[r] + fock_[u] - fock_[s] - fock_[t]) +
           (repulsion_[r][u] + repulsion_[s][t]) -
           (repulsion_[r][s] + repulsion_[r][t] + repulsion_[u][s] + repulsion_[u][t]);
  }

 private:
  void add_to(std::vector<double>& sums, const double* __restrict terms) const {
    for (int r = 0; r < orbitals_; ++r) sums[r] += terms[r];
  }

  void take_source(std::uint32_t source) {
    source_ = source;
    fock_ = bare_;
    for (const auto [remainder, p] : columns_.electrons(source)) add_to(fock_, repulsion_[p]);
    source_energy_ = row_energy_;
    for (const auto [remainder, p] : columns_.electrons(source)) source_energy_ += (fock_[p] + bare_[p]) / 2;
  }

  const MoveTables& row_moves_;
  const MoveTables& column_moves_;
  const RankedStrings& columns_;
  int orbitals_;
  std::vector<const double*> repulsion_;
  std::vector<double> bare_, fock_;
  std::uint32_t source_ = kNoString;
  double row_energy_ = 0, source_energy_ = 0;
};

}  // namespace

class Perturbation::Thread {
 public:
  Thread(const Perturbation& whole, double threshold, std::span<const double> weights, std::size_t memory)
      : whole_(whole),
        threshold_(threshold),
        weights_(weights),
        memory_(memory),
        is_mirrored_(whole.sides_.size() == 1),
        none_(std::uint16_t(whole.sides_[0].rows->strings.orbitals())),
        amplitudes_(weights.size()),
        string_(words_for(none_)) {
    for (const RankedRows& side : whole.sides_) {
      const auto& moves = whole.tables_.moves;
      builders_.emplace_back(whole.tables_.blocks, *moves[side.spin], *moves[1 - side.spin], side,
                             weights.size(), amplitudes_);
      diagonals_.emplace_back(*moves[side.spin], *moves[1 - side.spin], *side.columns);
    }
  }

  void run(const Batch& batch) {
    const double before = work();
    for (const RankedRows& side : whole_.sides_)
      if (const std::uint32_t rank = batch.index; rank < side.rows->size())
        add_row(batch, side,
                {{rank, {none_, none_}, {none_, none_}},
                 side.rows->strings[rank],
                 side.rows->keys[rank],
                 rank,
                 first_owned(side, rank)});
    if (batch.index < whole_.sides_[kAlpha].rows->size()) add_new_rows(batch);
    *batch.work = work() - before;
  }

 private:
  double work() const {
    std::uint64_t steps = amplitudes_.additions() + finished_;
    for (const RowBuilder& builder : builders_) steps += builder.steps();
    return double(steps);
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

  // A row outside the space belongs to the first remainder that reaches it, and that to its first parent.
  void add_new_rows(const Batch& batch) {
    const RankedRows& side = whole_.sides_[kAlpha];
    const RankedStrings& rows = *side.rows;
    const MoveTables& moves = *whole_.tables_.moves[kAlpha];
    if (moves.largest_mixed() == 0 || rows.largest[batch.index] * moves.largest_mixed() < threshold_) return;
    const auto electrons = rows.electrons(batch.index);
    for (const RankedStrings::Electron& moved : electrons) {
      if (rows.parents[moved.remainder].front().other != batch.index) continue;
      for (std::uint16_t to = 0; to < none_; ++to) {
        const Key key = rows.keys[batch.index] ^ kOrbitalKeys[moved.orbital] ^ kOrbitalKeys[to];
        const auto reaches_it_earlier = [&](const RankedStrings::Electron& other) {
          return rows.remainders_by_key.find(key ^ kOrbitalKeys[other.orbital]) < moved.remainder;
        };
        if (occupies(rows.strings[batch.index], to) || rows.by_key.find(key) != kNoString ||
            std::ranges::any_of(electrons, reaches_it_earlier))
          continue;
        const Origin origin{batch.index, {std::uint16_t(moved.orbital), none_}, {to, none_}};
        write_string(rows.strings, origin, string_);
        add_row(batch, side, {origin, string_, key, kNoString, kNoString, is_mirrored_ ? key : 0});
      }
    }
  }

  void add_row(const Batch& batch, const RankedRows& side, const Row& row, Key part = 0, Key parts = 1) {
    amplitudes_.restart(part, parts);
    if (const auto known = builders_[side.spin].build(row, threshold_, memory_)) {
      if (*known < amplitudes_.size()) finish(batch, side, row, *known);
      return;
    }
    for (Key piece = 0; piece < 4; ++piece) add_row(batch, side, row, part + piece * parts, 4 * parts);
  }

  void finish(const Batch& batch, const RankedRows& side, const Row& row, std::size_t known) {
    RowDiagonal& diagonal = diagonals_[side.spin];
    diagonal.begin(row.string);
    const float bound = batch.candidates->bound();
    for (std::size_t i = known; i < amplitudes_.size(); ++i) {
      const Key key = amplitudes_.key(i);
      const std::uint32_t rank = side.columns->by_key.find(key);
      if (rank < row.first_owned) continue;
      const double copies = is_mirrored_ && key != row.key ? 2 : 1;
      const double energy = diagonal.of(amplitudes_.origin(i));
      double score = 0;
      for (std::size_t k = 0; k < weights_.size(); ++k) {
        const double coupling = std::abs(amplitudes_.values(i)[k]);
        const double gap = energy - whole_.energies_[k];
        const double coefficient = coupling / (std::max(gap, kLeastGap) + coupling);
        batch.sums[k].pt2 -= copies * coupling * (std::abs(gap) > kLeastGap ? coupling / gap : 1);
        batch.sums[k].gain += copies * coupling * coefficient;
        batch.sums[k].norm += copies * coefficient * coefficient;
        score += weights_[k] * copies * coupling * coefficient;
      }
      if (float(score) >= bound)
        offered_.push_back({float(score), side.spin, row.origin, amplitudes_.origin(i)});
    }
    finished_ += amplitudes_.size();
    batch.candidates->offer(offered_);
    offered_.clear();
  }

  const Perturbation& whole_;
  double threshold_;
  std::span<const double> weights_;
  std::size_t memory_;
  bool is_mirrored_;
  std::uint16_t none_;
  Amplitudes amplitudes_;
  std::vector<RowBuilder> builders_;  // by side
  std::vector<RowDiagonal> diagonals_;
  std::vector<Word> string_;
  std::vector<Candidate> offered_;
  std::uint64_t finished_ = 0;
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

void Perturbation::run(std::span<const Batch> batches, double threshold, std::span<const double> weights,
                       std::size_t memory) const {
  std::vector<std::unique_ptr<Thread>> threads(omp_get_max_threads());
  // Growing vectors may hold twice what they use, and their old contents beside.
  const std::size_t share = std::max<std::size_t>(memory / threads.size() / 4, 1024 * (8 + weights.size()));
  parallel_for(batches.size(), [&](std::size_t b) {
    std::unique_ptr<Thread>& thread = threads[omp_get_thread_num()];
    if (!thread) thread = std::make_unique<Thread>(*this, threshold, weights, share);
    thread->run(batches[b]);
  });
}

void Perturbation::write_strings(const Candidate& candidate, MutableString alpha, MutableString beta) const {
  const RankedRows& side = sides_[candidate.row_spin];
  write_string(side.rows->strings, candidate.row, side.spin == kAlpha ? alpha : beta);
  write_string(side.columns->strings, candidate.column, side.spin == kAlpha ? beta : alpha);
}

}  // namespace sigmaq
