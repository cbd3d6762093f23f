#include "master/command/qmc_request.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <cmath>

#include "common/cli/program.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

constexpr double kDefaultError = 1e-3;
constexpr const char* kDirectories = "directory...";

auto* word(const char* name) { return options::value<std::string>()->value_name(name); }

// The options as they were typed, and their values once checked.
class Typed {
 public:
  explicit Typed(options::variables_map given) : given_(std::move(given)) {}

  const options::variables_map& given() const { return given_; }
  bool has(const char* name) const { return given_.count(name) != 0; }
  std::string text(const char* name) const { return given_[name].as<std::string>(); }

  std::optional<std::filesystem::path> path(const char* name) const {
    if (!has(name)) return std::nullopt;
    if (text(name).empty()) throw InputError("--{} names no file", name);
    return text(name);
  }

  std::optional<std::uint64_t> count(const char* name, std::uint64_t least, std::uint64_t most) const {
    if (!has(name)) return std::nullopt;
    const auto value = whole<std::uint64_t>(text(name));
    if (!value || *value < least || *value > most)
      throw InputError("--{} is '{}', but must be a whole number from {} to {}", name, text(name), least,
                       most);
    return value;
  }

  std::optional<double> number(const char* name) const {
    return has(name) ? std::optional(number_in(name, text(name))) : std::nullopt;
  }

  static double number_in(const char* name, const std::string& text) {
    const auto value = whole<double>(boost::trim_copy(text));
    if (!value || !std::isfinite(*value))
      throw InputError("--{} has '{}' where a number belongs", name, text);
    return *value;
  }

  // The place of the option's value among `words`.
  std::optional<int> choice(const char* name, const std::vector<std::string>& words) const {
    if (!has(name)) return std::nullopt;
    const auto found = std::ranges::find(words, boost::to_lower_copy(text(name)));
    if (found == words.end())
      throw InputError("--{} is '{}', but must be {}", name, text(name), boost::join(words, " or "));
    return int(found - words.begin());
  }

  void refuse_both(const char* first, const char* second) const {
    if (has(first) && has(second)) throw InputError("--{} and --{} exclude each other", first, second);
  }

  std::vector<std::filesystem::path> directories() const {
    if (!has(kDirectories)) return {};
    const auto& words = given_[kDirectories].as<std::vector<std::string>>();
    return {words.begin(), words.end()};
  }

 private:
  template <class Number>
  static std::optional<Number> whole(std::string_view text) {
    Number value{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
  }

  options::variables_map given_;
};

// "90", "10m", "1.5 h", "1h30m", "1:30:00" or, as for Slurm, "2-12:00:00". Not "1:30", which is minutes to
// some and hours to others.
std::optional<double> seconds_in(std::string text) {
  constexpr std::array<std::pair<std::string_view, double>, 7> kUnits{{{"seconds", 1},
                                                                       {"secs", 1},
                                                                       {"minutes", 60},
                                                                       {"mins", 60},
                                                                       {"hours", 3600},
                                                                       {"hrs", 3600},
                                                                       {"days", 86400}}};
  boost::erase_all(text, " ");
  boost::to_lower(text);
  if (std::ranges::count(text, ':') == 2) {
    boost::replace_first(text, "-", "d");
    boost::replace_first(text, ":", "h");
    boost::replace_first(text, ":", "m");
    text += 's';
  }
  double seconds = 0;
  for (std::string_view rest = text; !rest.empty();) {
    double number = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
    rest.remove_prefix(end - rest.begin());
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789."));
    const auto* unit =
        std::ranges::find_if(kUnits, [&](const auto& known) { return known.first.starts_with(name); });
    if (error != std::errc() || number < 0 || unit == kUnits.end() ||
        (name.empty() && (seconds > 0 || !rest.empty())))
      return std::nullopt;
    seconds += number * unit->second;
    rest.remove_prefix(name.size());
  }
  return seconds > 0 && std::isfinite(seconds) ? std::optional(seconds) : std::nullopt;
}

options::options_description output_options() {
  options::options_description results("Results", 100);
  results.add_options()                                                            //
      ("json", word("F"), "write the results as JSON; - for standard output")      //
      ("csv", word("F"), "write the means and their errors as the run went on")    //
      ("blocks-csv", word("F"), "write the blocks themselves")                     //
      ("plot", word("F.svg"), "draw the energy and its error as the run went on")  //
      ("fit-plot", word("F.svg"), "draw the energy against the time step")         //
      ("fit", word("linear|quadratic"),
       "the extrapolation (default: linear, unless the energies are clearly curved)");
  return results;
}

options::options_description qmc_options() {
  const qmc::Parameters defaults;
  const auto with_default = [](const char* text, auto value) {
    return fmt::format("{} (default: {})", text, value);
  };
  options::options_description trial("The trial function", 100);
  trial.add_options()                                                                                   //
      ("wave-function", word("F"), "determinants from solve or select --output (default: FILE's own)")  //
      ("state", word("N"), "which of its states (default: 1)")                                          //
      ("max-determinants", word("N"), "keep the N largest coefficients")                                //
      ("nonorthogonal", "accept orbitals that are not orthonormal")                                     //
      ("jastrow", word("TERMS"), "none, two-body or three-body (default)")                              //
      ("no-optimise,no-optimize", "only balance the Jastrow factor's cusp term, which is quick")        //
      ("jastrow-from", word("DIR"), "take its parameters from another run, to combine the two")         //
      ("no-cusp", "leave the orbitals uncorrected at the nuclei");
  options::options_description sampling("Sampling", 100);
  sampling.add_options()                                                                        //
      ("method", word("vmc|dmc"), "variational, or fixed-node diffusion Monte Carlo")           //
      ("walkers", word("N"), with_default("walkers of each worker", defaults.walkers).c_str())  //
      ("time-step", word("A[,B,...]"),
       "of DMC, in 1/hartree; several are extrapolated to 0 (default: 0.01, and less for all-electron atoms "
       "beyond boron)")                                                                                    //
      ("extrapolate", "run 1, 2 and 4 times the time step, and extrapolate to 0")                          //
      ("warm-up", word("T"), with_default("DMC time before a worker measures", defaults.warm_up).c_str())  //
      ("weight-memory", word("T"),
       with_default("DMC time for which a population's growth is carried as a weight", defaults.weight_memory)
           .c_str())                                                        //
      ("seed", word("S"), "of the random numbers (default: a random one)")  //
      ("run-dir", word("DIR"),
       "where the blocks are kept; one that exists is continued (default: a new one)");
  options::options_description until("When to stop (default: --error 0.001)", 100);
  until.add_options()                                                                    //
      ("error", word("E"), "at this standard error of the energy, in hartree")           //
      ("time", word("10m"), "after so long, from the start: 30s, 10m, 2h, 1d, 1:30:00")  //
      ("blocks", word("N"), "when the run directory has N blocks of each time step");
  options::options_description machines("Machines", 100);
  add_resource_options(machines);
  machines.add_options()                                                       //
      ("job-file", word("F"), "add the workers of this task server's slaves")  //
      ("no-local-work", "leave all sampling to the slaves");
  options::options_description all(100);
  all.add(sampling).add(until).add(trial).add(output_options()).add(machines);
  return all;
}

QmcOutputs outputs_of(const Typed& typed) {
  QmcOutputs outputs{typed.path("json"), typed.path("csv"),      typed.path("blocks-csv"),
                     typed.path("plot"), typed.path("fit-plot"), {}};
  if (const auto fit = typed.choice("fit", {"linear", "quadratic"})) outputs.analysis.degree = *fit + 1;
  outputs.analysis.skip = typed.count("skip", 0, UINT32_MAX);
  for (const auto& plot : {outputs.plot, outputs.fit_plot})
    if (plot && plot->has_extension() && !boost::iequals(plot->extension().string(), ".svg"))
      throw InputError("{}: plots are SVG, so the name should end in .svg", plot->string());
  return outputs;
}

std::vector<double> time_steps_in(const Typed& typed) {
  if (!typed.has("time-step")) return {};
  std::vector<std::string> words;
  boost::split(words, typed.text("time-step"), [](char letter) { return letter == ','; });
  std::vector<double> steps(words.size());
  std::ranges::transform(words, steps.begin(),
                         [](const auto& text) { return Typed::number_in("time-step", text); });
  std::ranges::sort(steps);
  if (std::ranges::adjacent_find(steps) != steps.end() || steps.size() > kMostTimeSteps)
    throw InputError("--time-step takes at most {} values, each once", kMostTimeSteps);
  return steps;
}

qmc::Parameters parameters_in(const Typed& typed) {
  if (!typed.has("method")) throw InputError("say --method vmc or --method dmc");
  qmc::Parameters parameters;
  parameters.method = qmc::Method(*typed.choice("method", {"vmc", "dmc"}));
  for (const char* name : {"time-step", "extrapolate", "warm-up", "weight-memory"})
    if (typed.has(name) && parameters.method == qmc::Method::kVmc)
      throw InputError("--{} is for DMC only: VMC chooses its own steps, and has no error from them", name);
  parameters.walkers = std::uint32_t(typed.count("walkers", 1, UINT32_MAX).value_or(parameters.walkers));
  parameters.warm_up = typed.number("warm-up").value_or(parameters.warm_up);
  parameters.weight_memory = typed.number("weight-memory").value_or(parameters.weight_memory);
  return parameters;
}

StopConditions stop_conditions_in(const Typed& typed) {
  constexpr std::uint64_t kMostBlocks = 1'000'000'000;
  StopConditions until{typed.number("error"), std::nullopt, typed.count("blocks", 2, kMostBlocks)};
  if (until.error && *until.error <= 0) throw InputError("--error is {}, but must be positive", *until.error);
  if (typed.has("time") && !(until.seconds = seconds_in(typed.text("time"))))
    throw InputError("--time is '{}', but must be like 30s, 10m, 2h, 1d or 1:30:00", typed.text("time"));
  if (!until.error && !until.seconds && !until.blocks) until.error = kDefaultError;
  return until;
}

}  // namespace

std::vector<QmcSeries> QmcRequest::series_for(const qmc::TrialFunction& trial) const {
  qmc::Parameters each = parameters;
  std::vector<double> steps = time_steps;
  if (steps.empty())
    steps = {each.method == qmc::Method::kDmc ? qmc::default_time_step(trial) : each.time_step};
  if (extrapolates && steps.size() == 1) steps = {steps[0], 2 * steps[0], 4 * steps[0]};
  std::vector<QmcSeries> series;
  for (const double step : steps) {
    each.time_step = step;
    qmc::check(each);
    series.push_back(series_of(each));
  }
  return series;
}

std::optional<QmcRequest> parse_qmc_request(std::span<char* const> arguments) {
  auto given =
      parse_options(arguments,
                    "Usage: sigmaq qmc FILE --method vmc|dmc [options]\n\nRuns quantum Monte Carlo on "
                    "the wave function of a TREXIO file.",
                    qmc_options(), "file");
  if (!given) return std::nullopt;
  const Typed typed(std::move(*given));
  if (!typed.has("file")) throw InputError("name a TREXIO file (see --help)");
  if (typed.has("no-local-work") && !typed.has("job-file"))
    throw InputError("--no-local-work needs --job-file");
  typed.refuse_both("no-optimise", "jastrow-from");

  QmcRequest request;
  request.trial = {typed.text("file"), typed.path("wave-function"),
                   int(typed.count("state", 1, INT32_MAX).value_or(1) - 1),
                   typed.count("max-determinants", 1, SIZE_MAX)};
  request.trial.allows_nonorthogonal = typed.has("nonorthogonal");
  if (const auto terms = typed.choice("jastrow", {"none", "two-body", "three-body"}))
    request.jastrow = qmc::JastrowTerms(*terms);
  request.corrects_cusps = !typed.has("no-cusp");
  request.optimises = !typed.has("no-optimise") && request.jastrow != qmc::JastrowTerms::kNone;
  request.parameters = parameters_in(typed);
  request.time_steps = time_steps_in(typed);
  request.extrapolates = typed.has("extrapolate");
  request.until = stop_conditions_in(typed);
  request.seed = typed.count("seed", 0, UINT64_MAX);
  request.resources = chosen_resources(typed.given());
  request.run_directory = typed.path("run-dir");
  request.jastrow_from = typed.path("jastrow-from");
  request.job_file = typed.path("job-file");
  request.local_work = !typed.has("no-local-work");
  request.outputs = outputs_of(typed);
  return request;
}

std::optional<QmcResultRequest> parse_qmc_result_request(std::span<char* const> arguments) {
  options::options_description described = output_options();
  described.add_options()("skip", word("N"),
                          "drop the first N blocks of each worker (default: as long as they drift)");
  auto given =
      parse_options(arguments,
                    "Usage: sigmaq qmc-result DIR [DIR ...] [options]\n\nShows the means of a QMC run, "
                    "also while it goes on. Several runs of one\ntrial function are taken together, and "
                    "different time steps are extrapolated to 0.",
                    described, kDirectories);
  if (!given) return std::nullopt;
  const Typed typed(std::move(*given));
  if (typed.directories().empty()) throw InputError("name the directory of a run (see --help)");
  return QmcResultRequest{typed.directories(), outputs_of(typed)};
}

std::optional<std::vector<std::filesystem::path>> parse_qmc_merge_request(std::span<char* const> arguments) {
  auto given = parse_options(arguments,
                             "Usage: sigmaq qmc-merge INTO FROM [FROM ...]\n\nAdds the blocks of QMC runs to "
                             "another, or to a new directory. Blocks that it has\nalready are counted once.",
                             {"Options"}, kDirectories);
  if (!given) return std::nullopt;
  auto directories = Typed(std::move(*given)).directories();
  if (directories.size() < 2)
    throw InputError("name the directory to merge into, and then the others (see --help)");
  return directories;
}

}  // namespace sigmaq
