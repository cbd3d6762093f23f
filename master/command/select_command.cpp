#include "master/command/select_command.h"

#include "common/chemistry/spin.h"
#include "common/support/errors.h"
#include "master/command/natural_output.h"
#include "master/command/result_files.h"
#include "master/command/run.h"
#include "master/command/selection_table.h"
#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

// The space that `solve` would take, unless that is full CI, together with the guess.
WaveFunction starting_wave_function(const Request& request, Loaded& loaded) {
  WaveFunction start = std::move(loaded.guess);
  const Problem& problem = loaded.problem;
  if (loaded.space_name == space_name(kFullCi)) return start;
  if (problem.determinants() > double(request.goal.most_determinants) && start.states.empty())
    throw InputError("the starting space has {:.0f} determinants, more than --max-dets",
                     problem.determinants());
  require_fit(problem, loaded.memory, request.resources);
  const Space space = problem.given_alpha_electrons == problem.shape.electrons[kAlpha]
                          ? build_space(problem)
                          : build_given_space(problem);
  if (start.states.empty()) start.determinants = {StringList(space.orbitals()), StringList(space.orbitals())};
  start = shift_spin_projection(std::move(start), problem.given_alpha_electrons);
  // Under ISYM=1, any irrep may turn out to count.
  fill_out(start, space, problem.labels_in_use({1, 2, 3, 4, 5, 6, 7, 8}));
  return start;
}

// The table is a result, so it goes to standard output unless the JSON does.
void show_table_lines(const Request& request, const std::string& lines) {
  end_progress();
  std::FILE* const stream = request.json == "-" ? stderr : stdout;
  std::fputs(lines.c_str(), stream);
  std::fflush(stream);
}

void write_selected_states(const Request& request, const Loaded& loaded, const TrexioBasis& basis,
                           Selection& selection, Run& run) {
  const NaturalOrbitals* const rotation = selection.natural_orbitals ? &*selection.natural_orbitals : nullptr;
  std::optional<NaturalInput> natural;
  if (rotation != nullptr && request.output && selection.solution.converged)
    natural.emplace(natural_input(loaded, basis, *rotation));
  const NaturalInput* const stored = natural ? &*natural : nullptr;
  const auto write_densities = [&](const DensityOutput& densities) {
    const Problem solved =
        rotation == nullptr ? loaded.problem : in_natural_orbitals(loaded.problem, *rotation);
    densities.write(selection.solution.wave_function, solved.system, solved.symmetry, run.executor(),
                    run.stop_requested(), {rotation, stored != nullptr ? &stored->system : nullptr});
  };
  run.write_states(loaded, selection.solution, write_densities, stored);
}

}  // namespace

int select_command(std::span<char* const> arguments) {
  const auto request = parse_request(
      arguments,
      "Usage: sigmaq select FILE --max-dets N [options]\n\nGrows a space of determinants for the lowest "
      "states of FILE, "
      "and estimates their\nfull-CI energies. The options of the space, and --guess, say where it starts.",
      /*selects=*/true);
  if (!request) return kExitSuccess;
  Run run(*request);
  Loaded loaded = load(*request, /*only_starts=*/true);
  WaveFunction start = starting_wave_function(*request, loaded);
  const TrexioBasis basis = request->goal.uses_natural_orbitals && request->output
                                ? prepare_natural_output(*request, loaded)
                                : TrexioBasis();
  run.begin(loaded, /*guess_chooses_space=*/true);
  if (!request->job_file) run.hold_indexes(double(request->resources.memory) / 2);
  bool has_header = false;
  Selection selection =
      select(loaded.problem.system, request->states, request->goal, run.executor(),
             {.resources = request->resources,
              .most_iterations = request->most_iterations,
              .is_distributed = request->job_file.has_value(),
              .computes_locally = request->local_work,
              .finds_occupations = true,
              .start = std::move(start),
              .start_chooses_states = loaded.is_listed,
              .checkpoint = request->checkpoint,
              .scratch = request->scratch,
              .show_step =
                  [&](const SelectionStep& step) {
                    show_table_lines(*request, (std::exchange(has_header, true) ? "" : table_header()) +
                                                   table_lines(step));
                  },
              .show_progress = show_progress,
              .show_note = show_note,
              .stop_requested = run.stop_requested()});
  const Measurements& measurements = run.end();
  write_results(*request, text_report(loaded, selection, measurements),
                [&] { return json_report(loaded, selection, measurements); });
  if (request->plot) write_result(*request->plot, convergence_plot(selection, request->input.filename()));
  selection.solution.converged |= selection.is_cut_short;  // its states are worth keeping
  write_selected_states(*request, loaded, basis, selection, run);
  if (selection.is_cut_short) throw Stopped("not converged: " + selection.solution.why_not);
  check_standard_output();
  return kExitSuccess;
}

}  // namespace sigmaq
