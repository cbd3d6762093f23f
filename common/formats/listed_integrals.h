#pragma once

#include <string>
#include <vector>

#include "common/chemistry/integrals.h"

namespace sigmaq {

// Two listed values this close are one number, and a value this small says nothing about symmetry.
constexpr double kIntegralNoise = 1e-7;

struct OneBodyEntry {
  int p, q;
  double value;
};

// What a header says about the permutations that a listed integral stands for.
enum class Listing { kUnstated, kEightFold, kFourFold, kComplete };

// Integrals as a file lists them: in its order, with its repeats. Orbitals count from 0.
struct ListedIntegrals {
  std::string file;
  int orbitals = 0;
  bool is_unrestricted = false;  // beta orbital p then has the index orbitals + p
  double core = 0;
  std::vector<OneBodyEntry> one_body;
  std::vector<TwoBodyEntry> two_body;
  Listing listing = Listing::kUnstated;
  bool one_body_is_complete = false;
  bool orbitals_may_be_complex = false;
};

// Throws InputError if assembling this many two-electron integrals would take more than `memory` bytes.
void check_integrals_fit(const ListedIntegrals& listed, std::size_t count, std::size_t memory);

// Fills in the permutations that the file leaves out. Throws InputError where H is not Hermitian.
Integrals assemble_integrals(const ListedIntegrals& listed, std::vector<std::string>& notes);

// "8-fold" or "4-fold".
std::string describe_permutations(const Integrals& integrals);

}  // namespace sigmaq
