// Runs a request, given as JSON, through the public C++ interface. It prints the results, or why it was
// refused.
#include <sigmaq/sigmaq.h>

#include <iostream>
#include <nlohmann/json.hpp>

namespace {

namespace api = sigmaq::api;
using Json = nlohmann::json;

template <class T>
std::optional<T> field(const Json& request, const char* name) {
  return request.contains(name) ? std::optional(request[name].get<T>()) : std::nullopt;
}

api::Machines machines_of(const Json& request) {
  return {.threads = request.value("threads", 0),
          .memory = request.value("memory", std::size_t(0)),
          .local_work = request.value("local_work", true)};
}

api::Result calculate(const Json& request) {
  const api::Hamiltonian hamiltonian =
      api::Hamiltonian::read(request["file"].get<std::string>())
          .active_space(request.value("frozen", 0), field<int>(request, "active"));
  api::Options options{.roots = request.value("roots", 1),
                       .multiplicity = field<int>(request, "multiplicity"),
                       .irrep = field<int>(request, "irrep"),
                       .tol = request.value("tol", api::Options().tol),
                       .max_iterations = request.value("max_iterations", api::Options().max_iterations),
                       .machines = machines_of(request)};
  if (const auto guess = field<std::string>(request, "guess"))
    options.guess = read_wave_function(*guess, hamiltonian);
  api::SpaceChoice space{field<std::string>(request, "space")};
  if (const auto dets = field<std::string>(request, "dets"))
    space.determinants = read_wave_function(*dets, hamiltonian).determinants;
  const api::Goal goal{.max_dets = field<std::uint64_t>(request, "max_dets"),
                       .pt2_below = field<double>(request, "pt2_below"),
                       .pt2_error = field<double>(request, "pt2_error"),
                       .natural_orbitals = request.value("natural_orbitals", false)};
  return goal.max_dets || goal.pt2_below ? select(hamiltonian, goal, options, space)
                                         : solve(hamiltonian, options, space);
}

api::QmcResult sample(const Json& request) {
  api::QmcOptions options{.method = request.value("method", ""),
                          .error = field<double>(request, "error"),
                          .time = field<std::string>(request, "time"),
                          .blocks = field<std::uint64_t>(request, "blocks"),
                          .walkers = field<std::uint64_t>(request, "walkers"),
                          .seed = field<std::uint64_t>(request, "seed"),
                          .run_dir = field<std::string>(request, "run_dir"),
                          .time_step = request.value("time_step", std::vector<double>()),
                          .extrapolate = request.value("extrapolate", false),
                          .warm_up = field<double>(request, "warm_up"),
                          .weight_memory = field<double>(request, "weight_memory"),
                          .fit = field<std::string>(request, "fit"),
                          .wave_function = field<std::string>(request, "wave_function"),
                          .state = request.value("state", 0),
                          .max_determinants = field<std::uint64_t>(request, "max_determinants"),
                          .jastrow = field<std::string>(request, "jastrow"),
                          .jastrow_from = field<std::string>(request, "jastrow_from"),
                          .no_optimise = request.value("no_optimise", false),
                          .no_cusp = request.value("no_cusp", false),
                          .nonorthogonal = request.value("nonorthogonal", false),
                          .machines = machines_of(request)};
  if (const auto integrals = field<std::string>(request, "in_memory_with"))
    options.wave_function =
        read_wave_function(request["wave_function"].get<std::string>(), api::Hamiltonian::read(*integrals));
  return qmc(request["file"].get<std::string>(), options);
}

api::QmcResult analyse(const Json& request) {
  const auto run_dirs = request["run_dirs"].get<std::vector<std::string>>();
  return api::qmc_result({run_dirs.begin(), run_dirs.end()}, field<std::string>(request, "fit"),
                         field<std::uint64_t>(request, "skip"));
}

Json json_of(const api::Estimate& estimate) { return {estimate.value, estimate.error}; }

Json json_of(const api::QmcMeans& means) {
  Json json{{"time_step", means.time_step},
            {"energy", json_of(means.energy)},
            {"variance", json_of(means.variance)},
            {"kinetic", json_of(means.kinetic)},
            {"potential", json_of(means.potential)},
            {"acceptance", json_of(means.acceptance)},
            {"error_is_reliable", means.error_is_reliable},
            {"blocks", means.blocks},
            {"samples", means.samples},
            {"workers", means.workers}};
  for (const api::Estimate& component : means.dipole) json["dipole"].push_back(json_of(component));
  return json;
}

// With the names that Python gives its fields.
Json json_of(const api::QmcResult& result) {
  Json json = json_of(api::QmcMeans(result));
  json.update({{"converged", result.converged},
               {"why_not", result.why_not},
               {"stopped_by", result.stopped_by},
               {"seed", result.seed},
               {"run_dir", result.run_dir.string()},
               {"series", Json::array()},
               {"fit", Json::array()}});
  for (const api::QmcMeans& series : result.series) json["series"].push_back(json_of(series));
  for (const api::Estimate& coefficient : result.fit) json["fit"].push_back(json_of(coefficient));
  return json;
}

Json answer_to(const Json& request) try {
  if (request.contains("method")) return json_of(sample(request));
  if (request.contains("run_dirs")) return json_of(analyse(request));
  Json energies = Json::array();
  for (const api::State& state : calculate(request).states) energies.push_back(state.energy);
  return energies;
} catch (const api::BadInput& error) {
  return error.what();
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  std::cout << answer_to(Json::parse(argv[1])) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
