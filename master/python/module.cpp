// sigmaq._core: the C++ interface, with plain buffers and dicts. The package's Python files give it its
// shape. Buffers are NumPy's lowest common form, so one build serves every version of NumPy.
#include <omp.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "master/api/sigmaq/sigmaq.h"

namespace sigmaq::api {
namespace {

namespace py = pybind11;
using py::literals::operator""_a;

// Memory that NumPy takes over without a copy.
template <class T>
struct Owned {
  std::vector<T> values;
};

template <class T>
void define_owned(py::module_& module, const char* name) {
  py::class_<Owned<T>>(module, name, py::buffer_protocol()).def_buffer([](Owned<T>& owned) {
    return py::buffer_info(owned.values.data(), std::ssize(owned.values));
  });
}

template <class T>
py::object handed_over(std::vector<T>& values) {
  return py::cast(Owned<T>{std::move(values)});
}

template <class Vectors>
py::list each_handed_over(Vectors& vectors) {
  py::list list;
  for (std::vector<double>& values : vectors) list.append(handed_over(values));
  return list;
}

template <class T>
std::span<const T> view_of(const py::handle& array) {
  const py::buffer_info info = py::reinterpret_borrow<py::buffer>(array).request();
  if (info.ndim != 1 || info.itemsize != sizeof(T) || (info.size > 1 && info.strides[0] != sizeof(T)))
    throw py::type_error("expected a flat, contiguous array of 8-byte items");
  return {static_cast<const T*>(info.ptr), std::size_t(info.size)};
}

template <class T>
std::vector<T> copy_of(const py::handle& array) {
  const std::span<const T> values = view_of<T>(array);
  return {values.begin(), values.end()};
}

template <class T>
void take(const py::dict& given, const char* name, T& value) {
  if (!given.contains(name) || given[name].is_none()) return;
  try {
    value = given[name].cast<T>();
  } catch (const py::cast_error&) {
    throw py::type_error(std::string(name) + " cannot be " + std::string(py::repr(given[name])));
  }
}

void take(const py::dict& given, const char* name, std::optional<std::filesystem::path>& path) {
  if (given.contains(name) && !given[name].is_none()) path = given[name].cast<std::string>();
}

// A message may quote a file, whose name and contents need not be UTF-8.
py::object text_of(std::string_view bytes) {
  return py::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace");
}

// `given` outlives the call, and keeps the log's function alive.
Machines machines_from(const py::dict& given) {
  Machines machines;
  take(given, "threads", machines.threads);
  take(given, "memory", machines.memory);
  take(given, "job_file", machines.job_file);
  take(given, "local_work", machines.local_work);
  // Only the main thread receives signals, and no other should wait for the GIL to learn that.
  if (given["is_main_thread"].cast<bool>())
    machines.poll = [] {
      const py::gil_scoped_acquire python;
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    };
  if (const py::handle log = given["log"]; !log.is_none())
    machines.log = [log](std::string_view line) {
      const py::gil_scoped_acquire python;
      log(text_of(line));
    };
  return machines;
}

Determinants determinants_from(const py::dict& given) {
  const auto fingerprint = std::as_bytes(std::span(given["fingerprint"].cast<std::string_view>()));
  return {.orbitals = given["orbitals"].cast<int>(),
          .alpha = copy_of<std::uint64_t>(given["alpha"]),
          .beta = copy_of<std::uint64_t>(given["beta"]),
          .is_product = given["is_product"].cast<bool>(),
          .fingerprint = {fingerprint.begin(), fingerprint.end()},
          .rotation = copy_of<double>(given["rotation"])};
}

WaveFunction wave_function_from(const py::dict& given) {
  WaveFunction wave_function{determinants_from(given)};
  for (const py::handle state : given["coefficients"])
    wave_function.coefficients.push_back(copy_of<double>(state));
  take(given, "energies", wave_function.energies);
  take(given, "orbital_labels", wave_function.orbital_labels);
  return wave_function;
}

Options options_from(const py::dict& given) {
  Options options;
  take(given, "roots", options.roots);
  take(given, "multiplicity", options.multiplicity);
  take(given, "irrep", options.irrep);
  take(given, "tol", options.tol);
  take(given, "max_iterations", options.max_iterations);
  take(given, "follows_guess", options.follows_guess);
  take(given, "checkpoint", options.checkpoint);
  take(given, "scratch", options.scratch);
  if (!given["guess"].is_none()) options.guess = wave_function_from(given["guess"]);
  options.machines = machines_from(given);
  return options;
}

py::dict as_dict(WaveFunction wave_function) {
  Determinants& determinants = wave_function.determinants;
  const py::bytes fingerprint(reinterpret_cast<const char*>(determinants.fingerprint.data()),
                              determinants.fingerprint.size());
  return py::dict("fingerprint"_a = fingerprint, "rotation"_a = determinants.rotation,
                  "orbitals"_a = determinants.orbitals, "alpha"_a = handed_over(determinants.alpha),
                  "beta"_a = handed_over(determinants.beta), "is_product"_a = determinants.is_product,
                  "coefficients"_a = each_handed_over(wave_function.coefficients),
                  "energies"_a = wave_function.energies, "orbital_labels"_a = wave_function.orbital_labels);
}

py::object as_pair(const std::optional<Estimate>& estimate) {
  return estimate ? py::object(py::make_tuple(estimate->value, estimate->error)) : py::none();
}

py::dict as_dict(Result result) {
  py::list states;
  for (const State& state : result.states)
    states.append(py::make_tuple(state.energy, state.spin_squared, state.irrep, state.residual,
                                 as_pair(state.pt2), as_pair(state.full_ci)));
  py::list steps;
  for (const Step& step : result.steps) {
    py::list pt2;
    for (const Estimate& estimate : step.pt2) pt2.append(as_pair(estimate));
    steps.append(py::make_tuple(step.determinants, step.energies, pt2));
  }
  return py::dict("converged"_a = result.converged, "why_not"_a = result.why_not, "states"_a = states,
                  "steps"_a = steps, "wave_function"_a = as_dict(std::move(result.wave_function)),
                  "iterations"_a = result.iterations, "products"_a = result.products);
}

template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release others_may_run;
  return work();
}

Hamiltonian from_arrays(const py::dict& given) {
  Arrays arrays;
  take(given, "orbitals", arrays.orbitals);
  take(given, "electrons", arrays.electrons);
  take(given, "core_energy", arrays.core_energy);
  take(given, "orbital_irreps", arrays.orbital_irreps);
  take(given, "four_fold", arrays.four_fold);
  for (const py::handle matrix : given["one_body"]) arrays.one_body.push_back(view_of<double>(matrix));
  for (const py::handle block : given["two_body"]) arrays.two_body.push_back(view_of<double>(block));
  return without_gil([&] { return Hamiltonian(arrays); });
}

Hamiltonian read_file(const std::string& path, const py::dict& given) {
  const Machines machines = machines_from(given);
  return without_gil([&] { return Hamiltonian::read(path, machines); });
}

py::list notes_of(const Hamiltonian& hamiltonian) {
  py::list notes;
  for (const std::string& note : hamiltonian.notes()) notes.append(text_of(note));
  return notes;
}

py::dict run_calculation(const Hamiltonian& hamiltonian, const py::dict& given) {
  Options options = options_from(given);
  SpaceChoice space;
  take(given, "space", space.name);
  if (!given["determinants"].is_none()) space.determinants = determinants_from(given["determinants"]);
  if (!given.contains("max_dets"))
    return as_dict(without_gil([&] { return solve(hamiltonian, std::move(options), std::move(space)); }));
  Goal goal;
  take(given, "max_dets", goal.max_dets);
  take(given, "pt2_below", goal.pt2_below);
  take(given, "pt2_error", goal.pt2_error);
  take(given, "seed", goal.seed);
  take(given, "natural_orbitals", goal.natural_orbitals);
  take(given, "needs_pt2", goal.needs_pt2);
  return as_dict(
      without_gil([&] { return select(hamiltonian, goal, std::move(options), std::move(space)); }));
}

py::tuple run_densities(const py::dict& states, std::size_t bra, std::size_t ket, int order,
                        const py::dict& given) {
  const WaveFunction wave_function = wave_function_from(states);
  const Machines machines = machines_from(given);
  Densities found = without_gil([&] { return densities(wave_function, bra, ket, order, machines); });
  return py::make_tuple(each_handed_over(found.one_body), each_handed_over(found.two_body));
}

py::dict read_states(const std::string& path, const Hamiltonian& hamiltonian) {
  return as_dict(without_gil([&] { return read_wave_function(path, hamiltonian); }));
}

void write_states(const std::string& path, const py::dict& states, const Hamiltonian& hamiltonian) {
  const WaveFunction wave_function = wave_function_from(states);
  without_gil([&] { write_wave_function(path, wave_function, hamiltonian); });
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const BadInput& error) {
    PyErr_SetObject(py::module_::import("sigmaq").attr("InputError").ptr(), text_of(error.what()).ptr());
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError, py::make_tuple(error.code().value(), text_of(error.what())).ptr());
  }
}

void define(py::module_& module) {
  py::register_local_exception_translator(translate);
  define_owned<double>(module, "Doubles");
  define_owned<std::uint64_t>(module, "Words");
  const auto unlocked = py::call_guard<py::gil_scoped_release>();
  py::class_<Hamiltonian>(module, "Hamiltonian")
      .def(py::init(&from_arrays))
      .def("active_space", &Hamiltonian::active_space, unlocked)
      .def("with_spin_penalty", &Hamiltonian::with_spin_penalty, unlocked)
      .def("rotated", &Hamiltonian::rotated, unlocked)
      .def("orbitals", &Hamiltonian::orbitals)
      .def("electrons", &Hamiltonian::electrons)
      .def("core_energy", &Hamiltonian::core_energy)
      .def("is_restricted", &Hamiltonian::is_restricted)
      .def("orbital_irreps", &Hamiltonian::orbital_irreps)
      .def("one_body", [](const Hamiltonian& self, int spin) { return Owned<double>{self.one_body(spin)}; })
      .def(
          "two_body", [](const Hamiltonian& self, int betas) { return Owned<double>{self.two_body(betas)}; },
          unlocked)
      .def("notes", &notes_of);
  module.def("version", &version)
      .def("end_idle_threads", [] { omp_pause_resource_all(omp_pause_soft); })
      .def("parse_memory", &parse_memory)
      .def("read", &read_file)
      .def("calculate", &run_calculation)
      .def("densities", &run_densities)
      .def("read_wave_function", &read_states)
      .def("write_wave_function", &write_states);
}

}  // namespace
}  // namespace sigmaq::api

PYBIND11_MODULE(_core, module) { sigmaq::api::define(module); }
