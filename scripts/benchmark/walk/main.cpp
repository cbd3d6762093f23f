// The QMC kernels without a run around them, for the harness and the tests.
#include <hwy/targets.h>

#include <ctime>
#include <iostream>
#include <string>

#include "common/formats/trial_input.h"
#include "common/qmc/batch.h"
#include "common/support/errors.h"

namespace sigmaq::qmc {
namespace {

constexpr const char* kUsage =
    "usage: qmc-walk orbitals FILE < POINTS\n"
    "       qmc-walk speed FILE DETERMINANTS none|two-body|three-body vector|scalar [WAVE_FUNCTION]";

// For each point x y z and each alpha orbital in use: value, gradient and Laplacian, with no cusp correction.
void print_orbitals(const std::string& file) {
  TrialRequest request;
  request.trexio = file;
  TrialFunction trial = read_trial_function(request).trial;
  trial.corrects_cusps = false;
  const auto model = prepare_model(trial);
  const auto batch = make_batch(*model, {});
  for (Point point{}; std::cin >> point[0] >> point[1] >> point[2];)
    for (const Derivatives& f : batch->orbitals(kAlpha, point))
      fmt::print("{} {} {} {} {}\n", f.value, f.gradient[0], f.gradient[1], f.gradient[2], f.laplacian);
}

// Determinants, and walkers' steps in a second of processor time. A step moves each electron once and
// measures.
void print_speed(const std::vector<std::string>& words) {
  TrialRequest request;
  request.trexio = words[1];
  request.most_determinants = std::stoul(words[2]);
  if (words.size() > 5) request.wave_function = words[5];
  TrialFunction trial = read_trial_function(request).trial;
  trial.jastrow.terms = words[3] == "none"       ? JastrowTerms::kNone
                        : words[3] == "two-body" ? JastrowTerms::kTwoBody
                                                 : JastrowTerms::kThreeBody;
  // Terms that are exactly 0 would cost nothing.
  trial.jastrow.parameters.assign(count_jastrow_parameters(trial.nuclei, trial.jastrow.terms), 1e-6);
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
  if (words.size() == 2 && words[0] == "orbitals")
    sigmaq::qmc::print_orbitals(words[1]);
  else if (words.size() >= 5 && words[0] == "speed")
    sigmaq::qmc::print_speed(words);
  else
    throw std::invalid_argument(sigmaq::qmc::kUsage);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
