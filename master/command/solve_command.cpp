#include "master/command/solve_command.h"

#include <unistd.h>

#include <condition_variable>
#include <thread>

#include "common/cli/program.h"
#include "common/cli/progress.h"
#include "common/net/process.h"
#include "master/command/options.h"
#include "master/command/report.h"
#include "master/command/result_files.h"
#include "master/command/selection_table.h"

namespace sigmaq {
namespace {

// A stop is noticed between products, and one may take minutes. The checkpoint is whole at every moment, so
// after a short wait it is better to leave than to be killed.
std::jthread leave_if_slow_to_stop(const std::function<bool()>& stop_requested) {
  return std::jthread([stop_requested](const std::stop_token& finished) {
    constexpr std::chrono::milliseconds kLook(100);
    constexpr int kLooksOfGrace = 50;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any waiting;
    for (int looks = 0; looks < kLooksOfGrace; looks += stop_requested() ? 1 : 0)
      if (waiting.wait_for(lock, finished, kLook, [&] { return finished.stop_requested(); })) return;
    show_note("sigmaq: not converged: stopped by a signal, in the middle of an iteration");
    _exit(kExitNotConverged);
  });
}

Calculation prepare(const SolveCommand& command, Run& run) {
  check_request(command.request);
  Destinations destinations =
      destinations_of(command.request, {command.input, command.machines.job_file.value_or("-")});
  if (command.json) destinations.claim_file({"json"}, *command.json);
  if (command.plot) destinations.claim_file({"plot"}, *command.plot);
  auto input = std::make_shared<const Input>(read_input(command.input, run.workplace().resources));
  return {choose_active(std::move(input), command.input, command.frozen, command.active), command.request,
          run, std::move(destinations)};
}

void show_input_notes(const Calculation& calculation) {
  for (const std::string& note : calculation.hamiltonian().input->notes) show_note("note: " + note);
}

// The table is a result, so it goes to standard output unless the JSON does.
void show_table_lines(const SolveCommand& command, const std::string& lines) {
  end_progress();
  std::FILE* const stream = command.json == "-" ? stderr : stdout;
  std::fputs(lines.c_str(), stream);
  std::fflush(stream);
}

void write_results(const SolveCommand& command, Calculation& calculation, Result& result) {
  std::vector<std::function<void()>> writers;
  if (command.json != "-") writers.emplace_back([&] { write_result("-", text_report(calculation, result)); });
  if (command.json)
    writers.emplace_back([&] { write_result(*command.json, json_report(calculation, result)); });
  if (command.plot)
    writers.emplace_back(
        [&] { write_result(*command.plot, convergence_plot(*result.selection, command.input.filename())); });
  if (result.is_worth_keeping()) {
    writers.emplace_back([&] { calculation.write_wave_function(result); });
    writers.emplace_back([&] { calculation.write_densities(result); });
  }
  write_each(writers);
}

int calculate(const SolveCommand& command) {
  exit_at_once_on_stop_signals();
  if (command.machines.job_file) tune_process_for_transfers();
  std::function<bool()> signalled = [] { return false; };
  Run run(command.machines, terminal_monitor([&] { return signalled(); }), command.input.filename());
  // Results may go into the checkpoint's folder. If it cannot be made, the checkpoint says why.
  if (std::error_code ignored; command.request.checkpoint)
    create_directories(*command.request.checkpoint, ignored);
  Calculation calculation = prepare(command, run);
  show_input_notes(calculation);

  signalled = catch_stop_signals();
  std::jthread watchdog = leave_if_slow_to_stop(signalled);
  bool has_header = false;
  Result result = calculation.run([&](const SelectionStep& step) {
    show_table_lines(command, (std::exchange(has_header, true) ? "" : table_header()) + table_lines(step));
  });
  watchdog.request_stop();
  end_progress();

  write_results(command, calculation, result);
  if (result.solution.converged()) return kExitSuccess;
  const bool is_lost = !result.is_worth_keeping();
  throw Stopped("not converged: {}{}{}", result.solution.why_not,
                is_lost && command.request.output ? "; no wave function was written" : "",
                is_lost && command.request.rdm ? "; no density matrices were written" : "");
}

}  // namespace

int solve_command(std::span<char* const> arguments) {
  const auto command =
      parse_solve_command(arguments,
                          "Usage: sigmaq solve FILE [options]\n\nFinds the lowest states of FILE: "
                          "an FCIDUMP (plain, gzip, or - for standard input) or TREXIO.");
  return command ? calculate(*command) : kExitSuccess;
}

int select_command(std::span<char* const> arguments) {
  const auto command = parse_solve_command(
      arguments,
      "Usage: sigmaq select FILE --max-dets N [options]\n\nGrows a space of determinants for the lowest "
      "states of FILE, "
      "and estimates their\nfull-CI energies. The options of the space, and --guess, say where it starts.",
      /*selects=*/true);
  return command ? calculate(*command) : kExitSuccess;
}

int info_command(std::span<char* const> arguments) {
  const auto command =
      parse_solve_command(arguments,
                          "Usage: sigmaq info FILE [options]\n\nShows what FILE holds, and the "
                          "size and memory of a solve with the same options.");
  if (!command) return kExitSuccess;
  Run run(command->machines, terminal_monitor(), "", Run::Purpose::kPlanning);
  const Calculation calculation = prepare(*command, run);
  const MemoryPlan memory = calculation.memory_plan();
  show_input_notes(calculation);
  if (command->json != "-") write_result("-", text_info(calculation, memory, run.workplace().resources));
  if (command->json) write_result(*command->json, json_info(calculation, memory, run.workplace().resources));
  return kExitSuccess;
}

}  // namespace sigmaq
