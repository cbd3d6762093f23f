#include <unistd.h>

#include <boost/algorithm/string.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>

#include "master/command/qmc_command.h"

namespace sigmaq {
namespace {

std::vector<double> parse_time_steps(const std::optional<std::string>& list) {
  std::vector<std::string> words;
  if (list) boost::split(words, *list, [](char letter) { return letter == ','; });
  std::vector<double> steps;
  for (const std::string& word : words)
    if (!boost::conversion::try_lexical_convert(boost::trim_copy(word), steps.emplace_back()))
      throw InputError("--time-step has '{}' where a number belongs", word);
  return steps;
}

}  // namespace

options::options_description qmc_result_options() {
  options::options_description results("Results", 100);
  results.add_options()                                                                   //
      ("json", value_named("F"), "write the results as JSON; - for standard output")      //
      ("csv", value_named("F"), "write the means and their errors as the run went on")    //
      ("blocks-csv", value_named("F"), "write the blocks themselves")                     //
      ("plot", value_named("F.svg"), "draw the energy and its error as the run went on")  //
      ("fit-plot", value_named("F.svg"), "draw the energy against the time step")         //
      ("fit", value_named("linear|quadratic"),
       "the extrapolation (default: linear, unless the energies are clearly curved)");
  return results;
}

options::options_description qmc_options() {
  options::options_description trial("The trial function", 100);
  trial.add_options()  //
      ("wave-function", value_named("F"),
       "determinants from solve or select --output (default: FILE's own)")                              //
      ("state", value_named("N"), "which of its states (default: 1)")                                   //
      ("max-determinants", value_named("N"), "keep the N largest coefficients")                         //
      ("nonorthogonal", "accept orbitals that are not orthonormal")                                     //
      ("jastrow", value_named("TERMS"), "none, two-body or three-body (default)")                       //
      ("no-optimise,no-optimize", "only balance the Jastrow factor's cusp term, which is quick")        //
      ("jastrow-from", value_named("DIR"), "take its parameters from another run, to combine the two")  //
      ("no-cusp", "leave the orbitals uncorrected at the nuclei");
  options::options_description sampling("Sampling", 100);
  sampling.add_options()                                                                      //
      ("method", value_named("vmc|dmc"), "variational, or fixed-node diffusion Monte Carlo")  //
      ("walkers", value_named("N"), "walkers of each worker (default: 128)")                  //
      ("time-step", value_named("A[,B,...]"),
       "of DMC, in 1/hartree; several are extrapolated to 0 (default: 0.01, and less for all-electron atoms "
       "beyond boron)")                                                                 //
      ("extrapolate", "run 1, 2 and 4 times the time step, and extrapolate to 0")       //
      ("warm-up", value_named("T"), "DMC time before a worker measures (default: 20)")  //
      ("weight-memory", value_named("T"),
       "DMC time for which a population's growth is a weight (default: 10)")       //
      ("seed", value_named("S"), "of the random numbers (default: a random one)")  //
      ("run-dir", value_named("DIR"),
       "where the blocks are kept; one that exists is continued (default: a new one)");
  options::options_description until("When to stop (default: --error 0.001)", 100);
  until.add_options()                                                                           //
      ("error", value_named("E"), "at this standard error of the energy, in hartree")           //
      ("time", value_named("10m"), "after so long, from the start: 30s, 10m, 2h, 1d, 1:30:00")  //
      ("blocks", value_named("N"), "when the run directory has N blocks of each time step");
  options::options_description machines("Machines", 100);
  add_resource_options(machines);
  machines.add_options()                                                              //
      ("job-file", value_named("F"), "add the workers of this task server's slaves")  //
      ("no-local-work", "leave all sampling to the slaves");
  options::options_description all(100);
  all.add(sampling).add(until).add(trial).add(qmc_result_options()).add(machines);
  return all;
}

FitRequest parse_fit(const options::variables_map& given) {
  return {.polynomial = text_option(given, "fit"), .is_needed = given.count("fit-plot") != 0};
}

QmcRequest parse_qmc_request(const options::variables_map& given) {
  if (given.count("file") == 0) throw InputError("name a TREXIO file (see --help)");
  return {.method = text_option(given, "method").value_or(""),
          .walkers = number_option<std::uint64_t>(given, "walkers"),
          .seed = number_option<std::uint64_t>(given, "seed"),
          .time_step = parse_time_steps(text_option(given, "time-step")),
          .extrapolate = given.count("extrapolate") != 0,
          .warm_up = number_option<double>(given, "warm-up"),
          .weight_memory = number_option<double>(given, "weight-memory"),
          .error = number_option<double>(given, "error"),
          .time = text_option(given, "time"),
          .blocks = number_option<std::uint64_t>(given, "blocks"),
          .trial = {.trexio = *text_option(given, "file"),
                    .wave_function = path_option(given, "wave-function"),
                    .state = number_option<int>(given, "state").value_or(1) - 1LL,
                    .most_determinants = number_option<std::uint64_t>(given, "max-determinants"),
                    .allows_nonorthogonal = given.count("nonorthogonal") != 0},
          .jastrow = text_option(given, "jastrow"),
          .no_optimise = given.count("no-optimise") != 0,
          .no_cusp = given.count("no-cusp") != 0,
          .jastrow_from = path_option(given, "jastrow-from"),
          .run_dir = path_option(given, "run-dir"),
          .fit = parse_fit(given),
          .is_watched = isatty(STDERR_FILENO) != 0};
}

}  // namespace sigmaq
