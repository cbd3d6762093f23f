#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "common/chemistry/strings.h"
#include "common/support/bytes.h"

namespace sigmaq::qmc {

// Lengths are in bohr and energies in hartree.
using Point = std::array<double, 3>;

constexpr int kHighestShell = 4;    // g
constexpr int kHighestChannel = 4;  // of a pseudopotential's projectors
constexpr int kLocalChannel = -1;

// coefficient · r^power · exp(-exponent r²), on every electron or on those of one angular momentum.
struct PseudoTerm {
  int channel = kLocalChannel;
  int power = 0;
  double coefficient = 0;
  double exponent = 0;
};

struct Nucleus {
  Point position{};
  double charge = 0;  // less the electrons that a pseudopotential replaces; 0 for a ghost
  std::vector<PseudoTerm> pseudopotential;

  bool is_bare() const { return charge > 0 && pseudopotential.empty(); }
  static auto fields(auto& m) { return std::tie(m.position, m.charge, m.pseudopotential); }
};

struct Primitive {
  double exponent = 0;
  double coefficient = 0;
};

// The functions x^a y^b z^c Σ coefficient · exp(-exponent r²) with a + b + c = degree, in alphabetical order
// (xx, xy, xz, yy, yz, zz) and with no other factor.
struct Shell {
  int nucleus = 0;
  int degree = 0;
  std::vector<Primitive> primitives;

  static auto fields(auto& m) { return std::tie(m.nucleus, m.degree, m.primitives); }
};

constexpr int functions_in_shell(int degree) { return (degree + 1) * (degree + 2) / 2; }

// Which terms the Jastrow factor has. Each kind includes those before it.
enum class JastrowTerms { kNone, kTwoBody, kThreeBody };

// jastrow.h gives the form. Without parameters it is the electron-electron cusp alone; see optimise.h.
struct Jastrow {
  JastrowTerms terms = JastrowTerms::kThreeBody;
  std::vector<double> parameters;
};

// A molecule, and exp(J) Σ coefficient · determinant for its electrons.
struct TrialFunction {
  std::vector<Nucleus> nuclei;
  std::vector<Shell> shells;
  // Orbital by orbital, over the shells' functions. Unrestricted orbitals are one list, in which the alpha
  // and the beta strings occupy different ones.
  std::vector<double> orbitals;
  DeterminantList determinants;
  std::vector<double> coefficients;
  bool corrects_cusps = true;
  Jastrow jastrow;

  std::size_t basis_size() const;
  int electrons(Spin spin) const {
    return electrons_in((spin == kAlpha ? determinants.alpha : determinants.beta)[0]);
  }
  int electrons() const { return electrons(kAlpha) + electrons(kBeta); }
  bool has_pseudopotentials() const;
  std::size_t leading_determinant() const;
};

// Throws InputError, with a message that names no file, unless the parts fit each other.
void check(const TrialFunction& trial);

constexpr double kUsualTimeStep = 0.01;

// For DMC: the usual one, or less where the core of a bare nucleus is too small for that.
double default_time_step(const TrialFunction& trial);

// Keeps the `most` largest coefficients and any that tie with the last, so that spin partners stay together.
// Zeros always go.
void truncate(TrialFunction& trial, std::size_t most);

// The bytes carry a version, and equal values give equal bytes. Decoding checks, and throws
// std::runtime_error.
Bytes encode(const TrialFunction& trial);
TrialFunction decode_trial_function(ByteView bytes);

}  // namespace sigmaq::qmc
