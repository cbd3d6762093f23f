#pragma once

#include "common/chemistry/wave_function.h"
#include "master/api/sigmaq/sigmaq.h"

// Between the determinants that callers see and those of the solver.
namespace sigmaq::api {

// These throw InputError.
void check_determinants(const Determinants& determinants);
void check_wave_function(const WaveFunction& wave_function);
void check_distinct(const Determinants& determinants);

StringList strings_of(const Determinants& determinants, Spin spin);
OrbitalOrigin origin_of(const Determinants& determinants);

// A product is written out. As a guess, it leaves out the determinants that no state has.
sigmaq::WaveFunction listed(WaveFunction wave_function, bool as_guess = false);

WaveFunction published(sigmaq::WaveFunction wave_function);

// The same as matrices over a product of strings, which holds all its determinants.
WaveFunction published_over(Determinants product, sigmaq::WaveFunction wave_function);

}  // namespace sigmaq::api
