#pragma once

#include <array>
#include <memory>
#include <vector>

#include "common/qmc/expansion.h"
#include "common/qmc/jastrow.h"
#include "common/qmc/orbital_layout.h"
#include "common/qmc/placement.h"
#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

// The local or the semilocal part of one nucleus's pseudopotential.
struct PseudoPart {
  Point position{};
  double reach = 0;  // beyond it, the part counts as zero
  std::vector<PseudoTerm> terms;
};

// A trial function laid out for sampling. Threads share one.
struct Model {
  std::array<int, 2> electrons{};  // by spin
  std::vector<Nucleus> nuclei;     // those with a charge
  double repulsion = 0;
  Point nuclear_dipole{};
  std::vector<PseudoPart> local_parts;
  std::vector<PseudoPart> semilocal_parts;
  int highest_channel = kLocalChannel;
  OrbitalLayout orbitals;
  std::array<SpinExpansion, 2> expansion;
  JastrowForm jastrow;
  std::array<Sites, 2> sites;

  int all_electrons() const { return electrons[kAlpha] + electrons[kBeta]; }
  std::size_t coordinates() const { return 3 * std::size_t(all_electrons()); }
};

std::shared_ptr<Model> prepare_model(const TrialFunction& trial);

}  // namespace sigmaq::qmc
