#include "master/solver/memory_plan.h"

#include <unistd.h>

#include <cmath>

#include "common/chemistry/spin.h"
#include "common/jobs/sigma_job.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

constexpr double kProcessBytes = 12 << 20;

// Lists of selected determinants keep about this share of each determinant's pairs of electrons.
double typical_index_bytes(const Problem& problem) {
  const double electrons = problem.shape.electrons[kAlpha] + problem.shape.electrons[kBeta];
  return problem.shape.is_product ? 0 : 0.7 * 4 * electrons * (electrons - 1) / 2 * problem.largest_block();
}

}  // namespace

MemoryPlan plan_memory(const Problem& problem, const Resources& resources, const MemoryUse& use) {
  const Integrals& integrals = problem.system.integrals;
  // The spin penalty couples every pair of orbitals, however sparse the integrals are.
  const Integrals multiplied = problem.needs_spin_penalty() ? with_spin_penalty(integrals, 1, 0) : integrals;
  const double block = problem.largest_block();
  const auto width_for = [&](bool is_tight) {
    // Vectors share a pass over a list's index; the product kernel has none to share.
    return is_tight || problem.shape.is_product
               ? 1
               : int(std::min<std::size_t>(kWidestBlock, problem.states.roots + 1));
  };
  const auto search = [&](bool is_tight) {
    return search_memory({.roots = problem.states.roots, .is_memory_tight = is_tight}, problem.blocks.size(),
                         block, resources.threads);
  };
  const auto for_master = [&](bool is_tight) {
    const double vectors = search(is_tight).basis + search(is_tight).other + 10 * width_for(is_tight) * block;
    const double stored = use.stored_states == 0
                              ? 0
                              : problem.determinants() * 2 *
                                    (16.0 * words_for(integrals.orbitals) + 8 * double(use.stored_states));
    const std::size_t copies =
        integrals.bytes() +
        multiplied.bytes() * ((problem.needs_spin_penalty() ? 2 : 0) + (use.computes_locally ? 0 : 1));
    return kProcessBytes + double(copies) + space_bytes(problem.shape) + vectors + stored;
  };
  const auto in_all = [&](bool is_tight) {
    return for_master(is_tight) +
           (use.computes_locally
                ? least_worker_memory(multiplied, problem.shape, width_for(is_tight), resources.threads)
                : 0);
  };
  // As memory shrinks the basis gets shorter, then the index goes, and last the basis moves to disk.
  const auto allowed = double(resources.memory);
  MemoryPlan plan;
  plan.least_without_disk = in_all(true);
  plan.least = plan.least_without_disk - search(true).basis;
  plan.preferred =
      std::max(in_all(false), in_all(true)) + (use.computes_locally ? typical_index_bytes(problem) : 0);
  plan.is_tight = !(plan.preferred <= allowed);
  if (plan.least_without_disk > allowed) plan.on_disk = search(true).basis;
  plan.widest = width_for(plan.is_tight);
  plan.for_worker = std::max(0.0, allowed + plan.on_disk - for_master(plan.is_tight));
  return plan;
}

void require_fit(const Problem& problem, const MemoryPlan& plan, const Resources& resources) {
  const char* advice = std::holds_alternative<Excitations>(problem.source)
                           ? "try sigmaq select, --frozen, --active or a lower --space"
                           : "try fewer determinants or roots";
  const double size = 2 * problem.largest_block();
  if (!std::isfinite(plan.least) || size > 1e15)
    throw InputError("the space has over 1e15 determinants, too many for any memory: {}", advice);
  if (plan.least > double(resources.memory))
    throw InputError("a space of {:.0f} determinants needs {} of memory and {} are allowed: {}",
                     problem.determinants(), format_need(plan.least), format_bytes(double(resources.memory)),
                     advice);
  if (std::max(problem.shape.size.strings[kAlpha], problem.shape.size.strings[kBeta]) >= 0x1p27)
    throw InputError("the space has over 2^27 strings of one spin: {}", advice);
}

ScratchFolder scratch_folder(const MemoryPlan& memory, const std::optional<std::filesystem::path>& named,
                             const std::function<void(std::string_view)>& show_note) {
  if (memory.on_disk == 0) return std::nullopt;
  // Not /tmp, which is often in memory.
  const char* preset = std::getenv("TMPDIR");
  const std::filesystem::path folder =
      named.value_or(preset != nullptr && *preset != 0 ? preset : "/var/tmp");
  std::error_code error;
  const auto room = double(std::filesystem::space(folder, error).available);
  if (error || access(folder.c_str(), W_OK) != 0 || room < memory.on_disk)
    throw InputError(
        "the solve needs {} of memory, or {} of disk in {}, which {}: raise --memory or name another "
        "--scratch",
        format_need(memory.least_without_disk), format_bytes(memory.on_disk), folder.string(),
        error || room >= memory.on_disk ? "cannot be written" : "has " + format_bytes(room));
  show_note(fmt::format("the basis, up to {}, is kept in {}: it would need --memory {}",
                        format_bytes(memory.on_disk), folder.string(),
                        format_need(memory.least_without_disk)));
  return folder;
}

}  // namespace sigmaq
