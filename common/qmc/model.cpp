#include "common/qmc/model.h"

#include <algorithm>
#include <cmath>

#include "common/qmc/basis.h"

namespace sigmaq::qmc {
namespace {

// The semilocal part costs a quadrature wherever it counts, so it ends sooner.
constexpr double kNegligibleLocal = 1e-9;
constexpr double kNegligibleSemilocal = 1e-6;

void add_pseudo_part(std::vector<PseudoPart>& parts, const Nucleus& nucleus, bool is_local) {
  PseudoPart part{nucleus.position, 100, nucleus.pseudopotential};
  std::erase_if(part.terms, [&](const PseudoTerm& term) {
    return (term.channel == kLocalChannel) != is_local || term.coefficient == 0;
  });
  for (; part.reach > 1e-3; part.reach /= 1.02) {
    const double r = part.reach / 1.02;
    double bound = 0;
    for (const PseudoTerm& term : part.terms)
      bound += std::abs(term.coefficient) * std::pow(r, term.power) * std::exp(-term.exponent * r * r);
    if (bound > (is_local ? kNegligibleLocal : kNegligibleSemilocal)) return parts.push_back(std::move(part));
  }
}

}  // namespace

std::shared_ptr<Model> prepare_model(const TrialFunction& trial) {
  check(trial);
  auto model = std::make_shared<Model>();
  model->electrons = {trial.electrons(kAlpha), trial.electrons(kBeta)};
  for (const Nucleus& nucleus : trial.nuclei) {
    add_pseudo_part(model->local_parts, nucleus, true);
    add_pseudo_part(model->semilocal_parts, nucleus, false);
    if (nucleus.charge == 0) continue;
    for (const Nucleus& other : model->nuclei)
      model->repulsion += nucleus.charge * other.charge / distance(nucleus.position, other.position);
    for (int axis = 0; axis < 3; ++axis)
      model->nuclear_dipole[axis] += nucleus.charge * nucleus.position[axis];
    model->nuclei.push_back(nucleus);
  }
  for (const PseudoPart& part : model->semilocal_parts)
    for (const PseudoTerm& term : part.terms)
      model->highest_channel = std::max(model->highest_channel, term.channel);
  model->expansion = lay_out_expansion(trial);
  model->orbitals =
      lay_out_orbitals(trial, {model->expansion[kAlpha].orbitals, model->expansion[kBeta].orbitals});
  model->jastrow = jastrow_form(trial.nuclei, trial.jastrow);
  // Not from each spin's heaviest string: those two may form no determinant.
  const std::size_t leading = trial.leading_determinant();
  model->sites = {scatter_sites(trial, orbitals_of(trial.determinants.alpha[leading])),
                  scatter_sites(trial, orbitals_of(trial.determinants.beta[leading]))};
  return model;
}

}  // namespace sigmaq::qmc
