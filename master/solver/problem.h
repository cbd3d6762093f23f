#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/chemistry/space_builders.h"
#include "common/chemistry/system.h"
#include "common/sigma/kernel.h"
#include "common/support/bytes.h"

namespace sigmaq {

constexpr int kFullCi = 2 * kMostOrbitals;
constexpr int kAllIrreps = 0;
constexpr int kMostRoots = 1000;

// Between "full", "cisd" and so on, and excitation levels. An unknown name is an InputError.
int level_named(const std::string& name);
std::string_view space_name(int excitation_level);

struct StringProduct {
  StringList alpha;
  StringList beta;
};

// An excitation level (kFullCi for no limit), a list, or a product of strings.
using SpaceChoice = std::variant<int, std::reference_wrapper<const DeterminantList>, StringProduct>;

struct StateChoice {
  std::size_t roots = 1;
  std::optional<int> multiplicity;
  std::optional<int> irrep;  // from 1, or kAllIrreps; empty leaves it to an ISYM above 1
  double tolerance = 1e-5;
};

// What is to be solved, and how large it is. The space itself is built only once it is known to fit.
struct Problem {
  struct Block {
    Sector sector;
    double size;
  };

  // Spin partners of these configurations, which are still to be listed.
  struct Configurations {
    DeterminantList list;
  };

  System system;
  StateChoice states;
  Symmetry symmetry;
  std::variant<Space, Excitations, Configurations> source;
  // With a multiplicity the solver works at M_s = S, where no lower spin exists. Users see their own M_s.
  KernelShape shape;
  int given_alpha_electrons = 0;
  std::vector<double> given_determinants;  // by label, at the user's M_s, spin partners included
  std::vector<double> added_by_label;      // how many of those are spin partners that it lacked
  std::vector<Block> blocks;
  bool is_listed = false;         // the user gave the determinants or their strings
  bool was_given_isym_1 = false;  // and no irrep; only old checkpoints care

  int irrep_of(int label) const { return symmetry.irrep_of(label) + 1; }
  // The labels of the irreps that are asked for.
  std::vector<int> labels_in_use() const;
  double determinants() const { return total(given_determinants, labels_in_use()); }
  double added_spin_partners() const { return total(added_by_label, labels_in_use()); }

  // Unless the space is listed, a wave function leaves out the irreps in which it has no state.
  std::vector<int> labels_of_wave_function(const std::vector<int>& irreps) const;
  double in_wave_function(const std::vector<int>& irreps) const {
    return total(given_determinants, labels_of_wave_function(irreps));
  }
  double most_in_wave_function() const;

  bool is_full_ci() const { return !is_listed && shape.is_product; }
  bool changes_spin_projection() const { return given_alpha_electrons != shape.electrons[kAlpha]; }
  double largest_block() const;
  // A multiplicity is asked for, and the space holds higher ones.
  bool needs_spin_penalty() const {
    return states.multiplicity && shape.electrons[kBeta] != 0 && shape.electrons[kAlpha] != shape.orbitals;
  }

 private:
  static double total(const std::vector<double>& by_label, const std::vector<int>& labels);
};

// The named irreps, and the symmetries that hold closely enough for the tolerance.
Symmetry symmetry_for(const System& system, const StateChoice& states);

// Throws InputError if the choices do not fit the system.
Problem make_problem(System system, SpaceChoice space, const StateChoice& states, std::size_t memory);
Problem make_problem(System system, Symmetry symmetry, SpaceChoice space, const StateChoice& states,
                     std::size_t memory);

// Tells one calculation from another, for its checkpoint. `particulars` are what the problem does not hold.
Hash fingerprint_of(const Problem& problem, const Hash& particulars);

Space build_space(const Problem& problem);

// The same at the user's M_s, where that is another.
Space build_given_space(const Problem& problem);

}  // namespace sigmaq
