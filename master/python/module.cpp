// sigmaq._core: the C++ interface, with plain buffers and dicts. The package's Python files give it its
// shape. Buffers are NumPy's lowest common form, so one build serves every version of NumPy.
#include <omp.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "master/api/sigmaq/sigmaq.h"

namespace py = pybind11;

template <>
struct py::detail::type_caster<sigmaq::api::Estimate> {
  static constexpr auto name = const_name("Estimate");
  static handle cast(const sigmaq::api::Estimate& estimate, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return module_::import("sigmaq").attr("Estimate")(estimate.value, estimate.error).release();
  }
};

namespace sigmaq::api {
namespace {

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
  py::object item = given[name];
  // A whole number may be given as 1e3 too.
  if (py::isinstance<py::float_>(item) && item.attr("is_integer")().cast<bool>()) item = py::int_(item);
  try {
    value = item.cast<T>();
  } catch (const py::cast_error&) {
    const std::string cause = std::string(name) + " cannot be " + std::string(py::repr(given[name]));
    if (py::isinstance<py::int_>(item)) throw BadInput(cause);
    throw py::type_error(cause);
  }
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
  take(given, "device", machines.device);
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

py::dict as_dict(Result result) {
  py::list states;
  for (const State& state : result.states)
    states.append(py::make_tuple(state.energy, state.spin_squared, state.irrep, state.residual, state.pt2,
                                 state.full_ci, state.why_no_full_ci, state.excitation_with_pt2,
                                 state.excitation_in_full_ci));
  py::list steps;
  for (const Step& step : result.steps)
    steps.append(py::make_tuple(step.determinants, step.energies, step.pt2));
  return py::dict("converged"_a = result.converged, "why_not"_a = result.why_not, "states"_a = states,
                  "steps"_a = steps, "wave_function"_a = as_dict(std::move(result.wave_function)),
                  "iterations"_a = result.iterations, "products"_a = result.products,
                  "orbitals"_a = result.orbitals);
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
  take(given, "keep_orbitals", goal.keep_orbitals);
  take(given, "optimise_orbitals", goal.optimise_orbitals);
  take(given, "irreps", goal.irreps);
  take(given, "multiplicities", goal.multiplicities);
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

py::dict as_dict(const QmcMeans& means) {
  return py::dict("time_step"_a = means.time_step, "energy"_a = means.energy, "variance"_a = means.variance,
                  "kinetic"_a = means.kinetic, "potential"_a = means.potential,
                  "acceptance"_a = means.acceptance, "dipole"_a = means.dipole,
                  "error_is_reliable"_a = means.error_is_reliable, "blocks"_a = means.blocks,
                  "samples"_a = means.samples, "workers"_a = means.workers);
}

py::dict as_dict(const QmcResult& result) {
  py::list series;
  for (const QmcMeans& means : result.series) series.append(as_dict(means));
  return py::dict("converged"_a = result.converged, "why_not"_a = text_of(result.why_not),
                  "series"_a = series, "fit"_a = result.fit, "stopped_by"_a = result.stopped_by,
                  "seed"_a = result.seed, "run_dir"_a = result.run_dir,
                  **as_dict(static_cast<const QmcMeans&>(result)));
}

py::dict run_qmc(const std::string& file, const py::dict& given) {
  QmcOptions options{.machines = machines_from(given)};
  take(given, "method", options.method);
  take(given, "error", options.error);
  take(given, "time", options.time);
  take(given, "blocks", options.blocks);
  take(given, "walkers", options.walkers);
  take(given, "seed", options.seed);
  take(given, "run_dir", options.run_dir);
  take(given, "time_step", options.time_step);
  take(given, "extrapolate", options.extrapolate);
  take(given, "warm_up", options.warm_up);
  take(given, "weight_memory", options.weight_memory);
  take(given, "fit", options.fit);
  take(given, "state", options.state);
  take(given, "max_determinants", options.max_determinants);
  take(given, "jastrow", options.jastrow);
  take(given, "jastrow_from", options.jastrow_from);
  take(given, "no_optimise", options.no_optimise);
  take(given, "no_cusp", options.no_cusp);
  take(given, "nonorthogonal", options.nonorthogonal);
  if (const py::object states = given["wave_function"]; py::isinstance<py::dict>(states))
    options.wave_function = wave_function_from(states);
  else if (!states.is_none())
    options.wave_function = states.cast<std::string>();
  return as_dict(without_gil([&] { return qmc(file, std::move(options)); }));
}

py::dict read_qmc_result(const std::vector<std::filesystem::path>& run_dirs, const py::dict& given) {
  std::optional<std::string> fit;
  std::optional<std::uint64_t> skip;
  take(given, "fit", fit);
  take(given, "skip", skip);
  const Machines machines = machines_from(given);
  return as_dict(without_gil([&] { return qmc_result(run_dirs, fit, skip, machines); }));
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
      .def("qmc", &run_qmc)
      .def("qmc_result", &read_qmc_result)
      .def("read_wave_function", &read_states)
      .def("write_wave_function", &write_states);
}

}  // namespace
}  // namespace sigmaq::api

PYBIND11_MODULE(_core, module) { sigmaq::api::define(module); }
