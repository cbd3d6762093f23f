#include "common/qmc/trial_function.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/qmc/basis.h"
#include "common/qmc/jastrow.h"
#include "common/support/errors.h"

namespace sigmaq::qmc {
namespace {

constexpr std::uint32_t kTrialVersion = 1;

bool is_moderate(double value) { return std::abs(value) <= 1e100; }

void check_pseudo_term(const PseudoTerm& term, std::size_t nucleus) {
  if (term.channel < kLocalChannel || term.channel > kHighestChannel)
    throw InputError("the pseudopotential of nucleus {} projects on l = {}, but the highest is {}",
                     nucleus + 1, term.channel, kHighestChannel);
  if (term.power < -2 || term.power > 10 || !(term.exponent > 0) || !is_moderate(term.exponent) ||
      !is_moderate(term.coefficient))
    throw InputError("the pseudopotential of nucleus {} has the impossible term {} r^{} exp(-{} r^2)",
                     nucleus + 1, term.coefficient, term.power, term.exponent);
}

void check_nuclei(const std::vector<Nucleus>& nuclei) {
  if (std::ranges::none_of(nuclei, [](const Nucleus& nucleus) { return nucleus.charge > 0; }))
    throw InputError("no nucleus has a charge");
  for (std::size_t a = 0; a < nuclei.size(); ++a) {
    const Nucleus& nucleus = nuclei[a];
    if (!(nucleus.charge >= 0 && nucleus.charge <= 200))
      throw InputError("nucleus {} has the charge {}", a + 1, nucleus.charge);
    if (!std::ranges::all_of(nucleus.position, [](double x) { return std::abs(x) <= 1e6; }))
      throw InputError("nucleus {} is not within 10^6 bohr of the origin", a + 1);
    for (const PseudoTerm& term : nucleus.pseudopotential) check_pseudo_term(term, a);
    for (std::size_t b = 0; b < a; ++b)
      if (nucleus.charge * nuclei[b].charge > 0 && distance(nucleus.position, nuclei[b].position) < 1e-6)
        throw InputError("nuclei {} and {} are at the same place", b + 1, a + 1);
  }
}

void check_shells(const TrialFunction& trial) {
  if (trial.shells.empty()) throw InputError("the basis set is empty");
  for (std::size_t s = 0; s < trial.shells.size(); ++s) {
    const Shell& shell = trial.shells[s];
    if (shell.nucleus < 0 || shell.nucleus >= std::ssize(trial.nuclei))
      throw InputError("shell {} is on nucleus {}, but there are {}", s + 1, shell.nucleus + 1LL,
                       trial.nuclei.size());
    if (shell.degree < 0 || shell.degree > kHighestShell)
      throw InputError("shell {} has l = {}, but only s to g functions are supported", s + 1, shell.degree);
    if (shell.primitives.empty()) throw InputError("shell {} has no primitives", s + 1);
    for (const Primitive& primitive : shell.primitives)
      if (!(primitive.exponent > 1e-10 && primitive.exponent < 1e20) || !is_moderate(primitive.coefficient))
        throw InputError("shell {} has a primitive with the exponent {} and the coefficient {}", s + 1,
                         primitive.exponent, primitive.coefficient);
  }
}

void check_expansion(const TrialFunction& trial) {
  const DeterminantList& list = trial.determinants;
  const int orbitals = list.alpha.orbitals();
  if (list.size() == 0 || list.beta.size() != list.size() || trial.coefficients.size() != list.size() ||
      list.beta.orbitals() != orbitals || trial.orbitals.size() != orbitals * trial.basis_size())
    throw InputError("the determinants, their coefficients and the orbitals do not match in number");
  if (trial.electrons() == 0) throw InputError("there are no electrons");
  for (const Spin spin : {kAlpha, kBeta})
    for (std::size_t d = 0; d < list.size(); ++d) {
      const String string = (spin == kAlpha ? list.alpha : list.beta)[d];
      if (electrons_in(string) != trial.electrons(spin) ||
          (orbitals % 64 != 0 && string.back() >> (orbitals % 64) != 0))
        throw InputError("determinant {} has other electrons or orbitals than the first", d + 1);
    }
  if (!std::ranges::all_of(trial.orbitals, is_moderate) ||
      !std::ranges::all_of(trial.coefficients, is_moderate))
    throw InputError("a coefficient is not a finite number");
  if (std::ranges::all_of(trial.coefficients, [](double c) { return c == 0; }))
    throw InputError("the coefficients of all determinants are 0");
}

// What follows the version. The strings of `trial` itself, and its corrects_cusps, have another layout.
struct StoredTrial {
  TrialFunction trial;
  int orbitals = trial.determinants.alpha.orbitals();
  std::vector<Word> alpha = trial.determinants.alpha.bits(), beta = trial.determinants.beta.bits();
  std::uint32_t corrects_cusps = trial.corrects_cusps ? 1 : 0;

  static auto fields(auto& m) {
    return std::tie(m.trial.nuclei, m.trial.shells, m.trial.orbitals, m.orbitals, m.alpha, m.beta,
                    m.trial.coefficients, m.corrects_cusps, m.trial.jastrow.terms,
                    m.trial.jastrow.parameters);
  }
};

}  // namespace

std::size_t TrialFunction::basis_size() const {
  std::size_t size = 0;
  for (const Shell& shell : shells) size += functions_in_shell(shell.degree);
  return size;
}

bool TrialFunction::has_pseudopotentials() const {
  return std::ranges::any_of(nuclei, [](const Nucleus& nucleus) { return !nucleus.pseudopotential.empty(); });
}

std::size_t TrialFunction::leading_determinant() const {
  return std::ranges::max_element(coefficients, {}, [](double c) { return std::abs(c); }) -
         coefficients.begin();
}

void check(const TrialFunction& trial) {
  check_nuclei(trial.nuclei);
  check_shells(trial);
  check_expansion(trial);
  const Jastrow& jastrow = trial.jastrow;
  if (jastrow.terms < JastrowTerms::kNone || jastrow.terms > JastrowTerms::kThreeBody ||
      !std::ranges::all_of(jastrow.parameters, is_moderate) ||
      (!jastrow.parameters.empty() &&
       jastrow.parameters.size() != count_jastrow_parameters(trial.nuclei, jastrow.terms)))
    throw InputError("the parameters of the Jastrow factor do not fit its terms");
}

// A step then diffuses over at most half of the radius 1/Z of a 1s orbital.
double default_time_step(const TrialFunction& trial) {
  double heaviest = 0;
  for (const Nucleus& nucleus : trial.nuclei)
    if (nucleus.is_bare()) heaviest = std::max(heaviest, nucleus.charge);
  for (const double step : {kUsualTimeStep, 5e-3, 2e-3, 1e-3, 5e-4, 2e-4, 1e-4, 5e-5})
    if (step * heaviest * heaviest <= 0.25) return step;
  return 2e-5;
}

void truncate(TrialFunction& trial, std::size_t most) {
  const auto size_of = [&](std::size_t d) { return std::abs(trial.coefficients[d]); };
  std::vector<std::size_t> order(trial.coefficients.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), size_of);
  const double least = size_of(order[std::clamp<std::size_t>(most, 1, order.size()) - 1]) * (1 - 1e-6);
  const int orbitals = trial.determinants.alpha.orbitals();
  DeterminantList kept{StringList(orbitals), StringList(orbitals)};
  std::vector<double> coefficients;
  for (const std::size_t d : order) {
    if (size_of(d) <= least) break;
    kept.alpha.push_back(trial.determinants.alpha[d]);
    kept.beta.push_back(trial.determinants.beta[d]);
    coefficients.push_back(trial.coefficients[d]);
  }
  trial.determinants = std::move(kept);
  trial.coefficients = std::move(coefficients);
}

Bytes encode(const TrialFunction& trial) { return bytes_of_values(kTrialVersion, StoredTrial{trial}); }

TrialFunction decode_trial_function(ByteView bytes) {
  ByteReader reader(bytes);
  if (reader.get<std::uint32_t>() != kTrialVersion)
    throw std::runtime_error("the trial function is damaged, or from a later release of sigmaq");
  auto [trial, orbitals, alpha, beta, corrects_cusps] = reader.get<StoredTrial>();
  if (orbitals < 1 || orbitals > 1 << 30 || alpha.size() % words_for(orbitals) != 0 ||
      beta.size() != alpha.size())
    throw std::runtime_error("a trial function's determinants are damaged");
  trial.determinants = {{orbitals, std::move(alpha)}, {orbitals, std::move(beta)}};
  trial.corrects_cusps = corrects_cusps != 0;
  check(trial);
  return std::move(trial);
}

}  // namespace sigmaq::qmc
