#pragma once

#include "common/chemistry/system.h"
#include "common/chemistry/wave_function.h"
#include "master/api/sigmaq/sigmaq.h"

// Between the determinants that callers see and those of the solver.
namespace sigmaq::api {

// These throw InputError.
void check_determinants(const Determinants& determinants);
void check_wave_function(const WaveFunction& wave_function);
void check_distinct(const Determinants& determinants);
void check_fit(const Determinants& determinants, const System& system);

StringList strings_of(const Determinants& determinants, Spin spin);

// A product is written out. As a guess, it leaves out the determinants that no state has.
sigmaq::WaveFunction listed(const WaveFunction& wave_function, bool as_guess = false);

WaveFunction published(sigmaq::WaveFunction wave_function, std::vector<int> orbital_labels);

// The same as matrices over a product of strings, which holds all its determinants.
WaveFunction published_over(Determinants product, sigmaq::WaveFunction wave_function,
                            std::vector<int> orbital_labels);

}  // namespace sigmaq::api
