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

// The parts of a trial function that are not flat already.
struct FlatTrial {
  std::vector<double> nuclei, pseudopotentials, basis, coefficients;
  std::vector<Word> strings;
};

void append(std::vector<double>& flat, std::initializer_list<double> numbers) {
  flat.insert(flat.end(), numbers);
}

FlatTrial flattened(const qmc::TrialFunction& trial) {
  FlatTrial flat;
  for (const auto& [position, charge, terms] : trial.nuclei) {
    append(flat.nuclei, {charge, position[0], position[1], position[2]});
    for (const auto& [channel, power, coefficient, exponent] : terms)
      append(flat.pseudopotentials, {double(channel), double(power), coefficient, exponent});
  }
  for (const auto& [nucleus, degree, primitives] : trial.shells)
    for (const auto& [exponent, coefficient] : primitives)
      append(flat.basis, {double(nucleus), double(degree), exponent, coefficient});
  // The determinants' own order is by size, in which rounding decides between spin partners.
  const StringList &alpha = trial.determinants.alpha, &beta = trial.determinants.beta;
  std::vector<std::size_t> order(alpha.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t d, std::size_t e) {
    const StringList& deciding = std::ranges::equal(alpha[d], alpha[e]) ? beta : alpha;
    return std::ranges::lexicographical_compare(deciding[d], deciding[e]);
  });
  for (const std::size_t d : order) {
    for (const String string : {alpha[d], beta[d]})
      std::ranges::copy(string, std::back_inserter(flat.strings));
    flat.coefficients.push_back(trial.coefficients[d]);
  }
  return flat;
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
  const FlatTrial own = flattened(first), other = flattened(second);
  if (!are_close(own.nuclei, other.nuclei)) add({"other nuclei"});
  if (!are_close(own.pseudopotentials, other.pseudopotentials)) add({"other pseudopotentials"});
  if (!are_close(own.basis, other.basis)) add({"other basis functions"});
  if (!are_close(first.orbitals, second.orbitals)) add({"other orbitals"});
  if (own.coefficients.size() != other.coefficients.size())
    add({"{} determinants, not {}", own.coefficients.size(), other.coefficients.size()});
  else if (own.strings != other.strings)
    add({"other determinants"});
  else if (!are_close(own.coefficients, other.coefficients))
    add({"other CI coefficients"});
  if (first.corrects_cusps != second.corrects_cusps)
    add(first.corrects_cusps ? Notice("a cusp correction") : Notice("{}", Setting{"no_cusp"}));
  compare({"jastrow"}, name_of(first.jastrow.terms), name_of(second.jastrow.terms));
}

bool have_same_jastrow(const qmc::TrialFunction& first, const qmc::TrialFunction& second) {
  return are_close(first.jastrow.parameters, second.jastrow.parameters);
}

}  // namespace sigmaq
