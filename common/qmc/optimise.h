#pragma once

#include "common/qmc/model.h"
#include "common/support/monitor.h"

namespace sigmaq::qmc {

constexpr int kOptimisationSteps = 9;

// Gives the Jastrow factor its parameters, and returns how many steps it took in the time. It starts from the
// default, which it always completes: the electron-electron cusp, and one-body terms that keep the orbitals'
// density. The steps lead to the least VMC energy and variance. It uses OpenMP's threads, whose number
// changes nothing, and a LoopCheck can end it.
int optimise_jastrow(TrialFunction& trial, double seconds, const Monitor& monitor);

// In bytes, beyond the model itself.
double memory_to_optimise(const Model& model, JastrowTerms terms, int threads);

}  // namespace sigmaq::qmc
