#include "common/selection/move_tables.h"

#include <algorithm>
#include <cmath>

#include "common/support/parallel.h"

namespace sigmaq {

OrbitalBlocks::OrbitalBlocks(const Symmetry& symmetry)
    : labels_(symmetry.labels), orbitals_(symmetry.label_count()), row_starts_(symmetry.label_count(), {0}) {
  for (int p = 0; p < std::ssize(labels_); ++p) {
    places_.push_back(int(of(label(p)).size()));
    orbitals_[label(p)].push_back(p);
  }
  for (int change = 0; change < symmetry.label_count(); ++change)
    for (const int of_s : labels_)
      row_starts_[change].push_back(std::uint32_t(row_starts_[change].back() + padded(change ^ of_s)));
}

MoveTables::MoveTables(const Integrals& integrals, Spin spin, const OrbitalBlocks& blocks)
    : orbitals_(integrals.orbitals),
      one_body_(pair(orbitals_, orbitals_) + 1),
      fields_(2 * std::size_t(orbitals_ + 1)),
      field_start_(one_body_.size()),
      doubles_(one_body_.size()),
      mixed_(1),
      mixed_id_(one_body_.size()) {
  for (int p = 0; p < orbitals_; ++p)
    for (int q = 0; q < orbitals_; ++q) one_body_[pair(p, q)] = integrals.h(spin, p, q);
  add_same_spin(*integrals.same_spin[spin], blocks);
  add_opposite_spin(*integrals.opposite_spin, spin, blocks);
  largest_ = std::max(largest_double_, largest_mixed_);
  for (int p = 0; p < orbitals_; ++p)
    for (int q = 0; q < p; ++q) {
      largest_ = std::max(largest_, std::abs(h(p, q)));
      if (field_start_[pair(p, q)] == 0) continue;
      for (const double field : std::span(same_spin_field(p, q), 2 * std::size_t(orbitals_ + 1)))
        largest_ = std::max(largest_, std::abs(field));
    }
}

double* MoveTables::field_to_fill(int p, int q) {
  if (field_start_[pair(p, q)] == 0) {
    field_start_[pair(p, q)] = field_start_[pair(q, p)] = fields_.size();
    fields_.resize(fields_.size() + 2 * std::size_t(orbitals_ + 1));
  }
  return &fields_[field_start_[pair(p, q)]];
}

void MoveTables::add_same_spin(const TwoBodyIntegrals& integrals, const OrbitalBlocks& blocks) {
  integrals.for_each([&](int r, int s, int u, int t, double value) {
    if ((blocks.label(r) ^ blocks.label(s)) != (blocks.label(u) ^ blocks.label(t))) return;
    if (u == t && r >= s) field_to_fill(r, s)[t] += value;
    if (s == u && r >= t) field_to_fill(r, t)[s] -= value;
    if (r <= u || s == t || r == s || r == t || u == s || u == t) return;
    const double exchange = integrals(r, t, u, s);
    // A move is seen twice unless one of its two integrals is zero.
    if (value == exchange || (s < t && exchange != 0)) return;
    const bool is_odd = (int(s > t) + int(s < u) + int(t < u) + int(s < r) + int(t < r)) % 2 != 0;
    doubles_[pair(std::max(s, t), std::min(s, t))].push_back(
        {is_odd ? exchange - value : value - exchange, std::uint16_t(r), std::uint16_t(u)});
  });
  parallel_runs(doubles_.size(), 256, [&](std::size_t first, std::size_t last) {
    for (std::vector<Double>& moves : std::span(doubles_).subspan(first, last - first))
      std::ranges::sort(moves, {}, [](const Double& move) { return -std::abs(move.value); });
  });
  for (const std::vector<Double>& moves : doubles_)
    if (!moves.empty()) largest_double_ = std::max(largest_double_, std::abs(moves.front().value));
}

void MoveTables::add_opposite_spin(const TwoBodyIntegrals& integrals, Spin spin,
                                   const OrbitalBlocks& blocks) {
  const bool is_reversible = integrals.permutations().within_pairs;
  integrals.for_each([&](int p, int q, int r, int s, double value) {
    if (spin == kBeta) std::swap(p, r), std::swap(q, s);
    const int change = blocks.label(p) ^ blocks.label(q);
    if (change != (blocks.label(r) ^ blocks.label(s))) return;
    if (r == s && p >= q) field_to_fill(p, q)[orbitals_ + 1 + r] = value;
    if (r == s || p == q || (is_reversible && p < q)) return;
    if (mixed_id_[pair(p, q)] == 0) {
      mixed_id_[pair(p, q)] = std::uint32_t(mixed_.size());
      if (is_reversible) mixed_id_[pair(q, p)] = std::uint32_t(mixed_.size());
      mixed_.push_back(
          {std::vector<double>(blocks.row_starts(change)[orbitals_]), std::vector<float>(orbitals_)});
    }
    Mixed& moves = mixed_[mixed_id_[pair(p, q)]];
    moves.values[blocks.row_starts(change)[s] + blocks.place(r)] = value;
    moves.largest_by_s[s] = std::max(moves.largest_by_s[s], float(std::abs(value)));
    moves.largest = std::max(moves.largest, std::abs(value));
  });
  for (const Mixed& moves : mixed_) largest_mixed_ = std::max(largest_mixed_, moves.largest);
}

}  // namespace sigmaq
