#include "master/solver/memory_plan.h"

#include <unistd.h>

#include <cmath>

#include "common/chemistry/spin.h"
#include "common/support/errors.h"
#include "master/davidson/search_sizes.h"

namespace sigmaq {
namespace {

constexpr double kMebibyte = 1 << 20;

// For the program's own code, and small things that no estimate names.
constexpr double kOddsAndEnds = 10 * kMebibyte;

// For each number of the vectors in a product: its σ before that is taken apart, and its bytes in a round.
constexpr double kInAProduct = 10;

// Lists of selected determinants keep about this share of each determinant's pairs of electrons, at 4 bytes.
double typical_index_bytes(const Problem& problem) {
  constexpr double kShareOfPairs = 0.7;
  const double electrons = problem.shape.electrons[kAlpha] + problem.shape.electrons[kBeta];
  return problem.shape.is_product
             ? 0
             : kShareOfPairs * 4 * electrons * (electrons - 1) / 2 * problem.largest_block();
}

// A list of spin partners grows by doubling, and is then sorted into a space.
double bytes_to_build(const Problem& problem, double determinants) {
  const bool is_listed = std::holds_alternative<Problem::Configurations>(problem.source);
  return is_listed ? (40.0 * words_for(problem.shape.orbitals) + 24) * determinants : 0;
}

double bytes_afterwards(const Problem& problem, const MemoryUse& use) {
  if (!use.keeps_wave_function) return 0;
  const auto roots = double(problem.states.roots);
  const double determinants = problem.most_in_wave_function();
  const double listed = (16.0 * words_for(problem.shape.orbitals) + 8 * roots) * determinants;
  // Each root is unfolded, and perhaps taken to another M_s, on its way into the list.
  const double on_the_way =
      8 * roots * problem.largest_block() + 16 * std::ranges::max(problem.given_determinants);
  const double other_space =
      problem.changes_spin_projection()
          ? space_bytes(problem.shape) + bytes_to_build(problem, problem.determinants())
          : 0;
  return listed + std::max(on_the_way + other_space, use.for_a_determinant * determinants + use.besides);
}

}  // namespace

MemoryPlan plan_memory(const Problem& problem, const Workplace& workplace, const MemoryUse& use) {
  const Integrals& integrals = problem.system.integrals;
  const Placement placement = workplace.placement;
  const int threads = workplace.resources.threads;
  // The spin penalty couples every pair of orbitals, however sparse the integrals are.
  const Integrals multiplied = problem.needs_spin_penalty() ? with_spin_penalty(integrals, 1, 0) : integrals;
  const double block = problem.largest_block();
  // Rounded up, because each command holds a few bytes more or less.
  const double used = memory_used(), rounded = std::ceil(used / kMebibyte + 0.5) * kMebibyte;
  const double held = rounded + kOddsAndEnds + space_bytes(problem.shape);
  const auto width_for = [&](bool is_tight) {
    // Vectors share a pass over a list's index; the product kernel has none to share.
    return is_tight || problem.shape.is_product
               ? 1
               : int(std::min<std::size_t>(kWidestBlock, problem.states.roots + 1));
  };
  const auto search = [&](bool is_tight) {
    SearchMemory memory =
        search_memory(problem.states.roots, is_tight, problem.blocks.size(), block, threads);
    memory.other += kInAProduct * width_for(is_tight) * block;
    return memory;
  };
  // A job's blobs, and a worker's own copy of them.
  const int copies = placement == Placement::kHere ? 0 : placement == Placement::kShared ? 3 : 2;
  const auto in_all = [&](bool is_tight) {
    const double kernel = placement == Placement::kElsewhere
                              ? 0
                              : least_kernel_memory(multiplied, problem.shape, width_for(is_tight), threads);
    return held + copies * (double(multiplied.bytes()) + space_bytes(problem.shape)) + kernel +
           search(is_tight).basis + search(is_tight).other;
  };
  MemoryPlan plan;
  plan.afterwards = held + bytes_afterwards(problem, use);
  const double outside_search =
      std::max(held + bytes_to_build(problem, problem.determinants()), plan.afterwards);
  // As memory shrinks the basis gets shorter, then the index goes, and last the basis moves to disk.
  const auto allowed = double(workplace.resources.memory);
  plan.least = std::max(outside_search, in_all(true) - search(true).basis);
  plan.least_without_disk = std::max(outside_search, in_all(true));
  plan.preferred =
      std::max(plan.least_without_disk,
               in_all(false) + (placement == Placement::kElsewhere ? 0 : typical_index_bytes(problem)));
  plan.is_tight = !(plan.preferred <= allowed);
  if (in_all(true) > allowed) plan.on_disk = search(true).basis;
  plan.widest = width_for(plan.is_tight);
  // The index must not take what the plan has set aside beyond the memory in use.
  plan.for_search = held - used + search(plan.is_tight).basis + search(plan.is_tight).other - plan.on_disk;
  return plan;
}

void require_fit(const Problem& problem, const MemoryPlan& plan, const Resources& resources) {
  const Notice advice = std::holds_alternative<Excitations>(problem.source)
                            ? Notice("try sigmaq select, {}, {} or a lower {}", Setting{"frozen"},
                                     Setting{"active"}, Setting{"space"})
                            : Notice("try fewer determinants or roots");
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

std::optional<std::filesystem::path> scratch_folder(const MemoryPlan& memory, const Workplace& workplace) {
  if (memory.on_disk == 0) return std::nullopt;
  // Not /tmp, which is often in memory.
  const char* preset = std::getenv("TMPDIR");
  const std::filesystem::path folder =
      workplace.scratch.value_or(preset != nullptr && *preset != 0 ? preset : "/var/tmp");
  std::error_code error;
  const auto room = double(std::filesystem::space(folder, error).available);
  if (error || access(folder.c_str(), W_OK) != 0 || room < memory.on_disk)
    throw TooLittleMemory(
        "the solve needs {} of memory, or {} of disk in {}, which {}: raise {} or name another {}",
        format_need(memory.least_without_disk), format_bytes(memory.on_disk), folder.string(),
        error || room >= memory.on_disk ? "cannot be written" : "has " + format_bytes(room),
        Setting{"memory"}, Setting{"scratch"});
  workplace.monitor.note({"the basis, up to {}, is kept in {}: it would need {} {}",
                          format_bytes(memory.on_disk), folder.string(), Setting{"memory"},
                          format_need(memory.least_without_disk)});
  return folder;
}

}  // namespace sigmaq
