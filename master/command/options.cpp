#include "master/command/options.h"

#include <boost/algorithm/string.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>

#include "common/cli/program.h"

namespace sigmaq {
namespace {

options::options_description density_options() {
  options::options_description described("Density matrices", 100);
  described.add_options()  //
      ("rdm", value_named("PATH"),
       "write density matrices: TREXIO if PATH ends in .h5 or .trexio, else .npy files that start with "
       "PATH")                                                                             //
      ("rdm-order", value_named("1|2"), "one-particle matrices alone, or both (default)")  //
      ("rdm-spin", "also write the part of each spin")                                     //
      ("rdm-transitions", "also write those between each two states");
  return described;
}

options::options_description selection_options() {
  options::options_description selection("The selection", 100);
  selection.add_options()                                                              //
      ("max-dets", value_named("N"), "stop at N determinants, such as 500000 or 5e5")  //
      ("pt2-below", value_named("E"),
       "stop sooner, once every state's |PT2| is below E hartree")  //
      ("pt2-error", value_named("E"),
       "standard error of the last PT2; 0 is exact (default: 1% of it, or less)")                 //
      ("seed", value_named("S"), "of the PT2's sample (default: 1)")                              //
      ("keep-orbitals", "select in the orbitals of FILE (default: sigmaq chooses the orbitals)")  //
      ("natural-orbitals", "select in the natural orbitals of a first, smaller selection")        //
      ("optimise-orbitals", "select in orbitals that are optimised for a smaller selection")      //
      ("plot", value_named("F"), "draw the energies against the PT2, as SVG");
  return selection;
}

options::options_description solve_options(bool selects) {
  options::options_description space("The space", 100);
  space.add_options()  //
      ("space", value_named("NAME"),
       "full, cis, cisd, cisdt or cisdtq (default: full, or a TREXIO file's own determinants)")  //
      ("dets", value_named("F"), "a list of determinants")                                       //
      ("alpha-strings", value_named("F"),
       "alpha strings; the space is their product with the beta strings")              //
      ("beta-strings", value_named("F"), "beta strings (default: the alpha strings)")  //
      ("frozen", value_named("N"), "keep the N lowest orbitals doubly occupied")       //
      ("active", value_named("N"), "keep the next N orbitals, and leave the rest empty");
  const char* const several = selects ? "; with a list such as 1,3, K states of each" : "";
  options::options_description states("The states", 100);
  states.add_options()                                                           //
      ("roots", value_named("K"), "how many of the lowest states (default: 1)")  //
      ("multiplicity", value_named("M"),
       (std::string("only states with 2S + 1 = M (default: any spin)") + several).c_str())  //
      ("irrep", value_named("N|all"),
       (std::string("only states of this irrep (default: all, unless the file's ISYM is above 1)") + several)
           .c_str())  //
      ("tol", value_named("R"),
       "residual 2-norm of every root (default: 1e-5)")  //
      ("max-iterations", value_named("N"), "give up after N iterations in one symmetry (default: 1000)");
  options::options_description files("Files", 100);
  files.add_options()                                                                              //
      ("json", value_named("F"), "write the results as JSON; - for standard output")               //
      ("output", value_named("F"), "write the wave function; TREXIO if F ends in .h5 or .trexio")  //
      ("guess", value_named("F"), "start from a wave function")                                    //
      ("checkpoint", value_named("DIR"), "save every iteration there, and resume from it")         //
      ("scratch", value_named("DIR"),
       "where the basis goes if it exceeds --memory (default: $TMPDIR, or /var/tmp)");
  options::options_description machines("Machines", 100);
  add_resource_options(machines);
  add_device_option(machines);
  machines.add_options()                                                                    //
      ("job-file", value_named("F"), "share the work with the slaves of this task server")  //
      ("no-local-work", "leave all products to the slaves");
  options::options_description all(100);
  if (selects) all.add(selection_options());
  all.add(space).add(states).add(files).add(density_options()).add(machines);
  return all;
}

std::optional<int> irrep_option(const options::variables_map& given) {
  const std::string typed = text_option(given, "irrep").value_or("");
  if (boost::iequals(typed, "all")) return kAllIrreps;
  try {
    if (const auto irrep = number_option<int>(given, "irrep"); irrep != kAllIrreps) return irrep;
  } catch (const InputError&) {
    // The message below also names the word that is allowed.
  }
  throw InputError("--irrep is '{}', but must be a number from 1 to 8, or all", typed);
}

OrbitalChoice parse_orbital_choice(const options::variables_map& given) {
  return orbital_choice({.keep = given.count("keep-orbitals") != 0,
                         .natural = given.count("natural-orbitals") != 0,
                         .optimise = given.count("optimise-orbitals") != 0});
}

// Takes the option out of `given` if it is a list such as 1,3.
std::vector<int> take_list_option(options::variables_map& given, const std::string& name) {
  const std::string typed = text_option(given, name.c_str()).value_or("");
  if (typed.find(',') == std::string::npos) return {};
  std::vector<std::string> items;
  boost::split(items, typed, boost::is_any_of(","));
  std::vector<int> numbers;
  for (const std::string& item : items)
    if (!boost::conversion::try_lexical_convert(boost::trim_copy(item), numbers.emplace_back()))
      throw InputError("--{} is '{}', but a list must be whole numbers between commas, such as 1,3", name,
                       typed);
  given.erase(name);
  return numbers;
}

SelectionGoal parse_goal(options::variables_map& given) {
  SelectionGoal goal{.most_determinants = number_option<std::uint64_t>(given, "max-dets").value_or(kAnySize),
                     .pt2_below = number_option<double>(given, "pt2-below"),
                     .pt2_error = number_option<double>(given, "pt2-error"),
                     .orbitals = parse_orbital_choice(given),
                     .irreps = take_list_option(given, "irrep"),
                     .multiplicities = take_list_option(given, "multiplicity")};
  goal.seed = number_option<std::uint64_t>(given, "seed").value_or(goal.seed);
  return goal;
}

std::optional<DensityRequest> parse_densities(const options::variables_map& given) {
  for (const char* name : {"rdm-order", "rdm-spin", "rdm-transitions"})
    if (given.count(name) > given.count("rdm")) throw InputError("--{} needs --rdm", name);
  const std::optional<std::string> path = text_option(given, "rdm");
  if (!path) return std::nullopt;
  return DensityRequest{.path = *path,
                        .order = number_option<int>(given, "rdm-order").value_or(2),
                        .by_spin = given.count("rdm-spin") != 0,
                        .has_transitions = given.count("rdm-transitions") != 0};
}

Request parse_request(const options::variables_map& given) {
  Request request{.space = text_option(given, "space"),
                  .dets = path_option(given, "dets"),
                  .alpha_strings = path_option(given, "alpha-strings"),
                  .beta_strings = path_option(given, "beta-strings"),
                  .multiplicity = number_option<int>(given, "multiplicity"),
                  .guess = path_option(given, "guess"),
                  .checkpoint = path_option(given, "checkpoint"),
                  .finds_occupations = true,
                  .output = path_option(given, "output"),
                  .rdm = parse_densities(given)};
  request.roots = number_option<int>(given, "roots").value_or(request.roots);
  request.tol = number_option<double>(given, "tol").value_or(request.tol);
  request.max_iterations = number_option<int>(given, "max-iterations").value_or(request.max_iterations);
  request.irrep = irrep_option(given);
  return request;
}

}  // namespace

std::optional<SolveCommand> parse_solve_command(std::span<char* const> arguments, std::string_view usage,
                                                bool selects) {
  auto parsed = parse_options(arguments, usage, solve_options(selects), "file");
  if (!parsed) return std::nullopt;
  options::variables_map& given = *parsed;
  if (given.count("file") == 0) throw InputError("name an FCIDUMP or TREXIO file (see --help)");
  const std::optional<SelectionGoal> goal = selects ? std::optional(parse_goal(given)) : std::nullopt;
  SolveCommand command{.input = given["file"].as<std::string>(),
                       .frozen = number_option<int>(given, "frozen").value_or(0),
                       .active = number_option<int>(given, "active"),
                       .machines = {.threads = number_option<int>(given, "threads"),
                                    .memory = memory_option(given),
                                    .job_file = path_option(given, "job-file"),
                                    .local_work = given.count("no-local-work") == 0,
                                    .scratch = path_option(given, "scratch"),
                                    .device = text_option(given, "device")},
                       .request = parse_request(given),
                       .json = path_option(given, "json"),
                       .plot = path_option(given, "plot")};
  command.request.goal = goal;
  if (command.plot && !boost::iequals(command.plot->extension().string(), ".svg"))
    throw InputError("--plot writes SVG, so its name must end in .svg");
  return command;
}

}  // namespace sigmaq
