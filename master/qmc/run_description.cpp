#include "master/qmc/run_description.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sigmaq {
namespace {

// Another release or processor may round differently as it reads the same file.
bool are_close(const std::vector<double>& first, const std::vector<double>& second) {
  return std::ranges::equal(first, second,
                            [](double a, double b) { return std::abs(a - b) <= 1e-10 * (1 + std::abs(a)); });
}

std::string time_steps_of(const QmcSampling& sampling) {
  std::string list;
  for (const QmcSeries& series : sampling.series)
    list += fmt::format("{}{}", list.empty() ? "" : ",", series.time_step);
  return list;
}

std::vector<double> nuclei_of(const qmc::TrialFunction& trial) {
  std::vector<double> numbers;
  for (const qmc::Nucleus& nucleus : trial.nuclei)
    numbers.insert(numbers.end(),
                   {nucleus.charge, nucleus.position[0], nucleus.position[1], nucleus.position[2]});
  return numbers;
}

std::vector<double> pseudopotentials_of(const qmc::TrialFunction& trial) {
  std::vector<double> numbers;
  for (const qmc::Nucleus& nucleus : trial.nuclei)
    for (const qmc::PseudoTerm& term : nucleus.pseudopotential)
      numbers.insert(numbers.end(),
                     {double(term.channel), double(term.power), term.coefficient, term.exponent});
  return numbers;
}

std::vector<double> basis_of(const qmc::TrialFunction& trial) {
  std::vector<double> numbers;
  for (const qmc::Shell& shell : trial.shells)
    for (const qmc::Primitive& primitive : shell.primitives)
      numbers.insert(numbers.end(), {double(shell.nucleus), double(shell.degree), primitive.exponent,
                                     primitive.coefficient});
  return numbers;
}

// A trial function's own order is by size, in which rounding decides between spin partners.
std::pair<std::vector<Word>, std::vector<double>> sorted_expansion(const qmc::TrialFunction& trial) {
  const StringList &alpha = trial.determinants.alpha, &beta = trial.determinants.beta;
  std::vector<std::size_t> order(alpha.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t d, std::size_t e) {
    const StringList& deciding = std::ranges::equal(alpha[d], alpha[e]) ? beta : alpha;
    return std::ranges::lexicographical_compare(deciding[d], deciding[e]);
  });
  std::vector<Word> bits;
  std::vector<double> coefficients;
  for (const std::size_t d : order) {
    for (const String string : {alpha[d], beta[d]}) bits.insert(bits.end(), string.begin(), string.end());
    coefficients.push_back(trial.coefficients[d]);
  }
  return {std::move(bits), std::move(coefficients)};
}

}  // namespace

void Differences::compare(const QmcSampling& first, const QmcSampling& second, bool time_steps_count) {
  const qmc::Parameters &own = first.parameters, &other = second.parameters;
  compare({"method"}, name_of(own.method), name_of(other.method));
  compare({"walkers"}, own.walkers, other.walkers);
  if (!first.is_dmc() || !second.is_dmc()) return;
  if (time_steps_count) compare({"time_step"}, time_steps_of(first), time_steps_of(second));
  compare({"warm_up"}, own.warm_up, other.warm_up);
  compare({"weight_memory"}, own.weight_memory, other.weight_memory);
}

void Differences::compare(const qmc::TrialFunction& first, const qmc::TrialFunction& second) {
  if (!are_close(nuclei_of(first), nuclei_of(second))) add({"other nuclei"});
  if (!are_close(pseudopotentials_of(first), pseudopotentials_of(second))) add({"other pseudopotentials"});
  if (!are_close(basis_of(first), basis_of(second))) add({"other basis functions"});
  if (!are_close(first.orbitals, second.orbitals)) add({"other orbitals"});
  const auto [bits, coefficients] = sorted_expansion(first);
  const auto [other_bits, other_coefficients] = sorted_expansion(second);
  if (coefficients.size() != other_coefficients.size())
    add({"{} determinants, not {}", coefficients.size(), other_coefficients.size()});
  else if (bits != other_bits)
    add({"other determinants"});
  else if (!are_close(coefficients, other_coefficients))
    add({"other CI coefficients"});
  if (first.corrects_cusps != second.corrects_cusps)
    add(first.corrects_cusps ? Notice("a cusp correction") : Notice("{}", Setting{"no_cusp"}));
  compare({"jastrow"}, name_of(first.jastrow.terms), name_of(second.jastrow.terms));
}

bool have_same_jastrow(const qmc::TrialFunction& first, const qmc::TrialFunction& second) {
  return are_close(first.jastrow.parameters, second.jastrow.parameters);
}

}  // namespace sigmaq
