#pragma once

#include <functional>
#include <span>

#include "common/chemistry/integrals.h"
#include "common/chemistry/space.h"
#include "common/chemistry/wave_function.h"

namespace sigmaq {

// H + strength × S₋S₊ for `beta_electrons`. With M_s = S it leaves the states of spin S alone and raises
// those of each higher spin S' by strength × (S'(S' + 1) - S(S + 1)).
Integrals with_spin_penalty(const Integrals& integrals, double strength, int beta_electrons);

// How many determinants with `alpha_electrons` have the same spatial occupations as (alpha, beta).
double count_spin_partners(String alpha, String beta, int alpha_electrons);
void for_each_spin_partner(String alpha, String beta, int alpha_electrons,
                           const std::function<void(String, String)>& visit);

// One determinant for each distinct set of spatial occupations.
DeterminantList configurations_of(const Space& space);
double count_spin_partners(const DeterminantList& configurations, int alpha_electrons);
DeterminantList spin_partners(const DeterminantList& configurations, int alpha_electrons);

// The number of states with S = M_s in a space that holds all its spin partners and is not folded.
std::size_t count_lowest_spin_states(const Space& space);

// Calls visit(alpha, beta, sign) for each term of the power of S₊ or S₋ that leaves `alpha_electrons`. All
// determinants share one more factor.
void for_each_spin_flip(String alpha, String beta, int alpha_electrons,
                        const std::function<void(String, String, int)>& visit);

// Applies that power to a vector over a space that is not folded, and normalises the result, over `target`.
Vector shift_spin_projection(const Space& source, std::span<const double> x, const Space& target);

// The same for some determinants of `target`, and not normalised. read_row gives a row of the vector.
void shift_spin_projection(const Space& source, const std::function<Vector(std::uint32_t)>& read_row,
                           const Space& target, std::size_t first, std::span<double> shifted);

// The same for each state of a wave function, if anything is left of it.
WaveFunction shift_spin_projection(WaveFunction wave_function, int alpha_electrons);

}  // namespace sigmaq
