#pragma once

#include "common/selection/amplitudes.h"
#include "common/selection/move_tables.h"
#include "common/selection/ranked_space.h"

namespace sigmaq {

// The determinants that share one string. That string need not be in the space.
struct Row {
  Origin origin;
  String string;
  Key key;
  std::uint32_t rank;         // kNoString for a string outside the space
  std::uint32_t first_owned;  // determinants with a ranked string before this one belong to that string's row
  Key least_key = 0;          // likewise for the keys of strings outside the space
};

// Applies H to states, one row at a time. One thread's.
class RowBuilder {
 public:
  RowBuilder(const OrbitalBlocks& blocks, const MoveTables& row_moves, const MoveTables& column_moves,
             const RankedRows& side, std::size_t states, Amplitudes& amplitudes);

  // Adds the row's terms, less most of those under `threshold`. Determinants of the space come first, and
  // their number is returned; nothing is, if the amplitudes outgrow `memory`. Only the determinants that the
  // row owns get all their terms.
  std::optional<std::size_t> build(const Row& row, double threshold, std::size_t memory);

  // A measure of the time that it has taken.
  std::uint64_t steps() const { return steps_; }

 private:
  // The sums for all determinants that a remainder of the column strings can become.
  struct Cluster {
    std::uint32_t remainder;
    std::uint32_t string;  // which becomes the remainder without `orbital`
    std::uint16_t orbital;
    std::uint16_t label;  // of the orbitals that complete it
  };

  const double* coefficients(const RankedRows::Source& source) const {
    return &side_.coefficients[(&source - side_.sources.items.data()) * states_];
  }
  Origin unmoved(std::uint32_t column) const { return {column, {none_, none_}, {none_, none_}}; }
  bool is_full() const { return amplitudes_.bytes() > memory_; }

  template <class Visit>
  void for_each_double(const MoveTables& moves, const RankedStrings& strings, std::uint32_t string,
                       double least, const Visit& visit);
  void add_column_singles(const Row& row);
  void add_column_doubles(const Row& row);
  void add_row_doubles(const Row& row);
  void add_row_single(const Row& row, std::uint32_t source_row, int to, int from, double sign);
  void add_neighbours(const Row& row);
  template <class States>
  void add_mixed(const Row& row, std::uint32_t source_row, int to, int from, double sign, States states);
  template <class States>
  void spread_clusters(const Row& row, States states);

  const OrbitalBlocks& blocks_;
  const MoveTables& row_moves_;
  const MoveTables& column_moves_;
  const RankedRows& side_;
  std::size_t states_;
  Amplitudes& amplitudes_;
  std::uint16_t none_;
  double threshold_ = 0;
  std::size_t memory_ = 0;
  std::uint64_t steps_ = 0;
  std::vector<double> entry_signs_;  // by orbital: the sign of putting an electron there, or 0 if one is
  std::vector<double> row_field_;    // by pair of orbitals: h, with the row's electrons
  std::vector<std::uint32_t> row_field_rank_;
  std::vector<Cluster> clusters_;
  LargeVector<std::uint32_t> cluster_start_;  // by remainder, into cluster_sums_
  Vector cluster_sums_;                       // by orbital, then by state; zero from cluster_end_ on
  std::uint32_t cluster_end_ = 0;
};

}  // namespace sigmaq
