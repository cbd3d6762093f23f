#pragma once

#include <array>
#include <span>
#include <vector>

#include "common/qmc/trial_function.h"

namespace sigmaq::qmc {

// J is linear in its parameters, and made of bumps b_k(r) = y^n (1 + n (1 - y)), with y = 1 / (1 + scale · r)
// and n = 2, 4, 8, 16, 32. A bump is 1 and flat at r = 0, so it leaves cusps alone, and falls to 0. With
// a_k(i) the bump of electron i's distance from a nucleus, and d_i the vector from that nucleus:
//
//   J = Σ_pairs [cusp(r_ij) + Σ pair_k b_k(r_ij)] + Σ_nuclei Σ_electrons Σ one_body_k a_k(i)
//     + Σ_nuclei Σ_pairs [Σ product_kl a_k(i) a_l(j) + Σ dipole_k a_k(i) a_k(j) d_i · d_j
//                         + Σ shaping_kl b_k(r_ij) (a_l(i) + a_l(j))]
//
// The three-body terms factorise, so that one electron's share costs electrons + nuclei and not their
// product. Stored parameters mean this form: a change to it needs a new version of the trial function's
// encoding.
constexpr int kBumps = 5;
constexpr std::array kShapedBumps = {1, 3};
constexpr std::array kDipoleBumps = {1, 3};
constexpr double kPairScale = 0.25;
// cusp(r) = -slope · y^n / (n · scale) for the n of this bump: short in range, to need little balancing.
constexpr int kCuspBump = 2;

constexpr int power_of_bump(int bump) { return 2 << bump; }

struct JastrowForm {
  using Row = std::array<double, kBumps>;

  struct Centre {
    Point position{};
    double scale = 0;
    Row one_body{};
    std::array<Row, kBumps> product{};  // symmetric
    std::array<double, kDipoleBumps.size()> dipole{};
    std::array<Row, kShapedBumps.size()> shaping{};
  };

  JastrowTerms terms = JastrowTerms::kNone;
  std::array<double, 2> cusp_slope{};  // for opposite and for equal spins
  std::array<Row, 2> pair{};
  std::vector<Centre> centres;
};

// Nuclei of one element share their parameters.
std::size_t count_jastrow_parameters(std::span<const Nucleus> nuclei, JastrowTerms terms);

JastrowForm jastrow_form(std::span<const Nucleus> nuclei, const Jastrow& jastrow);

// ∂J/∂parameter, which is a J of its own.
struct JastrowDerivative {
  JastrowForm form;
  int electrons_a_term = 2;
};
std::vector<JastrowDerivative> jastrow_derivatives(std::span<const Nucleus> nuclei, JastrowTerms terms);

}  // namespace sigmaq::qmc
