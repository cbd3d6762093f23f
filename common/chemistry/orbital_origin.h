#pragma once

#include <cmath>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/chemistry/integrals.h"
#include "common/support/monitor.h"

// Determinants mean nothing without their orbitals.
namespace sigmaq {

// Enough of an input to recognise its orbitals, also after they were computed or printed again. Any part may
// be missing.
struct OrbitalFingerprint {
  std::uint32_t orbitals = 0;
  double core = NAN;
  std::vector<double> one_body{};  // h, for alpha electrons
  std::vector<double> two_body{};  // for each orbital a weighted sum of squares, and last the plain sum
  std::vector<double> signed_two_body{};  // for each orbital a weighted sum, which shows its sign too
  std::vector<double> coefficients{};     // in the basis set, one row an orbital
  std::vector<double> nuclei{};
  bool is_natural = false;  // by the file's own word

  static auto fields(auto& m) {
    return std::tie(m.orbitals, m.core, m.one_body, m.two_body, m.signed_two_body, m.coefficients, m.nuclei,
                    m.is_natural);
  }
};

OrbitalFingerprint fingerprint_of(const Integrals& integrals);

// The orbitals of some determinants: those of an input, perhaps rotated.
struct OrbitalOrigin {
  OrbitalFingerprint input{};
  std::vector<double> rotation{};  // [orbital of the input, own orbital]; empty for none

  static auto fields(auto& m) { return std::tie(m.input, m.rotation); }

  bool is_consistent(int orbitals) const;
  OrbitalFingerprint fingerprint() const;  // after the rotation
};

enum class ListUse {
  kGuess,          // a poor one only costs time
  kFollowedGuess,  // it chooses the states, but the orbitals may have moved a little
  kStart,          // of a selection: like a space, but what lies outside the active space is left out
  kSpace,          // the orbitals' signs do not matter
  kExpansion       // its coefficients are used as they are
};

struct NamedList {
  std::string_view name;
  const OrbitalOrigin& origin;
  std::vector<int> occupied{};  // the orbitals that matter; empty for all
};

// The one check of a list against the orbitals of the input that it is used with. Returns whether those must
// first be turned by the list's rotation. Throws InputError if the list would mean something else there, and
// notes a difference that does no harm.
bool check_orbitals(const NamedList& list, ListUse use, const OrbitalFingerprint& input,
                    std::string_view input_name, const Monitor& monitor);

// The product of two rotations, of which either may be empty.
std::vector<double> followed_by(const std::vector<double>& first, const std::vector<double>& second);

}  // namespace sigmaq
