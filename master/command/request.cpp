#include "master/command/request.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/lexical_cast/try_lexical_convert.hpp>
#include <cmath>

#include "common/formats/output.h"
#include "common/support/errors.h"
#include "common/support/program.h"

namespace sigmaq {
namespace {

auto* text(const char* name) { return options::value<std::string>()->value_name(name); }

options::options_description selection_options() {
  options::options_description selection("The selection", 100);
  selection.add_options()                                                       //
      ("max-dets", text("N"), "stop at N determinants, such as 500000 or 5e5")  //
      ("pt2-below", options::value<double>()->value_name("E"),
       "stop sooner, once every state's |PT2| is below E hartree")  //
      ("pt2-error", options::value<double>()->value_name("E"),
       "standard error of the last PT2; 0 is exact (default: 1% of it, or less)")                //
      ("seed", text("S"), "of the PT2's sample (default: 1)")                                    //
      ("natural-orbitals", "start again in the natural orbitals of a first, smaller selection")  //
      ("plot", text("F"), "draw the energies against the PT2, as SVG");
  return selection;
}

options::options_description solve_options(bool selects) {
  const auto number = [](const char* name) { return options::value<int>()->value_name(name); };
  options::options_description space("The space", 100);
  space.add_options()  //
      ("space", text("NAME"),
       "full, cis, cisd, cisdt or cisdtq (default: full, or a TREXIO file's own determinants)")        //
      ("dets", text("F"), "a list of determinants")                                                    //
      ("alpha-strings", text("F"), "alpha strings; the space is their product with the beta strings")  //
      ("beta-strings", text("F"), "beta strings (default: the alpha strings)")                         //
      ("frozen", number("N"), "keep the N lowest orbitals doubly occupied")                            //
      ("active", number("N"), "keep the next N orbitals, and leave the rest empty");
  options::options_description states("The states", 100);
  states.add_options()                                                                          //
      ("roots", number("K")->default_value(1), "how many of the lowest states")                 //
      ("multiplicity", number("M"), "only states with 2S + 1 = M (default: any spin)")          //
      ("irrep", text("N|all"), "only states of this irrep (default: as the file's ISYM says)")  //
      ("tol", options::value<double>()->value_name("R")->default_value(1e-5, "1e-5"),
       "residual 2-norm of every root")  //
      ("max-iterations", number("N")->default_value(1000), "give up after N iterations in one symmetry");
  options::options_description files("Files", 100);
  files.add_options()                                                                       //
      ("json", text("F"), "write the results as JSON; - for standard output")               //
      ("output", text("F"), "write the wave function; TREXIO if F ends in .h5 or .trexio")  //
      ("guess", text("F"), "start from a wave function")                                    //
      ("checkpoint", text("DIR"), "save every iteration there, and resume from it")         //
      ("scratch", text("DIR"), "where the basis goes if it exceeds --memory (default: $TMPDIR, or /var/tmp)");
  options::options_description machines("Machines", 100);
  add_resource_options(machines);
  machines.add_options()                                                             //
      ("job-file", text("F"), "share the work with the slaves of this task server")  //
      ("no-local-work", "leave all products to the slaves");
  options::options_description all(100);
  if (selects) all.add(selection_options());
  all.add(space).add(states).add(files).add(density_options()).add(machines);
  return all;
}

std::optional<int> number_in_range(const options::variables_map& given, const char* name, int least,
                                   int most) {
  if (given.count(name) == 0) return std::nullopt;
  const int value = given[name].as<int>();
  if (value < least || value > most)
    throw InputError("--{} is {}, but must be from {} to {}", name, value, least, most);
  return value;
}

int irrep_named(const std::string& name) {
  if (boost::to_lower_copy(name) == "all") return kAllIrreps;
  int irrep = 0;
  if (!boost::conversion::try_lexical_convert(name, irrep) || irrep < 1 || irrep > 8)
    throw InputError("--irrep is '{}', but must be a number from 1 to 8, or all", name);
  return irrep;
}

std::uint64_t whole_number(const options::variables_map& given, const char* name, double least) {
  const auto& typed = given[name].as<std::string>();
  long double number = 0;
  if (!boost::conversion::try_lexical_convert(typed, number) || !(number >= least && number < 0x1p64) ||
      number != std::floor(number))
    throw InputError("--{} is '{}', but must be a whole number from {}", name, typed, least);
  return std::uint64_t(number);
}

SelectionGoal parse_goal(const options::variables_map& given) {
  if (given.count("max-dets") + given.count("pt2-below") == 0)
    throw InputError("say where to stop, with --max-dets N or --pt2-below E");
  SelectionGoal goal;
  if (given.count("max-dets") != 0) goal.most_determinants = whole_number(given, "max-dets", 1);
  if (given.count("seed") != 0) goal.seed = whole_number(given, "seed", 0);
  // A PT2 is negative, and users type it either way.
  if (given.count("pt2-below") != 0) goal.pt2_below = std::abs(given["pt2-below"].as<double>());
  if (given.count("pt2-error") != 0) goal.pt2_error = given["pt2-error"].as<double>();
  goal.uses_natural_orbitals = given.count("natural-orbitals") != 0;
  check_goal(goal);
  return goal;
}

}  // namespace

std::optional<Request> parse_request(std::span<char* const> arguments, std::string_view usage, bool selects) {
  const auto parsed = parse_options(arguments, usage, solve_options(selects), "file");
  if (!parsed) return std::nullopt;
  const options::variables_map& given = *parsed;
  const auto path = [&](const char* name) -> Request::OptionalPath {
    if (given.count(name) == 0) return std::nullopt;
    if (given[name].as<std::string>().empty()) throw InputError("--{} names no file", name);
    return given[name].as<std::string>();
  };
  if (given.count("file") == 0) throw InputError("name an FCIDUMP or TREXIO file (see --help)");
  if (given.count("space") + given.count("dets") + given.count("alpha-strings") > 1)
    throw InputError("--space, --dets and --alpha-strings each choose the space: give one of them");
  if (given.count("beta-strings") > given.count("alpha-strings"))
    throw InputError("--beta-strings needs --alpha-strings");
  if (given.count("no-local-work") > given.count("job-file"))
    throw InputError("--no-local-work needs --job-file");

  Request request;
  request.input = given["file"].as<std::string>();
  if (given.count("space") != 0) request.excitation_level = level_named(given["space"].as<std::string>());
  request.determinants = path("dets");
  request.alpha_strings = path("alpha-strings");
  request.beta_strings = path("beta-strings");
  request.frozen = number_in_range(given, "frozen", 0, kMostOrbitals).value_or(0);
  request.active = number_in_range(given, "active", 1, kMostOrbitals);
  request.states.roots = number_in_range(given, "roots", 1, kMostRoots).value_or(1);
  request.states.multiplicity = number_in_range(given, "multiplicity", 1, kMostOrbitals + 1);
  if (given.count("irrep") != 0) request.states.irrep = irrep_named(given["irrep"].as<std::string>());
  request.states.tolerance = given["tol"].as<double>();
  if (!(request.states.tolerance > 0) || !std::isfinite(request.states.tolerance))
    throw InputError("--tol is {}, but must be a positive number", request.states.tolerance);
  request.most_iterations = number_in_range(given, "max-iterations", 1, INT32_MAX).value_or(1);
  request.resources = chosen_resources(given);
  request.json = path("json");
  request.output = path("output");
  request.guess = path("guess");
  request.checkpoint = path("checkpoint");
  request.scratch = path("scratch");
  request.job_file = path("job-file");
  request.local_work = given.count("no-local-work") == 0;
  request.densities = parse_density_request(given);
  if (selects) request.goal = parse_goal(given);
  if (request.goal.uses_natural_orbitals && request.output && !is_trexio_output(*request.output))
    throw InputError(
        "sigmaq's own format cannot hold the orbitals of --natural-orbitals: give --output a .h5 file");
  request.plot = path("plot");
  if (request.plot && boost::to_lower_copy(request.plot->extension().string()) != ".svg")
    throw InputError("--plot writes SVG, so its name must end in .svg");
  return request;
}

}  // namespace sigmaq
