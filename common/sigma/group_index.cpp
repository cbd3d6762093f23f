#include "common/sigma/group_index.h"

#include <cstring>

#include "common/support/parallel.h"
#include "common/support/stopwatch.h"

namespace sigmaq {

GroupIndex::GroupIndex(const Batches& batches, const TargetRows& targets, Allowance& allowance)
    : layout_(batches),
      targets_(targets),
      sum_layout_(batches.space(), targets),
      allowance_(allowance),
      arenas_(omp_get_max_threads()) {
  parallel_for(kPairKinds.size(), [&](std::size_t kind) { list_batches(PairKind(kind)); });
}

GroupIndex::~GroupIndex() {
  for (const Arena& arena : arenas_) allowance_ += std::int64_t(arena.bytes);
}

void GroupIndex::list_batches(PairKind kind) {
  std::vector<Batch>& batches = batches_[kind];
  BatchContents contents;
  std::size_t total = 0;
  for (std::uint32_t id = 0; id < layout_.count(kind, targets_.is_folded); ++id) {
    layout_.describe(kind, id, targets_, contents);
    std::size_t size = 0;
    bool has_target = false;
    for (const Segment& segment : contents.segments)
      size += segment.strings.size(), has_target |= !segment.targets.empty();
    if (size < 2 || !has_target) continue;
    batches.push_back({id, std::uint32_t(size), Batch::kNew, {}});
    total += size;
  }
  // The few huge batches go first, so that no thread is left alone with one at the end.
  const std::size_t run_size = total / (128 * arenas_.size()) + 256;
  const auto small = std::stable_partition(batches.begin(), batches.end(),
                                           [&](const Batch& batch) { return batch.size > run_size; });
  std::stable_sort(batches.begin(), small, [](const Batch& a, const Batch& b) { return a.size > b.size; });
  for (std::size_t first = 0, last = 0; first < batches.size(); first = last) {
    for (std::size_t size = 0; last < batches.size() && size < run_size; ++last) size += batches[last].size;
    runs_[kind].emplace_back(&batches[first], last - first);
  }
}

const Groups* GroupIndex::groups_of(PairKind kind, Batch& batch, IndexWork& work) {
  if (batch.state == Batch::kEmpty) return nullptr;
  if (batch.state == Batch::kKept) return &batch.groups;
  const Stopwatch clock;
  layout_.describe(kind, batch.id, targets_, work.contents);
  const auto [groups, bytes] = work.builder.build(work.contents);
  batch.groups = groups;
  if (batch.state == Batch::kRebuilt) return &batch.groups;
  if (bytes == 0) {
    batch.state = Batch::kEmpty;
    return nullptr;
  }
  if (const void* kept = keep(groups.members, bytes, false)) {
    batch.groups.members = kept;
    batch.state = Batch::kKept;
    work.kept_bytes += bytes + shorten(kind, batch, bytes, work);
    work.seconds += clock.seconds();
  } else {
    batch.state = Batch::kRebuilt;
    work.rebuilt_bytes += bytes;
  }
  return &batch.groups;
}

// Returns the bytes that it has added.
std::size_t GroupIndex::shorten(PairKind kind, Batch& batch, std::size_t member_bytes, IndexWork& work) {
  const auto most = std::int64_t(2 * member_bytes * arenas_.size());
  if (rows().size() == layout_.space().rows() || allowance_ < most) return 0;
  batch.listed = work.shortener.shorten(layout_, kind, batch.id, batch.size, sum_layout_, batch.groups);
  if (!batch.listed) return 0;
  batch.listed->determinants =
      static_cast<const std::uint32_t*>(keep(batch.listed->determinants, batch.listed->bytes(), true));
  return batch.listed->bytes();
}

// Returns null when the allowance is spent, unless it `must`.
const void* GroupIndex::keep(const void* members, std::size_t bytes, bool must) {
  Arena& arena = arenas_[omp_get_thread_num()];
  const std::size_t words = (bytes + 7) / 8;
  if (arena.pieces.empty() || arena.used + words > arena.pieces.back().size()) {
    // Growing by a quarter bounds the waste, and untouched pages cost nothing.
    const auto generous = std::int64_t(std::max<std::size_t>({8 * words, arena.bytes / 32 * 8, 8192}));
    const std::int64_t size = generous <= allowance_ ? generous : std::int64_t(8 * words);
    if (allowance_.fetch_sub(size) < size && !must) {
      allowance_ += size;
      return nullptr;
    }
    arena.pieces.emplace_back(size / 8);
    arena.bytes += size;
    arena.used = 0;
  }
  arena.used += words;
  return std::memcpy(&arena.pieces.back()[arena.used - words], members, bytes);
}

}  // namespace sigmaq
