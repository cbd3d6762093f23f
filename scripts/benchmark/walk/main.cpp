// The QMC kernels without a run around them, for the harness and the tests.
#include <hwy/targets.h>

#include <ctime>
#include <fstream>

#include "common/cli/program.h"
#include "common/formats/trial_input.h"
#include "common/qmc/population.h"
#include "common/support/errors.h"

namespace sigmaq::qmc {
namespace {

constexpr const char* kUsage =
    "Usage: qmc-walk orbitals|ratios FILE POINTS, a file of X Y Z for each\n"
    "       qmc-walk speed FILE [options]";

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
void print_derivatives(const std::string& file, std::ifstream points, bool is_whole) {
  TrialFunction trial = trial_of(file, SIZE_MAX, JastrowTerms::kThreeBody, 0.01);
  trial.corrects_cusps = is_whole;
  const auto model = prepare_model(trial);
  const auto batch = make_batch(*model, {});
  batch->load(Population(model, {.walkers = 1}, {}).positions());
  batch->wander(16);
  for (Point point{}; points >> point[0] >> point[1] >> point[2];)
    for (const Derivatives& f : is_whole ? batch->ratios(0, point) : batch->orbitals(kAlpha, point))
      fmt::print("{} {} {} {} {}\n", f.value, f.gradient[0], f.gradient[1], f.gradient[2], f.laplacian);
  if (!points.eof()) throw InputError("cannot read the points");
}

// Determinants, and walkers' steps in a second of processor time. A step moves each electron once and
// measures.
void print_speed(const std::string& file, const options::variables_map& given) {
  const bool is_scalar = given.count("scalar") != 0;
  const JastrowTerms terms = given.count("jastrow") != 0 ? JastrowTerms::kThreeBody : JastrowTerms::kNone;
  const TrialFunction trial =
      trial_of(file, number_option<std::uint64_t>(given, "max-dets").value_or(SIZE_MAX), terms, 1e-6);
  if (is_scalar) hwy::DisableTargets(~(HWY_SCALAR | HWY_EMU128));
  Parameters parameters;
  parameters.walkers = is_scalar ? 1 : 8;
  Population population(prepare_model(trial), parameters, {});
  while (population.warmth() < 1) population.advance();
  const std::clock_t start = std::clock();
  Block sum;
  while (std::clock() - start < CLOCKS_PER_SEC / 2) sum.add(population.advance());
  fmt::print("{} {}\n", trial.coefficients.size(),
             double(sum.samples) * CLOCKS_PER_SEC / double(std::clock() - start));
}

int walk_main(std::span<char* const> arguments) {
  options::options_description described("Options of speed");
  described.add_options()                                                //
      ("max-dets", value_named("N"), "keep the N largest determinants")  //
      ("jastrow", "add the Jastrow factor, with its three-body terms")   //
      ("scalar", "move one walker, with no vector instructions");
  const auto given = parse_options(arguments, kUsage, described, "words...");
  if (!given) return kExitSuccess;
  using Words = std::vector<std::string>;
  const Words words = given->count("words...") != 0 ? given->at("words...").as<Words>() : Words();
  if (words.size() == 2 && words[0] == "speed")
    print_speed(words[1], *given);
  else if (words.size() == 3 && (words[0] == "orbitals" || words[0] == "ratios"))
    print_derivatives(words[1], std::ifstream(words[2]), words[0] == "ratios");
  else
    throw InputError("say orbitals, ratios or speed, and name its files (see --help)");
  return kExitSuccess;
}

}  // namespace
}  // namespace sigmaq::qmc

int main(int count, char** words) {
  return sigmaq::run_program("qmc-walk", [&] { return sigmaq::qmc::walk_main({words + 1, words + count}); });
}
