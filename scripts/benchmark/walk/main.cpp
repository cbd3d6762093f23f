// The QMC kernels without a run around them, for the harness and the tests.
#include <hwy/targets.h>

#include <ctime>
#include <iostream>
#include <string>

#include "common/formats/trial_input.h"
#include "common/qmc/population.h"
#include "common/support/errors.h"

namespace sigmaq::qmc {
namespace {

constexpr const char* kUsage =
    "usage: qmc-walk orbitals|ratios FILE X Y Z [X Y Z ...]\n"
    "       qmc-walk speed FILE DETERMINANTS none|two-body|three-body vector|scalar";

using Words = std::vector<std::string>;

// All parameters get one value: terms that are exactly 0 would be left out.
TrialFunction trial_of(const std::string& file, std::size_t determinants, JastrowTerms terms,
                       double parameter) {
  TrialRequest request;
  request.trexio = file;
  request.most_determinants = determinants;
  TrialFunction trial = read_trial_function(request).trial;
  trial.jastrow = {terms, std::vector(count_jastrow_parameters(trial.nuclei, terms), parameter)};
  return trial;
}

// Lines of value, gradient and Laplacian for each point: of each alpha orbital in use, with no cusp
// correction, or of the whole trial function with its first electron there, over that of a walker.
void print_derivatives(const Words& words) {
  const bool is_whole = words[0] == "ratios";
  TrialFunction trial = trial_of(words[1], SIZE_MAX, JastrowTerms::kThreeBody, 0.01);
  trial.corrects_cusps = is_whole;
  const auto model = prepare_model(trial);
  const auto batch = make_batch(*model, {});
  batch->load(Population(model, {.walkers = 1}, {}).positions());
  batch->wander(16);
  for (std::size_t k = 2; k + 2 < words.size(); k += 3) {
    const Point point{std::stod(words[k]), std::stod(words[k + 1]), std::stod(words[k + 2])};
    for (const Derivatives& f : is_whole ? batch->ratios(0, point) : batch->orbitals(kAlpha, point))
      fmt::print("{} {} {} {} {}\n", f.value, f.gradient[0], f.gradient[1], f.gradient[2], f.laplacian);
  }
}

// Determinants, and walkers' steps in a second of processor time. A step moves each electron once and
// measures.
void print_speed(const Words& words) {
  const JastrowTerms terms = words[3] == "none"       ? JastrowTerms::kNone
                             : words[3] == "two-body" ? JastrowTerms::kTwoBody
                                                      : JastrowTerms::kThreeBody;
  const TrialFunction trial = trial_of(words[1], std::stoul(words[2]), terms, 1e-6);
  if (words[4] == "scalar") hwy::DisableTargets(~(HWY_SCALAR | HWY_EMU128));
  Parameters parameters;
  parameters.walkers = words[4] == "scalar" ? 1 : 8;
  Population population(prepare_model(trial), parameters, {});
  while (population.warmth() < 1) population.advance();
  const std::clock_t start = std::clock();
  Block sum;
  while (std::clock() - start < CLOCKS_PER_SEC / 2) sum.add(population.advance());
  fmt::print("{} {}\n", trial.coefficients.size(),
             double(sum.samples) * CLOCKS_PER_SEC / double(std::clock() - start));
}

}  // namespace
}  // namespace sigmaq::qmc

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.size() >= 5 && (words[0] == "orbitals" || words[0] == "ratios"))
    sigmaq::qmc::print_derivatives(words);
  else if (words.size() == 5 && words[0] == "speed")
    sigmaq::qmc::print_speed(words);
  else
    throw std::invalid_argument(sigmaq::qmc::kUsage);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
