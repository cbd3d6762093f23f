#include "master/solver/memory_plan.h"

#include <unistd.h>

#include <cmath>
#include <map>

#include "common/chemistry/spin.h"
#include "common/jobs/shard_job.h"
#include "common/support/errors.h"
#include "master/davidson/search_sizes.h"

namespace sigmaq {
namespace {

constexpr double kMebibyte = 1 << 20;

// For the program's own code, and small things that no estimate names.
constexpr double kOddsAndEnds = 10 * kMebibyte;

// For each number of the vectors in a product: its σ before that is taken apart, and its rounded runs.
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

double bytes_afterwards(const Problem& problem, const Workplace& workplace, const MemoryUse& use) {
  if (!use.keeps_wave_function) return 0;
  const double other_space =
      problem.changes_spin_projection()
          ? space_bytes(problem.shape) + bytes_to_build(problem, problem.determinants())
          : 0;
  if (stays_in_parts(workplace, use)) return 2 * kInTransit + other_space + use.besides;
  const auto roots = double(problem.states.roots);
  const double determinants = problem.most_in_wave_function();
  const double listed = (16.0 * words_for(problem.shape.orbitals) + 8 * roots) * determinants;
  // Each root is unfolded, and perhaps taken to another M_s, on its way into the list.
  const double on_the_way =
      8 * roots * problem.largest_block() + 16 * std::ranges::max(problem.given_determinants);
  return listed + std::max(on_the_way + other_space, use.for_a_determinant * determinants + use.besides);
}

// The spin penalty couples every pair of orbitals, however sparse the integrals are.
Integrals multiplied_integrals(const Problem& problem) {
  return problem.needs_spin_penalty() ? with_spin_penalty(problem.system.integrals, 1, 0)
                                      : problem.system.integrals;
}

// Vectors share a pass over a list's index; the product kernel has none to share.
int width_for(const Problem& problem, bool is_tight) {
  return is_tight || problem.shape.is_product
             ? 1
             : int(std::min<std::size_t>(kWidestBlock, problem.states.roots + 1));
}

SearchMemory search_bytes(const Problem& problem, bool is_tight, int threads) {
  const double block = problem.largest_block();
  SearchMemory memory = search_memory(problem.states.roots, is_tight, problem.blocks.size(), block, threads);
  memory.other += kInAProduct * width_for(problem, is_tight) * block;
  return memory;
}

// What the disk lacks, or nothing.
std::string lack_on_disk(const Workplace& workplace, double bytes) {
  const std::filesystem::path folder = scratch_path(workplace);
  std::error_code error;
  const auto room = double(std::filesystem::space(folder, error).available);
  if (!error && room < bytes) return "has " + format_bytes(room);
  return error || access(folder.c_str(), W_OK) != 0 ? "cannot be written" : "";
}

}  // namespace

bool stays_in_parts(const Workplace& workplace, const MemoryUse& use) {
  return use.may_be_in_parts && workplace.placement != Placement::kHere;
}

MemoryPlan plan_memory(const Problem& problem, const Workplace& workplace, const MemoryUse& use) {
  const int threads = workplace.resources.threads;
  const Integrals multiplied = multiplied_integrals(problem);
  // Rounded up, because each command holds a few bytes more or less.
  const double used = memory_used(), rounded = std::ceil(used / kMebibyte + 0.5) * kMebibyte;
  const double held = rounded + kOddsAndEnds + space_bytes(problem.shape);
  const auto search = [&](bool is_tight) { return search_bytes(problem, is_tight, threads); };
  const auto in_all = [&](bool is_tight) {
    return held +
           least_kernel_memory(multiplied, problem.shape, width_for(problem, is_tight), threads).in_all() +
           search(is_tight).basis + search(is_tight).other;
  };
  MemoryPlan plan;
  plan.afterwards = held + bytes_afterwards(problem, workplace, use);
  const double outside_search =
      std::max(held + bytes_to_build(problem, problem.determinants()), plan.afterwards);
  if (workplace.placement != Placement::kHere) {
    // A job's blobs, as they are written and as they are kept; and its own worker's copy of them.
    const int copies = workplace.placement == Placement::kShared ? 3 : 2;
    plan.for_search = kOddsAndEnds + kInTransit + search(false).matrices;
    plan.least = plan.least_without_disk = plan.preferred =
        std::max(outside_search, held - kOddsAndEnds + plan.for_search +
                                     copies * (double(multiplied.bytes()) + space_bytes(problem.shape)));
    return plan;
  }
  // As memory shrinks the basis gets shorter, then the index goes, and last the basis moves to disk.
  const auto allowed = double(workplace.resources.memory);
  plan.least = std::max(outside_search, in_all(true) - search(true).basis);
  plan.least_without_disk = std::max(outside_search, in_all(true));
  plan.preferred = std::max(plan.least_without_disk, in_all(false) + typical_index_bytes(problem));
  plan.is_tight = !(plan.preferred <= allowed);
  if (in_all(true) > allowed) plan.on_disk = search(true).basis;
  plan.widest = width_for(problem, plan.is_tight);
  // The index must not take what the plan has set aside beyond the memory in use.
  plan.for_search = held - used + search(plan.is_tight).basis + search(plan.is_tight).other - plan.on_disk;
  return plan;
}

MemoryNeed memory_of_seats(const Problem& problem, const Integrals& multiplied) {
  // A shard's groups also hold determinants of other shards.
  constexpr double kRepeatedInIndexes = 1.5;
  return [&problem, &multiplied, known = std::map<std::pair<bool, int>, SeatMemory>()](bool is_tight,
                                                                                       int threads) mutable {
    const auto [place, is_new] = known.try_emplace({is_tight, threads});
    if (!is_new) return place->second;
    const int widest = width_for(problem, is_tight);
    const SearchMemory search = search_bytes(problem, is_tight, threads);
    const KernelMemory kernel = least_kernel_memory(multiplied, problem.shape, widest, threads);
    const double vectors = search.basis + search.other - search.matrices;
    return place->second = {.fixed = shard_data_bytes(multiplied, problem.shape, widest) + kernel.fixed,
                            .for_rows = vectors + kernel.for_rows +
                                        (is_tight ? 0 : kRepeatedInIndexes * typical_index_bytes(problem)),
                            .vectors = vectors,
                            .basis = search.basis,
                            .widest = widest};
  };
}

NodeCounts count_nodes(const Problem& problem, const Resources& node) {
  const Integrals multiplied = multiplied_integrals(problem);
  const MemoryNeed need = memory_of_seats(problem, multiplied);
  const auto count = [&](bool is_tight) {
    const double capacity = need(is_tight, node.threads).capacity(double(node.memory));
    return capacity > 0 ? std::optional(std::ceil(1 / capacity)) : std::nullopt;
  };
  return {count(true), count(false), need(true, node.threads).fixed};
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

// Not /tmp, which is often in memory.
std::filesystem::path scratch_path(const Workplace& workplace) {
  const char* preset = std::getenv("TMPDIR");
  return workplace.scratch.value_or(preset != nullptr && *preset != 0 ? preset : "/var/tmp");
}

bool has_room_on_disk(const Workplace& workplace, double bytes) {
  return lack_on_disk(workplace, bytes).empty();
}

ScratchFolder folder_for_log(const Problem& problem, const Workplace& workplace) {
  // While it is shortened, it holds two or three basis vectors of each followed root three times over in
  // doubles, and a guess. The result may follow.
  constexpr double kForAFollowedRoot = 80;
  constexpr double kGuardStates = 2;
  const double bytes =
      kForAFollowedRoot * (double(problem.states.roots) + kGuardStates) * problem.largest_block();
  if (bytes <= kInTransit) return std::nullopt;
  if (const std::string lack = lack_on_disk(workplace, bytes); !lack.empty())
    throw InputError("the log of trial vectors needs {} of disk in {}, which {}: name another {}",
                     format_bytes(bytes), scratch_path(workplace).string(), lack, Setting{"scratch"});
  return scratch_path(workplace);
}

ScratchFolder folder_for_basis(const MemoryPlan& memory, const Workplace& workplace) {
  if (memory.on_disk == 0) return std::nullopt;
  std::filesystem::path folder = scratch_path(workplace);
  if (const std::string lack = lack_on_disk(workplace, memory.on_disk); !lack.empty())
    throw TooLittleMemory(
        "the solve needs {} of memory, or {} of disk in {}, which {}: raise {} or name another {}",
        format_need(memory.least_without_disk), format_bytes(memory.on_disk), folder.string(), lack,
        Setting{"memory"}, Setting{"scratch"});
  workplace.monitor.note({"the basis, up to {}, is kept in {}: it would need {} {}",
                          format_bytes(memory.on_disk), folder.string(), Setting{"memory"},
                          format_need(memory.least_without_disk)});
  return folder;
}

}  // namespace sigmaq
