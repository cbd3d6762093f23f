#include "slave/command.h"

#include <fmt/format.h>

#include <cstdlib>

#include "common/cli/program.h"
#include "common/cli/progress.h"
#include "common/jobs/shard_job.h"
#include "common/net/process.h"
#include "common/support/memory_budget.h"
#include "slave/group_worker.h"
#include "slave/slave.h"

namespace sigmaq {
namespace {

constexpr std::string_view kSlaveName = "sigmaq-slave";
constexpr std::string_view kSlaveUsage =
    "Usage: [mpirun -n K] sigmaq-slave --job-file F [--threads T] [--memory M] [--connect HOST:PORT]\n"
    "                                  [--device auto|cpu|gpu]\n\n"
    "Runs the task server's tasks, job after job, until `sigmaq stop` or SIGTERM. It reads no input file.\n"
    "--threads and --memory are for each rank; by default the ranks on a node share it evenly.\n"
    "One rank on each node computes with what they all have, so that the node holds one copy of the data.\n"
    "On a node with GPUs, one rank for each GPU does.";

void exit_during_task(const std::exception_ptr& error) {
  std::_Exit(run_program(kSlaveName, [&] {
    if (error) std::rethrow_exception(error);
    return kExitSuccess;
  }));
}

int run_group(const options::variables_map& given, const WorkerFactory& on_cores) {
  SlaveOptions slave;
  slave.destination = chosen_destination(given);
  chosen_resources(given);  // a bad value is refused before there are ranks to wait for
  tune_process_for_transfers();
  // A batch system signals every rank, and rank 0 must outlive the others' signals to hand its task back.
  slave.monitor = terminal_monitor(catch_stop_signals());
  DeviceAccess device(device_named(text_option(given, "device")), slave.monitor.note);
  device.require_named_device();
  Ranks ranks;
  const Resources own = chosen_resources(given, ranks.fair_resources());
  const auto [place, on_node] = ranks.place_on_node();
  ranks.divide_node_by(device.take_turn(place, on_node));
  const auto resources = ranks.form_team(own, given.count("separate-ranks") == 0);
  if (!resources) return kExitSuccess;
  if (ranks.launched() > 1) device.share_with(ranks.computing_on_node());
  const WorkerFactory factory = with_device(on_cores, device);
  const MemoryBudget budget(resources->memory, MemoryBudget::Scope::kProgram);
  if (ranks.rank() != 0) {
    follow_first_rank(ranks, factory, *resources);
    return kExitSuccess;
  }
  slave.resources = *resources;
  slave.ranks = ranks.launched();
  slave.threads = ranks.threads();
  slave.seats = ranks.seats();
  slave.silent_rank = [&] { return ranks.silent_rank(); };
  slave.abandon_task = exit_during_task;
  show_note(fmt::format("{} of {} ranks compute; the one on {} has {} threads and {}", ranks.size(),
                        ranks.launched(), host_name(), resources->threads,
                        format_bytes(double(resources->memory))));
  const int status = run_program(kSlaveName, [&] {
    run_slave(slave, group_factory(ranks, factory));
    return kExitSuccess;
  });
  dismiss_followers(ranks);
  return status;
}

}  // namespace

int slave_command(std::span<char* const> arguments, const WorkerFactory& factory) {
  return run_program(kSlaveName, [&]() -> int {
    options::options_description described("Options");
    add_destination_options(described);
    add_resource_options(described);
    add_device_option(described);
    described.add_options()("separate-ranks", "let every rank compute, with its own copy of the data");
    const auto given = parse_options(arguments, kSlaveUsage, described);
    return given ? run_group(*given, factory) : kExitSuccess;
  });
}

}  // namespace sigmaq
