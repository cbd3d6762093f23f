// Runs a request, given as JSON, through the public C++ interface. It prints the energies, or why it was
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

api::Result run(const Json& request) {
  const api::Hamiltonian hamiltonian =
      api::Hamiltonian::read(request["file"].get<std::string>())
          .active_space(request.value("frozen", 0), field<int>(request, "active"));
  api::Options options{.roots = request.value("roots", 1),
                       .multiplicity = field<int>(request, "multiplicity"),
                       .irrep = field<int>(request, "irrep"),
                       .tol = request.value("tol", api::Options().tol),
                       .max_iterations = request.value("max_iterations", api::Options().max_iterations),
                       .machines = {request.value("threads", 0), request.value("memory", std::size_t(0))}};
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

}  // namespace

int main(int /*argc*/, char** argv) try {
  Json answer = Json::array();
  try {
    for (const api::State& state : run(Json::parse(argv[1])).states) answer.push_back(state.energy);
  } catch (const api::BadInput& error) {
    answer = error.what();
  }
  std::cout << answer << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
