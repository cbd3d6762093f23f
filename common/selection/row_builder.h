#pragma once

#include "common/selection/amplitudes.h"
#include "common/selection/move_tables.h"
#include "common/selection/ranked_space.h"
#include "common/selection/sieve.h"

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

// The squared size of the terms that some integral makes from a row of that weight.
inline double strength_of(double weight, double integral) { return weight * integral * integral; }

// Applies H to states, one row at a time. One thread's.
class RowBuilder {
 public:
  RowBuilder(const OrbitalBlocks& blocks, const MoveTables& row_moves, const MoveTables& column_moves,
             const RankedRows& side, std::size_t states, Amplitudes& amplitudes);

  // Adds the determinants that the space has in the row, with no amplitude.
  void add_known(const Row& row);

  // Adds the terms that pass the sieve; returns false if the amplitudes outgrow `memory`. Only the
  // determinants that the row owns get all their terms.
  bool add_terms(const Row& row, const Sieve& sieve, std::size_t memory);

  // Among the strings of the space that are one move from the row's; of equal ones, the first.
  struct Neighbour {
    std::uint32_t rank = kNoString;
    double strength = 0;
  };
  Neighbour strongest_neighbour(const Row& row, std::span<const double> weights) const;

 private:
  // A source less one electron. As a cluster, it stands for all determinants that its remainder can become.
  struct Stub {
    std::uint32_t remainder;
    std::uint32_t string;
    std::uint16_t orbital;
    std::uint16_t label;  // of the orbitals that complete it
    std::uint32_t start;  // of a cluster, in cluster_sums_
  };

  struct MixedTerm {
    Stub stub;
    const double* integrals;
    const double* coefficients;
    double factor;
    float magnitude;
  };

  const double* coefficients(const RankedRows::Source& source) const {
    return &side_.coefficients[(&source - side_.sources.items.data()) * states_];
  }
  Origin unmoved(std::uint32_t column) const { return {column, {none_, none_}, {none_, none_}}; }
  bool is_full() const { return amplitudes_.bytes() > memory_; }

  template <class Visit>
  void for_each_double(const MoveTables& moves, const RankedStrings& strings, std::uint32_t string,
                       double magnitude, double run, const Visit& visit);
  template <class Visit>
  void for_each_single(std::span<const RankedRows::Source> sources, double largest, const Visit& visit);
  void add_single(const RankedRows::Source& source, double element, Key key, const Origin& origin);
  void add_column_singles(const Row& row);
  void add_column_doubles(const Row& row);
  void add_row_doubles(const Row& row);
  void add_row_single(const Row& row, std::uint32_t source_row, int to, int from, double sign);
  template <class Visit>
  void for_each_neighbour(const Row& row, const Visit& visit) const;
  void add_neighbours(const Row& row);
  void add_mixed(const Row& row, std::uint32_t source_row, int to, int from, double sign);
  template <class States>
  void fill_clusters(States states);
  template <class States>
  void spread_clusters(const Row& row, States states);
  void flush_mixed(const Row& row, bool is_last);

  const OrbitalBlocks& blocks_;
  const MoveTables& row_moves_;
  const MoveTables& column_moves_;
  const RankedRows& side_;
  std::size_t states_;
  Amplitudes& amplitudes_;
  std::uint16_t none_;
  Sieve sieve_{0, {}};
  std::size_t memory_ = 0;

  std::vector<double> entry_signs_;  // by orbital: the sign of putting an electron there, or 0 if one is
  std::vector<double> row_field_;    // by pair of orbitals: h, with the row's electrons
  std::vector<std::uint32_t> row_field_rank_;
  std::vector<MixedTerm> mixed_terms_;
  std::size_t waiting_terms_ = 0;
  LargeVector<Stub> clusters_;
  std::uint32_t cluster_count_ = 0;
  LargeVector<std::uint32_t> cluster_start_;  // by remainder, into cluster_sums_
  Vector cluster_sums_;                       // by orbital, then by state; zero from cluster_end_ on
  LargeVector<std::uint32_t> cluster_of_;     // by pair of orbitals in cluster_sums_
  std::uint32_t cluster_end_ = 0;
};

}  // namespace sigmaq
